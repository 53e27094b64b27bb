"""Share a phase between threads, in well under a microsecond.

The leading thread posts each shard's work and then takes back whatever no helper has begun. So it
never waits for a thread that the system has not scheduled, which is what stalls a barrier when
jobs compete for cores.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from treefold.core.boost.phases import SCAN, run_phase
from treefold.core.boost.state import Fit
from treefold.core.jit.atomics import compare_and_swap, load_acquire, pause, store_release
from treefold.core.jit.kernel import inlined

_IDLE, _POSTED, _TAKEN = range(3)
WORDS_PER_SIGNAL = 16  # Each has cache lines of its own.
_POLLS_BEFORE_RESTING, _PHASES_WORTH_WAKING = 10_000, 2
_SHORTEST_REST, _LONGEST_REST = 2e-5, 2e-3  # In seconds.


@inlined
def run_everywhere(fit: Fit, phase: int, is_worth_sharing: bool) -> None:
    """Run a phase on every shard."""
    signals, n_shards, command = fit.shards.signals, len(fit.shards.rows), fit.tree.command[0]
    command.phase = phase
    if phase != SCAN:
        command.n_partials = n_shards if is_worth_sharing else 1
    for shard in range(1, n_shards if is_worth_sharing else 0):
        store_release(signals, shard * WORDS_PER_SIGNAL, _POSTED)
    for shard in range(n_shards):
        word = shard * WORDS_PER_SIGNAL
        is_posted = is_worth_sharing and shard > 0
        if not is_posted or compare_and_swap(signals, word, _POSTED, _IDLE):
            run_phase(fit, shard, shard * is_worth_sharing)
    for shard in range(1, n_shards):
        while load_acquire(signals, shard * WORDS_PER_SIGNAL) != _IDLE:
            pause()


@inlined
def help_out(fit: Fit, shard: int) -> int:
    """Count the phases done until none has come for a while, or the first signal says to stop."""
    signals, word, n_polls, n_done = fit.shards.signals, shard * WORDS_PER_SIGNAL, 0, 0
    while n_polls < _POLLS_BEFORE_RESTING and load_acquire(signals, 0):
        if load_acquire(signals, word) == _POSTED and compare_and_swap(
            signals, word, _POSTED, _TAKEN
        ):
            run_phase(fit, shard, shard)
            store_release(signals, word, _IDLE)
            n_polls, n_done = 0, n_done + 1
        n_polls += 1
        pause()
    return n_done


@contextmanager
def helpers(fit: Fit, run_help_out: Callable[[int], int]) -> Iterator[None]:
    """Keep a thread at hand for each shard but the first. Each runs `help_out` for its shard."""
    signals, done = fit.shards.signals, threading.Event()

    def keep_helping(shard: int) -> None:
        rest = _SHORTEST_REST
        while signals[0]:
            # A helper that finds little to do is taking its core from the leader, or from another job.
            is_of_use = run_help_out(shard) >= _PHASES_WORTH_WAKING
            rest = _SHORTEST_REST if is_of_use else min(2 * rest, _LONGEST_REST)
            done.wait(rest)

    run_help_out(1)  # This returns at once, but compiles or loads the kernel on this thread.
    signals[0] = 1
    shards = range(1, len(fit.shards.rows))
    threads = [threading.Thread(target=keep_helping, args=[each], daemon=True) for each in shards]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        signals[0] = 0
        done.set()
        for thread in threads:
            thread.join()
