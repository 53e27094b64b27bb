"""Look at jobs, and wait for them, without holding a thread or a connection."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

from treefold.operations.context import Context
from treefold.operations.jobs.jobs import JobView, job_not_found, view_jobs

_POLL_SECONDS = 0.05  # Finds progress, and the ends of jobs that other machines run.
_VIEWS_KEPT = 256


@dataclass(eq=False)
class _Waiter:
    job_id: str
    is_wanted: Callable[[JobView], bool]
    deadline: float
    answer: asyncio.Future[JobView]


class JobWaiter:
    """One query serves all requests that are here when it starts, so no answer is out of date."""

    def __init__(self, context: Context, on_wait: Callable[[str], None] | None = None) -> None:
        """`on_wait` is told the id of each job that a request waits for."""
        self._context, self._on_wait = context, on_wait
        self._arrived: list[_Waiter] = []
        self._waiting: set[_Waiter] = set()
        self._views: OrderedDict[str, JobView] = OrderedDict()
        self._bell = asyncio.Event()
        self._all_due_at = 0.0
        self.is_closing = False

    async def view(
        self, job_id: str, until: Callable[[JobView], bool] = bool, seconds: float = 0
    ) -> JobView:
        """The job as soon as `until` holds for it, or as it is once the time is up."""
        if seconds and self._on_wait:
            self._on_wait(job_id)
        waiter = _Waiter(job_id, until, monotonic() + seconds, asyncio.Future())
        self._arrived.append(waiter)
        self._waiting.add(waiter)
        self._bell.set()
        try:
            return await waiter.answer
        finally:
            self._waiting.remove(waiter)

    def close(self) -> None:
        """Answer all who wait, so that the server can stop."""
        self.is_closing = True
        self._look_at_all()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()

        def on_change() -> None:
            if self._waiting:
                loop.call_soon_threadsafe(self._look_at_all)

        self._context.job_listeners.append(on_change)
        try:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_POLL_SECONDS if self._waiting else None):
                        await self._bell.wait()
                self._bell.clear()
                waiters, self._arrived = self._arrived, []
                if monotonic() >= self._all_due_at:
                    waiters, self._all_due_at = list(self._waiting), monotonic() + _POLL_SECONDS
                if waiters := [each for each in waiters if not each.answer.done()]:
                    await self._serve(waiters)
        finally:
            self._context.job_listeners.remove(on_change)

    def _look_at_all(self) -> None:
        self._all_due_at = 0
        self._bell.set()

    async def _serve(self, waiters: Collection[_Waiter]) -> None:
        known = {each.job_id: self._views.get(each.job_id) for each in waiters}
        views, failure = {}, None
        try:
            # Not on the routes' threads, all of which may be busy.
            views = await asyncio.to_thread(view_jobs, self._context, known)
        except Exception as error:
            failure = error
        for waiter in waiters:
            view = views.get(waiter.job_id)
            if waiter.answer.done():
                continue
            if view is None:
                waiter.answer.set_exception(failure or job_not_found(waiter.job_id))
            elif waiter.is_wanted(view) or self.is_closing or monotonic() >= waiter.deadline:
                waiter.answer.set_result(view)
        for job_id, view in views.items():
            self._views[job_id] = view
            self._views.move_to_end(job_id)
        while len(self._views) > _VIEWS_KEPT + len(self._waiting):
            self._views.popitem(last=False)
