"""From the rows under a heading to a table: without blank rows and columns, notes and totals."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.errors import InvalidInput
from treefold.tables.read.cells import Cells, ReadContext, Skipped, as_text, coded, from_values
from treefold.tables.read.header import Heading, Row, find_heading, is_note, is_value, sample_size
from treefold.tables.types.numbers import evident_decimal, parse_number
from treefold.tables.types.spellings import trim

_TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|gesamtergebnis|totale|totaal|somme|suma|all)\W*",
    re.IGNORECASE,
)
_MOST_NOTES = 10
_MOST_SUMS = 20


class RawColumns(NamedTuple):
    """`arrays` hold the rows from `heading.body` on, as coded text."""

    sample: Sequence[Row]
    heading: Heading
    arrays: list[pa.DictionaryArray]
    place_of: Callable[[int], str]
    lines_above: int


def shape_table(grid: RawColumns, reader: ReadContext) -> tuple[Cells, np.ndarray, list[int]]:
    """The table, and which of the grid's rows and columns it has."""
    heading, arrays = grid.heading, grid.arrays
    names = [*grid.sample[heading.top]] if heading.has_header else []
    names += [""] * (len(arrays) - len(names))
    cells = Cells([], [], parsing={"header": heading.has_header, "skip_rows": grid.lines_above})
    _report_heading(cells, grid)
    is_blank = _rows_equal_to([""] * len(arrays), arrays)
    is_tidied = len(arrays) > 1 and not reader.expected
    dropped = is_blank.copy() if is_tidied else np.zeros_like(is_blank)
    if heading.has_header and is_tidied:
        repeats = np.flatnonzero(_rows_equal_to(names, arrays) & ~is_blank)
        if len(repeats):
            dropped[repeats] = True
            place = grid.place_of(repeats[0])
            cells.warn("rows_skipped", f"Skipped the header where it repeats, first in {place}.")
    rows = np.flatnonzero(~dropped)
    n_footer = reader.options.skip_footer
    if n_footer is None:
        n_footer = _count_footer(cells, grid, rows, is_blank) if is_tidied else 0
    rows = rows[: max(len(rows) - n_footer, 0)]
    n_blank = int(is_blank[: rows[-1]].sum()) if len(rows) and len(arrays) > 1 else 0
    cells.parsing |= {"skip_footer": n_footer, "blank_rows": n_blank}
    end = rows[-1] if reader.options.skip_footer and len(rows) else len(is_blank)
    skipped, whole = np.setdiff1d(np.arange(end), rows, assume_unique=True), arrays
    if len(rows) < len(is_blank):
        arrays = [_taken(array, rows) for array in arrays]
    places = _filled_columns(names, arrays, heading.has_header, reader)
    cells.names, cells.arrays = [names[p] for p in places], [arrays[p] for p in places]
    if len(skipped):
        texts = [whole[place].take(skipped).dictionary_decode() for place in places]
        cells.skipped = Skipped(np.searchsorted(rows, skipped), texts)
    cells.place_of = lambda row: grid.place_of(int(rows[row]))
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
    heading = find_heading(sample, reader)
    body = values[start + heading.body :]
    arrays = [
        coded(pa.array([as_text(row[place]) for row in body], pa.string()))
        for place in range(len(sample[0]))
    ]
    first = first_row + start
    grid = RawColumns(
        sample,
        heading,
        arrays,
        lambda row: f"row {first + heading.body + row}",
        first + heading.top - 1,
    )
    cells, rows, places = shape_table(grid, reader)
    kept = [body[row] for row in rows.tolist()]
    cells.arrays = [from_values([row[place] for row in kept]) for place in places]
    return cells


def _text(value: object) -> str:
    return trim(as_text(value))


def _report_heading(cells: Cells, grid: RawColumns) -> None:
    top, has_header, body, is_guess = grid.heading
    if above := [row for row in grid.sample[:top] if any(row)]:
        cells.warn(
            "rows_skipped",
            f"Skipped {grid.lines_above} lines above the table, starting with {_shown(above[0])}. "
            "`skip_rows` sets how many.",
        )
    if body > top + has_header:
        cells.warn(
            "rows_skipped",
            f"Skipped {_shown(grid.sample[top + 1])} under the header as units or an underline. "
            "`header=true` keeps it.",
        )
    if is_guess and has_header:
        cells.warn(
            "header_guessed",
            f"Nothing shows whether the first row, {_shown(grid.sample[top])}, holds names or data. "
            "It is taken as names; `header=false` keeps it as data.",
        )


def _shown(row: Row) -> str:
    return repr(", ".join(filter(None, row))[:60])


def _rows_equal_to(row: Row, arrays: list[pa.DictionaryArray]) -> np.ndarray:
    equal = np.ones(len(arrays[0]), bool)
    for cell, array in zip(row, arrays, strict=True):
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


def _count_footer(cells: Cells, grid: RawColumns, rows: np.ndarray, is_blank: np.ndarray) -> int:
    """Notes that a blank row sets apart, and a row of totals above them."""

    def row_at(back: int) -> list[str]:
        return [trim(array[int(rows[-back])].as_py()) for array in grid.arrays]

    n_notes = 0
    for back in range(1, min(len(rows), _MOST_NOTES + 1)):
        if not is_note(row_at(back)):
            break
        if is_blank[rows[-back] - 1]:
            n_notes = back
    if n_notes:
        cells.warn(
            "rows_skipped",
            f"Skipped the notes under the table, from {_shown(row_at(n_notes))} on. "
            "`skip_footer=0` keeps them.",
        )
    if len(rows) - n_notes < 3:
        return n_notes
    last = row_at(n_notes + 1)
    is_totals = _is_totals(last, grid.arrays, rows[: -n_notes - 1])
    if is_totals is not False:
        subject = f"The last row, {_shown(last)} ({grid.place_of(int(rows[-n_notes - 1]))}),"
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
    return n_notes + bool(is_totals)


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
