"""Run a claimed job to its end."""

import logging
from collections.abc import Callable
from contextlib import suppress

from treefold.errors import TreefoldError
from treefold.operations.attempts import Attempt, Finished
from treefold.operations.batches import run_batch
from treefold.operations.context import Context
from treefold.operations.evaluations import run_evaluation
from treefold.operations.training import run_training
from treefold.schemas.jobs import JobKind
from treefold.store import queue

logger = logging.getLogger(__name__)

HANDLERS: dict[JobKind, Callable[[Attempt], Finished]] = {
    "search": run_training,
    "training": run_training,
    "evaluation": run_evaluation,
    "batch": run_batch,
}


def run_job(context: Context, claim: queue.Claim) -> None:
    with suppress(queue.LeaseLost):
        try:
            attempt = Attempt(context, claim)
            _publish(attempt, HANDLERS[attempt.job.kind](attempt))
        except queue.LeaseLost:
            raise
        except TreefoldError as error:
            fail_job(context, claim, error.code, error.detail)
        except Exception as error:
            logger.exception("Job %s failed", claim.job_id)
            detail = f"The job met an unexpected {type(error).__name__}; the worker's log has more."
            fail_job(context, claim, "internal_error", detail)


def _publish(attempt: Attempt, finished: Finished) -> None:
    total = max(attempt.progress.total, 1)
    with attempt.context.database.begin() as db:
        queue.finish(
            db,
            attempt.claim,
            "succeeded",
            result=finished.result.model_dump(mode="json"),
            model_id=finished.model_id,
            progress=attempt.progress.model_dump() | {"done": total, "total": total},
            warnings=[each.model_dump() for each in (*attempt.job.warnings, *finished.warnings)],
        )
        if finished.publish:
            finished.publish(db)


def fail_job(context: Context, claim: queue.Claim, code: str, detail: str) -> None:
    with context.database.begin() as db:
        queue.finish(db, claim, "failed", error={"code": code, "detail": detail})
