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

N_ROWS, ROUNDS = 1000, 9


def run(data: Path) -> Iterator[Line]:
    case = CASES["adult"](data)
    sample = case.features.sample(N_ROWS, random_state=0)
    bodies = [{"rows": [row]} for row in json.loads(sample.to_json(orient="records"))]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        with Service(folder, log_level="warning", workers=1) as trainer:
            request = {"params": {"n_estimators": 100}, "model_name": "adult"}
            trainer.train(trainer.upload(case.frame), target=case.target, **request)
        on, off = (
            stack.enter_context(Service(folder, log_level="warning", workers=0, monitoring=each))
            for each in (True, False)
        )

        def rate(service: Service) -> float:
            return load(Target(f"{service.url}/v1/models/adult/predict", bodies), folder, 1)

        rate(on), rate(off)
        early = _stored(on)
        # A machine's speed wanders, so the turns are short, and each comes first as often as last.
        rounds = [[rate(each) for each in (on, off, off, on)] for _ in range(ROUNDS)]
        late = _stored(on)
    ours, theirs = [(a + d) / 2 for a, _, _, d in rounds], [(b + c) / 2 for _, b, c, _ in rounds]
    error = statistics.stdev(a / b for a, b in zip(ours, theirs, strict=True)) / ROUNDS**0.5
    rates, notes = map(statistics.mean, (ours, theirs)), f"Standard error of the ratio: {error:.3f}"
    yield Line(
        "Single-row HTTP", next(rates), "Monitoring off", next(rates), "requests/s", True, notes
    )
    for n_rows, n_bytes in (early, late):
        yield Line(f"Stored after {n_rows:,} requests", n_bytes, unit="bytes")


def _stored(service: Service) -> tuple[int, int]:
    n_rows = service.get("/v1/models/adult/monitoring")["n_rows"]
    with open_context(service.data_dir) as context, context.database.read() as db:
        return n_rows, db.scalar(select(func.sum(func.length(HourlyCountsRow.counts))))
