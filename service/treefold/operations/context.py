"""What every operation works with."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from treefold.settings import Settings
from treefold.store.artifacts import Artifacts, LocalArtifacts
from treefold.store.database import Database
from treefold.store.remote_artifacts import artifacts_at

Part = TypeVar("Part")


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.scratch_dir = settings.data_dir / "scratch"
        self.scratch_dir.mkdir(parents=True, exist_ok=True)
        self.database = Database(settings)
        self.artifacts: Artifacts = (
            artifacts_at(settings.artifacts_url, self.scratch_dir)
            if settings.artifacts_url
            else LocalArtifacts(settings.data_dir / "artifacts")
        )
        self.job_listeners: list[Callable[[], None]] = []
        self._parts: dict[Callable[[Context], Any], Any] = {}
        self._making_part = threading.RLock()

    def part(self, make: Callable[["Context"], Part]) -> Part:
        """This process's one instance of something that keeps state, such as a cache."""
        if make not in self._parts:
            with self._making_part:
                if make not in self._parts:
                    self._parts[make] = make(self)
        return self._parts[make]

    def jobs_changed(self) -> None:
        """Spare this process's workers and waiters their next poll. Other processes find out by it."""
        for listener in self.job_listeners:
            listener()
