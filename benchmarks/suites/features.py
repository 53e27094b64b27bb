"""Each feature through HTTP, the client and the command line, at a usual size and at ten times that.

Features of rows get ten times the rows, and features of a model ten times the trees. A way that is
left out does not offer the feature. A command's time includes the start of Python. The ratio sets
the larger size against ten times the smaller, so above 1 the work grows more slowly than the size.
"""

import io
import json
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from benchmarks.measuring import Line, median_seconds, running_service
from benchmarks.suites.interfaces import command
from benchmarks.tables import orders
from tests.support.service import Service
from treefold import Client
from treefold.client import ServiceWarning

N_ROWS, N_EXPLAINED, N_TREES = 2_000, 100, 100
WAYS = ("HTTP", "client", "command")

Work = Callable[[], object]
Features = dict[str, tuple[Work | None, ...]]  # In the order of WAYS.


class Ways(NamedTuple):
    """Makes the works. What a request sends is written before the clock starts."""

    service: Service
    client: Client
    folder: Path

    def get(self, path: str) -> Work:
        return lambda: self.service.http.get(path).raise_for_status()

    def send(self, path: str, body: object, method: str = "POST") -> Work:
        is_file = isinstance(body, bytes)
        content = body if is_file else json.dumps(body).encode()
        headers = {} if is_file else {"Content-Type": "application/json"}
        send = partial(self.service.http.request, method, path, content=content, headers=headers)
        return lambda: send().raise_for_status()

    def run(self, *arguments: object) -> Work:
        return command(*arguments, "--url", self.service.url)

    def train(self, name: str, target: str, n_trees: int) -> dict:
        dataset, params = self.service.upload(orders(10_000, seed=1)), {"n_estimators": n_trees}
        return self.service.train(
            dataset, target=target, model_name=name, algorithm="gradient_boosting", params=params
        )


def _of_rows(ways: Ways, frame: pd.DataFrame, n_explained: int) -> Features:
    service, client, folder = ways
    get, post, run, model = ways.get, ways.send, ways.run, "/v1/models/returns"
    frame = frame.assign(id=[f"order-{number}" for number in range(len(frame))])
    frame.to_csv(file := folder / "orders.csv", index=False)
    dataset, content = service.upload(file), file.read_bytes()
    stored, table = dataset["id"], f"/v1/datasets/{dataset['id']}"
    rows = json.loads(frame.to_json(orient="records"))
    columns = {name: [row[name] for row in rows] for name in frame}
    tensors = [
        {"name": name, "shape": [len(frame)], "data": columns[name]}
        | {"datatype": "BYTES" if frame[name].dtype == "category" else "FP64"}
        for name in (each["name"] for each in client.model("returns").features)
    ]
    outcomes = {"ids": columns["id"], "values": columns["outcome"]}
    client.predict_rows("returns", rows, ids=columns["id"])

    def job(kind: str, name: str = "returns", **fields: object) -> dict:
        return service.finish(service.submit(f"models/{name}/{kind}", dataset, **fields))

    def batch(file_format: str = "csv", **fields: object) -> tuple[Work, ...]:
        def over_http() -> None:
            get(f"/v1/jobs/{job('batches', **fields)['id']}/download?format={file_format}")()

        def by_client() -> None:
            done = client.wait(client.batch("returns", stored, **fields), progress=False)
            client.download_batch(done, io.BytesIO(), format=file_format)

        flags = [f"--{name}={value}" for name, value in fields.items()]
        return (
            over_http,
            by_client,
            run("predict", "returns", stored, "--format", file_format, *flags),
        )

    return {
        "Profile": (get(f"{table}/profile"), lambda: client.profile(stored)),
        "Histograms": (
            get(f"{table}/histograms?target=outcome"),
            lambda: client.histograms(stored, "outcome"),
        ),
        "All rows": (None, lambda: client.rows(stored)),
        "Reading again": (post(f"{table}/reread", {}), lambda: client.reread(stored)),
        "Threshold": (
            post(f"{model}/predict?threshold=0.2", content),
            lambda: client.predict("returns", frame, threshold=0.2),
            run("predict", "returns", file, "--threshold", 0.2),
        ),
        "Intervals": (
            post("/v1/models/size/predict?interval=0.9", content),
            lambda: client.predict("size", frame, interval=0.9),
            run("predict", "size", file, "--interval", 0.9),
        ),
        "v2 tensors": (post("/v2/models/returns/infer", {"inputs": tensors}),),
        "Batch to CSV": batch(),
        "Batch to JSON lines": batch("jsonl"),
        "Batch to Parquet": batch("parquet"),
        "Batch with 3 reasons": batch(reasons=3),
        "Explanations of one row in 20": (
            post(f"{model}/explain", {"rows": rows[:n_explained]}),
            lambda: client.explain("returns", rows[:n_explained]),
        ),
        "Evaluation": (
            lambda: job("evaluations"),
            lambda: client.wait(client.evaluate("returns", stored), progress=False),
            run("models", "evaluate", "returns", stored),
        ),
        "Retraining": (
            lambda: job("retrain", "renewed"),
            lambda: client.wait(client.retrain("renewed", stored), progress=False),
            run("models", "retrain", "renewed", stored),
        ),
        "Predictions under ids": (
            post(f"{model}/predict", {"columns": columns, "ids": columns["id"]}),
            lambda: client.predict_rows("returns", frame, ids=columns["id"]),
            run("predict", "returns", stored, "--id-column", "id"),
        ),
        "Outcomes": (
            post(f"{model}/outcomes", outcomes),
            lambda: client.outcomes("returns", **outcomes),
            run("models", "outcomes", "returns", stored),
        ),
        "Monitoring": (
            get(f"{model}/monitoring"),
            lambda: client.monitoring("returns"),
            run("models", "monitor", "returns"),
        ),
    }


def _of_a_model(ways: Ways, n_trees: int) -> Features:
    _, client, folder = ways
    get, run, name = ways.get, ways.run, f"trees-{n_trees}"
    ways.train(name, "outcome", n_trees)
    model, portable = f"/v1/models/{name}", folder / "model.portable"
    client.download_model(name, portable, format="portable")
    downloads = {
        f"Download as {each}": (
            get(f"{model}/download?format={each}"),
            partial(client.download_model, name, folder / "model", format=each),
            run("models", "download", name, "--format", each, "-o", folder / "model"),
        )
        for each in ("joblib", "onnx", "portable")
    }
    return {
        "Report": (
            get(f"{model}/report"),
            lambda: client.report(name),
            run("models", "report", name),
        ),
        "Effect": (
            get(f"{model}/effects?feature=measure_2"),
            lambda: client.effects(name, "measure_2"),
            run("models", "effects", name, "measure_2"),
        ),
        "A tree as SVG": (
            get(f"{model}/tree?format=svg&member=0"),
            lambda: client.draw(name, "svg", member=0),
            run("models", "tree", name, "--format", "svg", "--member", 0),
        ),
        "Promotion": (
            ways.send(f"{model}/aliases/current", {"version": 1}, "PUT"),
            lambda: client.promote(name),
            run("models", "promote", f"{name}@1"),
        ),
        **downloads,
        "Import": (
            ways.send("/v1/models?name=moved", portable.read_bytes()),
            lambda: client.import_model(portable, "moved"),
            run("models", "import", portable, "--name", "moved"),
        ),
    }


def _compared(features_at: Callable[[int], Features], usual: str) -> Iterator[Line]:
    def timed(scale: int) -> dict[str, float]:
        works = {
            f"{feature}, {way}": work
            for feature, each in features_at(scale).items()
            for way, work in zip(WAYS, each, strict=False)
            if work
        }
        return median_seconds(works, repeats=3, budget=0.2)

    small, large = timed(1), timed(10)
    for work, seconds in large.items():
        notes = f"{small[work]:.3g} s on {usual}"
        yield Line(work, seconds, "Ten times the smaller", 10 * small[work], notes=notes)


def run(data: Path) -> Iterator[Line]:
    warnings.simplefilter("ignore", ServiceWarning)  # New rows have unseen shops.
    with (
        TemporaryDirectory() as folder,
        running_service() as service,
        Client(service.url) as client,
    ):
        ways = Ways(service, client, Path(folder))
        for name, target in (("returns", "outcome"), ("renewed", "outcome"), ("size", "measure_2")):
            ways.train(name, target, N_TREES)
        yield from _compared(
            lambda scale: _of_rows(ways, orders(scale * N_ROWS, seed=2), scale * N_EXPLAINED),
            f"{N_ROWS:,} rows",
        )
        yield from _compared(lambda scale: _of_a_model(ways, scale * N_TREES), f"{N_TREES} trees")
