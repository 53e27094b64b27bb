"""Single-row HTTP predictions on adult: one process each, wrk, 8 connections.

Treefold serves its default search's model, checks a key, and keeps metrics and monitoring. The peer
serves a LightGBM model of as many trees and leaves. Every server is sent the same rows in turn, so
that none walks a single path that stays in the processor's cache.
"""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import lightgbm
import onnxmltools
from onnxmltools.convert.common.data_types import FloatTensorType

from benchmarks.measuring import Line, running_service
from benchmarks.single_rows import Target, load
from benchmarks.tables import CASES, Case
from tests.support.service import Service
from tests.support.waiting import eventually, free_port

HOST = "127.0.0.1"
N_ROWS, ROUNDS, SECONDS = 1000, 5, 2


def run(data: Path) -> Iterator[Line]:
    case = CASES["adult"](data)
    sample = case.features.sample(N_ROWS, random_state=0)
    bodies = [{"rows": [row]} for row in json.loads(sample.to_json(orient="records"))]
    with ExitStack() as stack:
        folder, service = (
            Path(stack.enter_context(TemporaryDirectory())),
            stack.enter_context(running_service()),
        )
        job = service.search(service.upload(case.frame), target=case.target, model_name="adult")
        n_trees, n_leaves = (
            job["result"]["params"][name] for name in ("n_estimators", "max_leaf_nodes")
        )
        _write_onnx_model(folder, case, n_trees, n_leaves)
        targets = [_with_key(service, bodies)] + [
            stack.enter_context(_uvicorn(app, folder, bodies)) for app in ("app", "bare_app")
        ]
        rounds = [[load(each, folder, SECONDS) for each in targets] for _ in range(1 + ROUNDS)][1:]
    ours, *theirs = (statistics.median(rates) for rates in zip(*rounds, strict=True))
    peers = ("FastAPI and pydantic over ONNX Runtime", "A bare ASGI app that predicts nothing")
    for peer, rate in zip(peers, theirs, strict=True):
        yield Line(
            "Single-row HTTP",
            ours,
            peer,
            rate,
            "requests/s",
            True,
            f"{n_trees} trees of {n_leaves} leaves",
        )


def _with_key(service: Service, bodies: list[object]) -> Target:
    command = [sys.executable, "-m", "treefold", "keys", "create", "--scope", "predict"]
    key = subprocess.check_output(command, env=service.environment, text=True).strip()
    url = f"{service.url}/v1/models/adult/predict"
    eventually(lambda: service.http.post(url, json=bodies[0]).status_code == 401)
    return Target(url, bodies, {"Authorization": f"Bearer {key}"})


def _write_onnx_model(folder: Path, case: Case, n_trees: int, n_leaves: int) -> None:
    matrix = case.ordinal().astype("float32")
    model = lightgbm.LGBMClassifier(n_estimators=n_trees, num_leaves=n_leaves, verbose=-1)
    inputs = [("X", FloatTensorType([None, matrix.shape[1]]))]
    exported = onnxmltools.convert_lightgbm(
        model.fit(matrix, case.answers), initial_types=inputs, zipmap=False
    )
    (folder / "model.onnx").write_bytes(exported.SerializeToString())
    codes = dict.fromkeys(case.features)
    for name, column in case.features.select_dtypes(exclude="number").items():
        codes[name] = {label: code for code, label in enumerate(sorted(column.dropna().unique()))}
    (folder / "codes.json").write_text(json.dumps(codes))


@contextmanager
def _uvicorn(app: str, folder: Path, bodies: list[object]) -> Iterator[Target]:
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", f"onnx_endpoint:{app}", "--log-level=warning"]
    command += [
        f"--app-dir={Path(__file__).parents[1]}",
        f"--host={HOST}",
        f"--port={port}",
    ]
    target = Target(f"http://{HOST}:{port}/predict", bodies)

    def answers() -> bool:
        assert server.poll() is None, f"{command} ended while starting"
        with suppress(httpx.TransportError):
            return httpx.post(target.url, json=target.bodies[0], trust_env=False).is_success
        return False

    environment = os.environ | {"MODEL_FOLDER": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr) as server:
        try:
            eventually(answers, 180)
            yield target
        finally:
            server.terminate()
