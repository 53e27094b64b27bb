"""Single-row HTTP predictions from 100 trees on adult: one process each, wrk, 8 connections.

Treefold checks a key and keeps metrics. Every server is sent the same rows in turn, so that none
walks a single path that stays in the processor's cache.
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
import joblib
import numpy as np
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier

from benchmarks.measuring import Line, running_service
from benchmarks.single_rows import Target, load
from benchmarks.tables import CASES, Case
from tests.api.predict.real_clients.environments import python_for
from tests.support.waiting import eventually, free_port

HOST = "127.0.0.1"
N_ROWS, ROUNDS, SECONDS = 1000, 3, 5


def run(data: Path) -> Iterator[Line]:
    case = CASES["adult"](data)
    matrix = case.ordinal()
    sample = case.features.sample(N_ROWS, random_state=0)
    bodies = [{"rows": [row]} for row in json.loads(sample.to_json(orient="records"))]
    forest = RandomForestClassifier(100, n_jobs=-1, random_state=0).fit(matrix, case.answers)
    forest.set_params(n_jobs=1)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        targets = [
            stack.enter_context(server)
            for server in (
                treefold_server(case, bodies),
                mlserver(folder, forest, matrix[sample.index]),
                onnx_endpoint(folder, forest, case, bodies),
            )
        ]
        rounds = [[load(each, folder, SECONDS) for each in targets] for _ in range(1 + ROUNDS)][1:]
    ours, *theirs = (statistics.median(rates) for rates in zip(*rounds, strict=True))
    peers = ("MLServer with scikit-learn", "FastAPI and pydantic over ONNX Runtime")
    for peer, rate in zip(peers, theirs, strict=True):
        yield Line("Single-row HTTP", ours, peer, rate, "requests/s", higher_is_better=True)


@contextmanager
def treefold_server(case: Case, bodies: list[object]) -> Iterator[Target]:
    with running_service() as service:
        request = {
            "features": list(case.features),
            "params": {"n_estimators": 100},
            "holdout": None,
        }
        service.train(service.upload(case.frame), target=case.target, model_name="adult", **request)
        command = [sys.executable, "-m", "treefold", "keys", "create", "--scope", "predict"]
        key = subprocess.check_output(command, env=service.environment, text=True).strip()
        url = f"{service.url}/v1/models/adult/predict"
        eventually(lambda: service.http.post(url, json=bodies[0]).status_code == 401)
        yield Target(url, bodies, {"Authorization": f"Bearer {key}"})


@contextmanager
def mlserver(folder: Path, forest: RandomForestClassifier, rows: np.ndarray) -> Iterator[Target]:
    """It is given rows that are already encoded, and is asked for labels alone."""
    joblib.dump(forest, folder / "model.joblib")
    ports = {f"{kind}_port": free_port() for kind in ("http", "grpc", "metrics")}
    # `host` holds for all three ports. With no workers it predicts in its one process.
    settings = {"host": HOST, **ports, "parallel_workers": 0, "debug": False}
    model = {"name": "adult", "implementation": "mlserver_sklearn.SKLearnModel"}
    (folder / "settings.json").write_text(json.dumps(settings))
    (folder / "model-settings.json").write_text(json.dumps(model))
    tensor = {"name": "rows", "shape": [1, rows.shape[1]], "datatype": "FP64"}
    target = Target(
        f"http://{HOST}:{ports['http_port']}/v2/models/adult/infer",
        [{"inputs": [tensor | {"data": row}]} for row in np.nan_to_num(rows, nan=-1).tolist()],
    )
    with _running([python_for("mlserver").with_name("mlserver"), "start", folder], folder, target):
        yield target


@contextmanager
def onnx_endpoint(
    folder: Path, forest: RandomForestClassifier, case: Case, bodies: list[object]
) -> Iterator[Target]:
    example = np.zeros((1, forest.n_features_in_), np.float32)
    exported = to_onnx(forest, example, options={"zipmap": False})
    (folder / "model.onnx").write_bytes(exported.SerializeToString())
    codes = dict.fromkeys(case.features)
    for name, column in case.features.select_dtypes(exclude="number").items():
        codes[name] = {label: code for code, label in enumerate(sorted(column.dropna().unique()))}
    (folder / "codes.json").write_text(json.dumps(codes))
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "onnx_endpoint:app", "--log-level=warning"]
    command += [
        f"--app-dir={Path(__file__).parents[1]}",
        f"--host={HOST}",
        f"--port={port}",
    ]
    target = Target(f"http://{HOST}:{port}/predict", bodies)
    with _running(command, folder, target):
        yield target


@contextmanager
def _running(command: list[str | Path], folder: Path, target: Target) -> Iterator[None]:
    def answers() -> bool:
        assert server.poll() is None, f"{command} ended while starting"
        with suppress(httpx.TransportError):
            return httpx.post(target.url, json=target.bodies[0], trust_env=False).is_success
        return False

    environment = os.environ | {"MODEL_FOLDER": str(folder)}
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr) as server:
        try:
            eventually(answers, 180)
            yield
        finally:
            server.terminate()
