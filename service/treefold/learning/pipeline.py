"""The one pipeline of searches and trainings: score the candidates, fit the winner, assess it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treefold.core.forest import Forest, join
from treefold.core.threads import blocks
from treefold.learning.assessment import (
    all_scores,
    baseline_predictions,
    mean_member_score,
    measure,
    scores_by_target,
)
from treefold.learning.fitting import predict_out_of_bag
from treefold.learning.model import Model
from treefold.learning.pruning import describe_pruning
from treefold.learning.search import Scoreboard, scoring_tasks
from treefold.learning.tasks import FitTrees, Runner, run_on_threads
from treefold.learning.workbench import Workbench
from treefold.schemas.common import Notice
from treefold.schemas.jobs import Progress
from treefold.schemas.parameters import describe_parameters
from treefold.schemas.training import Candidate, CrossValidation, TrainingResult

# A block of trees is about this many cells of work: enough to be worth a checkpoint.
_CELLS_PER_FIT_TASK = 10_000_000


class Outcome(NamedTuple):
    model: Model
    result: TrainingResult
    candidates: list[Candidate]
    warnings: list[Notice]
    matrix: np.ndarray  # The rows that the model was fitted on.


def run_pipeline(
    bench: Workbench,
    runner: Runner = run_on_threads,
    report: Callable[[Progress], None] = lambda progress: None,
) -> Outcome:
    plan, tasks = bench.plan, scoring_tasks(bench)
    largest = max(range(len(bench.recipes)), key=lambda candidate: bench.recipes[candidate].n_trees)
    n_fits = 1 + plan.refit_on_all
    progress = Progress(total=len(tasks) + n_fits * len(_fit_tasks(bench, largest, False)) + 1)

    def advance() -> None:
        progress.done += 1
        report(progress)

    report(progress)
    board, winner, candidates = Scoreboard(bench), 0, []
    for task, scores in zip(tasks, runner(bench, tasks), strict=True):
        board.record(task, scores)
        progress.best_score = board.best_so_far()
        advance()
    if tasks:
        winner, candidates = board.winner(), board.candidates()

    def fit(on_all_rows: bool) -> Forest:
        def arrived(arrays: dict[str, object]) -> Forest:
            advance()
            return Forest(**arrays)  # type: ignore[arg-type]

        return join(map(arrived, runner(bench, _fit_tasks(bench, winner, on_all_rows))))

    forest, fitting = fit(on_all_rows=False), bench.training
    result = _assess(bench, winner, forest)
    if candidates:
        best = candidates[winner]
        result.cv = CrossValidation(metric=plan.scoring, mean=best.mean or 0, std=best.std or 0)
    if plan.refit_on_all and len(bench.split.train) < len(bench.rows):
        del forest
        forest, fitting = fit(on_all_rows=True), bench.everything
        result.size = measure(forest)
    model = Model(fitting.encoding, bench.outputs, forest, result.algorithm, plan.positive_class)
    return Outcome(model, result, candidates, [], fitting.problem.matrix)


def _fit_tasks(bench: Workbench, candidate: int, on_all_rows: bool) -> list[FitTrees]:
    recipe = bench.recipes[candidate]
    n_rows = recipe.parameters.max_samples
    cells = (n_rows if isinstance(n_rows, int) else len(bench.rows)) * min(
        len(bench.plan.features), 30
    )
    size = max(2, _CELLS_PER_FIT_TASK // cells)
    return [FitTrees(candidate, trees, on_all_rows) for trees in blocks(recipe.n_trees, size)]


def _assess(bench: Workbench, winner: int, forest: Forest) -> TrainingResult:
    plan, split, training, recipe = bench.plan, bench.split, bench.training, bench.recipes[winner]
    scoring, n_threads = plan.scoring, bench.n_threads
    # The baseline and the members stand beside the held-out score, or else the training score.
    matrix, truth = training.problem.matrix, training.truth
    predictions = forest.predict(matrix, n_threads)
    scores = {"train": all_scores(predictions, truth, scoring)}
    for name, rows in (("validation", split.validation), ("holdout", split.test)):
        if len(rows):
            matrix, truth = (
                training.encoding.encode_table(bench.table, rows).matrix,
                bench.truth.take(rows),
            )
            predictions = forest.predict(matrix, n_threads)
            scores[name] = all_scores(predictions, truth, scoring)
    scores["baseline"] = all_scores(
        baseline_predictions(training.truth, len(matrix)), truth, scoring
    )
    left_out, votes = predict_out_of_bag(training.problem, recipe, forest, plan.seed, n_threads)
    if len(left_out):
        scores["out_of_bag"] = all_scores(votes, training.truth.take(left_out), scoring)
    if recipe.algorithm == "voting_forest":
        scores["members"] = mean_member_score(forest, matrix, truth, scoring, n_threads)
    result = TrainingResult(
        task=plan.task,
        algorithm=recipe.algorithm,
        scoring=scoring,
        positive_class=plan.positive_class,
        best_params=bench.candidates[winner],
        params=describe_parameters(recipe.algorithm, recipe.parameters),
        n_rows={name: len(rows) for name, rows in split._asdict().items()},
        size=measure(forest),
        pruning=describe_pruning(bench, recipe, forest),
        **scores,
    )
    if len(split.test):
        by_target = scores_by_target(predictions, truth, bench.outputs, scoring)
        if len(by_target) > 1:
            result.per_target = by_target
        else:
            [only] = by_target.values()
            result.confusion_matrix, result.per_class = only.confusion_matrix, only.per_class
    return result
