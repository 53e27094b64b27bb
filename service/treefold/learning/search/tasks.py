"""A job's work as small deterministic tasks, and the default way to run them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from treefold.core.jit.threads import run_ahead
from treefold.learning.algorithms.base import FoldScoring
from treefold.learning.search.job_data import JobData

# Single trees on fewer cells than this spend their time in Python, where threads only get in the way.
_SMALL_CELLS = 100_000


class Task(Protocol):
    """Small, picklable, and a function of the job's data alone. Results are arrays and plain values."""

    @property
    def key(self) -> str:
        """Unique within a job, the same in every attempt, and safe in a file name."""

    def run(self, job_data: JobData) -> Any: ...


class Runner(Protocol):
    def __call__(self, job_data: JobData, tasks: Sequence[Task]) -> Iterator[Any]:
        """Yield each task's result, in the order of the tasks."""


@dataclass(frozen=True)
class ScoreGroup:
    candidates: tuple[int, ...]
    fold: int
    outer: int | None = None  # The outer fold, if `fold` lies within one.

    @property
    def key(self) -> str:
        return f"score-{self.candidates[0]}-{_fold_name(self.fold, self.outer)}"

    def run(self, job_data: JobData) -> np.ndarray:
        training, plan = job_data.training, job_data.plan
        learners = [job_data.learners[each] for each in self.candidates]
        fold = job_data.folds_within(self.outer)[self.fold]
        scoring = FoldScoring(
            training.data, fold, training.truth, plan.scoring, plan.seed, job_data.n_threads
        )
        return learners[0].score_fold(learners, scoring)


@dataclass(frozen=True)
class PredictFold:
    """One candidate's predictions for a fold's test rows."""

    candidate: int
    fold: int
    outer: int | None = None

    @property
    def key(self) -> str:
        return f"predict-{self.candidate}-{_fold_name(self.fold, self.outer)}"

    def run(self, job_data: JobData) -> np.ndarray:
        fold, n_threads = job_data.folds_within(self.outer)[self.fold], job_data.n_threads
        data, learner = (
            job_data.training.data.known_from(fold.train),
            job_data.learners[self.candidate],
        )
        ensemble = learner.fit(data, fold.train, job_data.plan.seed, n_threads)
        return ensemble.predict(data.matrix[fold.test], n_threads)


@dataclass(frozen=True)
class CountLeaves:
    """The leaves of candidates that share their trees."""

    candidates: tuple[int, ...]
    outer: int | None = None

    @property
    def key(self) -> str:
        return f"measure-{self.candidates[0]}-{self.outer}"

    def run(self, job_data: JobData) -> np.ndarray:
        data, seed = job_data.training.data, job_data.plan.seed
        rows = data.all_rows if self.outer is None else job_data.folds[self.outer].train
        learners = [job_data.learners[each] for each in self.candidates]
        return np.array(learners[0].count_leaves(learners, data.known_from(rows), rows, seed))


def _fold_name(fold: int, outer: int | None) -> str:
    return f"{fold}" if outer is None else f"{fold}-within-{outer}"


@dataclass(frozen=True)
class FitTrees:
    candidate: int
    trees: range
    on_all_rows: bool

    @property
    def key(self) -> str:
        return f"{'refit' if self.on_all_rows else 'fit'}-{self.candidate}-{self.trees.start}"

    def run(self, job_data: JobData) -> dict[str, Any]:
        data = (job_data.everything if self.on_all_rows else job_data.training).data
        learner, seed = job_data.learners[self.candidate], job_data.plan.seed
        return learner.fit(data, data.all_rows, seed, job_data.n_threads, self.trees).to_plain()


def run_on_threads(job_data: JobData, tasks: Sequence[Task]) -> Iterator[Any]:
    """Tasks get threads of their own, since each hands its trees to the shared pool and waits."""
    is_small = job_data.training.data.matrix.size * len(tasks) < _SMALL_CELLS
    if (
        len(tasks) < 2
        or job_data.n_threads == 1
        or (is_small and job_data.learners[-1].is_single_tree)
    ):
        yield from (task.run(job_data) for task in tasks)
        return
    with ThreadPoolExecutor(job_data.n_threads, thread_name_prefix="task") as pool:
        yield from run_ahead(pool, lambda task: task.run(job_data), tasks, 2 * job_data.n_threads)
