"""Wait for jobs to end without holding a thread or a connection."""

import asyncio
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool

from treefold.operations.context import Context
from treefold.operations.jobs import live_among

_POLL_SECONDS = 0.1


class JobWatcher:
    """One query serves all waiting requests."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._waiting: dict[asyncio.Event, str] = {}
        self._changed = asyncio.Event()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()

        def nudge() -> None:
            loop.call_soon_threadsafe(self._changed.set)

        self._context.job_listeners.append(nudge)
        try:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(
                        self._changed.wait(), _POLL_SECONDS if self._waiting else None
                    )
                self._changed.clear()
                if waiting := dict(self._waiting):
                    live: set[str] = set()
                    with suppress(Exception):  # Each request then meets the error, and reports it.
                        live = await run_in_threadpool(
                            live_among, self._context, set(waiting.values())
                        )
                    for ended, job_id in waiting.items():
                        if job_id not in live:
                            ended.set()
        finally:
            self._context.job_listeners.remove(nudge)

    async def wait_for_end(self, job_id: str, seconds: float) -> None:
        ended = asyncio.Event()
        self._waiting[ended] = job_id
        self._changed.set()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), seconds)
        finally:
            del self._waiting[ended]
