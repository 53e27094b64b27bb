"""What monitoring costs: single-row predictions with it on and off, and the bytes that it stores."""

import json
import statistics
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import func, select

from benchmarks.measuring import Line
from benchmarks.single_rows import Target, load
from benchmarks.tables import CASES
from tests.support.service import Service, open_context
from treefold.store.rows.monitoring import HourlyCountsRow

N_ROWS, N_PAIRS, ROUNDS = 1000, 4, 4


def run(data: Path) -> Iterator[Line]:
    case = CASES["adult"](data)
    sample = case.features.sample(N_ROWS, random_state=0)
    bodies = [{"rows": [row]} for row in json.loads(sample.to_json(orient="records"))]
    rounds, stored = [], []
    with TemporaryDirectory() as name:
        folder = Path(name)
        with Service(folder, log_level="warning", workers=1) as trainer:
            trainer.search(trainer.upload(case.frame), target=case.target, model_name="adult")

        def rate(service: Service) -> float:
            return load(Target(f"{service.url}/v1/models/adult/predict", bodies), folder, 1)

        # Two processes of one program differ by a few percent, so there are several pairs.
        for _ in range(N_PAIRS):
            with (
                Service(folder, log_level="warning", workers=0, monitoring=True) as on,
                Service(folder, log_level="warning", workers=0, monitoring=False) as off,
            ):
                rate(on), rate(off)
                stored.append(_stored(on))
                # A machine's speed wanders, so turns are short, and each is first as often as last.
                rounds += [[rate(each) for each in (on, off, off, on)] for _ in range(ROUNDS)]

    ours, theirs = [(a + d) / 2 for a, _, _, d in rounds], [(b + c) / 2 for _, b, c, _ in rounds]
    error = statistics.stdev(a / b for a, b in zip(ours, theirs, strict=True)) / len(rounds) ** 0.5
    rates, notes = map(statistics.mean, (ours, theirs)), f"Standard error of the ratio: {error:.3f}"
    yield Line(
        "Single-row HTTP", next(rates), "Monitoring off", next(rates), "requests/s", True, notes
    )
    for n_rows, n_bytes in (stored[0], stored[-1]):
        yield Line(f"Stored after {n_rows:,} requests", n_bytes, unit="bytes")


def _stored(service: Service) -> tuple[int, int]:
    n_rows = service.get("/v1/models/adult/monitoring")["n_rows"]
    with open_context(service.data_dir) as context, context.database.read() as db:
        return n_rows, db.scalar(select(func.sum(func.length(HourlyCountsRow.counts))))
