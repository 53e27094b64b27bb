"""What a trainer's process does. Its parent imports this too, so the heavy imports come late."""

import ctypes
import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

from treefold import logs
from treefold.settings import Settings

FREE, JOB_CHANGED = b"free", b"changed"

_LOW_PRIORITY = 10
_IDLE_SECONDS = 0.5


def work(settings: Settings, pipe: Connection) -> None:
    # A terminal or systemd signals the whole group, and it is the parent that hands the job back.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    logs.set_up(settings.log_level)
    try:
        with suppress(EOFError, BrokenPipeError, ConnectionResetError):
            _run_jobs(settings, pipe)
    except Exception:
        logging.getLogger(__name__).exception("A training process met an unexpected error")
    os._exit(1)  # At once: the threads of an unfinished job would hold up an orderly exit.


def _run_jobs(settings: Settings, pipe: Connection) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and have no work.
    gc.disable()  # Imports make many objects and no garbage.
    import pyarrow
    from sqlalchemy.orm import configure_mappers

    from treefold.learning.warming import warm_training
    from treefold.operations.context import Context
    from treefold.operations.running import run_job

    context = Context(settings)
    context.job_listeners.append(lambda: pipe.send_bytes(JOB_CHANGED))
    configure_mappers()
    pyarrow.array(
        [0]
    ).to_numpy()  # The first conversion imports pandas, which no job should wait for.
    warm_training()
    gc.freeze()
    gc.enable()
    # Only now, so that a busy machine does not hold up the start.
    if hasattr(os, "nice"):
        os.nice(_LOW_PRIORITY)
    while True:
        pipe.send_bytes(FREE)
        if not pipe.poll(_IDLE_SECONDS):
            _give_memory_back()
        claim = pipe.recv()
        with _tagging_every_thread(claim.job_id):
            run_job(context, claim)


@contextmanager
def _tagging_every_thread(job_id: str) -> Iterator[None]:
    """`logs.about_job` does not reach thread pools, and here all threads serve the one job."""

    def tag(record: logging.LogRecord) -> bool:
        record.job_id = job_id
        return True

    [handler, *_] = logging.root.handlers
    handler.addFilter(tag)
    yield
    handler.removeFilter(tag)


def _give_memory_back() -> None:
    """Allocators keep what a job has freed, which after a large one is gigabytes."""
    import pyarrow

    gc.collect()
    pyarrow.default_memory_pool().release_unused()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
