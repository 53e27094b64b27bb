"""From the command to a ready service, and on to a first job that has succeeded."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Line
from tests.support.service import Service


def _start(iris: Path, kernels: str) -> tuple[float, float]:
    with TemporaryDirectory() as folder:
        service = Service(folder)
        service.environment["NUMBA_CACHE_DIR"] = kernels
        started = time.perf_counter()
        with service:
            ready = time.perf_counter() - started
            dataset = service.upload(iris)
            service.train(dataset, target=dataset["columns"][-1]["name"])
            return ready, time.perf_counter() - started


def run(data: Path) -> Iterator[Line]:
    iris = data / "seeds" / "iris.csv"
    with TemporaryDirectory() as kernels:
        _, first_ever = _start(iris, kernels)
        ready, finished = zip(*(_start(iris, kernels) for _ in range(5)), strict=True)
    yield Line("First start ever, to a finished iris job", first_ever, notes="Compiles the kernels")
    yield Line("Start, to ready", statistics.median(ready))
    yield Line("Start, to a finished iris job", statistics.median(finished))
