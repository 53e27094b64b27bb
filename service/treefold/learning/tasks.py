"""A job's work as small deterministic tasks, and the default way to run them."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from treefold.core.threads import run_ahead
from treefold.learning.fitting import first_trees, fit_forest
from treefold.learning.group_scoring import score_group
from treefold.learning.workbench import Workbench
from treefold.schemas.parameters import is_forest

# Single trees on fewer cells than this spend their time in Python, where threads only get in the way.
_SLIGHT_CELLS = 100_000


class Task(Protocol):
    """Small, picklable, and a function of the workbench alone. Results are arrays and plain values."""

    @property
    def key(self) -> str:
        """Unique within a job, the same in every attempt, and safe in a file name."""

    def prepare(self, bench: Workbench) -> object:
        """Work out what tasks share, so that threads do not each do it."""

    def run(self, bench: Workbench) -> Any: ...


class Runner(Protocol):
    def __call__(self, bench: Workbench, tasks: Sequence[Task]) -> Iterator[Any]:
        """Yield each task's result, in the order of the tasks."""


@dataclass(frozen=True)
class ScoreGroup:
    candidates: tuple[int, ...]
    fold: int
    outer: int | None = None  # The outer fold, if `fold` lies within one.

    @property
    def key(self) -> str:
        return f"score-{self.candidates[0]}-{_fold_name(self.fold, self.outer)}"

    def prepare(self, bench: Workbench) -> object:
        return bench.training.problem.inputs, bench.recipes, bench.folds_within(self.outer)

    def run(self, bench: Workbench) -> np.ndarray:
        return score_group(
            bench.training.problem,
            [bench.recipes[candidate] for candidate in self.candidates],
            bench.folds_within(self.outer)[self.fold],
            bench.training.truth,
            bench.plan.scoring,
            bench.plan.seed,
            bench.n_threads,
        )


@dataclass(frozen=True)
class PredictFold:
    """One candidate's predictions for a fold's test rows."""

    candidate: int
    fold: int
    outer: int | None = None

    @property
    def key(self) -> str:
        return f"predict-{self.candidate}-{_fold_name(self.fold, self.outer)}"

    def prepare(self, bench: Workbench) -> object:
        return bench.training, bench.recipes, bench.folds_within(self.outer)

    def run(self, bench: Workbench) -> np.ndarray:
        fold = bench.folds_within(self.outer)[self.fold]
        problem, recipe = (
            bench.training.problem.known_from(fold.train),
            bench.recipes[self.candidate],
        )
        forest = fit_forest(problem, recipe, fold.train, bench.plan.seed, bench.n_threads)
        return forest.predict(problem.matrix[fold.test], bench.n_threads)


@dataclass(frozen=True)
class MeasureGroup:
    """The leaves of candidates that share their trees. A forest is judged by its first tree."""

    candidates: tuple[int, ...]
    outer: int | None = None

    @property
    def key(self) -> str:
        return f"measure-{self.candidates[0]}-{self.outer}"

    def prepare(self, bench: Workbench) -> object:
        return bench.training, bench.recipes, bench.folds

    def run(self, bench: Workbench) -> np.ndarray:
        problem, seed = bench.training.problem, bench.plan.seed
        rows = problem.all_rows if self.outer is None else bench.folds[self.outer].train
        problem, recipes = (
            problem.known_from(rows),
            [bench.recipes[each] for each in self.candidates],
        )
        trees = first_trees(problem, recipes, rows, seed)
        return np.array(
            [tree.n_leaves * each.n_trees for tree, each in zip(trees, recipes, strict=True)]
        )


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

    def prepare(self, bench: Workbench) -> object:
        return bench.everything if self.on_all_rows else bench.training, bench.recipes

    def run(self, bench: Workbench) -> dict[str, Any]:
        problem = (bench.everything if self.on_all_rows else bench.training).problem
        recipe, seed = bench.recipes[self.candidate], bench.plan.seed
        return fit_forest(
            problem, recipe, problem.all_rows, seed, bench.n_threads, self.trees
        ).to_arrays()


def run_on_threads(bench: Workbench, tasks: Sequence[Task]) -> Iterator[Any]:
    """Tasks get threads of their own, since each hands its trees to the shared pool and waits."""
    for task in tasks:
        task.prepare(bench)
    is_slight = bench.training.problem.matrix.size * len(tasks) < _SLIGHT_CELLS
    if (
        len(tasks) < 2
        or bench.n_threads == 1
        or (is_slight and not is_forest(bench.recipes[-1].algorithm))
    ):
        yield from (task.run(bench) for task in tasks)
        return
    with ThreadPoolExecutor(bench.n_threads, thread_name_prefix="task") as pool:
        yield from run_ahead(pool, lambda task: task.run(bench), tasks, 2 * bench.n_threads)
