"""Type a wide table's plain columns all at once, to the same result as `type_column`.

Each distinct text of the whole table is judged once. A column is plain if its texts are of one
kind, are spelt as programs write them, and keep their values apart.
"""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.schemas.datasets import Column, ColumnType, ReadOptions
from treefold.tables.read.cells import Cells, coded
from treefold.tables.table import in_one_piece
from treefold.tables.types.category_columns import is_free_text, truth_labels
from treefold.tables.types.dates import TIMESTAMP, parse_date
from treefold.tables.types.infer import DATE_NAME, Typed
from treefold.tables.types.kinds import MAY_BE_VALUE, kind_of, looks_like
from treefold.tables.types.number_columns import ISO_DAY, PLAIN_NUMBER, READERS
from treefold.tables.types.spellings import MISSING_MARKS, TRUTHS, fold

_FEWEST_COLUMNS = 50
# A longer column is worth a call of its own to find its distinct texts. It joins in if they are few.
_MOST_ROWS, _MOST_TEXTS = 500, 100


def type_plain_columns(cells: Cells, options: ReadOptions) -> dict[int, Typed]:
    """By their place."""
    places = [
        place
        for place, (name, array) in enumerate(zip(cells.names, cells.arrays, strict=True))
        if pa.types.is_string(array.type)
        and not (place in cells.declared or name in (options.types or ()) or DATE_NAME.search(name))
    ]
    is_wide = len(places) >= _FEWEST_COLUMNS and cells.n_rows > 0
    if not is_wide or options.missing is not None or options.own_marks or options.decimal:
        return {}
    n_rows, typed = cells.n_rows, {}
    if is_long := n_rows > _MOST_ROWS:
        for place in places:
            cells.arrays[place] = coded(cells.arrays[place])
        places = [place for place in places if len(cells.arrays[place].dictionary) <= _MOST_TEXTS]
        if len(places) < _FEWEST_COLUMNS:
            return {}
    arrays = [in_one_piece(cells.arrays[place]) for place in places]
    judged = [each.dictionary for each in arrays] if is_long else arrays
    pool = _Pool(judged)
    has_marks, width = pool.has(pool.is_mark & ~pool.match("")), pool.codes.shape[1]
    for kind, distinct, chosen in [*pool.numbers(), *pool.others()]:
        values, numbers = distinct.take(pool.codes[chosen].ravel()), np.flatnonzero(chosen).tolist()
        for start, n in enumerate(numbers):
            own, n_texts = values.slice(start * width, width), int(pool.n_texts[n])
            own = own.take(arrays[n].indices) if is_long else own
            own_kind, conventions = kind, dict[str, Any]()
            if kind == "category" and 2 * n_texts > n_rows:
                own_kind = "text" if is_free_text(Counter(filter(None, own.to_pylist()))) else kind
            elif kind == "boolean":
                texts = dict.fromkeys({*judged[n].to_pylist()} - MISSING_MARKS - {None}, 1)
                labels = truth_labels({text: TRUTHS[text.lower()] for text in texts}, texts)
                conventions = {"labels": labels} if labels else {}
            elif kind == "datetime" or pool.is_open[n]:
                conventions = {"date_only": True} if kind == "datetime" else {"decimal": "."}
            column = Column(
                name=cells.names[places[n]],
                type=own_kind,
                n_missing=own.null_count,
                n_distinct=n_texts,
                conventions=conventions,
            )
            spelling = arrays[n] if has_marks[n] or kind == "boolean" else None
            proves = {"decimal": "."} if kind == "number" and pool.shows_point[n] else {}
            typed[places[n]] = Typed(own, column, spelling, proves, [])
    return typed


class _Pool:
    """The distinct texts of many columns. `codes` has a row for each column, of places in `texts`."""

    def __init__(self, columns: list[pa.Array]) -> None:
        cells, sizes = coded(pa.concat_arrays(columns)), np.array([*map(len, columns)])[:, None]
        # A shorter column repeats its last text, which changes no verdict.
        places = sizes.cumsum(axis=0) - sizes + np.minimum(np.arange(sizes.max()), sizes - 1)
        self.texts, self.codes = cells.dictionary, cells.indices.to_numpy()[places]
        self.is_mark = np.asarray(pc.is_in(self.texts, pa.array(MISSING_MARKS)))
        self.is_number = self.match(PLAIN_NUMBER)
        self.n_texts = self.count(np.where(self.is_mark, np.nan, np.arange(len(self.texts))))
        points = np.asarray(pc.find_substring(self.texts, "."))
        lengths = np.asarray(pc.binary_length(self.texts))
        self.decimals = np.where(self.is_number & (points > 0), lengths - points - 1, np.nan)
        # `12.500` may have a mark of thousands.
        self.shows_point = self.has((self.decimals > 0) & ~self.match(r"-?[1-9]\d?\d?\.\d{3}"))
        self.is_open = self.has(self.decimals > 0) & ~self.shows_point

    def match(self, form: str) -> np.ndarray:
        return np.asarray(pc.match_substring_regex(self.texts, f"^(?:{form})$"))

    def has(self, flags: np.ndarray) -> np.ndarray:
        return np.asarray(flags[self.codes].any(axis=1))

    def count(self, keys: np.ndarray) -> np.ndarray:
        """Each column's distinct keys, other than NaN."""
        ordered = np.sort(keys[self.codes], axis=1)
        return np.asarray((np.diff(ordered, axis=1, prepend=-np.inf) > 0).sum(axis=1))

    def fit(self, flags: np.ndarray) -> np.ndarray:
        return np.asarray(self.has(flags) & ~self.has(~flags & ~self.is_mark))

    def numbers(self) -> list[tuple[ColumnType, pa.Array, np.ndarray]]:
        values = pc.if_else(self.is_number, self.texts, None).cast(pa.float64())
        floats = np.asarray(values)
        chosen = self.fit(self.is_number) & (self.count(floats) == self.n_texts)
        # `1.10` beside `1.9` may be a label.
        chosen &= ~self.has(self.match(r".*\.\d*[1-9]0+")) | (self.count(self.decimals) < 2)
        if not (chosen & self.shows_point).any() or self.match(r".*,\d.*").any():
            chosen &= ~self.is_open
        has_fractions, wholes = self.has(floats % 1 > 0), values.cast(pa.int64(), safe=False)
        return [
            ("number", values, chosen & has_fractions),
            ("number", wholes, chosen & ~has_fractions),
        ]

    def others(self) -> list[tuple[ColumnType, pa.Array, np.ndarray]]:
        is_other = ~self.is_number & ~self.is_mark
        may_be_code = self.has(self.match("NA")) & self.has(self.match("[A-Z]{2}") & is_other)
        found, is_left = [], self.fit(is_other) & ~may_be_code
        firsts = self.codes[np.arange(len(self.codes)), is_other[self.codes].argmax(axis=1)]
        for kind, storage, read in _READERS:
            # One text rules out most columns, and the rest of theirs then need no reading.
            tried = np.flatnonzero(is_left)
            first_values = map(read, self.texts.take(firsts[tried]).to_pylist())
            hopeful = tried[[value is not None for value in first_values]]
            if not len(hopeful):
                continue
            is_read = np.zeros_like(is_other)
            is_read[self.codes[hopeful]] = True
            is_read &= is_other
            values = list(map(read, self.texts.filter(is_read).to_pylist()))
            spread = pa.array(np.cumsum(is_read) - 1, mask=~is_read)
            keys = pa.array([v if v is None else str(v).casefold() for v in values], pa.string())
            codes = np.asarray(keys.dictionary_encode().indices.take(spread), float)
            fits = is_left & self.fit(~np.isnan(codes))
            chosen, is_left = fits & (self.count(codes) == self.n_texts), is_left & ~fits
            found.append((kind, pa.array(values, storage).take(spread), chosen))
        return found


def _as_day(text: str) -> datetime | None:
    return parse_date(text) if ISO_DAY.fullmatch(text) else None


def _as_word(text: str) -> str | None:
    if MAY_BE_VALUE.match(text) and (kind_of(text) in READERS or looks_like(text)):
        return None
    if text.isascii() and text.isalnum():
        return text
    is_clean = text[0].isalnum() and text[-1] != "." and text.isprintable()
    return text if is_clean and fold(text, keep_case=True) == text else None


_READERS: list[tuple[ColumnType, pa.DataType, Callable[[str], object]]] = [
    ("boolean", pa.bool_(), lambda text: TRUTHS.get(text.lower())),
    ("datetime", TIMESTAMP, _as_day),
    ("category", pa.string(), _as_word),
]
