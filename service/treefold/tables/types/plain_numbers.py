"""Columns of numbers as programs write them, all read at once, since a table may have thousands."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.tables.types.spellings import MISSING_MARKS

_PLAIN = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?$"


class Plain(NamedTuple):
    distinct: pa.Array
    n_distinct: int
    has_points: bool
    has_marks: bool  # Of a missing value, other than an empty cell.


def read_plain(dictionaries: Mapping[int, pa.Array]) -> dict[int, Plain]:
    """Only those columns, given by their distinct texts, that leave nothing in doubt."""
    if not dictionaries:
        return {}
    sizes = np.array([len(each) for each in dictionaries.values()])
    texts, starts = pa.concat_arrays(list(dictionaries.values())), np.cumsum(sizes) - sizes

    def count(flags: pa.Array | np.ndarray) -> np.ndarray:
        return np.add.reduceat(np.asarray(flags), starts, dtype=np.int64)

    is_number, lengths = (
        pc.match_substring_regex(texts, _PLAIN),
        np.asarray(pc.binary_length(texts)),
    )
    floats = pc.if_else(is_number, texts, None).cast(pa.float64())
    values, points = (
        floats.to_numpy(zero_copy_only=False),
        np.asarray(pc.find_substring(texts, ".")),
    )
    n_numbers, decimals = count(is_number), np.where(points < 0, 0, lengths - points - 1)
    is_plain = (n_numbers > 0) & (
        n_numbers + count(pc.is_in(texts, pa.array(MISSING_MARKS))) == sizes
    )
    # `12.500` may have a mark of thousands, and `1.10` may be a version, unless others show otherwise.
    n_points = count(decimals > 0)
    is_plain &= (n_points == 0) | (count((decimals == 3) & (abs(values) >= 1)) < n_points)
    shows_amounts = (values < 0) | ((decimals > 1) & np.asarray(pc.match_substring(texts, ".0")))
    ends_in_zero = (decimals == 2) & np.asarray(pc.ends_with(texts, "0"))
    is_plain &= (count(ends_in_zero) == 0) | (count(shows_amounts) > 0)
    # Two texts with one value need a closer look.
    owners = np.repeat(np.arange(len(sizes)), sizes)
    ordered = np.sort(owners + 1j * np.nan_to_num(values, nan=1e300))
    is_twin = (ordered[1:] == ordered[:-1]) & (ordered[1:].imag < 1e300)
    is_plain[owners[1:][is_twin]] = False
    wholes, n_fractions = floats.cast(pa.int64(), safe=False), count(values % 1 > 0)
    n_marks = count(np.isnan(values) & (lengths > 0))
    return {
        place: Plain(
            (floats if n_fractions[n] else wholes).slice(starts[n], sizes[n]),
            int(n_numbers[n]),
            bool(n_points[n]),
            bool(n_marks[n]),
        )
        for n, place in enumerate(dictionaries)
        if is_plain[n]
    }
