"""A search's candidates, sorted for a table and crossed for a heat map."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from treefold.dashboard.charts import shade
from treefold.dashboard.formats import setting
from treefold.learning.scores.metrics import score_sign
from treefold.schemas.results import Candidate

_SCORES = ("rank", "mean", "std", "train_mean")
_MOST_VALUES = 24


class HeatMap(NamedTuple):
    """Each cell holds the best candidate that has its two values, and its shade."""

    across: str
    down: str
    columns: list[str]
    rows: list[str]
    cells: dict[tuple[str, str], tuple[Candidate, int]]
    is_cut: bool


def varied_parameters(candidates: Sequence[Candidate]) -> list[str]:
    """Those with the most values first."""
    values: dict[str, set[str]] = {}
    for candidate in candidates:
        for name, value in candidate.params.items():
            values.setdefault(name, set()).add(repr(value))
    return sorted(
        (name for name in values if len(values[name]) > 1), key=lambda name: -len(values[name])
    )


def _order(value: Any) -> tuple[bool, bool, Any]:
    """Numbers, then words, then None, which as a limit means the largest."""
    is_number = isinstance(value, int | float)
    return value is None, not is_number, value if is_number else str(value)


def sort_candidates(candidates: Sequence[Candidate], by: str, descending: bool) -> list[Candidate]:
    def key(candidate: Candidate) -> tuple[bool, bool, Any]:
        return _order(getattr(candidate, by) if by in _SCORES else candidate.params.get(by))

    return sorted(candidates, key=key, reverse=descending)


def heat_map(
    best_first: Sequence[Candidate], across: str, down: str, scoring: str
) -> HeatMap | None:
    best: dict[tuple[str, str], Candidate] = {}
    for each in best_first:
        if each.mean is not None and across in each.params and down in each.params:
            best.setdefault((setting(each.params[down]), setting(each.params[across])), each)
    if not best:
        return None
    columns, rows = (
        {setting(each.params[name]): each.params[name] for each in best.values()}
        for name in (across, down)
    )
    merits = [score_sign(scoring) * (each.mean or 0) for each in best.values()]
    worst, span = min(merits), max(merits) - min(merits)
    cells = {
        place: (each, shade((merit - worst) / span if span else 0.5))
        for (place, each), merit in zip(best.items(), merits, strict=True)
    }
    is_cut = max(len(columns), len(rows)) > _MOST_VALUES
    return HeatMap(across, down, _best_in_order(columns), _best_in_order(rows), cells, is_cut)


def _best_in_order(values: dict[str, Any]) -> list[str]:
    return sorted(list(values)[:_MOST_VALUES], key=lambda label: _order(values[label]))
