"""What lies above a table's body is a title, or a header of one or more rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from treefold.tables.read.body import Body, Row, fill, is_comment, is_label, shown
from treefold.tables.read.cells import Cells, ReadContext, clean_name
from treefold.tables.types.kinds import is_value, kind_of
from treefold.tables.types.spellings import MISSING_MARKS, match_names

_DASHES = re.compile(r":?-*:?")
_NEARLY_A_VALUE = re.compile(r"[<>~=≈ ]*[-+]?\b\d")


class Heading(NamedTuple):
    top: int  # The table's first row.
    end: int  # The first row after its names; `top` if it has none.
    names: list[str]
    n_remarks: int = 0  # Rows of units or descriptions from `end` on.
    doubt: str = ""  # What the file leaves open, and the option that settles it.

    def report(self, cells: Cells, body: Body, n_above: int) -> None:
        if title := next(filter(any, body.rows[: self.top]), None):
            cells.warn(
                "rows_skipped",
                f"Skipped {n_above} lines above the table, starting with {shown(title)}. "
                "`skip_rows` sets how many.",
            )
        if (n_rows := self.end - self.top) > 1 and _is_underline(body.rows[self.end - 1]):
            cells.warn("rows_skipped", "Skipped the line of dashes under the header.")
        elif n_rows > 1:
            cells.parsing["header_rows"] = n_rows
            cells.warn(
                "header_rows",
                f"Took {n_rows} rows as the header, which gives the names {shown(self.names)}. "
                "`header_rows` sets how many.",
            )
        if self.doubt:
            cells.warn("header_guessed", self.doubt)


def find_heading(body: Body, reader: ReadContext) -> Heading:
    """`body.rows` hold at least one that is not blank."""
    options, rows = reader.options, body.rows
    found = _judge(body)
    if options.skip_rows is not None:
        top = next(number for number, row in enumerate(rows) if any(row))
        found = found if found.top == top else _one_row(body, top)
    if options.header is False:
        found = Heading(found.top, found.top, [])
    elif options.header_rows:
        stack = rows[found.top : found.top + options.header_rows]
        names = next((list(row) for row in stack if body.is_whole(row)), None)
        return Heading(found.top, found.top + len(stack), names or _joined(stack))
    elif options.header or list(rows[found.top]) == options.column_names:
        found = Heading(found.top, max(found.end, found.top + 1), found.names or [*rows[found.top]])
    elif reader.expected:
        found = _by_expected_names(body, found, reader)
    top, end, names, _, doubt = found
    if not names:  # Blank cells are a row too, and a line of words may be one to predict.
        above = takewhile(lambda row: len(row) == body.width, reversed(rows[:top]))
        top -= len(list(takewhile(lambda row: reader.expected or not any(row), above)))
        return Heading(top, top, [])
    if end < len(rows) and _is_underline(rows[end]):
        return Heading(top, end + 1, names)
    below = () if options.header or reader.expected else rows[end:-1]
    n_remarks = len(list(takewhile(lambda row: _is_remark(body, row), below)))
    return Heading(top, end, names, n_remarks, doubt)


def _judge(body: Body) -> Heading:
    rows = body.rows
    above = [n for n in range(body.start() if body.kinds else 0) if not _is_title(body, n)]
    if whole := [number for number in above if body.names_all(rows[number])]:
        return _among_whole(body, whole)
    named = [n for n in above if 2 * fill(rows[n]) >= body.usual_fill and body.is_names(rows[n])]
    if named:
        return _stacked(body, named[-1])
    filled = [number for number, row in enumerate(rows) if any(row)]
    top = next((number for number in filled if not _is_title(body, number)), filled[-1])
    full = next((n for n in filled if n >= top and fill(rows[n]) >= body.usual_fill), top)
    is_apart = not all(map(any, rows[top:full])) and fill(rows[top]) < body.usual_fill - 1
    if full > top and not body.kinds and (is_apart or body.repeats_say_names(full)):
        is_index_header = not rows[top][0] and fill(rows[top]) == body.width - 1
        if not is_index_header and not any(body.recurs(rows[full], p) for p in body.used):
            is_whole = len(set(rows[full])) == len(rows[full])
            return _one_row(body, full) if is_whole else _stacked(body, full)
    return _one_row(body, top)


def _among_whole(body: Body, whole: list[int]) -> Heading:
    """Of several rows that each name every column, the upper names and the lower describe."""
    rows = body.rows
    worded = [number for number in whole if not body.compare(rows[number])[0]]
    top = (worded or whole)[-1]  # Numbers count as names only for want of words.
    for upper in reversed(worded):  # The lower may be data, unless a title or a setting parts them.
        between = range(upper + 1, top)
        if upper < top and not any(_is_title(body, n) or body.compare(rows[n])[1] for n in between):
            top = upper

    top += top + 1 in whole and any(map(is_value, rows[top][1:20]))
    lower, doubt = rows[top + 1] if top + 1 in worded else [], ""
    is_odd = lower and not any(map(_NEARLY_A_VALUE.search, lower)) and not _is_remark(body, lower)
    is_repeated = lower in rows[top + 2 :] or any(body.recurs(lower, p) for p in body.used if lower)
    if is_odd and not is_repeated:
        # It describes nothing, so it is either a row with a stray word, or names under group names.
        columns = [body.column(place, lower) for place in body.words(lower)]
        if any(cells and min(Counter(cells).values()) > 1 for cells in columns):
            top += 1  # A row would have one of the categories that all the others share.
        else:
            doubt = (
                f"Nothing shows whether {shown(lower)} holds names or data. It is taken as data; "
                "to take it as names, raise `skip_rows` by one."
            )
    return Heading(top, top + 1, list(rows[top]), doubt=doubt)


def _one_row(body: Body, top: int) -> Heading:
    row = body.rows[top]
    is_names: bool | None = body.is_names(row)
    if not is_names and not any(row[place] for place in body.kinds if place < len(row)):
        is_names = body.repeats_say_names(top)
    if not body.typical and len(row) == body.width:
        is_names = 2 * sum(map(is_value, row[:99])) < len(row[:99]) + (len(row) > 2)
    if is_names is False:
        return Heading(top, top, [])
    doubt = (
        f"Nothing shows whether the first row, {shown(row)}, holds names or data. "
        "It is taken as names; `header=false` keeps it as data."
    )
    return Heading(top, top + 1, list(row), doubt="" if is_names else doubt)


def _is_title(body: Body, number: int) -> bool:
    """Never what may be data."""
    row, is_odd = body.rows[number], len(body.rows[number]) != body.width
    if row and is_comment(row[0], 1):
        return is_odd or (fill(row) == 1 and (body.width > 1 or row[0][1:2] in " `"))
    if not any(row) or (is_label(row) and (is_odd or fill(row) < body.width)):
        return True
    if fill(row) > 1 or body.width == 1 or kind_of(row[0]) != "word":
        return False
    is_apart = not any(map(any, body.rows[number + 1 : number + 2]))
    return is_odd or ((is_apart or body.width > 2) and not body.recurs(row, 0))


def _stacked(body: Body, last: int) -> Heading:
    """No one row names every column, so those around `last` do it together."""
    rows, top, end = body.rows, last, last + 1

    def belongs(number: int) -> bool:
        row = rows[number]
        return len(row) == len(rows[last]) and (not body.compare(row)[0] or body.is_names(row))

    while top and belongs(top - 1) and not _is_title(body, top - 1):
        top -= 1
    if end - top > 1 and end < len(rows) - 1 and any(rows[end]) and belongs(end):
        # The columns that label the rows often have their names on a line of their own.
        end += not any(cell and name for cell, name in zip(rows[end], rows[last], strict=True))
    return Heading(top, end, _joined(rows[top:end]))


def _joined(stack: Sequence[Row]) -> list[str]:
    """A group's name stands above the first of its columns, and holds for the others."""
    parts: list[list[str]] = [[] for _ in range(max(map(len, stack)))]
    for row in reversed(stack):
        group = ""
        for place, cell in enumerate(row):
            group = cell or (group if parts[place] else "")
            if group and group not in parts[place]:
                parts[place].insert(0, group)
    return [" ".join(each) for each in parts]


def _by_expected_names(body: Body, found: Heading, reader: ReadContext) -> Heading:
    """A model knows the names, so no row under them can pass for a header."""

    def n_named(heading: Heading) -> int:
        return len(match_names(reader.expected, list(map(clean_name, heading.names))))

    first = 0 if reader.options.skip_rows is None else found.top
    rows = enumerate(body.rows[first : found.end + 1], first)
    best = max([*(Heading(n, n + 1, list(row)) for n, row in rows), found], key=n_named)
    if n_named(best):
        return best._replace(doubt="")
    is_unnamed = reader.options.column_names or all(
        name.startswith("column_") for name in reader.expected
    )
    return Heading(found.top, found.top, []) if is_unnamed else found


def _is_underline(row: Row) -> bool:
    return len(row) > 1 and all(map(_DASHES.fullmatch, row)) and any("--" in cell for cell in row)


def _is_remark(body: Body, row: Row) -> bool:
    """Units or descriptions: unlike the body in every column, as a row with a stray word is not."""
    same, other = body.compare(row)
    if same or len(row) < 2 or any(_NEARLY_A_VALUE.match(row[place]) for place in other):
        return False
    words = [place for place in body.words(row) if row[place] != "-"]
    if not words:
        has_marks = any(row[place] not in MISSING_MARKS for place in body.kinds if place < len(row))
        return len(other) > 1 or (has_marks and len(body.kinds) < body.width)
    n_signs = len({row[place] for place in other})
    for place in words:
        cells = body.column(place, row)
        if row[place] in cells:
            return False
        is_long = len(set(cells)) < len(cells) and len(row[place]) > 2 * max(map(len, cells))
        n_signs += is_long or (row[place].endswith("?") and "?" not in "".join(cells))
    return len(other) == len(body.kinds) and n_signs > 1


def lacks_row_names(body: Body, heading: Heading) -> bool:
    """R's `write.table` starts each row with a name of its own, and gives that column none."""
    below = [row for row in body.rows[heading.end :] if any(row)]
    if len(heading.names) < 2 or len(below) < 2 or not all(heading.names):
        return False
    if any(len(row) != len(heading.names) + 1 for row in below) or not any(r[-1] for r in below):
        return False
    labels = {row[0] for row in below if row[0].isdecimal() or kind_of(row[0]) == "word"}
    return len(labels) == len(below) and bool(body.kinds)  # Above words, it may be a title.
