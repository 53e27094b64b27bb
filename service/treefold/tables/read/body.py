"""A table's body is the longest run of rows whose cells agree in kind, column by column."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

from treefold.tables.types.kinds import Kind, kind_of

Row = Sequence[str]  # Trimmed cells.

_ROWS_JUDGED = 30
_COLUMNS_JUDGED = 60  # At each end of a wide table.
# What a database's console draws around a result, and its count of the rows.
_CONSOLE_LINE = re.compile(r"[-+]*--\+[-+]*|\(\d+ rows?(?: affected)?\)|\d+ rows? in set.*")


def fill(row: Row) -> int:
    return len(row) - row.count("")


def shown(row: Row) -> str:
    return repr(", ".join(filter(None, row))[:60])


def is_comment(first: str, width: int) -> bool:
    """By a row's first cell. Beside other cells, `#1` and `#ff0000` are data."""
    if width > 1:
        return first.startswith(("# ", "//"))
    return first.startswith(("#", "//", "```")) or bool(_CONSOLE_LINE.fullmatch(first.strip()))


class Body:
    """What the rows of a table look like, judged by a file's first rows."""

    def __init__(self, rows: Sequence[Row]) -> None:
        judged = rows[_count_settings(rows) :]
        n_cells = Counter[int]()
        for row in filter(None, judged):
            n_cells[len(row)] += 0 if is_comment(row[0], len(row)) else fill(row)
        self.rows, self.width = rows, max(n_cells, key=lambda width: (n_cells[width], width))
        fitting = [row for row in judged if len(row) == self.width and any(row)]
        # Titles and notes are sparse, and may be many, so the fuller half sets the measure.
        fills = sorted(map(fill, fitting[1:] or fitting))
        self.usual_fill = median_low(fills[len(fills) // 3 :] or [0])
        full = [row for row in fitting[1:] if fill(row) >= self.usual_fill]
        self.typical = full[:: -max(len(full) // _ROWS_JUDGED, 1)]
        self.places = [p for p in range(self.width) if min(p, self.width - 1 - p) < _COLUMNS_JUDGED]
        self.used = [p for p in self.places if any(row[p] for row in self.typical)]
        self.kinds: dict[int, Kind] = {}  # Of the columns that hold values, not words.
        for place in self.used:
            votes = Counter(kind_of(row[place]) for row in self.typical)
            # Rows of the header vote too, so values need not be the majority.
            n_words, _ = votes.pop("word", 0), votes.pop("missing", 0)
            if votes and 2 * max(votes.values()) >= n_words:
                self.kinds[place] = votes.most_common(1)[0][0]

    def compare(self, row: Row) -> tuple[list[int], list[int]]:
        """The columns of values in which the row has the column's kind, and those where it has not."""
        found = {place: kind_of(row[place]) for place in self.kinds if place < len(row)}
        same = [place for place, kind in found.items() if kind == self.kinds[place]]
        return same, [p for p, kind in found.items() if kind not in ("missing", self.kinds[p])]

    def column(self, place: int, but: Row) -> list[str]:
        """Typical cells of a column, to set against those of one row."""
        return [row[place] for row in self.typical if place < len(row) and row != but]

    def recurs(self, row: Row, place: int) -> bool:
        """Whether another row has the same cell. A header that is repeated does not count."""
        cell = row[place]
        return bool(cell) and any(
            len(other) > place and other[place] == cell and other != row for other in self.rows
        )

    def words(self, row: Row) -> list[int]:
        """The row's filled places among the columns of words."""
        return [p for p in self.places if p < len(row) and row[p] and p not in self.kinds]

    def is_names(self, row: Row) -> bool:
        """Words above values, or numbers that are plainly not of their columns' sort."""
        same, other = self.compare(row)
        if same and len(other) < len(same):
            return self._numbers_are_names(row, same, bool(other))
        return not all(self.recurs(row, place) for place in other)

    def is_data(self, row: Row) -> bool:
        is_full = len(row) == self.width and fill(row) >= self.usual_fill and not is_label(row)
        return is_full and bool(self.compare(row)[0]) and not self.is_names(row)

    def _numbers_are_names(self, row: Row, places: list[int], names_values: bool) -> bool:
        """Years, percentiles, wavelengths, or 0, 1, 2 as pandas names columns."""
        sorts, words = {_sort(row[place]) for place in places}, self.words(row)
        if "other" in sorts or any(self.recurs(row, place) for place in words):
            return False
        under = [_sort(cell) for place in places for cell in self.column(place, row) if cell]
        share_alike = sum(sort in sorts for sort in under) / len(under) if under else 1
        has_words = bool(words) or names_values
        if "percent" in sorts:
            return has_words and len(sorts) == 1 and not share_alike
        numbers = [int(row[place]) for place in places]
        steps = {later - earlier for earlier, later in pairwise(numbers)}
        if not steps:
            return sorts == {"year"} and has_words and not share_alike
        if sorts == {"year"}:
            return steps != {0} and min(steps) * max(steps) >= 0 and share_alike < 0.5
        is_unlike = len(numbers) > 2 and min(steps) > 0 and share_alike < 0.2
        if steps == {1} and numbers[0] == 0:
            return names_values or is_unlike or len(numbers) > 4
        return (names_values and steps == {1} and numbers[0] == 1) or (is_unlike and has_words)

    def start(self) -> int:
        """The first full row of the longest run, which a blank row and new names can set apart."""
        rows = self.rows
        first = next((n for n, row in enumerate(rows) if self.is_data(row)), len(rows))
        for number in range(first + 1, (len(rows) + first) // 2):
            row, before = rows[number], rows[max(number - 2, 0) : number]
            is_apart = any(rows[number + 1]) and not all(map(any, before))
            if is_apart and self.names_all(row) and row not in rows[:number]:
                return next((n for n in range(number, len(rows)) if self.is_data(rows[n])), first)
        return first

    def names_all(self, row: Row) -> bool:
        return self.is_whole(row) and not is_label(row) and self.is_names(row)

    def is_whole(self, row: Row) -> bool:
        """Whether it gives each column a name of its own. Programs leave that of an index empty."""
        names = [row[p] if p < len(row) else "" for p in self.used if p or row[:1] != [""]]
        return all(names) and len(set(names)) == len(names) and not any(row[self.width :])

    def repeats_say_names(self, number: int) -> bool | None:
        """Among words, a row whose cells recur in their columns is data. None if nothing repeats."""
        row, below = self.rows[number], self.rows[number + 1 :]
        n_repeating = n_recurring = 0
        for place in (place for place in self.places if place < len(row)):
            cells = [each[place] for each in below if place < len(each) and each[place]]
            n_recurring += row[place] in cells
            n_repeating += row[place] in cells or len(set(cells)) < len(cells)
        return 2 * n_recurring < n_repeating if n_repeating else None


def _count_settings(rows: Sequence[Row]) -> int:
    """Lines of a key and its value, above a wider table. They may outnumber its rows."""
    wide = (n for n, row in enumerate(rows) if fill(row) > 2 and not is_comment(row[0], 1))
    n_lines = next(wide, 0)
    keys = [row[0] for row in rows[:n_lines] if any(row)]
    is_wider = sum(fill(row) > 2 for row in rows[n_lines : n_lines + 4]) > 2
    return n_lines if is_wider and len(set(keys)) == len(keys) else 0


def is_label(row: Row) -> bool:
    """A setting or a remark, such as `Source:` and its value."""
    return 0 < fill(row) <= 2 and row[0].endswith(":") and kind_of(row[0]) == "word"


def _sort(cell: str) -> str:
    if cell.isdecimal() and len(cell) < 6:
        return "year" if 1900 <= int(cell) <= 2100 else "whole"
    return "percent" if cell.endswith("%") else "other"
