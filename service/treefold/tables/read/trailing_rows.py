"""From the rows under a header to a table: without blank rows and columns, notes and totals."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.errors import InvalidInput
from treefold.tables.read.body import Body, Row, fill, is_label, is_value, kind_of, sample_size
from treefold.tables.read.cells import Cells, ReadContext, Skipped, as_text, coded, from_values
from treefold.tables.read.header import Heading, find_heading, is_underline
from treefold.tables.types.numbers import evident_decimal, parse_number
from treefold.tables.types.spellings import trim

MOST_NOTES = 50

_NOTE = re.compile(r"[*†‡©¹²³]|\(?\w\) |[^:]{2,30}:(?: |$)")
_TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|gesamtergebnis|totale|totaal|somme|suma|all)\W*",
    re.IGNORECASE,
)
_MOST_SUMS = 20


class Grid(NamedTuple):
    """`arrays` hold the rows from `heading.end` on, as coded text. The rest number those rows."""

    body: Body
    heading: Heading
    arrays: list[pa.DictionaryArray]
    place_of: Callable[[int], str]
    lines_above: int
    ragged: Mapping[int, int] = {}  # Lines of another width than the header, with their own.
    comments: Sequence[int] = ()
    after_gaps: Sequence[int] = ()  # Of the last rows, those under an empty line.

    def row(self, number: int) -> list[str]:
        return [trim(array[number].as_py()) for array in self.arrays]

    def bad_line(self, row: int) -> InvalidInput:
        return InvalidInput(
            "bad_line",
            f"{self.place_of(row).capitalize()} has {self.ragged[row]} cells, and line "
            f"{self.lines_above + 1} has {len(self.arrays)}. Mend the line, or set `separator`, "
            "`skip_rows` or `skip_footer`. In an upload, `skip_bad_lines=true` leaves such lines out.",
        )


def shape_table(grid: Grid, reader: ReadContext) -> tuple[Cells, np.ndarray, list[int]]:
    """The table, and which of the grid's rows and columns it has."""
    heading, arrays = grid.heading, grid.arrays
    names = heading.names or [""] * len(arrays)
    cells = Cells([], [], parsing={"header": bool(heading.names), "skip_rows": grid.lines_above})
    _report_heading(cells, grid)
    is_kept = np.ones(len(arrays[0]), bool)
    is_blank = _rows_equal_to([""] * len(arrays), arrays) if len(arrays) > 1 else ~is_kept
    n_footer = reader.options.skip_footer
    end = int(np.append(0, np.flatnonzero(~is_blank))[-n_footer:][0]) if n_footer else len(is_kept)
    is_kept[end:] = False

    def skip(rows: Sequence[int] | np.ndarray, what: str) -> None:
        if found := [int(row) for row in rows if is_kept[row]]:
            is_kept[found] = False
            more = f" and {len(found) - 1:,} more" * (len(found) > 1)
            cells.warn("rows_skipped", f"Skipped {grid.place_of(found[0])}{more} as {what}.")

    skip(grid.comments, "a comment")
    if len(arrays) > 1 and not reader.expected:
        is_kept &= ~is_blank
        skip(range(heading.n_remarks), "units or descriptions, which `header=true` would keep")
        for row in filter(any, grid.body.rows[heading.top : heading.end + heading.n_remarks]):
            skip(np.flatnonzero(_rows_equal_to(row, arrays)), "the header again")
    if n_footer is None and len(arrays) > 1:
        rows = np.flatnonzero(is_kept)
        n_footer = _count_notes(grid, rows, is_blank, only_ragged=bool(reader.expected))
        skip(
            rows[len(rows) - n_footer :], "notes under the table, which `skip_footer=0` would keep"
        )
        if not reader.expected and _has_totals(cells, grid, np.flatnonzero(is_kept), n_footer):
            n_footer += 1
            is_kept[rows[-n_footer]] = False
    broken = [row for row in grid.ragged if is_kept[row]]
    if broken and (reader.expected or not reader.options.skip_bad_lines):
        raise grid.bad_line(broken[0])
    skip(broken, "having too few or too many cells")
    rows = np.flatnonzero(is_kept)
    n_blank = int(is_blank[: rows[-1]].sum()) if len(rows) else 0
    cells.parsing |= {"skip_footer": n_footer or 0, "blank_rows": n_blank}
    kept = [_taken(array, rows) for array in arrays] if len(rows) < len(is_kept) else arrays
    places = _filled_columns(names, kept, bool(heading.names), reader)
    cells.names, cells.arrays = [names[p] for p in places], [kept[p] for p in places]
    cells.place_of = lambda row: grid.place_of(int(rows[row]))
    # A comment, or a note without the table's cells, is no row at all.
    no_rows = [*grid.comments, *grid.ragged.keys() - set(broken)]
    if len(skipped := np.setdiff1d(np.flatnonzero(~is_kept[:end]), no_rows)):
        readable = pa.array(skipped, mask=np.isin(skipped, broken))
        texts = [arrays[place].take(readable).dictionary_decode() for place in places]
        cells.skipped = Skipped(np.searchsorted(rows, skipped), texts)
    return cells, rows, places


def table_of_values(
    values: Sequence[Sequence[object]], reader: ReadContext, first_row: int = 1
) -> Cells:
    """From rows of one width whose cells have types of their own, as in a sheet."""
    n_skipped = reader.options.skip_rows or 0
    start = min(max(n_skipped + 1 - first_row, 0), len(values))
    start += next((n for n, row in enumerate(values[start:]) if any(map(_text, row))), len(values))
    if start >= len(values):
        raise InvalidInput("empty_file", "The file holds no rows.")
    sample = [[*map(_text, row)] for row in values[start : start + sample_size(len(values[start]))]]
    judged = Body(sample)
    heading = find_heading(judged, reader)
    body, first = values[start + heading.end :], first_row + start
    arrays = [
        coded(pa.array([as_text(row[place]) for row in body], pa.string()))
        for place in range(len(sample[0]))
    ]
    grid = Grid(
        judged, heading, arrays, lambda n: f"row {first + heading.end + n}", first + heading.top - 1
    )
    cells, rows, places = shape_table(grid, reader)
    kept = [body[row] for row in rows.tolist()]
    cells.arrays = [from_values([row[place] for row in kept]) for place in places]
    return cells


def _text(value: object) -> str:
    return trim(as_text(value))


def _report_heading(cells: Cells, grid: Grid) -> None:
    top, end, names, _, is_guess = grid.heading
    if above := [row for row in grid.body.rows[:top] if any(row)]:
        cells.warn(
            "rows_skipped",
            f"Skipped {grid.lines_above} lines above the table, starting with {_shown(above[0])}. "
            "`skip_rows` sets how many.",
        )
    if end - top > 1 and is_underline(grid.body.rows[end - 1]):
        cells.warn("rows_skipped", "Skipped the line of dashes under the header.")
    elif end - top > 1:
        cells.parsing["header_rows"] = end - top
        cells.warn(
            "header_rows",
            f"Took {end - top} rows as the header, which gives the names {_shown(names)}. "
            "`header_rows` sets how many.",
        )
    if is_guess:
        cells.warn(
            "header_guessed",
            f"Nothing shows whether the first row, {_shown(names)}, holds names or data. "
            "It is taken as names; `header=false` keeps it as data.",
        )


def _shown(row: Row) -> str:
    return repr(", ".join(filter(None, row))[:60])


def _rows_equal_to(row: Row, arrays: list[pa.DictionaryArray]) -> np.ndarray:
    equal = np.ones(len(arrays[0]), bool)
    for cell, array in zip(row, arrays, strict=False):
        is_same = pc.equal(pc.utf8_trim_whitespace(array.dictionary), cell)
        equal &= is_same.to_numpy(zero_copy_only=False)[array.indices.to_numpy()]
        if not equal.any():
            break
    return equal


def _taken(array: pa.DictionaryArray, rows: np.ndarray) -> pa.DictionaryArray:
    """Without the values that only dropped rows had, since types come from the dictionary."""
    places = array.indices.to_numpy()[rows]
    is_used = np.bincount(places, minlength=len(array.dictionary)) > 0
    renumbered = np.cumsum(is_used, dtype=np.int32) - 1
    return pa.DictionaryArray.from_arrays(renumbered[places], array.dictionary.filter(is_used))


def _filled_columns(
    names: list[str], arrays: list[pa.DictionaryArray], has_header: bool, reader: ReadContext
) -> list[int]:
    if len(reader.options.column_names or ()) == len(arrays):
        return list(range(len(arrays)))
    places = [
        place
        for place, (name, array) in enumerate(zip(names, arrays, strict=True))
        if name or len(array.dictionary) > 20 or any(map(trim, array.dictionary.to_pylist()))
    ]
    # Without a header a column is known by its place, which an empty neighbour must not shift.
    return places if has_header or not places else list(range(places[-1] + 1))


def _count_notes(grid: Grid, rows: np.ndarray, is_blank: np.ndarray, only_ragged: bool) -> int:
    """The last rows, from the first that reads as a note, where none of them is a row of the body.

    Or from the names of a shorter table that a blank row sets apart.
    """
    body, n_notes, is_in_body = grid.body, 0, False
    for back, number in enumerate(rows[:0:-1][:MOST_NOTES].tolist(), 1):
        is_apart, is_ragged = (
            is_blank[number - 1] or number in grid.after_gaps,
            number in grid.ragged,
        )
        is_in_body |= only_ragged and not is_ragged
        if is_in_body and (only_ragged or not is_apart):
            continue
        row = grid.row(number)
        same, other = body.compare(row)
        has_values = bool(same) and not is_label(row)
        is_foreign = not same and len({row[place] for place in other}) > 1
        is_sparse = fill(row) < body.usual_fill and (fill(row) <= 2 or not has_values)
        is_in_body |= not (is_ragged or is_sparse or is_foreign or is_label(row))
        if is_in_body:
            n_notes = back if is_apart and is_foreign and 2 * back <= len(rows) else n_notes
        elif any(row) and not has_values and _reads_as_note(body, row, is_apart):
            n_notes = back
    return n_notes


def _reads_as_note(body: Body, row: Row, is_apart: bool) -> bool:
    """Whether its first cell is unlike what the column holds."""
    place, cell = next((place, cell) for place, cell in enumerate(row) if cell)
    above = [each[place] for each in body.typical if place < len(each) and each != row]
    if cell in above or (kind_of(cell) != "word" and not is_apart):
        return False
    if (
        is_apart
        or _TOTAL.fullmatch(cell)
        or (_NOTE.match(cell) and not any(map(_NOTE.match, above)))
    ):
        return True
    if place in body.kinds:
        return " " in cell or (fill(row) == 1 and body.width > 2)
    return cell.count(" ") > max((each.count(" ") for each in above), default=0) + 1


def _has_totals(cells: Cells, grid: Grid, rows: np.ndarray, n_notes: int) -> bool:
    if len(rows) < 3 or int(rows[-1]) in grid.ragged:
        return False
    last = grid.row(int(rows[-1]))
    is_totals = _is_totals(last, grid.arrays, rows[:-1])
    if is_totals is False:
        return False
    subject = f"The last row, {_shown(last)} ({grid.place_of(int(rows[-1]))}),"
    if is_totals:
        cells.warn(
            "totals_row", f"{subject} holds totals and is left out. `skip_footer=0` keeps it."
        )
    else:
        cells.warn(
            "possible_totals_row",
            f"{subject} reads like totals but does not add up, so it is kept. "
            f"`skip_footer={n_notes + 1}` drops it.",
        )
    return bool(is_totals)


def _is_totals(last: Row, arrays: list[pa.DictionaryArray], above: np.ndarray) -> bool | None:
    """None where it is so named, but its numbers are no sums."""
    label = next((place for place, cell in enumerate(last) if _TOTAL.fullmatch(cell)), None)
    others = [place for place, cell in enumerate(last) if cell and place != label]
    if label is None and (last[0] or len(others) < 2 or len(above) < 3):
        return False
    values = [place for place in others[:_MOST_SUMS] if is_value(last[place])]
    sums = (_is_sum(last[place], _taken(arrays[place], above)) for place in values)
    if label is None:
        return len(values) == len(others[:_MOST_SUMS]) and all(sums)
    labels = _taken(arrays[label], above).dictionary
    if not values or last[label] in labels.to_pylist():
        return False
    if any(sums) or all(map(is_value, labels[:_MOST_SUMS].to_pylist())):
        return True
    return False if last[label].lower() == "all" else None


def _is_sum(total: str, column: pa.DictionaryArray) -> bool:
    texts = [trim(text) for text in column.dictionary.to_pylist()]
    decimal = evident_decimal([total, *texts]) or "."
    stated, parts = parse_number(total, decimal), [parse_number(text, decimal) for text in texts]
    counts = np.bincount(column.indices.to_numpy(), minlength=len(texts)).tolist()
    terms = [(part.value, n) for part, n in zip(parts, counts, strict=True) if part and part.value]
    if stated is None or sum(n for _, n in terms) < 2:
        return False
    # The cells may be shown rounded.
    return math.isclose(stated.value, sum(value * n for value, n in terms), rel_tol=1e-3)
