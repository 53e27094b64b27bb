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

from benchmarks.measuring import Line
from benchmarks.pacing import latency_line, paced, raw_request
from benchmarks.tables import CASES
from tests.support.locked import LockedService, bearer
from tests.support.waiting import eventually

SECONDS = 20
PREDICTIONS_A_SECOND = 100
N_POLLERS = 200
TARGET_MILLISECONDS = 25


def run(data: Path) -> Iterator[Line]:
    adult, flights = CASES["adult"](data), CASES["flights"](data)
    row = json.loads(adult.features.head(1).to_json(orient="records"))
    with TemporaryDirectory() as folder, LockedService(Path(folder), log_level="error") as service:
        large = Path(folder, "flights.csv")
        flights.frame.to_csv(large, index=False)
        service.train(service.upload(adult.frame), target=adult.target, model_name="adult")
        service.predict("adult", row)
        predict = raw_request(
            service.key, "POST /v1/models/adult/predict", json.dumps({"rows": row})
        )
        idle = asyncio.run(paced(service.port, predict, PREDICTIONS_A_SECOND, 0, 5))
        yield latency_line("Prediction p99, idle", idle, "")

        long = {"target": flights.target, "grid": {"min_samples_leaf": list(range(5, 25))}}
        job_id = service.submit("searches", service.upload(large), **long)["id"]
        eventually(lambda: service.get(f"/v1/jobs/{job_id}")["state"] == "running")
        poll = raw_request(service.key, f"GET /v1/jobs/{job_id}", "")
        # The uploads come from another process, so that sending them delays no measurement.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(_keep_uploading, service.url, service.key, large, 0).result()
            uploads = pool.submit(_keep_uploading, service.url, service.key, large, SECONDS)
            predictions, *polls = asyncio.run(_load(service.port, predict, poll))
        if service.get(f"/v1/jobs/{job_id}")["state"] != "running":
            raise RuntimeError("The training ended before the measurement did.")
        load = f"; a search, {uploads.result()} uploads of {large.stat().st_size / 1e6:.0f} MB"
        target = f"; target {TARGET_MILLISECONDS} ms"
        yield latency_line(
            "Prediction p99, busy", predictions, f"{load}, {N_POLLERS} pollers{target}"
        )
        yield latency_line(
            "Job poll p99, busy", [each for client in polls for each in client], load
        )


def _keep_uploading(url: str, key: str, path: Path, seconds: float) -> int:
    deadline, count = time.monotonic() + seconds, 0
    with httpx.Client(base_url=url, headers=bearer(key), timeout=600, trust_env=False) as client:
        while time.monotonic() < deadline:
            with path.open("rb") as file:
                client.post("/v1/datasets", files={"file": file}).raise_for_status()
            count += 1
    return count


async def _load(port: int, predict: bytes, poll: bytes) -> list[list[float]]:
    pollers = [paced(port, poll, 1, number / N_POLLERS, SECONDS) for number in range(N_POLLERS)]
    return await asyncio.gather(paced(port, predict, PREDICTIONS_A_SECOND, 0, SECONDS), *pollers)
