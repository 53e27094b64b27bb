"""Every candidate's score on every fold, and their ranking."""

import numpy as np

from treefold.errors import InvalidInput
from treefold.learning.algorithms.base import BEST_ROUNDS
from treefold.learning.scores.metrics import plain_name, score_sign
from treefold.schemas.results import Candidate

# Means that differ only by the order of their sums tie.
_DIGITS_COMPARED = 12
# A candidate that trails by this share of the leader's error is not worth its remaining folds.
_HOPELESS_SHARE = 0.02


class Scoreboard:
    def __init__(self, metric: str, n_candidates: int, n_folds: int) -> None:
        self._metric, self._sign = metric, score_sign(metric)
        self._best_merit = -np.inf
        self._scores = np.full((BEST_ROUNDS + 1, n_candidates, n_folds), np.nan)
        self.tests, self._trains, self.reported, self.best_rounds = self._scores

    def record(self, candidates: list[int], fold: int, scores: np.ndarray) -> None:
        """`scores` has a line for each candidate, as `Algorithm.score_fold` gives them."""
        self._scores[: scores.shape[1], candidates, fold] = scores.T
        merits = self._sign * self.tests[candidates].mean(axis=1)
        self._best_merit = merits[np.isfinite(merits)].max(initial=self._best_merit)

    def hopeless(self, folds: list[int]) -> np.ndarray:
        """Whether each candidate trails the leader on every one of these folds, and clearly."""
        merits = self._sign * self.tests[:, folds]
        leader = merits[np.nan_to_num(merits.mean(axis=1), nan=-np.inf).argmax()]
        # The leader's error: a loss is one, and any other score falls short of 1 by it.
        error = abs(leader.mean() - (score_sign(plain_name(self._metric)) > 0))
        shortfalls = leader - merits
        return (shortfalls > 0).all(axis=1) & (shortfalls.mean(axis=1) > _HOPELESS_SHARE * error)

    def best_so_far(self) -> float | None:
        return None if self._best_merit == -np.inf else float(self._sign * self._best_merit)

    def _merits(self) -> np.ndarray:
        """Higher is better; a candidate without a score on every fold comes last."""
        means = self._sign * self.tests.mean(axis=1)
        valid = np.isfinite(means)
        scale = abs(self._best_merit) if valid.any() and self._best_merit else 1
        return np.where(valid, np.round(means / scale, _DIGITS_COMPARED), -np.inf)

    def best(self) -> int:
        if self.best_so_far() is None:
            raise InvalidInput(
                "no_valid_score",
                f"{self._metric} is undefined on some fold for every candidate. "
                "Use fewer folds or another metric.",
            )
        return int(self._merits().argmax())

    def near_the_best(self, repeats: int) -> list[int]:
        """Within one standard error of the best, best first. Repeats add no new rows to that error."""
        best = self.tests[self.best()]
        error = best.std(ddof=1) / np.sqrt(len(best) / repeats) if len(best) > 1 else 0
        shortfalls = self._sign * (best.mean() - self.tests.mean(axis=1))
        merits = self._merits()
        order = np.argsort(-merits, kind="stable")
        return order[((shortfalls <= error) | (merits == merits.max()))[order]].tolist()

    def candidates(self, params: list[dict[str, object]]) -> list[dict[str, object]]:
        """In grid order, with the fields of `Candidate`. Tied candidates share a rank."""
        merits, tests = self._merits(), self.tests
        columns = (
            params,
            (1 + np.searchsorted(np.sort(-merits), -merits)).tolist(),
            *map(_nullable, (tests.mean(axis=1), tests.std(axis=1), tests)),
            _nullable(self._trains.mean(axis=1)),
        )
        names = tuple(Candidate.model_fields)
        return [dict(zip(names, line, strict=True)) for line in zip(*columns, strict=True)]


def _nullable(values: np.ndarray) -> list[object]:
    return np.where(np.isfinite(values), values, np.array(None)).tolist()
