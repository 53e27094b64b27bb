"""Compare a retrained model with the one in use, on held-out rows that neither has trained on."""

from dataclasses import replace

import numpy as np

from treefold.errors import InvalidInput
from treefold.learning.checks.seen_rows import TrainingRowHashes
from treefold.learning.model.model import Model
from treefold.learning.report.evaluation import (
    FEWEST_ROWS_FOR_A_VERDICT,
    EvaluatedModel,
    evaluate,
    find_seen,
)
from treefold.learning.scores.metrics import score_sign
from treefold.learning.search.expand_grid import learner_for
from treefold.learning.search.job_data import EncodedSplit, JobData
from treefold.learning.search.run import Outcome
from treefold.schemas.reports import EvaluationPlan
from treefold.schemas.results import Challenge
from treefold.tables.table import Table

_NO_ROWS = TrainingRowHashes(np.empty(0, np.uint64), np.empty(0, np.bool_), None)


def challenge(job_data: JobData, outcome: Outcome, current: EvaluatedModel) -> Challenge:
    """Never fails the job: where there is no fair comparison, the answer says why."""
    try:
        return _compare(job_data, outcome, current)
    except InvalidInput as error:
        reason = f"The two versions cannot be compared. {error.detail}"
        return Challenge(model_id=current.model_id, reason=reason)


def _compare(job_data: JobData, outcome: Outcome, current: EvaluatedModel) -> Challenge:
    plan = job_data.plan
    seen = job_data.rows[find_seen(current, job_data.rows)]
    rows = np.setdiff1d(job_data.split.test, seen)
    if len(rows) < FEWEST_ROWS_FOR_A_VERDICT:
        reason = (
            f"Only {len(rows):,} of the {len(job_data.split.test):,} held-out rows are new to both "
            f"versions, and a comparison needs {FEWEST_ROWS_FOR_A_VERDICT}."
        )
        return Challenge(model_id=current.model_id, n_rows=len(rows), reason=reason)
    is_fair = not job_data.is_refitted and plan.holdout and plan.holdout.kind != "group"
    new = outcome.model if is_fair else _fit_without(job_data, outcome, rows)
    models = [
        EvaluatedModel("new", new, _take(job_data.table, rows), _NO_ROWS, None),
        current._replace(table=_take(current.table, rows), known=_NO_ROWS),
    ]
    asked = EvaluationPlan(
        dataset_id=plan.dataset_id,
        model_id="new",
        compare_to=current.model_id,
        weight=plan.weight,
        scoring=plan.scoring,
    )
    result, _ = evaluate(asked, models, job_data.n_threads, lambda progress: None)
    assert result.comparison
    ours, theirs = (each.metrics[plan.scoring].value for each in (result, result.comparison))
    if ours is None or theirs is None:
        reason = f"{plan.scoring} is not defined on the {len(rows):,} rows that are new to both."
        return Challenge(model_id=current.model_id, n_rows=len(rows), reason=reason)
    is_no_worse = (ours - theirs) * score_sign(plan.scoring) >= 0
    difference = result.comparison.difference[plan.scoring]
    of_copy = " Its score here comes from a copy fitted on all the other rows."
    return Challenge(
        model_id=current.model_id,
        n_rows=len(rows),
        score=ours,
        current_score=theirs,
        difference_low=difference.low,
        difference_high=difference.high,
        is_no_worse=is_no_worse,
        reason=f"The new version is {'no worse' if is_no_worse else 'worse'}: its {plan.scoring} is "
        f"{ours:.4g} against {theirs:.4g}, on {len(rows):,} held-out rows that neither trained on."
        f"{'' if is_fair else of_copy}",
    )


def _fit_without(job_data: JobData, outcome: Outcome, rows: np.ndarray) -> Model:
    """A twin of the new model that lacks only these rows.

    A refitted model has seen them. And the one that was scored lacks the recent rows, or the
    held-out groups' older rows, that the current version trained on, and would lose for that alone.
    """
    plan, result = job_data.plan, outcome.result
    winner = {"algorithm": result.algorithm, **result.params}
    learner = learner_for(plan.model_copy(update={"params": {}}), winner, job_data.outputs)
    others = EncodedSplit(job_data, np.setdiff1d(job_data.rows, rows), rows[:0])
    ensemble = learner.fit(others.data, others.data.all_rows, plan.seed, job_data.n_threads)
    return replace(outcome.model, encoder=others.encoder, ensemble=ensemble)


def _take(table: Table, rows: np.ndarray) -> Table:
    return replace(table, data=table.data.take(rows))
