"""Tell a text file's separator from its first lines."""

import re
from collections.abc import Callable, Iterable
from itertools import islice

from treefold.tables.read.body import Body, is_comment, is_value, usual_width
from treefold.tables.types.numbers import parse_number
from treefold.tables.types.spellings import trim

# Among equals the first wins: a comma is also a decimal mark, and tabs and semicolons are not.
_SEPARATORS = "\t;,|"
_ROWS_JUDGED = 40
LINES_JUDGED = 4 * _ROWS_JUDGED
_SPACED_NAMES = re.compile(r'"[^"\r\n]*"(?: "[^"\r\n]*")+[\r\n]')


def find_separator(head: str, split: Callable[[str], Iterable[list[str]]]) -> str:
    """The one that gives the most rows of one width. `split` parts `head` by a separator."""
    if _SPACED_NAMES.match(head):
        return " "

    def rows_by(separator: str) -> list[list[str]]:
        rows = (row for row in split(separator) if any(map(trim, row)))
        found = list(islice(rows, _ROWS_JUDGED))
        return [row for row in found if not is_comment(row) or len(row) > 1] or found

    def fitness(separator: str) -> tuple[float, bool, bool]:
        rows = rows_by(separator) if separator in head else []
        width = usual_width([row for row in rows if len(row) > 1])
        n_fitting = sum(len(row) == width for row in rows)
        if not n_fitting or (n_fitting < 2 and len(rows[0]) != width and len(rows[-1]) != width):
            return 0, False, False
        # A separator that cuts through quoted cells leaves their quotes behind.
        is_clean = not any(cell.count('"') % 2 for cell in rows[-1])
        return n_fitting / len(rows) * (1 if is_clean else 0.9), len(rows[0]) == width, is_clean

    scores = {separator: fitness(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if (
        best == ","
        and "," not in head.lstrip().partition("\n")[0]
        and _is_one_column_of_numbers(rows_by(";"))
    ):
        return ";"
    if scores[best][0] > 0.25 or scores[best][1]:
        return best
    if _is_spaced(rows_by(" ")):
        return " "
    return next((each for each in ",;\t|" if not scores[each][0]), ",")


def _is_one_column_of_numbers(rows: list[list[str]]) -> bool:
    """A name above `1,5` and `2,25` is no title above two columns."""
    if len(rows) < 2 or "," in rows[0][0] or is_value(rows[0][0]) or is_comment(rows[0]):
        return False
    return all(len(row) == 1 and ("," not in row[0] or is_value(trim(row[0]))) for row in rows)


def _is_spaced(words: list[list[str]]) -> bool:
    """Rows of one width that are mostly numbers, or that have names above some numbers."""
    words = [row for row in words if not is_comment(row)]
    width = usual_width(words)
    if len(words) > 2 and len(words[0]) == width - 1:  # R gives the rows' names no header.
        words = [["", *words[0]], *words[1:]]
    if width < 3 or any(len(row) != width for row in words):
        return False
    if parse_number(last := " ".join(words[-1]), ",") or is_value(last):
        return False
    if all(2 * sum(bool(parse_number(cell)) for cell in row) > width for row in words[-3:]):
        return True
    return len(words) > 2 and Body(words).is_names(words[0])
