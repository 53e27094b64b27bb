"""Single-row predictions while a training, a large upload and 200 polling clients keep it busy."""

import asyncio
import json
import multiprocessing
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np

from benchmarks.measuring import Line
from benchmarks.tables import CASES
from tests.support.locked import LockedService, bearer
from tests.support.waiting import eventually

SECONDS = 20
PREDICTIONS_A_SECOND = 100
N_POLLERS = 200
TARGET_MILLISECONDS = 25
GIVE_UP_SECONDS = 30


def run(data: Path) -> Iterator[Line]:
    adult, flights = CASES["adult"](data), CASES["flights"](data)
    row = json.loads(adult.features.head(1).to_json(orient="records"))
    with TemporaryDirectory() as folder, LockedService(Path(folder), log_level="error") as service:
        large = Path(folder, "flights.csv")
        flights.frame.to_csv(large, index=False)
        service.train(service.upload(adult.frame), target=adult.target, model_name="adult")
        service.predict("adult", row)
        predict = _request(service.key, "POST /v1/models/adult/predict", json.dumps({"rows": row}))
        idle = asyncio.run(_paced(service.port, predict, PREDICTIONS_A_SECOND, 0, 5))
        yield _line("Prediction p99, idle", idle, "")

        long = {"target": flights.target, "grid": {"min_samples_leaf": list(range(5, 25))}}
        job_id = service.submit("searches", service.upload(large), **long)["id"]
        eventually(lambda: service.get(f"/v1/jobs/{job_id}")["state"] == "running")
        poll = _request(service.key, f"GET /v1/jobs/{job_id}", "")
        # The uploads come from another process, so that sending them delays no measurement.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(_keep_uploading, service.url, service.key, large, 0).result()
            uploads = pool.submit(_keep_uploading, service.url, service.key, large, SECONDS)
            predictions, *polls = asyncio.run(_load(service.port, predict, poll))
        if service.get(f"/v1/jobs/{job_id}")["state"] != "running":
            raise RuntimeError("The training ended before the measurement did.")
        load = f"; a search, {uploads.result()} uploads of {large.stat().st_size / 1e6:.0f} MB"
        target = f"; target {TARGET_MILLISECONDS} ms"
        yield _line("Prediction p99, busy", predictions, f"{load}, {N_POLLERS} pollers{target}")
        yield _line("Job poll p99, busy", [each for client in polls for each in client], load)


def _line(work: str, seconds: list[float], notes: str) -> Line:
    median, p99, worst = np.percentile(seconds, [50, 99, 100]) * 1000
    summary = f"{len(seconds):,} requests, median {median:.2f} ms, worst {worst:.0f} ms"
    return Line(work, p99, unit="ms", notes=summary + notes)


def _request(key: str, line: str, body: str) -> bytes:
    return (
        f"{line} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()


def _keep_uploading(url: str, key: str, path: Path, seconds: float) -> int:
    deadline, count = time.monotonic() + seconds, 0
    with httpx.Client(base_url=url, headers=bearer(key), timeout=600, trust_env=False) as client:
        while time.monotonic() < deadline:
            with path.open("rb") as file:
                client.post("/v1/datasets", files={"file": file}).raise_for_status()
            count += 1
    return count


async def _load(port: int, predict: bytes, poll: bytes) -> list[list[float]]:
    pollers = [_paced(port, poll, 1, number / N_POLLERS, SECONDS) for number in range(N_POLLERS)]
    return await asyncio.gather(_paced(port, predict, PREDICTIONS_A_SECOND, 0, SECONDS), *pollers)


async def _paced(port: int, request: bytes, rate: int, delay: float, seconds: int) -> list[float]:
    """Each request is timed from when it was due, so a stall counts for all that it holds up."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    began, times = time.perf_counter() + 0.2 + delay, []
    for number in range(rate * seconds):
        due = began + number / rate
        await asyncio.sleep(due - time.perf_counter())
        writer.write(request)
        async with asyncio.timeout(due + GIVE_UP_SECONDS - time.perf_counter()):
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.split(b"content-length:")[1].split()[0]))
        times.append(time.perf_counter() - due)
        if not head.startswith(b"http/1.1 200"):
            raise RuntimeError(body.decode())
    writer.close()
    await writer.wait_closed()
    return times
