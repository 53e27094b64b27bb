"""A job's work as small deterministic tasks, and the default way to run them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from treefold.core.data.folds import Fold
from treefold.core.jit.threads import run_ahead
from treefold.core.predict.ensemble import Ensemble
from treefold.learning.algorithms.base import FittedBlock, FoldScoring, join_blocks
from treefold.learning.algorithms.registry import Learner
from treefold.learning.search.job_data import JobData

# Single trees on fewer cells than this spend their time in Python, where threads only get in the way.
_SMALL_CELLS = 100_000


class Task(Protocol):
    """Small, picklable, and a function of the job's data alone. Results are arrays and plain values."""

    @property
    def key(self) -> str:
        """Unique within a job, the same in every attempt, and safe in a file name."""

    def run(self, job_data: JobData) -> Any: ...


RunTasks = Callable[[Sequence[Task]], Iterator[Any]]  # A Runner that has its job's data.


class Runner(Protocol):
    def __call__(self, job_data: JobData, tasks: Sequence[Task]) -> Iterator[Any]:
        """Yield each task's result, in the order of the tasks."""


class Finalist(NamedTuple):
    """A candidate, with the parameters that its folds have settled, such as its number of rounds."""

    candidate: int
    settled: tuple[tuple[str, Any], ...] = ()

    def learner(self, job_data: JobData) -> Learner:
        return job_data.learners[self.candidate].with_params(dict(self.settled))

    def __str__(self) -> str:
        return "-".join([str(self.candidate), *(str(value) for _, value in self.settled)])


def _n_threads(job_data: JobData, learner: Learner, n_abreast: int) -> int:
    """Independent trees queue for the shared pool. A sequential fit keeps its threads to itself."""
    return max(job_data.n_threads // n_abreast, 1) if learner.is_sequential else job_data.n_threads


@dataclass(frozen=True)
class ScoreGroup:
    candidates: tuple[int, ...]
    fold: int
    outer: int | None = None  # The outer fold, if `fold` lies within one.
    n_abreast: int = 1  # How many such tasks there are to run side by side.

    @property
    def key(self) -> str:
        return f"score-{_group_name(self.candidates)}-{_fold_name(self.fold, self.outer)}"

    def run(self, job_data: JobData) -> np.ndarray:
        training, plan = job_data.training, job_data.plan
        learners = [job_data.learners[each] for each in self.candidates]
        fold = job_data.folds_within(self.outer)[self.fold]
        scoring = FoldScoring(
            training.data,
            fold,
            training.truth,
            plan.ranking_metric,
            plan.seed,
            _n_threads(job_data, learners[0], self.n_abreast),
            plan.ranked_by and plan.scoring,
        )
        return learners[0].score_fold(learners, scoring)


@dataclass(frozen=True)
class PredictFold:
    """One candidate's predictions for a fold's test rows."""

    finalist: Finalist
    fold: int
    outer: int | None = None
    n_abreast: int = field(default=1, compare=False)

    @property
    def key(self) -> str:
        return f"predict-{self.finalist}-{_fold_name(self.fold, self.outer)}"

    def run(self, job_data: JobData) -> np.ndarray:
        fold = job_data.folds_within(self.outer)[self.fold]
        return predict_fold(job_data, self.finalist.learner(job_data), fold, self.n_abreast)


def predict_fold(job_data: JobData, learner: Learner, fold: Fold, n_abreast: int) -> np.ndarray:
    data = learner.data_for_fold(job_data.training.data, fold.train)
    n_threads = _n_threads(job_data, learner, n_abreast)
    ensemble = learner.fit(data, fold.train, job_data.plan.seed, n_threads)
    return ensemble.predict(data.matrix[fold.test], n_threads)


@dataclass(frozen=True)
class CountLeaves:
    """The leaves of candidates that share their trees."""

    candidates: tuple[int, ...]
    outer: int | None = None

    @property
    def key(self) -> str:
        return f"measure-{_group_name(self.candidates)}-{self.outer}"

    def run(self, job_data: JobData) -> np.ndarray:
        data, seed = job_data.training.data, job_data.plan.seed
        rows = data.all_rows if self.outer is None else job_data.folds[self.outer].train
        learners = [job_data.learners[each] for each in self.candidates]
        return np.array(
            learners[0].count_leaves(learners, learners[0].data_for_fold(data, rows), rows, seed)
        )


def _group_name(candidates: tuple[int, ...]) -> str:
    """With their number, since a checkpoint may come from a build that grouped them otherwise."""
    return f"{candidates[0]}x{len(candidates)}"


def _fold_name(fold: int, outer: int | None) -> str:
    return f"{fold}" if outer is None else f"{fold}-within-{outer}"


@dataclass(frozen=True, eq=False)
class FitTrees:
    finalist: Finalist
    trees: range
    on_all_rows: bool
    earlier: tuple[dict[str, Any], ...] = field(default=(), repr=False)  # If it is sequential.

    @property
    def key(self) -> str:
        return f"{'refit' if self.on_all_rows else 'fit'}-{self.finalist}-{self.trees.start}"

    def run(self, job_data: JobData) -> tuple[dict[str, Any], int | None]:
        data = (job_data.everything if self.on_all_rows else job_data.training).data
        learner, earlier = (
            self.finalist.learner(job_data),
            list(map(Ensemble.from_plain, self.earlier)),
        )
        ensemble, n_kept = learner.fit_block(data, job_data.plan.seed, self.trees, earlier)
        return ensemble.to_plain(), n_kept


def tree_blocks(job_data: JobData, finalist: Finalist) -> list[range]:
    size = len(job_data.rows), len(job_data.plan.features), job_data.truth.targets.n_slots
    return finalist.learner(job_data).tree_blocks(*size)


def fit_finalist(
    job_data: JobData, finalist: Finalist, on_all_rows: bool, run: RunTasks
) -> Ensemble:
    tasks = [FitTrees(finalist, trees, on_all_rows) for trees in tree_blocks(job_data, finalist)]

    def one_by_one() -> Iterator[Any]:
        earlier: list[dict[str, Any]] = []
        for task in tasks:
            [(plain, n_kept)] = run([replace(task, earlier=tuple(earlier))])
            earlier.append(plain)
            yield plain, n_kept
            if n_kept is not None:
                return

    results = one_by_one() if finalist.learner(job_data).is_sequential else run(tasks)
    fitted = (FittedBlock(Ensemble.from_plain(plain), n_kept) for plain, n_kept in results)
    return join_blocks(fitted, len(tasks))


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
