"""Tell a text file's separator from its first lines."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice

from treefold.tables.read.body import Body, is_comment
from treefold.tables.types.kinds import is_value
from treefold.tables.types.numbers import parse_number

# Among equals the first wins: a comma is also a decimal mark, and tabs and semicolons are not.
_SEPARATORS = "\t;,|"
_LINES_JUDGED, _ROWS_OF_A_TABLE = 200, 10
_SPACED_NAMES = re.compile(r'"[^"]*"(?: "[^"]*")+')
_WORD = re.compile(r'"[^"]*"|[^ ]+')


def find_separator(
    lines: Iterable[str], given: str | None, widths_by: Callable[[str, str], list[int]]
) -> tuple[str, int]:
    """The one that gives the most rows of one width, and the width of the widest of these rows."""
    judged = (line for line in lines if line.strip() and not is_comment(line, 2))
    first = list(islice(judged, _LINES_JUDGED))
    head = "\n".join(first)
    widths = {mark: widths_by(mark, head) for mark in given or _SEPARATORS if mark in head}
    best = given or _choose(first, widths)
    return best, max(widths.get(best) or widths_by(best, head))


def _choose(lines: list[str], widths: dict[str, list[int]]) -> str:
    def fitness(mark: str) -> tuple[float, bool, bool]:
        counts = Counter(width for width in widths.get(mark, ()) if width > 1)
        width = max(counts, key=lambda width: (width * counts[width], width), default=0)
        if not counts or (counts[width] < 2 and width not in (widths[mark][0], widths[mark][-1])):
            return 0, False, False
        # A separator that cuts through quoted cells leaves their quotes behind.
        is_clean = '"' not in lines[-1] or f'"{mark}' in lines[-1] or f'{mark}"' in lines[-1]
        n_rows = len(widths[mark]) - sum(is_comment(line, 1) and mark not in line for line in lines)
        if counts[width] >= _ROWS_OF_A_TABLE:  # Then a preamble, however long, does not count.
            n_rows = min(n_rows, len(widths[mark]) - widths[mark].index(width))
        share = counts[width] / max(n_rows, counts[width])
        return share * (1 if is_clean else 0.9), widths[mark][0] == width, is_clean

    if lines and _SPACED_NAMES.fullmatch(lines[0]):
        return " "
    scores = {mark: fitness(mark) for mark in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if best == "," and _is_one_column_of_numbers(lines):
        return ";"
    if scores[best][0] > 0.25 or scores[best][1]:
        return best
    if _is_spaced([_WORD.findall(line) for line in lines if not is_comment(line, 1)]):
        return " "
    return next((mark for mark in ",;\t|" if not scores[mark][0]), ",")


def _is_one_column_of_numbers(lines: list[str]) -> bool:
    """A name above `1,5` and `2,25` is no title above two columns."""
    name, *cells = map(str.strip, lines)
    is_name = "," not in name and not is_value(name) and not is_comment(name, 1)
    return is_name and all("," not in cell or is_value(cell) for cell in cells)


def _is_spaced(words: list[list[str]]) -> bool:
    """Rows of one width that are mostly numbers, or that have names above some numbers."""
    width = len(words[-1]) if words else 0
    if len(words) > 2 and len(words[0]) == width - 1:  # R gives the rows' names no header.
        words = [["", *words[0]], *words[1:]]
    if width < 3 or any(len(row) != width for row in words) or is_value(" ".join(words[-1])):
        return False
    if all(2 * sum(bool(parse_number(cell)) for cell in row) > width for row in words[-3:]):
        return True
    return len(words) > 2 and Body(words).is_names(words[0])
