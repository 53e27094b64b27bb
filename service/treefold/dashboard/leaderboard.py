"""A search's candidates, sorted for a table and crossed for a heat map."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any, NamedTuple

from treefold.dashboard.charts import shade
from treefold.dashboard.formats import scores, setting
from treefold.schemas.results import Candidate, varied_parameters

_SCORES = ("rank", "mean", "std", "train_mean")
_MOST_VALUES = 24
_MOST_DIGITS = 5  # That fit in a cell.


class HeatCell(NamedTuple):
    """The best candidate that has a pair of values."""

    candidate: Candidate
    text: str
    shade: int


class HeatMap(NamedTuple):
    across: str
    down: str
    pairs: dict[str, list[str]]  # Each parameter that can go across, and those that can go with it.
    columns: list[str]
    rows: list[str]
    cells: dict[tuple[str, str], HeatCell]
    is_cut: bool


def _order(value: Any) -> tuple[bool, bool, Any]:
    """Numbers, then words, then None, which as a limit means the largest."""
    is_number = isinstance(value, int | float)
    return value is None, not is_number, value if is_number else str(value)


def sort_candidates(candidates: Sequence[Candidate], by: str, descending: bool) -> list[Candidate]:
    def key(candidate: Candidate) -> tuple[bool, bool, Any]:
        return _order(getattr(candidate, by) if by in _SCORES else candidate.params.get(by))

    return sorted(candidates, key=key, reverse=descending)


def _shared_pairs(candidates: Sequence[Candidate]) -> dict[str, list[str]]:
    """For each varied parameter, the others that some candidate has beside it."""
    varied, kinds = varied_parameters(candidates), {frozenset(each.params) for each in candidates}
    pairs: dict[str, list[str]] = {}
    for first, second in permutations(varied, 2):
        if any({first, second} <= names for names in kinds):
            pairs.setdefault(first, []).append(second)
    return pairs


def heat_map(
    best_first: Sequence[Candidate], across: str, down: str, scoring: str
) -> HeatMap | None:
    """If `across` and `down` have no map, it is of two parameters that have one."""
    scored = [each for each in best_first if each.mean is not None]
    if not (pairs := _shared_pairs(scored)):
        return None
    across = across if across in pairs else next(iter(pairs))
    down = down if down in pairs[across] else pairs[across][0]
    best: dict[tuple[str, str], Candidate] = {}
    for each in scored:
        if across in each.params and down in each.params:
            best.setdefault((setting(each.params[down]), setting(each.params[across])), each)
    columns, rows = (
        {setting(each.params[name]): each.params[name] for each in best.values()}
        for name in (across, down)
    )
    texts = scores((each.mean for each in best.values()), scoring, _MOST_DIGITS)
    cells = dict(zip(best, map(HeatCell, best.values(), texts, _shades(texts)), strict=True))
    is_cut = max(len(columns), len(rows)) > _MOST_VALUES
    return HeatMap(
        across, down, pairs, _best_in_order(columns), _best_in_order(rows), cells, is_cut
    )


def _shades(best_first: Sequence[str]) -> list[int]:
    """By rank. By value, a few very poor scores would leave all the good ones with one shade."""
    places = {text: n for n, text in enumerate(dict.fromkeys(best_first))}
    last = len(places) - 1
    return [shade(1 - places[text] / last if last else 0.5) for text in best_first]


def _best_in_order(values: dict[str, Any]) -> list[str]:
    return sorted(list(values)[:_MOST_VALUES], key=lambda label: _order(values[label]))
