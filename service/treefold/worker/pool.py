"""Keeps the right number of processes alive."""

import logging
import math
import time

from treefold.settings import Settings
from treefold.worker.job_process import JobProcess

logger = logging.getLogger(__name__)

# The first process has the machine to itself while it starts, and for a first short job.
_HEAD_START_SECONDS = 2.0
_SHORT_JOB_SECONDS = 0.5
# Once every worker has been busy for this long, a process is warmed up for short jobs.
_ALL_BUSY_SECONDS = 2.0
_LONGEST_PAUSE_SECONDS = 30.0


class JobPool:
    def __init__(self, settings: Settings, first: JobProcess | None, may_add_one: bool) -> None:
        self._settings, self._may_add_one = settings, may_add_one
        self.processes = [first] if first else []
        self._all_from = math.inf
        self._paused_until = self._pause = 0.0
        self.fault: str | None = None  # Why the last start failed, while no process is warm.

    def fill(self) -> None:
        now = time.monotonic()
        if any(process.is_warm for process in self.processes):
            self.fault = None
            is_held_up = any(each.seconds_busy > _SHORT_JOB_SECONDS for each in self.processes)
            self._all_from = min(self._all_from, now if is_held_up else now + _HEAD_START_SECONDS)
        wanted = self._settings.workers if now >= self._all_from else min(1, self._settings.workers)
        n_held_up = sum(each.seconds_busy > _ALL_BUSY_SECONDS for each in self.processes)
        wanted += self._may_add_one and n_held_up >= self._settings.workers > 0
        while len(self.processes) < wanted and now >= self._paused_until:
            try:
                self.processes.append(JobProcess(self._settings))
            except OSError as error:
                self._back_off(f"could not be made ({error.strerror})")

    @property
    def is_full(self) -> bool:
        """Whether only a short job may start."""
        n_running = sum(bool(each.claim) and not each.is_extra for each in self.processes)
        return n_running >= self._settings.workers

    def remove(self, process: JobProcess) -> str:
        """Say how its process ended."""
        self.processes.remove(process)
        ending = process.kill()
        if process.is_warm:
            self._pause = 0
        else:
            self._back_off(
                f"{ending} while starting" + (f" ({process.crash})" if process.crash else "")
            )
        return ending

    def _back_off(self, what: str) -> None:
        self._pause = min(2 * self._pause or 0.5, _LONGEST_PAUSE_SECONDS)
        self._paused_until = time.monotonic() + self._pause
        self.fault = f"a job process {what}"
        logger.error("A job process %s. The next starts in %g s.", what, self._pause)
