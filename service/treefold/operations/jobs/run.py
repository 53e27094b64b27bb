"""Run a claimed job to its end."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

from treefold import logs
from treefold.errors import TreefoldError, Unavailable
from treefold.learning.search.tasks import Runner, run_on_threads
from treefold.operations.context import Context
from treefold.operations.jobs.attempt import Attempt, Finished
from treefold.operations.jobs.checkpoints import Checkpoints
from treefold.operations.jobs.compiling import watch_compiler
from treefold.operations.jobs.kinds.registry import KINDS
from treefold.settings import Settings
from treefold.store import queue
from treefold.store.outages import DATABASE_UNAVAILABLE, DISK_FULL, disk_outages

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


# Seconds between tries while the file store or the cluster is away.
_PAUSES = (1, 2, 4, 8, 15)


def run_job(context: Context, claim: queue.Claim) -> None:
    """Whatever goes wrong becomes the job's `error`. Keeping the lease is the caller's part."""
    with logs.about_job(claim.job_id):
        started = time.monotonic()
        logger.info("The job started", extra={"attempt": claim.attempt})
        try:
            state = _run_and_record(context, claim)
        except queue.LeaseLost:
            logger.info("The job was cancelled or taken over", extra={"attempt": claim.attempt})
        else:
            seconds = round(time.monotonic() - started, 3)
            logger.info("The job %s", state, extra={"attempt": claim.attempt, "seconds": seconds})


def _run_and_record(context: Context, claim: queue.Claim) -> str:
    deadline = time.monotonic() + context.settings.job_seconds
    checkpoints = Checkpoints(context.artifacts, claim.job_id, _runner(context.settings))

    def work() -> tuple[Attempt, Finished]:
        checkpoints.reload()
        attempt = Attempt(context, claim, checkpoints)
        with disk_outages(), watch_compiler(attempt.report_compiling):
            return attempt, KINDS[attempt.job.kind].run(attempt)

    def fail(error: TreefoldError) -> None:
        with context.database.begin() as db:
            queue.fail(db, claim, error.code, error.detail)

    with closing(checkpoints):
        try:
            attempt, finished = _despite_outages(work, deadline)
            _despite_outages(lambda: _publish(attempt, finished), deadline)
        except queue.LeaseLost:
            raise
        except Exception as error:
            reason = _reason_for(error)
        else:
            context.jobs_changed()
            checkpoints.discard()
            return "succeeded"
        checkpoints.discard()  # First, since recording the reason may need their room.
    _despite_outages(lambda: fail(reason), deadline, awaited=(DATABASE_UNAVAILABLE, DISK_FULL))
    context.jobs_changed()
    return f"failed with {reason.code}"


def _runner(settings: Settings) -> Runner:
    if settings.dask_scheduler is None:
        return run_on_threads
    from treefold.operations.jobs.dask import Cluster

    return Cluster(settings)


def _despite_outages(
    work: Callable[[], Result], deadline: float, awaited: tuple[str, ...] = (DATABASE_UNAVAILABLE,)
) -> Result:
    """Without the database not even a failure can be recorded, so that outage is sat out."""
    pauses = iter(_PAUSES)
    while True:
        try:
            return work()
        except Unavailable as error:
            pause = 1 if error.code in awaited else error.code != DISK_FULL and next(pauses, 0)
            if not pause or time.monotonic() > deadline:
                raise
            logger.warning("The job will try again: %s", error)
        time.sleep(pause)


def _reason_for(error: Exception) -> TreefoldError:
    if isinstance(error, TreefoldError):
        return TreefoldError(error.code, error.detail)  # Without the frames, and all they hold.
    if isinstance(error, MemoryError):
        detail = "The job ran out of memory. Use fewer rows, or fewer or smaller trees."
        return TreefoldError("out_of_memory", detail)
    logger.error("The job met an unexpected error", exc_info=error)
    detail = f"The job met an unexpected {type(error).__name__}; the worker's log has more."
    return TreefoldError("internal_error", detail)


def _publish(attempt: Attempt, finished: Finished) -> None:
    total = max(attempt.progress.total, 1)
    columns = {
        "result": finished.result.model_dump(mode="json"),
        "model_id": finished.model_id,
        "progress": attempt.progress.model_dump() | {"done": total, "total": total},
        "warnings": [each.model_dump() for each in (*attempt.job.warnings, *finished.warnings)],
        **finished.replaced,
    }
    with attempt.context.database.begin() as db:
        queue.finish(db, attempt.claim, "succeeded", **columns)
        if finished.publish:
            finished.publish(db)
