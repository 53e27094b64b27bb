"""The dates that a table holds, each in one column or spread over several."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.learning.related.names import words_in
from treefold.schemas.datasets import Column
from treefold.tables.table import Table, as_floats

# Three dates make two folds, and one more is held out.
FEWEST_DATES = 4
_YEAR_WORDS = ("year", "yr")
_MONTH_WORDS = ("month", "mnth", "mon", "mo")
_DAY_WORDS = ("day", "dayofmonth", "dom")
_OTHER_PARTS_OF_A_YEAR = ("dayofyear", "doy", "week", "weekofyear", "weeknumber", "quarter", "qtr")
_DATE_WORDS = {"date", "datetime", "timestamp", "epoch", "yyyymm", "yyyymmdd"}
_WORDS_FOR_TIMES = {
    "number": _DATE_WORDS,
    "category": {*_DATE_WORDS, "period", "month", "quarter", "week"},
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_LARGEST_PART = 366
_MOST_MISSING = 0.1
# The correlation of a row's place with its date's rank, where a full sort has 1.
_NEARLY_SORTED, _ORDER_SAMPLE = 0.9, 10_000


def date_columns(columns: list[Column], taken: Collection[str]) -> list[list[str]]:
    """Each possible date's columns, the largest unit first. `read_times` has the last word."""
    free = [column for column in columns if column.name not in taken]
    dates = [[column.name] for column in free if column.type == "datetime"]
    by_name = {"".join(words_in(column.name)): column for column in free}
    for column in free:
        words = words_in(column.name)
        if column.type == "number" and (years := [word for word in words if word in _YEAR_WORDS]):
            place = words.index(years[0])
            pattern = "".join([*words[:place], "{}", *words[place + 1 :]])
            dates.append([column.name, *_parts_of_year(pattern, by_name)])
        elif set(words) & _WORDS_FOR_TIMES.get(column.type, set()):
            dates.append([column.name])
    parts = {name for date in dates for name in date[1:]}
    return [date for date in dates if date[0] not in parts]


def _parts_of_year(pattern: str, by_name: dict[str, Column]) -> list[str]:
    """Those named as the year is: `sale_month` goes with `sale_year`, and not with `year_built`."""

    def find(words: tuple[str, ...], types: tuple[str, ...] = ("number",)) -> list[str]:
        found = (by_name.get(pattern.format(word)) for word in words)
        return [column.name for column in found if column and column.type in types][:1]

    month = find(_MONTH_WORDS, ("number", "category"))
    return month + find(_DAY_WORDS) if month else find(_OTHER_PARTS_OF_A_YEAR)


def is_lone_year(columns: list[str], table: Table) -> bool:
    """It may as well be an attribute, such as when a house was built."""
    is_number = table.column(columns[0]).type == "number"
    return len(columns) == 1 and is_number and bool({*words_in(columns[0])} & {*_YEAR_WORDS})


def sorts_by_time(values: pa.ChunkedArray) -> bool:
    """Text does only where it starts with the year and has one length, like `2024-Q3`."""
    labels = pc.unique(values).cast("string")
    starts_with_year = pc.all(pc.match_substring_regex(labels, r"^\d{4}(\W*[QW]?\d+)*$")).as_py()
    return bool(starts_with_year) and pc.count_distinct(pc.utf8_length(labels)).as_py() == 1


def read_times(table: Table, columns: list[str]) -> np.ndarray | None:
    """Numbers that rise with time, NaN where missing. None if the columns make no usable date."""
    first, *parts = map(table.values, columns)
    if table.column(columns[0]).type in ("number", "datetime"):
        times = as_floats(first)
    elif sorts_by_time(first):
        times = as_floats(pc.index_in(first, pc.unique(first).drop_null().sort()))
    else:
        return None
    for name, part in zip(columns[1:], parts, strict=True):
        if table.column(name).type != "number":
            initials = pc.utf8_lower(pc.utf8_slice_codeunits(part.cast("string"), 0, 3))
            part = pc.index_in(initials, pa.array(_MONTHS))
        numbers = as_floats(part)
        if ((numbers < 0) | (numbers > _LARGEST_PART) | (numbers % 1 > 0)).any():
            return None
        times = times * (_LARGEST_PART + 1) + numbers
    known = times[~np.isnan(times)]
    if len(known) < (1 - _MOST_MISSING) * len(times) or len(np.unique(known)) < FEWEST_DATES:
        return None
    return times


def is_nearly_sorted(times: np.ndarray) -> bool:
    """Upwards or downwards, with missing values passed over."""
    known = times[~np.isnan(times)]
    _, places, counts = np.unique(
        known[:: 1 + len(known) // _ORDER_SAMPLE], return_inverse=True, return_counts=True
    )
    ranks = (np.cumsum(counts) - counts / 2)[places]
    offsets = np.arange(len(ranks)) - (len(ranks) - 1) / 2
    best = (np.sort(ranks) * offsets).sum()
    return len(counts) > 1 and bool(abs((ranks * offsets).sum()) >= _NEARLY_SORTED * best)


def number_times(times: np.ndarray) -> np.ndarray:
    """From 0. An undated row goes with the row above it if they are sorted, and else comes first."""
    is_known = ~np.isnan(times)
    if not is_known.all() and is_nearly_sorted(times):
        above = np.where(is_known, np.arange(len(times)), is_known.argmax())
        times = times[np.maximum.accumulate(above)]
    return np.unique(np.nan_to_num(times, nan=-np.inf), return_inverse=True)[1]
