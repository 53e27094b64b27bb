"""Score a stored model on another table, or two on the rows that neither has seen."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treefold.core.jit.threads import blocks
from treefold.errors import InvalidInput
from treefold.learning.checks.baseline import warn_of_baseline
from treefold.learning.checks.seen_rows import (
    Recognised,
    TrainingRowHashes,
    hash_identities,
    hash_rows,
    recognise,
)
from treefold.learning.model.model import Model
from treefold.learning.report.bootstrap import Bootstrap, estimates, interval
from treefold.learning.report.curves import describe_predictions
from treefold.learning.report.labels import Labelled, read_labels, widen
from treefold.learning.scores.metrics import GroundTruth, score_sign
from treefold.learning.scores.summary import all_scores, baseline_scores
from treefold.learning.search.job_data import usable_rows
from treefold.schemas.common import Notice
from treefold.schemas.jobs import Progress
from treefold.schemas.reports import Comparison, Estimate, EvaluationPlan, EvaluationResult
from treefold.tables.table import Table

_ROWS_PER_STEP = 100_000
# A handful of rows can agree on a winner by luck, and then so do all of their resamples.
FEWEST_ROWS_FOR_A_VERDICT = 20


class EvaluatedModel(NamedTuple):
    model_id: str
    model: Model
    table: Table  # The dataset, as this model reads it.
    known: TrainingRowHashes
    identifier: str | None


class _Answered(NamedTuple):
    """For every usable row."""

    labelled: Labelled
    predictions: np.ndarray
    is_seen: np.ndarray


def evaluate(
    plan: EvaluationPlan,
    models: list[EvaluatedModel],
    n_threads: int,
    report: Callable[[Progress], None],
) -> tuple[EvaluationResult, list[Notice]]:
    first, warnings = models[0], list[Notice]()
    targets = [output.name for output in first.model.outputs]
    rows, weights = usable_rows(first.table, targets, plan.weight)
    progress = Progress(total=len(models) * len(blocks(len(rows), _ROWS_PER_STEP)) + 1)

    def advance() -> None:
        progress.done += 1
        report(progress)

    answered = [_answer(each, rows, n_threads, advance, warnings) for each in models]
    fresh = np.flatnonzero(~np.any([each.is_seen for each in answered], axis=0))
    if not len(fresh):
        raise InvalidInput(
            "all_rows_seen",
            f"All {len(rows):,} labelled rows were used in training, so none can give an honest "
            "score. Upload newer rows, or see the model's report for its held-out scores.",
        )
    if n_seen := len(rows) - len(fresh):
        message = f"{n_seen:,} of the {len(rows):,} rows were used in training, and are left out."
        warnings.append(Notice(code="seen_rows", message=message))
    n_slots = max(each.predictions.shape[1] for each in answered)
    bootstrap = Bootstrap(len(fresh), n_slots, len(fresh), None, n_threads)
    metrics: list[dict[str, Estimate]] = []
    deviations, truths = [], []
    for evaluated, (labelled, predictions, _) in zip(models, answered, strict=True):
        positive, threshold = _decision_rule(evaluated.model, labelled, first.model)
        truth = GroundTruth(labelled.targets, weights[rows], positive, threshold).take(fresh)
        scores = all_scores(predictions[fresh], truth, plan.scoring)
        deviations.append(bootstrap.deviations(list(scores), predictions[fresh], truth))
        baseline = baseline_scores(truth, truth, plan.scoring)
        metrics.append(estimates(scores, baseline, deviations[-1], truth, len(fresh)))
        truths.append(truth)
    warnings += warn_of_baseline(metrics[0][plan.scoring], plan.scoring)
    labelled, predictions, _ = answered[0]
    details = describe_predictions(
        predictions[fresh], truths[0], labelled.outputs, plan.scoring, plan.costs
    )
    result = EvaluationResult(
        **vars(details) | {"metrics": metrics[0]},
        model_id=first.model_id,
        scoring=plan.scoring,
        positive_class=first.model.positive_class,
        threshold=first.model.threshold,
        n_rows=len(fresh),
        n_seen=n_seen,
    )
    if len(models) > 1:
        result.comparison = _compare(result, models[1].model_id, metrics[1], deviations)
    return result, list({each.message: each for each in warnings}.values())


def _answer(
    evaluated: EvaluatedModel,
    rows: np.ndarray,
    n_threads: int,
    advance: Callable[[], None],
    warnings: list[Notice],
) -> _Answered:
    model_id, model, table, *_ = evaluated
    labelled = read_labels(table, model.outputs, rows)
    matrix, notices = model.encoder.encode_table(table, rows)
    warnings += [*labelled.warnings, *notices]
    parts = []
    for block in blocks(len(rows), _ROWS_PER_STEP):
        parts.append(model.predict_values(matrix[block.start : block.stop], n_threads))
        advance()
    predictions = widen(np.concatenate(parts), model.ensemble.trees.slot_start, labelled.targets)
    is_seen, n_alike = _recognise(evaluated, rows, matrix, labelled)
    if n_alike:
        message = (
            f"{n_alike:,} rows equal a training row of {model_id} but count as new, since equal rows "
            "are common in its data and nothing shows these to be the same ones."
        )
        warnings.append(Notice(code="equal_rows_kept", message=message))
    return _Answered(labelled, predictions, is_seen)


def find_seen(evaluated: EvaluatedModel, rows: np.ndarray) -> np.ndarray:
    """Whether the model was trained on each of these rows of its table."""
    _, model, table, *_ = evaluated
    matrix = model.encoder.encode_table(table, rows).matrix
    return _recognise(evaluated, rows, matrix, read_labels(table, model.outputs, rows)).is_seen


def _recognise(
    evaluated: EvaluatedModel, rows: np.ndarray, matrix: np.ndarray, labelled: Labelled
) -> Recognised:
    *_, table, known, identifier = evaluated
    identities = None
    if known.identities is not None and identifier is not None and identifier in table.arrays:
        identities = hash_identities(table.values(identifier).take(rows))
    return recognise(known, hash_rows(matrix, labelled.answers), identities)


def _decision_rule(
    model: Model, labelled: Labelled, first: Model
) -> tuple[int | None, float | None]:
    """The model's own decisions, with the first model's positive class, so that F1 compares."""
    if first.positive_class is None:
        return (model.positive, model.threshold) if model.threshold is not None else (None, None)
    positive = int(labelled.outputs[0].encode_value(first.positive_class))
    if positive < 0:
        raise InvalidInput(
            "not_comparable",
            f"Only one of the models knows the positive class {first.positive_class!r}, and no row "
            "is of it.",
        )
    if model.threshold is None or positive == model.positive:
        return positive, model.threshold
    if positive > 1:
        raise InvalidInput(
            "not_comparable",
            f"The other model's threshold is for two classes, and {first.positive_class!r} is neither.",
        )
    return positive, float(np.nextafter(1 - model.threshold, 2))


def _compare(
    result: EvaluationResult,
    other_id: str,
    theirs: dict[str, Estimate],
    deviations: list[dict[str, np.ndarray]],
) -> Comparison:
    difference = {}
    for name, ours in result.metrics.items():
        other = theirs[name].value
        value = None if ours.value is None or other is None else ours.value - other
        difference[name] = interval(value, deviations[0][name] - deviations[1][name])
    deciding, better = difference[result.scoring], None
    low, high = deciding.low or 0, deciding.high or 0
    if result.n_rows >= FEWEST_ROWS_FOR_A_VERDICT and (low > 0 or high < 0):
        better = result.model_id if score_sign(result.scoring) * low > 0 else other_id
    return Comparison(model_id=other_id, metrics=theirs, difference=difference, better=better)
