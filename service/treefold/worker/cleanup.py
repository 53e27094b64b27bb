"""Deletes orphaned files and expired rows now and then, apart from the thread that keeps the leases."""

import logging
import threading
from collections.abc import Callable

from treefold.errors import Unavailable
from treefold.operations.context import Context
from treefold.operations.upkeep.expiry import delete_expired
from treefold.operations.upkeep.orphans import claim_store, delete_orphans

logger = logging.getLogger(__name__)

_SECONDS_BEFORE_FIRST_RUN = 10


def keep_cleaning_up(context: Context, stopping: threading.Event) -> None:
    between = context.settings.sweep_seconds / 4
    _try(claim_store, context)
    pause = min(between, _SECONDS_BEFORE_FIRST_RUN)
    while not stopping.wait(pause):
        _try(delete_orphans, context)
        _try(delete_expired, context)
        pause = between


def _try(step: Callable[[Context], object], context: Context) -> None:
    try:
        step(context)
    except Unavailable as error:
        logger.warning("Sweeping is put off: %s", error)
    except Exception:
        logger.exception("Cleaning up met an unexpected error")
