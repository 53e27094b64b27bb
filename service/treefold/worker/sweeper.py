"""Sweeps orphaned files now and then, apart from the thread that keeps the leases."""

import logging
import threading
from collections.abc import Callable

from treefold.errors import Unavailable
from treefold.operations.context import Context
from treefold.operations.sweeping import mark_store, sweep

logger = logging.getLogger(__name__)

_SECONDS_BEFORE_FIRST_SWEEP = 10


def keep_sweeping(context: Context, stopping: threading.Event) -> None:
    between = context.settings.sweep_seconds / 4
    _try(mark_store, context)
    pause = min(between, _SECONDS_BEFORE_FIRST_SWEEP)
    while not stopping.wait(pause):
        _try(sweep, context)
        pause = between


def _try(step: Callable[[Context], object], context: Context) -> None:
    try:
        step(context)
    except Unavailable as error:
        logger.warning("Sweeping is put off: %s", error)
    except Exception:
        logger.exception("Sweeping met an unexpected error")
