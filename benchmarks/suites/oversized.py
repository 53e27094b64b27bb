"""Single-row predictions while oversized or costly requests arrive, under a cap on memory."""

import asyncio
import json
import multiprocessing
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.measuring import Line
from benchmarks.pacing import latency_line, paced, raw_request
from benchmarks.tables import CASES
from tests.support.locked import LockedService, bearer
from tests.tables.read.forms import repeated_in_parquet, repeated_in_workbook

CAP_BYTES = 2 << 30  # Of each process's data segment. Unpacked, the files take 10 GB.
SECONDS = 3  # For each input, which is sent once a second.
PREDICTIONS_A_SECOND = 200
N_ITEMS = 300_000
N_CALLERS = 45
MODEL = "/v1/models/adult"


def run(data: Path) -> Iterator[Line]:
    adult = CASES["adult"](data)
    rows = json.loads(adult.features.head(1000).to_json(orient="records"))
    with ExitStack() as running:
        folder = Path(running.enter_context(TemporaryDirectory()))
        service = LockedService(folder, log_level="error", workers=1)
        service.command = ["prlimit", f"--data={CAP_BYTES}", *service.command]
        running.enter_context(service)
        dataset = service.upload(adult.frame)
        service.train(dataset, target=adult.target, algorithm="random_forest", model_name="adult")
        service.predict("adult", rows[:1])
        # Another process sends, so that sending delays no measurement.
        sender = running.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        sender.submit(_send, service.port, service.key, "/v1/jobs", None).result()
        predict = raw_request(service.key, f"POST {MODEL}/predict", json.dumps({"rows": rows[:1]}))

        def measure(name: str, load: Callable[[int, str], str]) -> Line:
            outcome = sender.submit(load, service.port, service.key)
            times = asyncio.run(paced(service.port, predict, PREDICTIONS_A_SECOND, 0, SECONDS))
            return latency_line(f"Prediction p99: {name}", times, f"; {outcome.result()}")

        for name, (path, body) in _oversized(dataset["id"], adult.target).items():
            (folder / "body").write_bytes(body)
            yield measure(name, partial(_keep_sending, path, folder / "body"))
        explain = raw_request(service.key, f"POST {MODEL}/explain", json.dumps({"rows": rows}))
        yield measure(f"{N_CALLERS} explanations, abandoned", partial(_hang_up, explain))
        yield measure("an ONNX download", _download)
        yield Line("The API process's peak memory", _peak_mib(service.process.pid), unit="MiB")
        children = psutil.Process(service.process.pid).children()
        yield Line("Its largest child's", max(_peak_mib(each.pid) for each in children), unit="MiB")


def _oversized(dataset_id: str, target: str) -> dict[str, tuple[str, bytes]]:
    parquet = repeated_in_parquet(length=1_000_000, n_rows=10_000)
    workbook = repeated_in_workbook(length=1_000_000, n_rows=10_000)
    search = {"dataset_id": dataset_id, "target": target, "holdout": {"rows": ["a"] * N_ITEMS}}
    return {
        "Parquet to predict": (f"{MODEL}/predict", parquet),
        "Parquet to upload": ("/v1/datasets", parquet),
        "xlsx to predict": (f"{MODEL}/predict", workbook),
        "xlsx to upload": ("/v1/datasets", workbook),
        "numbers as rows to explain": (f"{MODEL}/explain", _json({"rows": [1] * N_ITEMS})),
        "strings as held-out rows": ("/v1/searches", _json(search)),
        "3 MB of empty lists": (
            "/v1/searches",
            _json([[]] * 990_000),
        ),
        "60 MB of empty lists": ("/v1/searches", b"[" + b"[]," * 20_000_000 + b"[]]"),
    }


def _json(value: object) -> bytes:
    return json.dumps(value).encode()


def _send(port: int, key: str, path: str, body: bytes | None) -> tuple[int, float]:
    """The status, and the seconds until the whole answer was here."""
    connection, began = HTTPConnection("127.0.0.1", port, timeout=60), time.perf_counter()
    connection.request("POST" if body else "GET", path, body, bearer(key))
    with connection.getresponse() as response:
        while response.read(1 << 20):
            pass
    connection.close()
    return response.status, time.perf_counter() - began


def _keep_sending(path: str, file: Path, port: int, key: str) -> str:
    body, answers = file.read_bytes(), []
    for _ in range(SECONDS):
        time.sleep(0.3)
        answers.append(_send(port, key, path, body))
        time.sleep(max(0, 0.7 - answers[-1][1]))
    [status] = {status for status, _ in answers}
    if status not in (413, 422):
        raise RuntimeError(f"{path} answered {status}.")
    return f"{status} within {max(seconds for _, seconds in answers):.2f} s"


def _hang_up(request: bytes, port: int, key: str) -> str:
    time.sleep(0.3)
    with ExitStack() as callers:
        for _ in range(N_CALLERS):
            callers.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(request)
        time.sleep(1)
        _, listing = _send(port, key, "/v1/jobs", None)
    row = json.loads(request.partition(b"\r\n\r\n")[2])["rows"][:1]
    status, after = _send(port, key, f"{MODEL}/explain", _json({"rows": row}))
    return (
        f"jobs listed in {listing * 1000:.0f} ms; the next explanation: {status} in {after:.2f} s"
    )


def _download(port: int, key: str) -> str:
    status, seconds = _send(port, key, f"{MODEL}/download?format=onnx", None)
    return f"{status} in {seconds:.1f} s"


def _peak_mib(process_id: int) -> float:
    return int(Path(f"/proc/{process_id}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
