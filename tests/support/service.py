"""A real `treefold serve` process, and short ways to talk to it.

With TEST_DATABASE=postgres, each data directory gets a database on a Postgres that the tests start.
"""

import io
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import httpx

from tests.support.postgres import shared_postgres
from tests.support.waiting import eventually, free_port
from treefold.settings import Settings

ON_POSTGRES = {"sqlite": False, "postgres": True}[os.environ.get("TEST_DATABASE", "sqlite")]
UNSHARE = ["unshare", "--map-root-user", "--mount"]


@cache
def _database_url(data_dir):
    return shared_postgres().new_database() if ON_POSTGRES else None


def settings_for(data_dir, **settings):
    if "database_url" not in settings:
        settings["database_url"] = _database_url(Path(data_dir))
    return Settings(data_dir=data_dir, **settings)


def environment_for(settings):
    given = settings.model_dump(exclude_unset=True, exclude_none=True)
    return os.environ | {f"TREEFOLD_{name.upper()}": str(value) for name, value in given.items()}


@contextmanager
def open_context(data_dir, **settings):
    """For calling operations in this process, alone or beside a service on the same directory."""
    from treefold.operations.context import Context
    from treefold.store.migrating import migrate

    context = Context(settings_for(data_dir, **settings))
    try:
        migrate(context.database)
        yield context
    finally:
        context.database.close()


class Service:
    def __init__(self, data_dir, **settings):
        self.data_dir, self.port = Path(data_dir), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = settings_for(data_dir, **{"port": self.port, **settings})
        self.environment = environment_for(self.settings)
        self.http = httpx.Client(base_url=self.url, timeout=600, trust_env=False)
        self.command, self.ready_path = [sys.executable, "-m", "treefold", "serve"], "/health/ready"

    def mount_first(self, *arguments):
        """Start with a mount that only the service's own processes see."""
        script = f'mount {shlex.join(map(str, arguments))} && exec "$@"'
        self.command = [*UNSHARE, "sh", "-c", script, "sh", *self.command]

    def start(self):
        self.process = subprocess.Popen(self.command, env=self.environment)
        eventually(self._is_ready)

    def _is_ready(self):
        assert self.process.poll() is None, "The service ended while starting"
        try:
            return self.http.get(self.ready_path).is_success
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
        body = io.BytesIO(table)  # httpx sends bare bytes in quadratic time.
        return _expect(self.http.post("/v1/datasets", content=body, params=options), 201)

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
