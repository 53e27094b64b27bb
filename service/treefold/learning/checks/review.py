"""What may be wrong with a job's score: its warnings, and the other scores to set beside it."""

from typing import Any

from treefold.learning.checks.baseline import check_against_baseline
from treefold.learning.checks.leaks import find_leaks, warn_of_leak
from treefold.learning.checks.other_scores import OtherScores, warn_of_last_rows
from treefold.learning.model.model import Model
from treefold.learning.report.training_record import HoldoutSample
from treefold.learning.search.job_data import JobData
from treefold.learning.search.tasks import Finalist
from treefold.schemas.common import Notice
from treefold.schemas.results import OtherScore, TrainingResult


def review_score(
    job_data: JobData,
    finalist: Finalist,
    model: Model,
    result: TrainingResult,
    held_out: HoldoutSample | None,
    candidates: list[dict[str, Any]],
) -> tuple[list[OtherScore], list[Notice]]:
    """`model` is the one that `finalist` fitted and `result` describes."""
    others, warnings = OtherScores(job_data, finalist, result), []
    leaks = find_leaks(job_data.training, model, result, job_data.plan.seed)
    without = others.without([name for leak in leaks for name in leak.columns])
    if leaks:
        warnings.append(warn_of_leak(leaks, without))
    if last := others.on_last_rows():
        warnings.append(warn_of_last_rows(last, result.headline))
    if held_out:
        warnings += check_against_baseline(held_out, result, job_data.n_threads)
    return list(filter(None, [others.on_random_split(candidates), last, without])), warnings
