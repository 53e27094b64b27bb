"""Ordered parallel maps over kernels that release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache, cached_property
from typing import Any, TypeVar

from joblib import cpu_count

Item = TypeVar("Item")
Result = TypeVar("Result")

# Set once nobody wants the result of the work in this context any more.
stop_signal: ContextVar[threading.Event | None] = ContextVar("stop_signal", default=None)


class Stopped(Exception):
    """The work was given up, at its `stop_signal`."""


def check_stop() -> None:
    if (signal := stop_signal.get()) and signal.is_set():
        raise Stopped


@cache
def all_cores() -> int:
    return int(cpu_count())


@cache
def _pool(n_threads: int, process_id: int) -> ThreadPoolExecutor:
    """Keyed by process, since a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(n_threads, thread_name_prefix="treefold")


def ordered_map(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> Iterator[Result]:
    """Yield results in order, holding only a few at a time.

    All callers share one pool, so `function` must not start a parallel map of its own.
    Raises Stopped between two items, once the caller's `stop_signal` is set.
    """
    for result in _results(function, items, n_threads):
        check_stop()
        yield result


def _results(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> Iterator[Result]:
    if n_threads == 1 or len(items) <= 1:
        return map(function, items)
    return run_ahead(_pool(n_threads, os.getpid()), function, items, 2 * n_threads)


def run_ahead(
    pool: ThreadPoolExecutor, function: Callable[[Item], Result], items: Sequence[Item], lead: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > lead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def blocks(total: int, size: int) -> list[range]:
    return [range(start, min(start + size, total)) for start in range(0, total, size)]


def shared_property(compute: Callable[[Any], Result]) -> "cached_property[Result]":
    """A cached property that one thread computes, while others that need it wait."""

    def compute_once(instance: Any) -> Result:
        known, name = vars(instance), compute.__name__
        with known.setdefault("_lock", threading.RLock()):
            if name not in known:
                known[name] = compute(instance)
        return known[name]

    return cached_property(compute_once)
