"""Cross-validate every candidate, choose one, and tune its threshold; if nested, in each fold too."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treefold.learning.plan.auto_search import smaller_steps
from treefold.learning.scores.metrics import GroundTruth, score
from treefold.learning.search.decision_threshold import best_threshold, cheapest_threshold
from treefold.learning.search.job_data import JobData
from treefold.learning.search.scoreboard import Scoreboard
from treefold.learning.search.tasks import CountLeaves, Finalist, PredictFold, RunTasks, ScoreGroup
from treefold.schemas.results import CrossValidation, NestedScores

_FIRST_FOLDS = 2  # After these, `auto` drops the candidates that are far behind.


class Choice(NamedTuple):
    finalist: Finalist = Finalist(0)
    threshold: float | None = None
    cv: CrossValidation | None = None
    nested: NestedScores | None = None


class Search:
    def __init__(self, job_data: JobData, run: RunTasks) -> None:
        self._job_data, self._plan, self._run = job_data, job_data.plan, run
        self._n_folds = {outer: len(job_data.folds_within(outer)) for outer in job_data.levels}
        metric, n_candidates = self._plan.ranking_metric, len(job_data.learners)
        self._boards = {
            outer: Scoreboard(metric, n_candidates, count) for outer, count in self._n_folds.items()
        }
        self.board = self._boards[None]
        self._groups = self._sharing_trees(range(n_candidates))
        self._predictions: dict[PredictFold, np.ndarray] = {}
        self.n_steps = sum(self._n_folds.values()) * (
            len(self._groups) + bool(self._plan.tune_threshold or self._plan.costs)
        )

    def _sharing_trees(self, candidates: Iterable[int]) -> list[tuple[int, ...]]:
        groups: dict[object, list[int]] = defaultdict(list)
        for candidate in candidates:
            groups[self._job_data.learners[candidate].growth_key].append(candidate)
        return [tuple(group) for group in groups.values()]

    def choose(self) -> Choice:
        if not self._job_data.folds:
            return Choice(threshold=self._plan.threshold)
        self._score_candidates()
        finalist, threshold = self._settle(None)
        scores = (self.board.reported if self._plan.ranked_by else self.board.tests)[
            finalist.candidate
        ]
        if threshold is not None:
            scores = np.array(
                [self._score_anew(fold, finalist, threshold) for fold in range(len(scores))]
            )
        nested = self._nest() if self._plan.nested else None
        return Choice(finalist, threshold, self._summarise(scores.tolist()), nested)

    def _score_candidates(self) -> None:
        # The last folds go first: in time order, they are the ones that train on the most rows.
        first = {outer: list(range(n))[-_FIRST_FOLDS:] for outer, n in self._n_folds.items()}
        tasks = [
            ScoreGroup(group, fold, outer)
            for outer, count in self._n_folds.items()
            for group in self._groups
            for fold in range(count)
        ]
        if self._plan.algorithm == "auto" and len(self._groups) > 1:
            self._record([task for task in tasks if task.fold in first[task.outer]])
            hopeless = {
                outer: board.hopeless(first[outer]) for outer, board in self._boards.items()
            }
            later = [task for task in tasks if task.fold not in first[task.outer]]
            tasks = [
                task for task in later if not hopeless[task.outer][list(task.candidates)].all()
            ]
        self._record(tasks)

    def _record(self, tasks: list[ScoreGroup]) -> None:
        tasks = [replace(task, n_abreast=len(tasks)) for task in tasks]
        for task, scores in zip(tasks, self._run(tasks), strict=True):
            self._boards[task.outer].record(list(task.candidates), task.fold, scores)

    def _nest(self) -> NestedScores:
        """Each outer fold scores what a search of its training rows alone would have chosen."""
        settled = [self._settle(outer) for outer in range(len(self._job_data.folds))]
        scores = [
            self._score_anew(fold, finalist, threshold)
            if finalist.settled or threshold is not None or self._plan.algorithm == "auto"
            else float(self.board.tests[finalist.candidate, fold])
            for fold, (finalist, threshold) in enumerate(settled)
        ]
        return NestedScores(
            **vars(self._summarise(scores)),
            fold_scores=scores,
            best_params=[self._job_data.candidates[each.candidate] for each, _ in settled],
        )

    def _settle(self, outer: int | None) -> tuple[Finalist, float | None]:
        board, folds = self._boards[outer], self._job_data.folds_within(outer)
        winner = board.best() if self._plan.select == "best" else self._smallest_near_best(outer)
        n_rows = len(
            self._job_data.split.train if outer is None else self._job_data.folds[outer].train
        )
        shares = np.array([len(fold.train) for fold in folds]) / n_rows
        settled = self._job_data.learners[winner].rounds_params(board.best_rounds[winner], shares)
        if settled and self._plan.algorithm == "auto" and "learning_rate" not in self._plan.params:
            settled |= smaller_steps(self._job_data.candidates[winner] | self._plan.params, settled)
        finalist = Finalist(winner, tuple(settled.items()))
        if costs := self._plan.costs:
            return finalist, cheapest_threshold(costs, *self.predict_out_of_fold(finalist, outer))
        if self._plan.tune_threshold is None:
            return finalist, self._plan.threshold
        shares, truth = self.predict_out_of_fold(finalist, outer)
        return finalist, best_threshold(self._plan.tune_threshold, shares, truth)

    def predict_out_of_fold(
        self, finalist: Finalist, outer: int | None = None
    ) -> tuple[np.ndarray, GroundTruth]:
        """For each fold's test rows in turn."""
        folds = self._job_data.folds_within(outer)
        tasks = [PredictFold(finalist, fold, outer, len(folds)) for fold in range(len(folds))]
        truth = self._job_data.training.truth.take(np.concatenate([fold.test for fold in folds]))
        return np.concatenate(self._predict(tasks)), truth

    def _smallest_near_best(self, outer: int | None) -> int:
        repeats = self._plan.cv.repeats if self._plan.cv and outer is None else 1
        near = self._boards[outer].near_the_best(repeats)
        tasks = [CountLeaves(group, outer) for group in self._sharing_trees(near)]
        n_leaves: dict[int, int] = {}
        for task, counts in zip(tasks, self._run(tasks), strict=True):
            n_leaves.update(zip(task.candidates, counts, strict=True))

        def size(candidate: int) -> float:
            n_trees = self._job_data.learners[candidate].n_trees
            n_kept = np.fmin(self._boards[outer].best_rounds[candidate].mean(), n_trees)
            return float(n_leaves[candidate] * n_kept / n_trees)

        return min(near, key=size)

    def _predict(self, tasks: list[PredictFold]) -> list[np.ndarray]:
        if new := [task for task in tasks if task not in self._predictions]:
            self._predictions.update(zip(new, self._run(new), strict=True))
        return [self._predictions[task] for task in tasks]

    def _score_anew(self, fold: int, finalist: Finalist, threshold: float | None) -> float:
        [values] = self._predict([PredictFold(finalist, fold)])
        truth = self._job_data.training.truth.take(self._job_data.folds[fold].test)
        return float(
            score(self._plan.scoring, values[None], truth._replace(threshold=threshold))[0]
        )

    def _summarise(self, scores: list[float]) -> CrossValidation:
        mean, std = float(np.mean(scores)), float(np.std(scores))
        return CrossValidation(metric=self._plan.scoring, mean=mean, std=std)
