"""Columns that need no look at single cells: typed ones, and long ones as programs write them."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.tables.types import dates, numbers

_ISO_DAY = r"^[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?$"
_MAY_MERGE = r"[.,]\d*[1-9]0+$|\d{16}|^0\d+$"
_TRIED_FIRST = 200


def cast_texts(texts: pa.Array, decimal: str | None) -> tuple[pa.Array, int, str | None] | None:
    """Plain numbers or ISO dates, their count and the decimal mark. None if anything is in doubt."""
    first = texts[:_TRIED_FIRST].drop_null().to_pylist()
    if first and numbers.parse_plain(first[0].replace(",", ".")) is not None:
        decimal = decimal or numbers.evident_decimal(first)
        values = numbers.cast_plain(texts, decimal or ".")
        if values is not None and (decimal or pa.types.is_integer(values.type)):
            values, n_distinct = settle(values)
            has_merged = n_distinct < len(texts) - texts.null_count
            if not (has_merged and pc.any(pc.match_substring_regex(texts, _MAY_MERGE)).as_py()):
                return values, n_distinct, decimal
    elif first and dates.parse_date(first[0]):
        is_iso = pc.all(pc.match_substring_regex(texts, _ISO_DAY)).as_py()
        for kind in (dates.TIMESTAMP, pa.timestamp("us")) if is_iso else ():
            with suppress(pa.ArrowInvalid):
                return *settle(texts.cast(kind).cast(dates.TIMESTAMP)), None
    return None


def settle(values: pa.Array) -> tuple[pa.Array, int]:
    """NaN becomes null, and whole floats integers. With the count of distinct values."""
    if pa.types.is_boolean(values.type):
        return values, pc.count_distinct(values).as_py()
    # Sorting counts them several times faster than hashing, once they outgrow the cache.
    known = np.sort(np.asarray(values.drop_null() if values.null_count else values))
    if pa.types.is_floating(values.type) and len(known):
        if np.isnan(known[-1]):  # NaN sorts last.
            return settle(pc.if_else(pc.is_nan(values), None, values))
        parts = (known[:: len(known) // _TRIED_FIRST + 1], known)
        if max(-known[0], known[-1]) < 2**53 and all((p == np.rint(p)).all() for p in parts):
            values = values.cast(pa.int64())
    return values, int(np.count_nonzero(known[1:] != known[:-1])) + bool(len(known))
