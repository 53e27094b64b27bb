"""What monitoring costs: single-row predictions with it on and off, and the bytes that it stores."""

import json
import statistics
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select

from benchmarks.measuring import Line
from benchmarks.single_rows import Target, load
from benchmarks.tables import CASES
from tests.support.service import Service, open_context
from treefold.store.monitoring_rows import HourlyCountsRow

# Longer than the time between two writes, so that a round pays for its own.
N_ROWS, ROUNDS, SECONDS = 1000, 7, 3


def run(data: Path) -> Iterator[Line]:
    case = CASES["adult"](data)
    sample = case.features.sample(N_ROWS, random_state=0)
    bodies = [{"rows": [row]} for row in json.loads(sample.to_json(orient="records"))]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        on, off = (
            stack.enter_context(Service(folder, log_level="warning", **settings))
            for settings in ({"workers": 1}, {"workers": 0, "monitoring": False})
        )
        request = {"target": case.target, "params": {"n_estimators": 100}, "model_name": "adult"}
        on.train(on.upload(case.frame), **request)
        targets = [Target(f"{each.url}/v1/models/adult/predict", bodies) for each in (on, off)]
        for each in targets:
            load(each, folder, 1)
        early = _stored(on)
        rounds = [[load(each, folder, SECONDS) for each in targets] for _ in range(ROUNDS)]
        late = _stored(on)
    ours, theirs = (statistics.median(rates) for rates in zip(*rounds, strict=True))
    ratios = sorted(with_it / without for with_it, without in rounds)
    notes = f"Ratios of the {ROUNDS} rounds: {', '.join(f'{each:.2f}' for each in ratios)}"
    yield Line("Single-row HTTP", ours, "Monitoring off", theirs, "requests/s", True, notes)
    for n_rows, n_bytes in (early, late):
        yield Line(f"Stored after {n_rows:,} requests", n_bytes, unit="bytes")


def _stored(service: Service) -> tuple[int, int]:
    n_rows = service.get("/v1/models/adult/monitoring")["n_rows"]
    with open_context(service.data_dir) as context, context.database.read() as db:
        return n_rows, db.scalar(select(func.sum(func.length(HourlyCountsRow.counts))))
