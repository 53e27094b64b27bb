"""Find where a table starts among a file's first rows, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from treefold.tables.read.cells import ReadContext
from treefold.tables.types.dates import parse_date
from treefold.tables.types.numbers import parse_number
from treefold.tables.types.spellings import (
    FAILED_RESULTS,
    MISSING_MARKS,
    NOT_A_QUANTITY,
    TRUTHS,
    match_names,
)

Row = Sequence[str]  # Trimmed cells.

_ROWS_JUDGED = 30
_COLUMNS_JUDGED = 60  # At each end of a wide table.
_LONGEST_UNIT = 12
# What a database's console draws around a result, and its count of the rows.
_CONSOLE_LINE = re.compile(r"[-+]*--\+[-+]*|\(\d+ rows?(?: affected)?\)|\d+ rows? in set.*")
_DASHES = re.compile(r":?-*:?")


class Heading(NamedTuple):
    top: int  # The table's first row.
    has_header: bool
    body: int  # The first row of data; a row of units can lie before it.
    is_guess: bool = False


def sample_size(width: int) -> int:
    """Rows enough to judge by, without much work on a wide table."""
    return min(max(30_000 // max(width, 1), 40), 1000)


def is_comment(row: Row) -> bool:
    return _is_drawn(row) or (bool(row) and row[0].startswith(("#", "//", "```")))


def _is_drawn(row: Row) -> bool:
    return len(row) == 1 and _CONSOLE_LINE.fullmatch(row[0].strip()) is not None


def is_short_of_row_names(rows: Sequence[Row]) -> bool:
    """R's `write.table` starts each row with a name of its own, and gives that column none."""
    first, below = rows[0], [row for row in rows[1:] if any(row)]
    if len(first) < 2 or len(below) < 2 or is_comment(first) or not all(first):
        return False
    if any(len(row) != len(first) + 1 for row in below) or not any(row[-1] for row in below):
        return False
    names = {row[0] for row in below if row[0].isdecimal() or not is_value(row[0])} - {""}
    return (
        len(names) == len(below)
        and _is_header(["", *first], below)
        # Above words alone, such a row is as likely a title.
        and (all(map(str.isdecimal, names)) or bool(header_by_types(["", *first], below)))
        and not header_by_types(below[0][1:], [row[1:] for row in below[1:]])
    )


def is_note(row: Row) -> bool:
    """Words in the first cell, and nothing else."""
    return bool(row) and not any(row[1:]) and not _is_missing(row[0]) and not is_value(row[0])


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if any(row) and not _is_drawn(row))
    return max(widths, key=lambda width: (widths[width], width), default=int(any(map(any, rows))))


def is_value(cell: str) -> bool:
    """A number, a date or a truth: something that is seldom a column's name."""
    return bool(
        cell.lower() in TRUTHS
        or parse_number(cell)
        or parse_number(cell, ",")
        or parse_date(cell, True)
        or parse_date(cell, False)
    )


def find_heading(rows: Sequence[Row], reader: ReadContext) -> Heading:
    """`rows` hold at least one that is not blank."""
    options = reader.options
    top = next(number for number, row in enumerate(rows) if any(row))
    if options.skip_rows is None:
        top = _find_top(rows, top)
    first, below = rows[top], [row for row in rows[top + 1 :] if any(row)]
    has_header, is_guess = options.header, False
    if has_header is None and below and _is_rule(rows[top + 1]) and not any(map(is_value, first)):
        return Heading(top, True, top + 2)
    if has_header is None and reader.expected and match_names(reader.expected, first):
        has_header = True
    if has_header is None and options.column_names and [*first] == options.column_names:
        has_header = True
    if has_header is None:
        has_header = header_by_types(first, below)
    if has_header is None:
        has_header, is_guess = _header_by_repeats(first, below)
        if reader.expected and (is_guess or not below):
            has_header = not all(name.startswith("column_") for name in reader.expected)
    body = top + has_header
    if (
        has_header
        and options.header is None
        and not reader.expected
        and below
        and _is_units(rows[body], below[1:])
    ):
        body += 1
    return Heading(top, has_header, body, is_guess)


def _find_top(rows: Sequence[Row], first: int) -> int:
    """Pass over titles, comments and group names, but never over what may be data."""
    width = usual_width(rows)
    fills = [len(row) - row.count("") for row in rows]
    usual = median_low(
        fill for fill, row in zip(fills, rows, strict=True) if fill and len(row) == width
    )
    full = next(n for n, row in enumerate(rows) if fills[n] >= usual and len(row) >= width)
    if full > first:
        above = rows[full - 1]
        # Programs leave the name of an index column empty.
        is_header_above = len(above) == width > 1 and not above[0] and all(above[1:])
        if not is_header_above and header_by_types(rows[full], rows[full + 1 :]):
            return full
    for number in range(first, len(rows) - 1):
        row, following = rows[number], rows[number + 1]
        if not any(row):
            continue
        if is_comment(row):
            is_above = len(row) != width or (
                not any(row[1:]) and (width > 1 or row[0][1:2] in " `")
            )
        elif width == 1:
            is_above = is_note(row) and not any(following) and _has_name_below(rows[number + 2 :])
        else:
            is_above = is_note(row) and (
                len(row) != width
                or not any(following)
                or (usual > 2 and not any(later[:1] == row[:1] for later in rows[number + 1 :]))
                or (width > 2 and _is_header(following, rows[number + 2 :]))
            )
        if not is_above:
            return number
    return max(number for number, fill in enumerate(fills) if fill)


def _has_name_below(rows: Sequence[Row]) -> bool:
    return bool(rows and header_by_types(rows[0], rows[1:]))


def _is_header(first: Row, below: Sequence[Row]) -> bool:
    by_types = header_by_types(first, below)
    return all(first[1:]) and _header_by_repeats(first, below)[0] if by_types is None else by_types


def _is_missing(cell: str) -> bool:
    return cell in MISSING_MARKS or cell.lower() in NOT_A_QUANTITY or cell.lower() in FAILED_RESULTS


def _judged(width: int) -> list[int]:
    return [place for place in range(width) if min(place, width - 1 - place) < _COLUMNS_JUDGED]


def _value_columns(width: int, rows: Sequence[Row]) -> list[int]:
    """Those in which most cells are values."""
    places = []
    for place in _judged(width):
        cells = Counter(row[place] for row in rows[:_ROWS_JUDGED] if place < len(row))
        votes = (n if is_value(cell) else -n for cell, n in cells.items() if not _is_missing(cell))
        if sum(votes) > 0:
            places.append(place)
    return places


def header_by_types(first: Row, below: Sequence[Row]) -> bool | None:
    """A word above numbers is a name, and a number above numbers is data. None without either."""
    places = _value_columns(len(first), below)
    values = [place for place in _judged(len(first)) if _is_data(first[place], place, below)]
    n_words = sum(not _is_missing(first[place]) and place not in values for place in places)
    if values:
        return (
            n_words >= len(values)
            or _counts_up(first, below, n_words > 0)
            or _stands_apart(first, values, below)
        )
    return True if n_words else False if places and _only_missing(first, places, below) else None


def _is_data(cell: str, place: int, below: Sequence[Row]) -> bool:
    if cell.lower() in TRUTHS:  # `No` also heads a column of row numbers.
        return any(row[place].lower() in TRUTHS for row in below if place < len(row))
    return is_value(cell)


def _only_missing(first: Row, places: list[int], below: Sequence[Row]) -> bool:
    """A first row that is data, but happens to lack all its numbers."""
    return all(first[place] for place in places) or not _header_by_repeats(first, below)[0]


def _counts_up(first: Row, below: Sequence[Row], has_words: bool) -> bool:
    """Years, or 0, 1, 2 as pandas names columns, above numbers of another kind."""
    places = [place for place, cell in enumerate(first) if cell.isdecimal() and len(cell) < 6]
    numbers = [int(first[place]) for place in places]
    steps = {later - earlier for earlier, later in pairwise(numbers)}
    if len(steps) != 1 or any(is_value(cell) for cell in first if not cell.isdecimal()):
        return False
    under = [row[place] for row in below[:5] for place in places[:20] if place < len(row)]
    if all(1900 <= number <= 2100 for number in numbers) and steps != {0}:
        return not all(
            cell.isdecimal() and len(cell) == 4 and "19" <= cell < "21" for cell in under
        )
    if steps != {1} or numbers[0] > 1:
        return False
    is_unlike = len(numbers) > 2 and any("." in cell or "-" in cell for cell in under)
    return has_words or (numbers[0] == 0 and (is_unlike or len(numbers) > 4))


def _stands_apart(first: Row, places: list[int], below: Sequence[Row]) -> bool:
    """Beside words, numbers that are plainly not of their columns' kind: `name,2020` or `5%,95%`."""
    cells = [first[place] for place in places]
    under = [row[p] for row in below[:_ROWS_JUDGED] for p in places if p < len(row) and row[p]]
    words = [(place, first[place]) for place in _judged(len(first)) if place not in places]
    recurs = any(row[place : place + 1] == [word] for place, word in words for row in below)
    if not words or not under or recurs:
        return False
    if all(cell.endswith("%") for cell in cells):
        return not any(cell.endswith("%") for cell in under)
    if not all(cell.isdecimal() and len(cell) < 6 for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    if all(1990 <= number <= 2050 for number in numbers):
        return not any(len(cell) == 4 and cell.isdecimal() for cell in under)
    is_rising = len(numbers) > 2 and all(earlier < later for earlier, later in pairwise(numbers))
    return is_rising and all("." in cell for cell in under)


def _header_by_repeats(first: Row, below: Sequence[Row]) -> tuple[bool, bool]:
    """First-row values that recur in their columns are data. Also, whether this is a bare guess."""
    n_repeating = n_recurring = 0
    for place in _judged(len(first)):
        cells = [row[place] for row in below if place < len(row) and row[place]]
        distinct = set(cells)
        n_recurring += first[place] in distinct
        n_repeating += first[place] in distinct or len(distinct) < len(cells)
    return not n_recurring or 2 * n_recurring < n_repeating, bool(below) and not n_repeating


def _is_rule(row: Row) -> bool:
    """Dashes that underline the names, as in Markdown."""
    return len(row) > 1 and all(map(_DASHES.fullmatch, row)) and any("--" in cell for cell in row)


def _is_units(row: Row, below: Sequence[Row]) -> bool:
    """Short words above all the numbers, and nothing above the rest."""
    places = _value_columns(len(row), below)
    units = [row[place] for place in places if row[place] not in MISSING_MARKS]
    others = [row[place] for place in _judged(len(row)) if place not in places]
    if not units or any(is_value(unit) or len(unit) > _LONGEST_UNIT for unit in units):
        return False
    if any(cell not in ("", "-") for cell in others) or len(row) < 2:
        return False
    return (bool(others) and not any(others)) or sum(not _is_missing(unit) for unit in units) > 1
