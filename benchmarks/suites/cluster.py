"""One default search on two Dask workers of one thread each, against the same two cores without."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import Client, get_task_stream

from benchmarks.measuring import Line, running_service
from benchmarks.tables import CASES
from tests.operations.jobs.test_dask import dask_cluster
from tests.support.service import Service


def run(data: Path) -> Iterator[Line]:
    case = CASES["adult"](data)

    def seconds_on(service: Service) -> float:
        dataset, start = service.upload(case.frame), time.perf_counter()
        service.search(dataset, target=case.target)
        return time.perf_counter() - start

    with running_service(threads=2) as service:
        _, alone = seconds_on(service), seconds_on(service)
    with (
        TemporaryDirectory() as folder,
        dask_cluster(folder, 2) as (address, _, _),
        Client(address, set_as_default=False) as client,
        running_service(dask_scheduler=address) as service,
    ):
        client.wait_for_workers(2, timeout=60)
        seconds_on(service)  # The workers load their kernels.
        with get_task_stream(client) as stream:
            spread = seconds_on(service)
    spans = sorted(
        (each["start"], each["stop"]) for task in stream.data for each in task["startstops"]
    )
    busy = reached = 0.0
    for start, stop in spans:
        busy, reached = busy + max(stop - max(start, reached), 0), max(reached, stop)
    total = sum(stop - start for start, stop in spans)
    idle = 1 - busy / spread
    notes = (
        f"{len(stream.data)} tasks of {total:.1f} s in all. For {idle:.0%} of the time none runs"
    )
    yield Line("Default search of adult", spread, "Without Dask", alone, notes=notes)
