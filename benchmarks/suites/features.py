"""Each feature through HTTP, the client and the command line, on a table and on ten times its rows.

A command's time includes the start of Python. The ratio sets the larger table against ten times
the smaller, so above 1 the work grows more slowly than the rows.
"""

import json
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.measuring import Line, median_seconds, running_service
from benchmarks.suites.interfaces import command
from benchmarks.tables import orders
from tests.support.service import Service
from treefold import Client
from treefold.client import ServiceWarning

N_ROWS = 2_000
# The models are the same at both sizes, so that only the rows asked about grow.
BOOSTER = {"algorithm": "gradient_boosting", "params": {"n_estimators": 100}}

Works = dict[str, Callable[[], object]]


def _works(service: Service, client: Client, frame: pd.DataFrame, folder: Path) -> Works:
    frame = frame.assign(id=[f"order-{number}" for number in range(len(frame))])
    frame.to_csv(file := folder / "orders.csv", index=False)
    dataset, content, portable = service.upload(file), file.read_bytes(), folder / "model.zip"
    client.download_model("returns", portable, format="portable")
    columns = {name: json.loads(each.to_json(orient="values")) for name, each in frame.items()}
    features = [each["name"] for each in client.model("returns").features]
    tensors = [
        {"name": name, "shape": [len(frame)], "data": columns[name]}
        | {"datatype": "BYTES" if frame[name].dtype == "category" else "FP64"}
        for name in features
    ]
    named = {"columns": columns, "ids": columns["id"]}
    outcomes = {"ids": columns["id"], "values": columns["outcome"]}

    def post(path: str, body: object) -> Callable[[], object]:
        sent = body if isinstance(body, bytes) else json.dumps(body).encode()
        return lambda: service.http.post(path, content=sent).raise_for_status()

    def get(path: str) -> Callable[[], object]:
        return lambda: service.http.get(path).raise_for_status()

    def batch(**fields: object) -> None:
        job = service.finish(service.submit("models/returns/batches", dataset, **fields))
        get(f"/v1/jobs/{job['id']}/download")()

    def batch_by_client() -> None:
        job = client.wait(client.batch("returns", dataset["id"]), progress=False)
        client.download_batch(job, folder / "answers.csv")

    def run(*arguments: object) -> Callable[[], object]:
        return command(*arguments, "--url", service.url)

    return {
        "Threshold, HTTP": post("/v1/models/returns/predict?threshold=0.2", content),
        "Threshold, client": lambda: client.predict("returns", frame, threshold=0.2),
        "Threshold, command": run("predict", "returns", file, "--threshold", 0.2),
        "Intervals, HTTP": post("/v1/models/size/predict?interval=0.9", content),
        "Intervals, client": lambda: client.predict("size", frame, interval=0.9),
        "Intervals, command": run("predict", "size", file, "--interval", 0.9),
        "v2 tensors, HTTP": post("/v2/models/returns/infer", {"inputs": tensors}),
        "Batch, HTTP": batch,
        "Batch, client": batch_by_client,
        "Batch with 3 reasons, HTTP": lambda: batch(reasons=3),
        "Batch with 3 reasons, command": run("predict", "returns", file, "--reasons", 3),
        "Predictions under ids, HTTP": post("/v1/models/returns/predict", named),
        "Outcomes, HTTP": post("/v1/models/returns/outcomes", outcomes),
        "Outcomes, client": lambda: client.outcomes("returns", **outcomes),
        "Outcomes, command": run("models", "outcomes", "returns", file),
        "Monitoring, HTTP": get("/v1/models/returns/monitoring"),
        "Monitoring, command": run("models", "monitor", "returns"),
        "Effect, HTTP": get("/v1/models/returns/effects?feature=measure_2"),
        "Effect, command": run("models", "effects", "returns", "measure_2"),
        "Portable download, HTTP": get("/v1/models/returns/download?format=portable"),
        "Import, HTTP": post("/v1/models?name=moved", portable.read_bytes()),
        "Import, command": run("models", "import", portable, "--name", "moved"),
    }


def run(data: Path) -> Iterator[Line]:
    warnings.simplefilter("ignore", ServiceWarning)  # New rows have unseen shops.
    with (
        TemporaryDirectory() as folder,
        running_service() as service,
        Client(service.url) as client,
    ):
        training = service.upload(orders(10_000, seed=1))
        service.train(training, target="outcome", model_name="returns", **BOOSTER)
        service.train(training, target="measure_2", model_name="size", **BOOSTER)
        small, large = (
            median_seconds(_works(service, client, orders(n_rows, seed=2), Path(folder)), 3, 0.5)
            for n_rows in (N_ROWS, 10 * N_ROWS)
        )
    for work, seconds in large.items():
        notes = f"{small[work]:.3g} s on {N_ROWS:,} rows"
        yield Line(work, seconds, "Ten times the smaller", 10 * small[work], notes=notes)
