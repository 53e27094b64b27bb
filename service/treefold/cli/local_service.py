"""Give a command a service of its own, on the data directory that `serve` would open."""

import gc
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from treefold.cli.quick_imports import quick_imports
from treefold.server.startup import open_context, read_settings
from treefold.settings import Settings
from treefold.worker.job_process import JobProcess

if TYPE_CHECKING:
    from treefold.client import Client


@contextmanager
def own_client(data_dir: Path | None, stores: bool, runs_jobs: bool) -> Iterator["Client"]:
    options: dict[str, Any] = {"data_dir": data_dir, "workers": 1}
    if not os.environ.get("TREEFOLD_LOG_LEVEL"):
        options["log_level"] = "error"
    settings = read_settings(**options)
    with ExitStack() as running:
        running.callback(gc.freeze)  # Or Python would collect every module's objects as it exits.
        if not (stores or settings.database_url or settings.data_dir.exists()):
            # Looking for data must not leave an empty data directory behind.
            options["data_dir"] = running.enter_context(TemporaryDirectory())
            settings = read_settings(**options)
        job_process = _start_job_process(settings) if runs_jobs else None

        with quick_imports():
            from treefold.client.waiting import ProgressLine

        with ProgressLine() as line, quick_imports():
            line.show("Starting")
            from treefold.server.embedded import embedded_service

            client = running.enter_context(embedded_service(open_context(**options), job_process))
        yield client


def _start_job_process(settings: Settings) -> JobProcess:
    """It imports while this process does, and inherits deafness to Ctrl-C for that time."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return JobProcess(settings)
    finally:
        signal.signal(signal.SIGINT, handler)
