"""The one pipeline of searches and trainings: score the candidates, fit the winner, assess it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from treefold.core.forest import Forest, join
from treefold.core.threads import blocks
from treefold.learning.assessment import measure
from treefold.learning.copies import find_copies
from treefold.learning.evidence import (
    Evidence,
    held_out_part,
    keep_held_out,
    keep_rows,
    keep_trees,
    seen_rows_of,
)
from treefold.learning.leaks import find_leaks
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
    evidence: Evidence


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
    is_refitted = bench.is_refitted
    largest = max(range(len(bench.recipes)), key=lambda candidate: bench.recipes[candidate].n_trees)
    progress.total = search.n_steps + (1 + is_refitted) * len(_fit_tasks(bench, largest, False)) + 1
    report(progress)
    choice = search.choose()

    def fit(on_all_rows: bool) -> Forest:
        tasks = _fit_tasks(bench, choice.candidate, on_all_rows)
        parts = (Forest(**arrays) for arrays in run(tasks))
        # Joining copies, which a lone block does not need.
        return join(parts, len(tasks)) if len(tasks) > 1 else list(parts).pop()

    forest, fitting = fit(on_all_rows=False), bench.training
    result, scored = assess(bench, choice, forest)
    warnings, evidence = find_leaks(fitting, forest, result, plan.seed), Evidence()
    if part := held_out_part(result.n_rows, result.params):
        evidence = keep_held_out(bench, scored[part], fitting.encoding)
        evidence |= keep_trees(forest) if is_refitted else {}
    if is_refitted:
        del forest
        forest, fitting = fit(on_all_rows=True), bench.everything
        result.size, encoded = measure(forest), [(bench.rows, fitting.problem.matrix)]
    else:
        encoded = [(bench.split.train, fitting.problem.matrix)]
        encoded += [(each.rows, each.matrix) for name, each in scored.items() if name != "train"]
    evidence |= keep_rows(bench, encoded, seen_rows_of(bench, result.params))
    warnings += find_copies(bench, evidence["hashes"])
    model = Model(
        fitting.encoding,
        bench.outputs,
        forest,
        result.algorithm,
        plan.positive_class,
        choice.threshold,
    )
    candidates = search.board.candidates(bench.candidates) if plan.cv else []
    return Outcome(model, result, candidates, warnings, fitting.problem.matrix, evidence)


def _fit_tasks(bench: Workbench, candidate: int, on_all_rows: bool) -> list[FitTrees]:
    recipe = bench.recipes[candidate]
    n_rows = recipe.parameters.max_samples
    cells = (n_rows if isinstance(n_rows, int) else len(bench.rows)) * min(
        len(bench.plan.features), 30
    )
    size = max(2, _CELLS_PER_FIT_TASK // cells)
    return [FitTrees(candidate, trees, on_all_rows) for trees in blocks(recipe.n_trees, size)]
