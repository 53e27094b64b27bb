"""A job's result: the winner's scores on each part of the rows."""

from typing import Any, NamedTuple

import numpy as np

from treefold.core.data.folds import sample_of
from treefold.learning.model.model import Model
from treefold.learning.scores.metrics import GroundTruth
from treefold.learning.scores.summary import (
    all_scores,
    baseline_scores,
    mean_member_score,
    measure,
    scores_by_target,
)
from treefold.learning.search.job_data import JobData
from treefold.learning.search.pruning_summary import describe_pruning
from treefold.learning.search.search import Choice
from treefold.schemas.results import TrainingResult
from treefold.schemas.training import Plan

# Walking all of its training rows costs a forest a good part of what its fit does.
_MOST_TRAINING_ROWS_SCORED, _TRAINING_SAMPLE = 5_000, 2_000


class Scored(NamedTuple):
    rows: np.ndarray  # In the table.
    matrix: np.ndarray
    truth: GroundTruth
    predictions: np.ndarray


class OutOfFold(NamedTuple):
    rows: np.ndarray  # Positions among the training rows.
    predictions: np.ndarray  # Of trees that did not see them.


def assess(
    job_data: JobData, choice: Choice, model: Model
) -> tuple[TrainingResult, dict[str, Scored], OutOfFold | None]:
    """Also gives the parts scored (`train`, `validation`, `holdout`), and any out-of-bag votes."""
    plan, training, learner = job_data.plan, job_data.training, choice.finalist.learner(job_data)
    scoring, n_threads = plan.scoring, job_data.n_threads
    parts = _score_parts(job_data, model, may_sample=not learner.is_single_tree)
    scores: dict[str, Any] = {
        name: all_scores(part.predictions, part.truth, scoring) for name, part in parts.items()
    }
    # The baseline and the members stand beside the held-out score, or else the training score.
    *_, last = parts.values()
    scores["baseline"] = baseline_scores(training.truth, last.truth, scoring)
    out_of_bag = None
    if not _keeps_rows_apart(plan):
        left_out, votes = out_of_bag = OutOfFold(
            *learner.predict_out_of_bag(training.data, model.ensemble, plan.seed, n_threads)
        )
        if len(left_out):
            truth = training.truth.take(left_out)._replace(threshold=choice.threshold)
            scores["out_of_bag"] = all_scores(votes, truth, scoring)
    if learner.reports_members:
        scores["members"] = mean_member_score(
            model.ensemble, last.matrix, last.truth, scoring, n_threads
        )
    result = TrainingResult(
        task=plan.task,
        algorithm=learner.name,
        scoring=scoring,
        positive_class=plan.positive_class,
        best_params=job_data.candidates[choice.finalist.candidate],
        params=learner.describe(),
        n_rows={name: len(rows) for name, rows in job_data.split._asdict().items()},
        size=measure(model.ensemble.trees),
        threshold=choice.threshold,
        cv=choice.cv,
        nested=choice.nested,
        pruning=describe_pruning(job_data, learner, model),
        **scores,
    )
    if "holdout" in parts:
        by_target = scores_by_target(last.predictions, last.truth, job_data.outputs, scoring)
        if len(by_target) > 1:
            result.per_target = by_target
        else:
            [only] = by_target.values()
            result.confusion_matrix, result.per_class = only.confusion_matrix, only.per_class
    return result, parts, out_of_bag


def _score_parts(job_data: JobData, model: Model, may_sample: bool) -> dict[str, Scored]:
    parts = {}
    for name, rows in zip(("train", "validation", "holdout"), job_data.split, strict=True):
        if not len(rows):
            continue
        matrix = job_data.training.data.matrix
        if name != "train":
            matrix = job_data.training.encoder.encode_table(job_data.table, rows).matrix
        elif may_sample and len(rows) > _MOST_TRAINING_ROWS_SCORED:
            some = sample_of(len(rows), _TRAINING_SAMPLE, job_data.plan.seed)
            rows, matrix = rows[some], matrix[some]
        truth = job_data.truth.take(rows)._replace(threshold=model.threshold)
        parts[name] = Scored(rows, matrix, truth, model.predict_values(matrix, job_data.n_threads))
    return parts


def _keeps_rows_apart(plan: Plan) -> bool:
    """A row left out of a bag still has its group, and later rows, in it: that score would leak."""
    return bool(plan.split_kinds & {"group", "stratified_group", "time"})
