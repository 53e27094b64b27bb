"""Wait for a job, with a progress bar for whoever watches."""

import math
import shutil
import sys
import time
from collections.abc import Callable
from typing import Self

from treefold.errors import TreefoldError, Unavailable
from treefold.schemas.jobs import LIVE_STATES, Job

_WATCHED_SECONDS = 0.2
_UNWATCHED_SECONDS = 20
_OUTAGE_SECONDS = 60  # Jobs outlive a restart of the service, so waiting for one does too.
_BAR_WIDTH = 24
_COMPILING = "compiling (first use only)"


class JobFailed(TreefoldError):
    """The job failed or was cancelled. `code` and `detail` are its reason."""

    job: Job


def wait_for(
    look: Callable[[float], Job], timeout: float | None, progress: bool | None, most_seconds: float
) -> Job:
    """`look` answers within the seconds that it is given, of which it can take `most_seconds`."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    job = look(0)
    heard_at = time.monotonic()
    with ProgressLine(progress) as line:
        step = min(_WATCHED_SECONDS if line.is_shown else _UNWATCHED_SECONDS, most_seconds)
        while job.state in LIVE_STATES:
            line.show(_describe(job, line.bar))
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError(f"Job {job.id} is still {job.state} after {timeout:g} s.")
            try:
                job, heard_at = look(min(step, left)), time.monotonic()
            except Unavailable:
                if time.monotonic() > heard_at + step + _OUTAGE_SECONDS:
                    raise
                time.sleep(_WATCHED_SECONDS)
    if job.state == "succeeded":
        return job
    if job.error:
        failure = JobFailed(job.error.code, f"Job {job.id} failed: {job.error.detail}")
    else:
        failure = JobFailed("job_cancelled", f"Job {job.id} was cancelled.")
    failure.job = job
    raise failure


def _describe(job: Job, bar: Callable[[float], str]) -> str:
    progress = job.progress
    if job.state == "queued":
        if faults := [each.message for each in job.warnings if each.code == "workers_failing"]:
            return faults[0]
        return f"{job.kind} {bar(0)} {_COMPILING if progress.compiling else 'waiting for a worker'}"
    share = progress.done / max(1, progress.total)
    parts = [f"{job.kind} {bar(share)} {share:4.0%}"]
    if progress.compiling:
        parts.append(_COMPILING)
    if progress.best_score is not None:
        metric = job.plan.get("ranked_by") or job.plan.get("scoring", "score")
        parts.append(f"best {metric} {progress.best_score:.4g}")
    if progress.seconds_left:
        minutes, seconds = divmod(math.ceil(progress.seconds_left), 60)
        parts.append(f"{minutes}:{seconds:02} left")
    return "  ".join(parts)


class ProgressLine:
    """One line, redrawn after a carriage return, which notebooks follow without any widget."""

    def __init__(self, is_wanted: bool | None = None) -> None:
        is_notebook = type(sys.stdout).__module__.startswith("ipykernel")
        self._stream = sys.stdout if is_notebook else sys.stderr  # A notebook paints stderr red.
        is_watched = is_notebook or bool(self._stream and self._stream.isatty())
        self.is_shown = is_watched if is_wanted is None else is_wanted
        self._text = ""

    def bar(self, share: float) -> str:
        is_unicode = "utf" in (getattr(self._stream, "encoding", None) or "").lower()
        full, empty = ("█", "░") if is_unicode else ("#", "-")
        return (full * int(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, empty)

    def show(self, text: str) -> None:
        text = text[: shutil.get_terminal_size().columns - 3]  # A wrapped line cannot be redrawn.
        if self.is_shown and text != self._text:
            covered = len(self._text) + len("^C")  # Which a terminal echoes after the line.
            self._stream.write("\r" + text.ljust(covered) + "\r" + text)
            self._stream.flush()
            self._text = text

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.show("")
