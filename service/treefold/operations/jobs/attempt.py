"""What a job of any kind is given while it runs, and what it hands back."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from sqlalchemy.orm import Session

from treefold.errors import Unavailable
from treefold.learning.search.tasks import Runner, run_on_threads
from treefold.operations.context import Context
from treefold.operations.jobs.jobs import job_row
from treefold.schemas.common import Notice
from treefold.schemas.jobs import Job, Progress
from treefold.store import queue

_SECONDS_BETWEEN_REPORTS = 0.25


@dataclass(frozen=True)
class Finished:
    result: BaseModel
    warnings: Sequence[Notice] = ()
    model_id: str | None = None
    # Adds the job's rows, in the transaction that marks it as succeeded. It is called again if
    # an outage undoes that transaction.
    publish: Callable[[Session], None] | None = None


class Attempt:
    def __init__(
        self, context: Context, claim: queue.Claim, runner: Runner = run_on_threads
    ) -> None:
        self.context, self.claim = context, claim
        with context.database.read() as db:
            row = job_row(db, claim.job_id)
            self.job = Job.model_validate(row)
            self.request: dict[str, Any] = row.request
        self.n_threads = context.n_threads
        self.runner = runner
        self.progress = Progress()
        self._reported_at = time.monotonic()

    def report(self, progress: Progress) -> None:
        """Cheap enough to call after every step. Raises LeaseLost once the job is no longer ours."""
        self.progress = progress
        if time.monotonic() - self._reported_at >= _SECONDS_BETWEEN_REPORTS:
            # The work goes on through a database outage.
            with suppress(Unavailable), self.context.database.begin(durable=False) as db:
                queue.write(db, self.claim, progress=progress.model_dump())
            self._reported_at = time.monotonic()
