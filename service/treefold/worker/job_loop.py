"""What a job process does. Its parent imports this too, so the heavy imports come late."""

import ctypes
import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

from treefold import logs
from treefold.errors import summary_of
from treefold.processes import lower_priority
from treefold.settings import Settings

# The last is followed by the cause.
FREE, JOB_CHANGED, COMPILING, CRASHED = b"free", b"changed", b"compiling", b"crashed:"

_IDLE_SECONDS = 0.5


def work(pipe: Connection, settings: Settings) -> None:
    logs.set_up(settings.log_level)
    try:
        _run_jobs(settings, pipe)
    except (EOFError, BrokenPipeError, ConnectionResetError):
        raise
    except Exception as error:
        logging.getLogger(__name__).exception("A job process met an unexpected error")
        with suppress(OSError):
            pipe.send_bytes(CRASHED + summary_of(error).encode(errors="replace"))
        os._exit(1)


def _run_jobs(settings: Settings, pipe: Connection) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and have no work.
    gc.disable()  # Imports make many objects and no garbage.
    import pyarrow
    from sqlalchemy.orm import configure_mappers

    from treefold.operations.context import Context
    from treefold.operations.jobs.run import run_job
    from treefold.worker.first_compile import load_kernels

    context = Context(settings)
    context.job_listeners.append(lambda: pipe.send_bytes(JOB_CHANGED))
    configure_mappers()
    # The first conversion imports pandas, which no job should wait for.
    pyarrow.array([0]).to_numpy()
    load_kernels(lambda: pipe.send_bytes(COMPILING))
    gc.freeze()
    gc.enable()
    lower_priority()  # Only now, so that a busy machine does not hold up the start.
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
