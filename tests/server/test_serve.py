import json
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.locked import bearer, refusal
from tests.support.samples import customers
from tests.support.service import Service
from tests.support.waiting import eventually
from tests.support.workers import is_gone
from treefold.settings import Settings


def treefold(*arguments, env=None):
    command = [sys.executable, "-m", "treefold", *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)


def complaint(*arguments):
    ended = treefold(*arguments)
    assert (ended.returncode, ended.stderr.count("\n")) == (1, 1), ended.stderr
    return ended.stderr


def test_from_the_first_key_through_a_crash_to_the_last_revocation(tmp_path, capfd):
    def keys(*arguments):
        return treefold("keys", *arguments, env=service.environment).stdout

    with Service(tmp_path, workers=0) as service:
        request = {"dataset_id": service.upload(customers(50))["id"], "target": "churn"}
        key = keys("create", "--name", "only one", "--scope", "read,write").strip()
        time.sleep(1)
        assert refusal(service.http.get("/v1/jobs")) == (401, "key_needed")
        service.http.headers.update(bearer(key) | {"Idempotency-Key": "once"})
        first = service.http.post("/v1/trainings", json=request)
        service.get("/v1/jobs", limit=777)
        service.process.kill()
        service.process.wait()
        service.start()
        assert service.http.post("/v1/trainings", json=request).json() == first.json()

        listed = keys("list").splitlines()[1]
        assert listed.endswith("only one") and key not in listed
        keys("revoke", listed.split()[0])
        time.sleep(1)
        assert refusal(service.http.get("/v1/jobs")) == (401, "invalid_key")
        del service.http.headers["Authorization"]
        assert refusal(service.http.get("/v1/jobs")) == (401, "key_needed")
    output, log = capfd.readouterr()
    assert f"Treefold is listening on {service.url} " in output
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    ids = {(line.get("request_id"), line.get("job_id")) for line in lines}
    assert (first.headers["x-request-id"], first.json()["id"]) in ids
    assert key not in log and "limit=777" not in log


@pytest.mark.slow
def test_api_processes_are_replaced_and_end_with_their_parent(tmp_path):
    def listens(child):
        # It may end, and then be reaped, at any point of this look.
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            ports = [each.laddr.port for each in child.net_connections("tcp")]
            return service.port in ports and not is_gone(child)
        return False

    def listeners():
        return list(filter(listens, psutil.Process(service.process.pid).children()))

    with Service(tmp_path, workers=0, api_processes=2) as service:
        (first,) = eventually(listeners)
        first.kill()
        (second,) = eventually(lambda: [each for each in listeners() if each != first])
        service.process.kill()
        eventually(lambda: is_gone(second))


def test_mistakes_get_one_line(tmp_path, monkeypatch):
    monkeypatch.setenv("TREEFOLD_DATA_DIR", str(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in complaint("serve", "--port", taken.getsockname()[1])
    monkeypatch.setenv("TREEFOLD_DATABASE_URL", "nonsense")
    assert "TREEFOLD_DATABASE_URL" in complaint("keys", "list")
    monkeypatch.setenv("TREEFOLD_MAX_TREES", "many")
    assert "TREEFOLD_MAX_TREES" in complaint("keys", "list")


def test_help_loads_nothing_heavy():
    code = "import sys, treefold.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "sqlalchemy", "fastapi", "httpx"} & set(loaded)


@pytest.mark.parametrize("name", Settings.model_fields)
def test_setting_is_documented(name):
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert f"| `TREEFOLD_{name.upper()}` |" in page.read_text()
