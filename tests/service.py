"""A real `treefold serve` process, and short ways to talk to it."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=60):
    """The first true value of `check`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s"
        time.sleep(0.05)
    return value


class Service:
    def __init__(self, data_dir, **settings):
        self.data_dir, self.port = Path(data_dir), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {
            f"TREEFOLD_{name.upper()}": str(value)
            for name, value in {"data_dir": data_dir, "port": self.port, **settings}.items()
        }
        self.http = httpx.Client(base_url=self.url, timeout=600, trust_env=False)

    def start(self):
        command = [sys.executable, "-m", "treefold", "serve"]
        self.process = subprocess.Popen(command, env=self.environment)
        eventually(self._is_ready)

    def _is_ready(self):
        assert self.process.poll() is None, "The service ended while starting"
        try:
            return self.http.get("/health/ready").is_success
        except httpx.TransportError:
            return False

    def stop(self):
        self.process.terminate()
        self.process.wait(30)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.http.close()
        self.stop()

    def get(self, path, **params):
        return _expect(self.http.get(path, params=params), 200)

    def upload(self, table, **options):
        """`table` is a path, a DataFrame, or a file's bytes."""
        if isinstance(table, Path):
            table = table.read_bytes()
        elif not isinstance(table, bytes):
            table = table.to_csv(index=False).encode()
        return _expect(self.http.post("/v1/datasets", content=table, params=options), 201)

    def submit(self, kind, dataset, **request):
        body = {"dataset_id": dataset["id"], **request}
        return _expect(self.http.post(f"/v1/{kind}", json=body), 202)

    def finish(self, job):
        job = self.get(f"/v1/jobs/{job['id']}", wait=500)
        assert job["state"] == "succeeded", job
        return job

    def train(self, dataset, **request):
        return self.finish(self.submit("trainings", dataset, **request))

    def search(self, dataset, **request):
        return self.finish(self.submit("searches", dataset, **request))

    def predict(self, ref, rows):
        return _expect(self.http.post(f"/v1/models/{ref}/predict", json={"rows": rows}), 200)


def _expect(response, status):
    assert response.status_code == status, response.text
    return response.json()
