"""Run a job's tasks on a Dask cluster.

No data passes through the scheduler: each Dask worker reads the table from the store for itself,
so one that dies takes nothing with it but its running tasks.
"""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Any

from distributed import Client, Future, KilledWorker, get_worker
from distributed.comm.core import CommClosedError

import treefold
from treefold.errors import Conflict, TreefoldError, Unavailable
from treefold.learning.algorithms.warm_up import warm_up_default_search
from treefold.learning.search.job_data import JobData
from treefold.learning.search.tasks import Task
from treefold.operations.context import Context
from treefold.operations.jobs.kinds.training import open_job_data
from treefold.schemas.training import Plan
from treefold.settings import Settings

_SECONDS_TO_CONNECT = 10
# Enough to keep every thread busy, and few enough that another job's tasks soon get their turn.
_TASKS_PER_THREAD = 4
_FEWEST_TASKS_SENT = 32  # An adaptive cluster judges its size by the tasks that wait.
_SECONDS_BETWEEN_COUNTS = 1
_SECONDS_WITHOUT_WORKERS = 900  # Long enough for a cloud to start a machine.
_SECONDS_KEPT_IDLE = 30


@dataclass(frozen=True, repr=False)
class _Assignment:
    """Dask logs the arguments of a task that fails, and these may hold a password."""

    version: str
    data_dir: Path
    database_url: str | None
    artifacts_url: str | None
    plan: str


class Cluster:
    """A Runner. Dask drops the waiting tasks of a client that leaves or dies."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def __call__(self, job_data: JobData, tasks: Sequence[Task]) -> Iterator[Any]:
        settings = self._settings
        assignment = _Assignment(
            treefold.__version__,
            settings.data_dir.resolve(),
            settings.database_url,
            settings.artifacts_url,
            job_data.plan.model_dump_json(),
        )
        try:
            with self._connect() as client:
                yield from _results(client, partial(_run_task, assignment), tasks)
        except KilledWorker as error:
            raise TreefoldError(
                "too_many_attempts",
                "One of the job's tasks lost its Dask worker time after time. If memory ran out, "
                "use fewer or smaller trees.",
            ) from error
        except (CancelledError, CommClosedError) as error:
            raise self._unavailable("was lost") from error

    def _connect(self) -> Client:
        address = self._settings.dask_scheduler
        try:
            return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise self._unavailable("cannot be reached") from error

    def _unavailable(self, what: str) -> Unavailable:
        detail = f"The Dask scheduler {what}. Check the cluster and TREEFOLD_DASK_SCHEDULER."
        return Unavailable("cluster_unavailable", detail)


def _results(client: Client, run: Callable[[Task], Any], tasks: Sequence[Task]) -> Iterator[Any]:
    """In order. Tasks go out before there are workers, since an adaptive cluster grows for them."""
    unsent, pending = iter(tasks), deque[Future[Any]]()
    n_threads, counted_at, had_workers_at = 0, -math.inf, monotonic()
    while True:
        if monotonic() - counted_at >= _SECONDS_BETWEEN_COUNTS:
            n_threads, counted_at = sum(client.nthreads().values()), monotonic()
            if n_threads:
                had_workers_at = counted_at
            elif counted_at - had_workers_at > _SECONDS_WITHOUT_WORKERS:
                raise TreefoldError(
                    "cluster_unavailable",
                    f"The Dask scheduler has no workers, and none came in {_SECONDS_WITHOUT_WORKERS} s. "
                    "Check the cluster and TREEFOLD_DASK_SCHEDULER.",
                )
        room = max(_FEWEST_TASKS_SENT, _TASKS_PER_THREAD * n_threads) - len(pending)
        pending += (client.submit(run, task, pure=False) for task in islice(unsent, max(room, 0)))
        if not pending:
            return
        with suppress(TimeoutError):
            pending[0].exception(timeout=_SECONDS_BETWEEN_COUNTS)  # Waits, and fetches no result.
        if pending[0].done():
            yield pending.popleft().result()


@dataclass
class _Shared:
    """What one job's tasks share on one Dask worker."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    job_data: JobData | None = None
    expiry: threading.Timer | None = None


_shared: dict[_Assignment, _Shared] = {}
_warm_once = cache(warm_up_default_search)


def _run_task(assignment: _Assignment, task: Task) -> Any:
    shared = _shared.setdefault(assignment, _Shared())
    try:
        with shared.lock:
            if shared.expiry:
                shared.expiry.cancel()
            job_data = shared.job_data = shared.job_data or _open(assignment)
        return task.run(job_data)
    finally:
        # Nothing tells a Dask worker that a job is over, so its memory goes when no task follows.
        with shared.lock:
            if shared.expiry:
                shared.expiry.cancel()
            shared.expiry = threading.Timer(_SECONDS_KEPT_IDLE, _shared.pop, [assignment, None])
            shared.expiry.daemon = True
            shared.expiry.start()


def _open(assignment: _Assignment) -> JobData:
    if assignment.version != treefold.__version__:
        raise Conflict(
            "version_mismatch",
            f"A Dask worker has Treefold {treefold.__version__}, and the service has "
            f"{assignment.version}. Install the same release on both.",
        )
    _warm_once()
    worker = get_worker()
    needs_data_dir = not (assignment.database_url and assignment.artifacts_url)
    context = Context(
        Settings(
            data_dir=assignment.data_dir if needs_data_dir else Path(worker.local_directory),
            database_url=assignment.database_url,
            artifacts_url=assignment.artifacts_url,
        )
    )
    try:
        plan = Plan.model_validate_json(assignment.plan)
        return open_job_data(context, plan, worker.state.nthreads)
    finally:
        context.database.close()
