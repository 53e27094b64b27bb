"""Most of a short command's time goes to its imports."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    # httpx would load its own command line, with click, rich and pygments. It does without them.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    gc.disable()  # Imports make many objects and no garbage.
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
