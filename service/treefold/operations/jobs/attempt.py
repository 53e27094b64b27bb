"""What a job of any kind is given while it runs, and what it hands back."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel
from sqlalchemy.orm import Session

from treefold.errors import Unavailable
from treefold.learning.search.tasks import Runner, run_on_threads
from treefold.operations.context import Context
from treefold.operations.jobs.jobs import job_columns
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
    # Columns of the job that change only as it ends, so that every attempt starts from the same.
    replaced: Mapping[str, Any] = field(default_factory=dict)


class Attempt:
    def __init__(
        self, context: Context, claim: queue.Claim, runner: Runner = run_on_threads
    ) -> None:
        self.context, self.claim = context, claim
        with context.database.read() as db:
            columns = job_columns(db, claim.job_id)
        self.job = Job.model_validate(columns)
        self.request: dict[str, Any] = columns["request"]
        self.n_threads = context.n_threads
        self.runner = runner
        self._steps = Progress()
        self._compiling_since: float | None = None
        self._compile_seconds = self.job.progress.compile_seconds
        self._reported_at = time.monotonic()
        self._writing = threading.Lock()  # Any of the job's threads may compile.

    @property
    def progress(self) -> Progress:
        timing = {
            "compiling": self._compiling_since is not None,
            "compile_seconds": round(self._compile_seconds, 3),
            "earlier_seconds": self.job.progress.earlier_seconds,
        }
        return self._steps.model_copy(update=timing)

    def report(self, progress: Progress) -> None:
        """Cheap enough to call after every step. Raises LeaseLost once the job is no longer ours."""
        self._steps = progress
        if time.monotonic() - self._reported_at >= _SECONDS_BETWEEN_REPORTS:
            self._write_progress()

    def report_compiling(self, is_compiling: bool) -> None:
        if self._compiling_since is not None:
            self._compile_seconds += time.monotonic() - self._compiling_since
        self._compiling_since = time.monotonic() if is_compiling else None
        with suppress(queue.LeaseLost):  # The next step raises it, outside the compiler.
            self._write_progress()

    def _write_progress(self) -> None:
        # The work goes on through a database outage.
        with self._writing, suppress(Unavailable), self.context.database.begin(durable=False) as db:
            queue.write(db, self.claim, progress=self.progress.model_dump())
        self._reported_at = time.monotonic()
