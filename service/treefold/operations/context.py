"""What every operation works with."""

from collections.abc import Callable

from treefold.settings import Settings
from treefold.store.artifacts import Artifacts
from treefold.store.database import Database


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.scratch_dir = settings.data_dir / "scratch"
        self.scratch_dir.mkdir(parents=True, exist_ok=True)
        self.database = Database(settings)
        self.artifacts = Artifacts(settings.data_dir / "artifacts")
        self.job_listeners: list[Callable[[], None]] = []

    def jobs_changed(self) -> None:
        """Spare this process's workers and waiters their next poll. Other processes find out by it."""
        for listener in self.job_listeners:
            listener()
