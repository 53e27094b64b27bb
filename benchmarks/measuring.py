"""How every suite times its work and states the outcome."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import psutil

from tests.support.service import Service


@dataclass(frozen=True)
class Line:
    """A ratio above 1 favours Treefold."""

    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    unit: str = "s"
    higher_is_better: bool = False
    notes: str = ""

    @property
    def ratio(self) -> float | None:
        if self.theirs is None:
            return None
        return self.ours / self.theirs if self.higher_is_better else self.theirs / self.ours

    def __str__(self) -> str:
        ours, theirs = (_figure(value, f" {self.unit}") for value in (self.ours, self.theirs))
        cells = (self.work, ours, self.peer, theirs, _figure(self.ratio, "x"), self.notes)
        return f"| {' | '.join(cells)} |"


def _figure(value: float | None, suffix: str) -> str:
    if value is None:
        return ""
    return (f"{value:,.0f}" if value >= 100 else f"{value:.3g}") + suffix


def median_seconds(
    works: Mapping[str, Callable[[], object]], repeats: int = 5, budget: float = 20
) -> dict[str, float]:
    """Run each once to warm it, then in turns. Slow work stops repeating after `budget` seconds."""
    for work in works.values():
        work()
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(repeats):
        for name, work in works.items():
            if sum(times[name]) < budget:
                start = time.perf_counter()
                work()
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(each) for name, each in times.items()}


@contextmanager
def running_service(**settings: object) -> Iterator[Service]:
    with (
        TemporaryDirectory() as folder,
        Service(folder, **{"log_level": "warning", **settings}) as service,
    ):
        yield service


@contextmanager
def peak_memory(service: Service) -> Iterator[list[int]]:
    """Fills a list with the resident bytes of all the service's processes, from now on."""
    parent, sizes, done = psutil.Process(service.process.pid), [], threading.Event()

    def measure() -> None:
        with suppress(psutil.NoSuchProcess):
            processes = [parent, *parent.children(recursive=True)]
            sizes.append(sum(process.memory_info().rss for process in processes))

    def watch() -> None:
        while not done.wait(0.05):
            measure()

    measure()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()
