"""What lies below a table's body is notes, or a row of totals."""

import math
import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from treefold.tables.read.body import Body, Row, fill, is_label
from treefold.tables.types.kinds import is_value, kind_of
from treefold.tables.types.numbers import evident_decimal, parse_number
from treefold.tables.types.spellings import trim

_MOST_NOTES, _MOST_SUMS = 50, 20
_NOTE = re.compile(r"[*†‡©¹²³]|\(?\w\) |[^:]{2,30}:(?: |$)")
_TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|gesamtergebnis|totale|totaal|somme|suma|all)\W*",
    re.IGNORECASE,
)


def count_notes(
    body: Body,
    rows: np.ndarray,
    row_at: Callable[[int], Row],
    is_ragged: np.ndarray,
    is_blank: np.ndarray,
) -> int:
    """The last `rows`, from the first that reads as a note, where none is a row of the body.

    Or from the names of a shorter table that a blank row sets apart.
    """
    n_notes, is_in_body = 0, False
    for back, number in enumerate(rows[:0:-1][:_MOST_NOTES].tolist(), 1):
        is_apart = is_blank[number - 1]
        if is_in_body and not is_apart:
            continue
        same, other = body.compare(row := row_at(number))
        has_values = bool(same) and not is_label(row)
        is_foreign = not same and len({row[place] for place in other}) > 1
        is_sparse = fill(row) < body.usual_fill and (fill(row) <= 2 or not has_values)
        is_in_body |= not (is_ragged[number] or is_sparse or is_foreign or is_label(row))
        if is_in_body:
            n_notes = back if is_apart and is_foreign and 2 * back <= len(rows) else n_notes
        elif any(row) and not has_values and _reads_as_note(body, row, is_apart):
            n_notes = back
    return n_notes


def _reads_as_note(body: Body, row: Row, is_apart: bool) -> bool:
    """Whether its first cell is unlike what the column holds."""
    place, cell = next((place, cell) for place, cell in enumerate(row) if cell)
    above = body.column(place, row)
    if cell in above or (kind_of(cell) != "word" and not is_apart):
        return False
    is_marked = _NOTE.match(cell) and not any(map(_NOTE.match, above))
    if is_apart or is_marked or _TOTAL.fullmatch(cell):
        return True
    if place in body.kinds:
        return " " in cell or (fill(row) == 1 and body.width > 2)
    return cell.count(" ") > max((each.count(" ") for each in above), default=0) + 1


def is_totals(last: Row, above: Callable[[int], pa.Array], n_above: int) -> bool | None:
    """None where it reads so, but does not add up. `above` gives a column's other cells."""
    label = next((place for place, cell in enumerate(last) if _TOTAL.fullmatch(cell)), None)
    others = [place for place, cell in enumerate(last) if cell and place != label][:_MOST_SUMS]
    values = [place for place in others if is_value(last[place])]
    sums = (_is_sum(last[place], above(place)) for place in values)
    if label is None:
        may_be = not last[0] and len(others) == len(values) > 1 and n_above > 2
        found = set(sums) if may_be else {False}
        return None if len(found) > 1 else found.pop()  # Some columns may hold means.
    labels = above(label).drop_null().unique().to_pylist()
    if not values or last[label] in labels:
        return False
    if any(sums) or all(map(is_value, labels[:_MOST_SUMS])):
        return True
    return False if last[label].lower() == "all" else None


def _is_sum(total: str, column: pa.Array) -> bool:
    texts, counts = (each.to_pylist() for each in column.drop_null().value_counts().flatten())
    decimal = evident_decimal(map(trim, [total, *texts])) or "."
    stated, *parts = (parse_number(trim(text), decimal) for text in [total, *texts])
    terms = [(part.value, n) for part, n in zip(parts, counts, strict=True) if part and part.value]
    if stated is None or sum(n for _, n in terms) < 2:
        return False
    # The cells may be shown rounded.
    return math.isclose(stated.value, sum(value * n for value, n in terms), rel_tol=1e-3)
