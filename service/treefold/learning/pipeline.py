"""The one pipeline of searches and trainings: score the candidates, fit the winner, assess it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from treefold.core.forest import Forest, join
from treefold.core.threads import blocks
from treefold.learning.assessment import measure
from treefold.learning.model import Model
from treefold.learning.results import assess
from treefold.learning.search import Search
from treefold.learning.tasks import FitTrees, Runner, Task, run_on_threads
from treefold.learning.workbench import Workbench
from treefold.schemas.common import Notice
from treefold.schemas.jobs import Progress
from treefold.schemas.training import TrainingResult

# A block of trees is about this many cells of work: enough to be worth a checkpoint.
_CELLS_PER_FIT_TASK = 10_000_000


class Outcome(NamedTuple):
    model: Model
    result: TrainingResult
    candidates: list[dict[str, Any]]  # In grid order, with the fields of `Candidate`.
    warnings: list[Notice]
    matrix: np.ndarray  # The rows that the model was fitted on.


def run_pipeline(
    bench: Workbench,
    runner: Runner = run_on_threads,
    report: Callable[[Progress], None] = lambda progress: None,
) -> Outcome:
    plan, progress = bench.plan, Progress()

    def run(tasks: Sequence[Task]) -> Iterator[Any]:
        for result in runner(bench, tasks):
            yield result
            # How many tasks follow a search depends on its winner, so the total may have to grow.
            progress.done += 1
            progress.total = max(progress.total, progress.done + 1)
            progress.best_score = search.board.best_so_far()
            report(progress)

    search = Search(bench, run)
    is_refitted = plan.refit_on_all and len(bench.split.train) < len(bench.rows)
    largest = max(range(len(bench.recipes)), key=lambda candidate: bench.recipes[candidate].n_trees)
    progress.total = search.n_steps + (1 + is_refitted) * len(_fit_tasks(bench, largest, False)) + 1
    report(progress)
    choice = search.choose()

    def fit(on_all_rows: bool) -> Forest:
        tasks = _fit_tasks(bench, choice.candidate, on_all_rows)
        return join(Forest(**arrays) for arrays in run(tasks))

    forest, fitting = fit(on_all_rows=False), bench.training
    result, _ = assess(bench, choice, forest)
    if is_refitted:
        del forest
        forest, fitting = fit(on_all_rows=True), bench.everything
        result.size = measure(forest)
    model = Model(
        fitting.encoding,
        bench.outputs,
        forest,
        result.algorithm,
        plan.positive_class,
        choice.threshold,
    )
    candidates = search.board.candidates(bench.candidates) if plan.cv else []
    return Outcome(model, result, candidates, [], fitting.problem.matrix)


def _fit_tasks(bench: Workbench, candidate: int, on_all_rows: bool) -> list[FitTrees]:
    recipe = bench.recipes[candidate]
    n_rows = recipe.parameters.max_samples
    cells = (n_rows if isinstance(n_rows, int) else len(bench.rows)) * min(
        len(bench.plan.features), 30
    )
    size = max(2, _CELLS_PER_FIT_TASK // cells)
    return [FitTrees(candidate, trees, on_all_rows) for trees in blocks(recipe.n_trees, size)]
