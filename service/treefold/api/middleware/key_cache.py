"""This process's copy of the keyring, so that a request needs no query."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from treefold.errors import Unavailable
from treefold.operations.access.keys import Keyring

_REFRESH_SECONDS = 0.3
_TRUSTED_SECONDS = 0.9  # Keeps the promise that a revocation holds everywhere within a second.
# Unknown keys ask for a new copy; a flood of them must not busy the database.
_PAUSE_SECONDS = 0.02
_PATIENCE_SECONDS = 10


class KeyCache:
    def __init__(self, read: Callable[[], Keyring]) -> None:
        self._read_keyring = read
        self.keyring = Keyring(True, {}, {})
        self._read_at = float("-inf")
        self._reading: asyncio.Task[None] | None = None

    @property
    def is_stale(self) -> bool:
        return monotonic() - self._read_at > _TRUSTED_SECONDS

    async def keep_fresh(self) -> None:
        while True:
            with suppress(Exception):  # The copy goes stale, and requests then report the error.
                await self.refresh()
            await asyncio.sleep(_REFRESH_SECONDS)

    async def refresh(self) -> None:
        """Return with a copy that was read after this call began. Callers share one query."""
        asked_at = monotonic()
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while self._read_at < asked_at:
                    if self._reading is None or self._reading.done():
                        self._reading = asyncio.create_task(self._read())
                    await asyncio.shield(self._reading)
        except TimeoutError:
            raise Unavailable(
                "database_unavailable", "The database does not answer. Try again shortly."
            ) from None

    async def _read(self) -> None:
        await asyncio.sleep(max(0, self._read_at + _PAUSE_SECONDS - monotonic()))
        began = monotonic()
        # Not on the routes' threads, all of which may be busy.
        self.keyring = await asyncio.to_thread(self._read_keyring)
        self._read_at = began
