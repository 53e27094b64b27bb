"""Cross-validate every candidate and rank them."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from treefold.errors import InvalidInput
from treefold.learning.metrics import LOWER_IS_BETTER
from treefold.learning.tasks import ScoreGroup
from treefold.learning.workbench import Workbench
from treefold.schemas.training import Candidate

# Means that differ only by the order of their sums tie.
_DIGITS_COMPARED = 12


def scoring_tasks(bench: Workbench) -> list[ScoreGroup]:
    groups: dict[str, list[int]] = defaultdict(list)
    for candidate, recipe in enumerate(bench.recipes):
        groups[recipe.growth_key].append(candidate)
    folds = range(len(bench.folds))
    return [ScoreGroup(tuple(group), fold) for group in groups.values() for fold in folds]


class Scoreboard:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._sign = -1 if bench.plan.scoring in LOWER_IS_BETTER else 1
        # By candidate and fold: the test score, then the training score.
        self._scores = np.full((len(bench.recipes), len(bench.folds), 2), np.nan)

    def record(self, task: ScoreGroup, scores: np.ndarray) -> None:
        self._scores[list(task.candidates), task.fold] = scores

    def _merits(self) -> np.ndarray:
        """Higher is better; a candidate without a score on every fold comes last."""
        means = self._sign * self._scores[:, :, 0].mean(axis=1)
        valid = np.isfinite(means)
        scale = np.abs(means[valid]).max(initial=0) or 1
        return np.where(valid, np.round(means / scale, _DIGITS_COMPARED), -np.inf)

    def best_so_far(self) -> float | None:
        return _numbers([self._scores[self._merits().argmax(), :, 0].mean()])[0]

    def winner(self) -> int:
        if self.best_so_far() is None:
            raise InvalidInput(
                "no_valid_score",
                f"{self._bench.plan.scoring} is undefined on some fold for every candidate. "
                "Use fewer folds or another metric.",
            )
        return int(self._merits().argmax())

    def candidates(self) -> list[Candidate]:
        """In grid order. Tied candidates share a rank."""
        merits, tests = self._merits(), self._scores[:, :, 0]
        ranks = 1 + np.searchsorted(np.sort(-merits), -merits)
        columns = (tests.mean(axis=1), tests.std(axis=1), self._scores[:, :, 1].mean(axis=1))
        lines = zip(
            self._bench.candidates,
            ranks.tolist(),
            tests.tolist(),
            *map(_numbers, columns),
            strict=True,
        )
        return [
            Candidate(
                params=params,
                rank=rank,
                mean=mean,
                std=std,
                fold_scores=_numbers(folds),
                train_mean=train,
            )
            for params, rank, folds, mean, std, train in lines
        ]


def _numbers(values: Iterable[float]) -> list[float | None]:
    return [float(value) if abs(value) < np.inf else None for value in values]
