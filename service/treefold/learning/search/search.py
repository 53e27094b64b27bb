"""Cross-validate every candidate, choose one, and tune its threshold; if nested, in each fold too."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from treefold.learning.scores.metrics import score
from treefold.learning.search.decision_threshold import best_threshold
from treefold.learning.search.job_data import JobData
from treefold.learning.search.scoreboard import Scoreboard
from treefold.learning.search.tasks import CountLeaves, PredictFold, ScoreGroup, Task
from treefold.schemas.training import CrossValidation, NestedScores


class Choice(NamedTuple):
    candidate: int = 0
    threshold: float | None = None
    cv: CrossValidation | None = None
    nested: NestedScores | None = None


class Search:
    """`run` yields the results of the tasks that it is given."""

    def __init__(self, job_data: JobData, run: Callable[[Sequence[Task]], Iterator[Any]]) -> None:
        self._job_data, self._plan, self._run = job_data, job_data.plan, run
        n_folds = {outer: len(job_data.folds_within(outer)) for outer in job_data.levels}
        self._boards = {
            outer: Scoreboard(job_data.plan.scoring, len(job_data.learners), count)
            for outer, count in n_folds.items()
        }
        self.board = self._boards[None]
        groups = self._sharing_trees(range(len(job_data.learners)))
        self._tasks = [
            ScoreGroup(group, fold, outer)
            for outer, count in n_folds.items()
            for group in groups
            for fold in range(count)
        ]
        self._predictions: dict[PredictFold, np.ndarray] = {}
        self.n_steps = len(self._tasks) + (
            sum(n_folds.values()) if job_data.plan.tune_threshold else 0
        )

    def _sharing_trees(self, candidates: Iterable[int]) -> list[tuple[int, ...]]:
        groups: dict[object, list[int]] = defaultdict(list)
        for candidate in candidates:
            groups[self._job_data.learners[candidate].growth_key].append(candidate)
        return [tuple(group) for group in groups.values()]

    def choose(self) -> Choice:
        if not self._tasks:
            return Choice()
        for task, scores in zip(self._tasks, self._run(self._tasks), strict=True):
            self._boards[task.outer].record(list(task.candidates), task.fold, scores)
        winner, threshold = self._settle(None)
        folds = range(len(self._job_data.folds))
        cv = self._summarise([self._score_on(fold, winner, threshold) for fold in folds])
        return Choice(winner, threshold, cv, self._nest() if self._plan.nested else None)

    def _nest(self) -> NestedScores:
        """Each outer fold scores what a search of its training rows alone would have chosen."""
        settled = [self._settle(outer) for outer in range(len(self._job_data.folds))]
        scores = [self._score_on(fold, *choice) for fold, choice in enumerate(settled)]
        return NestedScores(
            **vars(self._summarise(scores)),
            fold_scores=scores,
            best_params=[self._job_data.candidates[winner] for winner, _ in settled],
        )

    def _settle(self, outer: int | None) -> tuple[int, float | None]:
        is_plain = self._plan.select == "best"
        winner = self._boards[outer].best() if is_plain else self._smallest_near_best(outer)
        if self._plan.tune_threshold is None:
            return winner, None
        folds = self._job_data.folds_within(outer)
        shares = self._predict([PredictFold(winner, fold, outer) for fold in range(len(folds))])
        truth = self._job_data.training.truth.take(np.concatenate([fold.test for fold in folds]))
        return winner, best_threshold(self._plan.tune_threshold, np.concatenate(shares), truth)

    def _smallest_near_best(self, outer: int | None) -> int:
        repeats = self._plan.cv.repeats if self._plan.cv and outer is None else 1
        near = self._boards[outer].near_the_best(repeats)
        tasks = [CountLeaves(group, outer) for group in self._sharing_trees(near)]
        n_leaves: dict[int, int] = {}
        for task, counts in zip(tasks, self._run(tasks), strict=True):
            n_leaves.update(zip(task.candidates, counts, strict=True))
        return min(near, key=n_leaves.__getitem__)

    def _predict(self, tasks: list[PredictFold]) -> list[np.ndarray]:
        if new := [task for task in tasks if task not in self._predictions]:
            self._predictions.update(zip(new, self._run(new), strict=True))
        return [self._predictions[task] for task in tasks]

    def _score_on(self, fold: int, candidate: int, threshold: float | None) -> float:
        if threshold is None:
            return float(self.board.tests[candidate, fold])
        [shares] = self._predict([PredictFold(candidate, fold)])
        truth = self._job_data.training.truth.take(self._job_data.folds[fold].test)
        return float(
            score(self._plan.scoring, shares[None], truth._replace(threshold=threshold))[0]
        )

    def _summarise(self, scores: list[float]) -> CrossValidation:
        mean, std = float(np.mean(scores)), float(np.std(scores))
        return CrossValidation(metric=self._plan.scoring, mean=mean, std=std)
