"""What the client and the command line add to plain HTTP, on a small and a large table.

The peer is plain HTTP to the same service: CSV up, and JSON down. Training fits one tree of depth 8,
so that the interface shows. A command's time includes the start of Python.
"""

import os
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.measuring import Line, median_seconds, running_service
from benchmarks.tables import CASES, Case
from tests.support.service import Service
from treefold import Client
from treefold.client import ServiceWarning

TREE = {"algorithm": "cart", "params": {"max_depth": 8}}


def command(*arguments: object) -> Callable[[], object]:
    words = [sys.executable, "-m", "treefold", *map(str, arguments)]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TREEFOLD_")}
    return lambda: subprocess.run(words, check=True, capture_output=True, env=environment)


def measure(
    service: Service, client: Client, name: str, case: Case, folder: Path
) -> Iterator[Line]:
    frame, target = case.frame, case.target
    frame.to_csv(file := folder / f"{name}.csv", index=False)
    remote, local = ("--url", service.url), ("--data-dir", folder / "data")
    train = ("train", file, "-t", target, "-a", "cart", "-p", "max_depth=8", "--no-search")

    def train_over_http() -> None:
        job = service.train(service.upload(file), target=target, **TREE)
        service.get(f"/v1/models/{job['model_id']}/report")

    def predict_over_http() -> None:
        path, headers = f"/v1/models/{name}/predict", {"Content-Type": "text/csv"}
        service.http.post(
            path, content=file.read_bytes(), headers=headers
        ).raise_for_status().json()

    works = {
        "upload": {
            "HTTP": lambda: service.upload(file),
            "the client, a path": lambda: client.upload(file),
            "the client, a DataFrame": lambda: client.upload(frame),
            "the command": command("datasets", "upload", file, *remote),
        },
        "upload, train and report": {
            "HTTP": train_over_http,
            "the client": lambda: client.report(
                client.wait(client.train(client.upload(file), target, **TREE), progress=False)
            ),
            "the command": command(*train, *remote),
            "the command, no server": command(*train, *local),
        },
        "predict every row": {
            "HTTP": predict_over_http,
            "the client, a DataFrame": lambda: client.predict(name, frame),
            "the command": command("predict", name, file, *remote),
            "the command, no server": command("predict", name, file, *local),
        },
    }
    for work, ways in works.items():
        seconds = median_seconds(ways, repeats=3, budget=1)
        plain = seconds.pop("HTTP")
        for way, ours in seconds.items():
            yield Line(f"{name}: {work}, by {way}", ours, "plain HTTP", plain)


def run(data: Path) -> Iterator[Line]:
    warnings.simplefilter("ignore", ServiceWarning)  # Held-out flights have unseen tail numbers.
    iris = data / "seeds/iris.csv"
    cases = {"iris": Case(pd.read_csv(iris), "species"), "flights": CASES["flights"](data)}
    with TemporaryDirectory() as folder:
        alone = {
            "treefold --help": command("--help"),
            "treefold train iris.csv: the default search, no server": command(
                "train", iris, "-t", "species", "--data-dir", Path(folder, "alone")
            ),
        }
        for work, seconds in median_seconds(alone, repeats=3).items():
            yield Line(work, seconds)
        with running_service() as service, Client(service.url) as client:
            for name, case in cases.items():
                yield from measure(service, client, name, case, Path(folder))
