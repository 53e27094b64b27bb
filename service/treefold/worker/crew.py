"""Keeps the right number of trainers alive."""

import logging
import math
import time

from treefold.settings import Settings
from treefold.worker.trainer import Trainer

logger = logging.getLogger(__name__)

# The first trainer has the machine to itself while it starts, and for a first short job.
_HEAD_START_SECONDS = 2.0
_SHORT_JOB_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30.0


class Crew:
    def __init__(self, settings: Settings, first: Trainer | None) -> None:
        self._settings = settings
        self.trainers = [first] if first else []
        self._all_from = math.inf
        self._paused_until = self._pause = 0.0

    def fill(self) -> None:
        now = time.monotonic()
        if any(trainer.is_warm for trainer in self.trainers):
            is_held_up = any(each.seconds_busy > _SHORT_JOB_SECONDS for each in self.trainers)
            self._all_from = min(self._all_from, now if is_held_up else now + _HEAD_START_SECONDS)
        wanted = self._settings.workers if now >= self._all_from else min(1, self._settings.workers)
        while len(self.trainers) < wanted and now >= self._paused_until:
            try:
                self.trainers.append(Trainer(self._settings))
            except OSError as error:
                self._back_off(f"could not be made ({error.strerror})")

    def remove(self, trainer: Trainer) -> str:
        """Say how its process ended."""
        self.trainers.remove(trainer)
        ending = trainer.kill()
        if trainer.is_warm:
            self._pause = 0
        else:
            self._back_off(f"{ending} while starting")
        return ending

    def _back_off(self, what: str) -> None:
        self._pause = min(2 * self._pause or 0.5, _LONGEST_PAUSE_SECONDS)
        self._paused_until = time.monotonic() + self._pause
        logger.error("A training process %s. The next starts in %g s.", what, self._pause)
