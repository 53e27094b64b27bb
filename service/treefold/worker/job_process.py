"""The parent's handle on a warm child process that runs one job at a time.

This module imports next to nothing, so that a command can start one before its own imports.
"""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from treefold.processes import Child
from treefold.settings import Settings
from treefold.worker.job_loop import COMPILING, CRASHED, FREE, work

if TYPE_CHECKING:
    from treefold.store.queue import Claim


class JobProcess(Child):
    def __init__(self, settings: Settings) -> None:
        super().__init__("job", work, settings)
        self.is_warm = False
        self.is_compiling = False  # While it starts. A running job says so itself.
        self.claim: Claim | None = None
        self.is_extra = False  # Whether its job is a short one, taken beyond TREEFOLD_WORKERS.
        self.lost_lease_at: float | None = None
        self.crash: str | None = None
        self._started_at = 0.0

    @property
    def is_free(self) -> bool:
        return self.is_warm and self.claim is None

    @property
    def seconds_busy(self) -> float:
        return time.monotonic() - self._started_at if self.claim else 0

    def start(self, claim: "Claim", is_extra: bool = False) -> None:
        self.claim, self.is_extra, self._started_at = claim, is_extra, time.monotonic()
        with suppress(OSError):  # A dead child shows at the next look at its pipe.
            self.pipe.send(claim)

    def receive(self) -> bool:
        """Take in the child's next message. False means that it has died."""
        try:
            message = self.pipe.recv_bytes()
        except (EOFError, OSError):
            return False
        if message == FREE:
            self.is_warm, self.claim, self.lost_lease_at = True, None, None
            self.is_compiling = False
        elif message == COMPILING:
            self.is_compiling = True
        elif message.startswith(CRASHED):
            self.crash = message.removeprefix(CRASHED).decode()
        return True
