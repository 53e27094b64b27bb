"""From the command to a ready service, and on to the README's first job, a default search."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Line
from tests.support.service import Service

_CUSTOMERS = Path(__file__).parents[2] / "examples" / "customers.csv"


def _start(kernels: str) -> tuple[float, float]:
    with TemporaryDirectory() as folder:
        service = Service(folder, log_level="warning")
        service.environment["NUMBA_CACHE_DIR"] = kernels
        started = time.perf_counter()
        with service:
            ready = time.perf_counter() - started
            service.search(service.upload(_CUSTOMERS), target="churn")
            return ready, time.perf_counter() - started


def run(data: Path) -> Iterator[Line]:
    with TemporaryDirectory() as kernels:
        _, first_ever = _start(kernels)
        ready, finished = map(
            statistics.median, zip(*(_start(kernels) for _ in range(3)), strict=True)
        )
    yield Line("Start, to ready", ready)
    yield Line("Start, to a finished job", finished)
    notes = f"{first_ever / finished:.1f} times a later start"
    yield Line("The same with no compiled kernels", first_ever, notes=notes)
