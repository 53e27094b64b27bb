"""Keep the results of a job's finished tasks, so that a later attempt need not run them again."""

import logging
import pickle
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from contextvars import copy_context
from typing import Any

import treefold
from treefold.errors import DamagedFile, Unavailable
from treefold.learning.search.job_data import JobData
from treefold.learning.search.tasks import Runner, Task
from treefold.store.files.artifacts import Artifacts
from treefold.store.outages import DISK_FULL

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_SAVES = 1.0
_SUFFIX = ".pickle"


def checkpoint_folder(job_id: str) -> str:
    return f"jobs/{job_id}/checkpoints"


class Checkpoints:
    """A Runner. A thread saves what is new once a second, so a shorter job writes nothing."""

    def __init__(self, artifacts: Artifacts, job_id: str, runner: Runner) -> None:
        self._artifacts, self._runner = artifacts, runner
        self._folder = checkpoint_folder(job_id)
        # Another release may mean other work by the same key.
        self._prefix = f"{self._folder}/{treefold.__version__}"
        # Results are pickled as they arrive, since whoever receives one may change it.
        self._earlier: dict[str, bytes] = {}
        self._unsaved: dict[str, bytes] = {}
        self._has_files = False
        self._closed, self._lock = threading.Event(), threading.Lock()
        self._saver = threading.Thread(
            target=copy_context().run, args=[self._keep_saving], name="checkpoints", daemon=True
        )

    def __call__(self, job_data: JobData, tasks: Sequence[Task]) -> Iterator[Any]:
        if self._saver.ident is None:
            self._saver.start()
        done = {
            task.key: self._earlier.pop(task.key) for task in tasks if task.key in self._earlier
        }
        fresh = self._runner(job_data, [task for task in tasks if task.key not in done])
        for task in tasks:
            if task.key in done:
                yield pickle.loads(done.pop(task.key))
                continue
            result = next(fresh)
            if not self._closed.is_set():
                pickled = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
                with self._lock:
                    self._unsaved[task.key] = pickled
            yield result

    def reload(self) -> None:
        """Call before each run of the job from its start."""
        results: dict[str, bytes] = {}
        for key in self._artifacts.files(self._folder):
            self._has_files = True
            if key.startswith(f"{self._prefix}/") and key.endswith(_SUFFIX):
                # The tasks of a file that is gone or damaged are simply run again.
                damaged = (DamagedFile, EOFError, pickle.UnpicklingError)
                with suppress(*damaged), self._artifacts.open(key) as file:
                    results |= pickle.load(file)
        if results:
            logger.info("Resuming from finished tasks", extra={"n_tasks": len(results)})
        self._earlier = results

    def _keep_saving(self) -> None:
        while not self._closed.wait(_SECONDS_BETWEEN_SAVES):
            with self._lock:
                results, self._unsaved = self._unsaved, {}
            if results:
                self._save(results)

    def _save(self, results: dict[str, bytes]) -> None:
        self._has_files = True
        try:
            with self._artifacts.write(f"{self._prefix}/{secrets.token_hex(8)}{_SUFFIX}") as file:
                pickle.dump(results, file, pickle.HIGHEST_PROTOCOL)
        except Unavailable as error:
            logger.warning("Finished tasks were not saved: %s", error)
            if error.code == DISK_FULL:  # The job's result has more need of the room.
                self._closed.set()
                self._artifacts.delete(self._folder)

    def close(self) -> None:
        self._closed.set()
        if self._saver.is_alive():
            self._saver.join()

    def discard(self) -> None:
        self.close()
        if self._has_files:
            self._artifacts.delete(self._folder)
