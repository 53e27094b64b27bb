"""A job's result: the winner's scores on each part of the rows."""

from typing import Any, NamedTuple

import numpy as np

from treefold.core.folds import sample_of
from treefold.core.forest import Forest
from treefold.learning.assessment import (
    all_scores,
    baseline_scores,
    mean_member_score,
    measure,
    scores_by_target,
)
from treefold.learning.fitting import predict_out_of_bag
from treefold.learning.metrics import Truth
from treefold.learning.pruning import describe_pruning
from treefold.learning.search import Choice
from treefold.learning.workbench import Workbench
from treefold.schemas.parameters import describe_parameters, is_forest
from treefold.schemas.training import Plan, TrainingResult

# Walking all of its training rows costs a forest a good part of what its fit does.
_MOST_TRAINING_ROWS_SCORED, _TRAINING_SAMPLE = 5_000, 2_000


class Scored(NamedTuple):
    rows: np.ndarray  # In the table.
    matrix: np.ndarray
    truth: Truth
    predictions: np.ndarray


def assess(
    bench: Workbench, choice: Choice, forest: Forest
) -> tuple[TrainingResult, dict[str, Scored]]:
    """Also gives the parts that were scored: `train`, and any of `validation` and `holdout`."""
    plan, training, recipe = bench.plan, bench.training, bench.recipes[choice.candidate]
    scoring, n_threads = plan.scoring, bench.n_threads
    parts = _score_parts(bench, forest, is_forest(recipe.algorithm), choice.threshold)
    scores: dict[str, Any] = {
        name: all_scores(part.predictions, part.truth, scoring) for name, part in parts.items()
    }
    # The baseline and the members stand beside the held-out score, or else the training score.
    *_, last = parts.values()
    scores["baseline"] = baseline_scores(training.truth, last.truth, scoring)
    if not _keeps_rows_apart(plan):
        left_out, votes = predict_out_of_bag(training.problem, recipe, forest, plan.seed, n_threads)
        if len(left_out):
            truth = training.truth.take(left_out)._replace(threshold=choice.threshold)
            scores["out_of_bag"] = all_scores(votes, truth, scoring)
    if recipe.algorithm == "voting_forest":
        scores["members"] = mean_member_score(forest, last.matrix, last.truth, scoring, n_threads)
    result = TrainingResult(
        task=plan.task,
        algorithm=recipe.algorithm,
        scoring=scoring,
        positive_class=plan.positive_class,
        best_params=bench.candidates[choice.candidate],
        params=describe_parameters(recipe.algorithm, recipe.parameters),
        n_rows={name: len(rows) for name, rows in bench.split._asdict().items()},
        size=measure(forest),
        threshold=choice.threshold,
        cv=choice.cv,
        nested=choice.nested,
        pruning=describe_pruning(bench, recipe, forest, choice.threshold),
        **scores,
    )
    if "holdout" in parts:
        by_target = scores_by_target(last.predictions, last.truth, bench.outputs, scoring)
        if len(by_target) > 1:
            result.per_target = by_target
        else:
            [only] = by_target.values()
            result.confusion_matrix, result.per_class = only.confusion_matrix, only.per_class
    return result, parts


def _score_parts(
    bench: Workbench, forest: Forest, may_sample: bool, threshold: float | None
) -> dict[str, Scored]:
    parts = {}
    for name, rows in zip(("train", "validation", "holdout"), bench.split, strict=True):
        if not len(rows):
            continue
        matrix = bench.training.problem.matrix
        if name != "train":
            matrix = bench.training.encoding.encode_table(bench.table, rows).matrix
        elif may_sample and len(rows) > _MOST_TRAINING_ROWS_SCORED:
            some = sample_of(len(rows), _TRAINING_SAMPLE, bench.plan.seed)
            rows, matrix = rows[some], matrix[some]
        truth = bench.truth.take(rows)._replace(threshold=threshold)
        parts[name] = Scored(rows, matrix, truth, forest.predict(matrix, bench.n_threads))
    return parts


def _keeps_rows_apart(plan: Plan) -> bool:
    """A row left out of a bag still has its group, and later rows, in it: that score would leak."""
    kinds = {part.kind for part in (plan.cv, plan.holdout) if part}
    return bool(kinds & {"group", "stratified_group", "time"})
