"""From a file's rows to its table: without titles, blank rows and columns, notes and totals."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.errors import InvalidInput
from treefold.tables.read.body import Body, Row, is_comment, shown
from treefold.tables.read.cells import Cells, ReadContext, Skipped, as_text, from_values
from treefold.tables.read.footer import count_notes, is_totals
from treefold.tables.read.header import Heading, find_heading
from treefold.tables.types.spellings import trim

_CELLS_JUDGED = 30_000
_FEW_ROWS = 20  # For so few, Arrow's calls cost more than they save.


class Grid:
    """Every row of a text or a sheet, as strings. A short row ends in nulls."""

    def __init__(self, columns: list[pa.Array], numbers: np.ndarray, noun: str) -> None:
        """`numbers` count the rows as the file does, in lines or rows, which `noun` names."""
        self.columns, self.numbers, self.noun = columns, numbers, noun
        self.widths = np.full(len(numbers), len(columns))
        for column in columns:
            if column.null_count:
                self.widths -= np.asarray(column.is_null())
        self.is_blank = self.match([""] * len(columns), np.ones(len(numbers), bool))

    def match(self, cells: Row, among: np.ndarray, start: int = 0) -> np.ndarray:
        """Which rows `among` hold these cells, from the column `start` on."""
        found, pairs = among.copy(), list(zip(cells, self.columns[start:], strict=False))
        for cell, column in pairs:
            if np.count_nonzero(found) < _FEW_ROWS:
                for row in np.flatnonzero(found).tolist():
                    found[row] = all(trim(each[row].as_py() or "") == text for text, each in pairs)
                break
            texts = pc.utf8_trim_whitespace(column.filter(found).fill_null(""))
            found[found] = np.asarray(pc.equal(texts, cell))
        return found

    def ragged(self, names: Row) -> np.ndarray:
        """The rows that do not fit. Either they or the names may end in spare separators."""
        fewest = max((n for n, name in enumerate(names, 1) if name), default=len(names))
        is_long = self.widths > len(names)
        is_long &= ~self.match([""] * len(self.columns), is_long, start=len(names))
        return np.asarray(~self.is_blank & (is_long | (self.widths < fewest)))

    def row(self, number: int) -> Row:
        return [trim(each[number].as_py()) for each in self.columns[: self.widths[number]]]

    def body(self) -> Body:
        """By the first rows: enough to judge by, without much work on a wide table."""
        size = min(max(_CELLS_JUDGED // max(len(self.columns), 1), 20), 1000)
        end = np.flatnonzero(~self.is_blank[: 100 * size])[:size].max(initial=-1) + 1
        first = zip(*(column.slice(0, end).to_pylist() for column in self.columns), strict=True)
        rows = [_trimmed(row[:width]) for row, width in zip(first, self.widths, strict=False)]
        if not any(map(any, rows)):
            raise InvalidInput("empty_file", "The file holds no rows.")
        return Body(rows)


def _trimmed(cells: Row) -> Row:
    return list(map(str.strip if "".join(cells).isprintable() else trim, cells))


def table_of_values(
    values: Sequence[Sequence[object]], reader: ReadContext, first_row: int = 1
) -> Cells:
    """From rows of one width whose cells have types of their own, as in a sheet."""
    n_skipped = max((reader.options.skip_rows or 0) + 1 - first_row, 0)
    values = values[n_skipped:]
    texts = [pa.array(map(as_text, column), pa.string()) for column in zip(*values, strict=True)]
    grid = Grid(texts, np.arange(len(values)) + first_row + n_skipped, "row")
    body = grid.body()
    cells, rows, places = cut_table(grid, body, find_heading(body, reader), reader)
    kept = [values[row] for row in rows.tolist()]
    cells.arrays = [from_values([row[place] for row in kept]) for place in places]
    return cells


def cut_table(
    grid: Grid, body: Body, heading: Heading, reader: ReadContext
) -> tuple[Cells, np.ndarray, list[int]]:
    """The table, and which of the grid's rows and columns it has."""
    names = heading.names or [""] * len(body.rows[heading.top])
    numbers, noun, n_above = grid.numbers, grid.noun, int(grid.numbers[heading.top]) - 1
    cells = Cells([], [], parsing={"header": bool(heading.names), "skip_rows": n_above})
    heading.report(cells, body, n_above)
    rows, skipped, is_broken = _choose_rows(cells, grid, body, heading, len(names), reader)
    is_run = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    start, columns = int(rows[0]) if is_run else 0, grid.columns[: len(names)]
    kept = [each.slice(start, len(rows)) if is_run else each.take(rows) for each in columns]
    places = [p for p, name in enumerate(names) if name or _has_text(kept[p])]
    if len(reader.options.column_names or ()) == len(names):
        places = list(range(len(names)))
    elif places and not heading.names:  # A column is then known by its place, which must not shift.
        places = list(range(places[-1] + 1))
    cells.names, cells.arrays = [names[p] for p in places], [kept[p] for p in places]
    cells.place_of = lambda row: f"{noun} {numbers[rows[row]]}"
    if len(skipped):
        readable = pa.array(skipped, mask=is_broken[skipped])
        texts = [columns[place].fill_null("").take(readable) for place in places]
        cells.skipped = Skipped(np.searchsorted(rows, skipped), texts)
    return cells, rows, places


def _has_text(column: pa.Array) -> bool:
    if len(column) and trim(column[0].as_py() or ""):  # Which spares a look at the rest.
        return True
    return any(trim(text.as_py() or "") for text in column.unique())


def _choose_rows(
    cells: Cells, grid: Grid, body: Body, heading: Heading, width: int, reader: ReadContext
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The table's rows; the others that a batch owes a line; and which rows do not fit the names."""
    is_tidied = width > 1 and not reader.expected  # Rows to predict are never tidied away.
    # In a single column, an empty line is a missing value, unless it only ends the file.
    is_row = (np.arange(len(grid.widths)) >= heading.end) & ((grid.widths > 0) | (width == 1))
    is_row[np.flatnonzero(grid.widths)[-1] + 1 :] = False
    is_blank = grid.is_blank & (width > 1)
    if n_footer := reader.options.skip_footer:
        is_row[np.flatnonzero(is_row & ~is_blank)[-n_footer:].min(initial=len(is_row)) :] = False
    is_ragged = grid.ragged(heading.names or [""] * width)
    is_kept = is_row & ~is_blank if is_tidied else is_row.copy()

    def skip(rows: Sequence[int] | np.ndarray, what: str) -> None:
        if found := [int(row) for row in rows if is_kept[row]]:
            is_kept[found] = False
            more = f" and {len(found) - 1:,} more" * (len(found) > 1)
            place = f"{grid.noun} {grid.numbers[found[0]]}"
            cells.warn("rows_skipped", f"Skipped {place}{more} as {what}.")

    odd = np.flatnonzero(is_ragged).tolist()
    skip(
        [n for n in odd if is_comment(trim(grid.columns[0][n].as_py()), grid.widths[n])],
        "a comment",
    )
    if is_tidied:
        remarks = range(heading.end, heading.end + heading.n_remarks)
        skip(remarks, "units or descriptions, which `header=true` would keep")
        for row in filter(any, body.rows[heading.top : remarks.stop]):
            skip(np.flatnonzero(grid.match(row, is_kept)), "the header again")
    if n_footer is None and width > 1:
        rows = np.flatnonzero(is_kept)
        last = rows if is_tidied else rows[rows >= rows[~is_ragged[rows]].max(initial=0)]
        row_at = cache(grid.row)
        n_footer = count_notes(body, last, row_at, is_ragged, is_blank)
        notes, rows = rows[len(rows) - n_footer :], rows[: len(rows) - n_footer]
        skip(notes, "notes under the table, which `skip_footer=0` would keep")
        may_be_totals = is_tidied and len(rows) > 2 and not is_ragged[rows[-1]]
        if may_be_totals and _has_totals(cells, grid, rows, row_at(rows[-1]), n_footer):
            is_kept[rows[-1]], n_footer = False, n_footer + 1
    is_row &= is_kept | ~is_ragged  # A comment, or a note without the table's cells, is no row.
    broken = np.flatnonzero(is_kept & is_ragged)
    if len(broken) and (reader.expected or not reader.options.skip_bad_lines):
        raise InvalidInput(
            "bad_line",
            f"Line {grid.numbers[broken[0]]} has {grid.widths[broken[0]]} cells, and line "
            f"{grid.numbers[heading.top]} has {width}. Mend the line, or set `separator`, "
            "`skip_rows` or `skip_footer`. In an upload, `skip_bad_lines=true` leaves such lines out.",
            None if reader.expected else "skip_bad_lines",
        )
    skip(broken, "having too few or too many cells")
    rows = np.flatnonzero(is_kept)
    n_blank = int((is_row & is_blank)[: rows.max(initial=0)].sum())
    cells.parsing |= {"skip_footer": n_footer or 0, "blank_rows": n_blank}
    return rows, np.flatnonzero(is_row & ~is_kept), is_ragged


def _has_totals(cells: Cells, grid: Grid, rows: np.ndarray, last: Row, n_notes: int) -> bool:
    verdict = is_totals(last, lambda place: grid.columns[place].take(rows[:-1]), len(rows) - 1)
    subject = f"The last row, {shown(last)} ({grid.noun} {grid.numbers[rows[-1]]}),"
    if verdict:
        message = f"{subject} holds totals and is left out. `skip_footer=0` keeps it."
        cells.warn("totals_row", message)
    elif verdict is None:
        cells.warn(
            "possible_totals_row",
            f"{subject} reads like totals but does not add up, so it is kept. "
            f"`skip_footer={n_notes + 1}` drops it.",
        )
    return bool(verdict)
