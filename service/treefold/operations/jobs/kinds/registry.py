"""The table of the kinds of job."""

from collections.abc import Callable
from typing import NamedTuple

from treefold.operations.jobs.attempt import Attempt, Finished
from treefold.operations.jobs.kinds.batch import run_batch
from treefold.operations.jobs.kinds.evaluation import run_evaluation
from treefold.operations.jobs.kinds.training import run_training
from treefold.schemas.jobs import JobKind


class Kind(NamedTuple):
    title: str
    run: Callable[[Attempt], Finished]
    page: str  # The dashboard's template for its result, in templates/job.


KINDS: dict[JobKind, Kind] = {
    "search": Kind("Search", run_training, "training"),
    "training": Kind("Training", run_training, "training"),
    "evaluation": Kind("Evaluation", run_evaluation, "evaluation"),
    "batch": Kind("Batch prediction", run_batch, "batch"),
}
