"""What every operation works with."""

import threading
from collections import defaultdict
from collections.abc import Callable
from contextvars import copy_context
from functools import partial, wraps
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from treefold.core.jit.threads import all_cores, stop_signal
from treefold.operations.datasets.upload_reader import UploadReader
from treefold.operations.models.cache import ModelCache
from treefold.settings import Settings
from treefold.store.database import Database
from treefold.store.files.artifacts import Artifacts, LocalArtifacts
from treefold.store.files.checksums import CheckedArtifacts
from treefold.store.files.data_dir import open_data_dir
from treefold.store.files.remote_artifacts import artifacts_at
from treefold.store.model_refs import look_up, refs_to

if TYPE_CHECKING:
    from treefold.learning.model.model import Model

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.scratch_dir = settings.data_dir / "scratch"
        open_data_dir(settings.data_dir)
        self.database = Database(settings)
        self.artifacts: Artifacts = CheckedArtifacts(
            artifacts_at(settings.artifacts_url, self.scratch_dir)
            if settings.artifacts_url
            else LocalArtifacts(settings.data_dir / "artifacts")
        )
        self.job_listeners: list[Callable[[], None]] = []
        self.worker_fault: str | None = None  # Why this service's workers cannot run jobs.
        self.model_cache = ModelCache(
            settings.model_cache_bytes,
            partial(look_up, self.database),
            partial(refs_to, self.database),
            partial(_read_model, self.artifacts),
        )
        self.upload_reader = UploadReader(settings)
        self.report_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)  # By model.

    @property
    def n_threads(self) -> int:
        """For one job or report."""
        return self.settings.threads or all_cores()

    def jobs_changed(self) -> None:
        """Spare this process's workers and waiters their next poll. Other processes find out by it."""
        for listener in self.job_listeners:
            listener()


def frees_space(
    operation: Callable[Concatenate[Context, Arguments], Result],
) -> Callable[Concatenate[Context, Arguments], Result]:
    """Marks an operation that must work on a full disk, since it is how the user makes room."""

    @wraps(operation)
    def run(context: Context, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        return context.database.with_reserve(lambda: operation(context, *arguments, **named))

    return run


def _read_model(artifacts: Artifacts, model_id: str) -> "Model":
    from treefold.operations.models.artifacts import read_model  # Not every command needs numba.

    shared = copy_context()  # Other requests wait for this reading, even if this one gives up.
    shared.run(stop_signal.set, None)
    return shared.run(read_model, artifacts, model_id)
