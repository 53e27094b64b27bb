"""Get a job process's kernels ready. Where they must be compiled, a second process does half."""

import gc
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from treefold.core.jit.cache import cache_folder
from treefold.learning.algorithms import warm_up
from treefold.operations.jobs.compiling import watch_compiler
from treefold.processes import Child, lower_priority


def load_kernels(on_compiling: Callable[[], None]) -> None:
    """Returns once a default search can run. The helper then goes on to the other kernels."""
    may_start_helper = cache_folder("locks") is not None  # It hands its work over in the cache.

    def on_change(_: bool) -> None:
        nonlocal may_start_helper
        on_compiling()
        if may_start_helper:
            may_start_helper = False
            with suppress(OSError):  # This process then compiles alone.
                helper = Child("compile", _help)
                threading.Thread(target=helper.process.join, daemon=True).start()

    with watch_compiler(on_change):
        warm_up.warm_up_default_search()


def _help(pipe: Connection) -> None:
    """It starts from the other end, and waits for any kernel that its parent has begun."""
    gc.disable()
    warm_up.warm_up_boosting()
    warm_up.warm_up_prediction()
    warm_up.warm_up_scoring()
    warm_up.warm_up_forests()
    lower_priority()
    warm_up.warm_up_the_rest()
