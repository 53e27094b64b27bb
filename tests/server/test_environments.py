"""Machines on which the service must run jobs, or else say why it cannot."""

import re
from pathlib import Path

import pytest

from tests.support.samples import customers
from tests.support.service import Service
from tests.support.waiting import eventually
from treefold.core.jit.cache import cache_folder
from treefold.settings import Settings

# Python runs this as it starts. While the flag is there, a job process cannot import what it needs.
BROKEN_INSTALLATION = """
import os, sys
if "--multiprocessing-fork" in sys.argv and os.path.exists({flag!r}):
    sys.modules["treefold.operations.jobs.run"] = None
"""


@pytest.mark.slow
def test_workers_that_cannot_start_say_why_until_they_can(tmp_path, capfd):
    flag = tmp_path / "broken"
    flag.touch()
    (tmp_path / "sitecustomize.py").write_text(BROKEN_INSTALLATION.format(flag=str(flag)))
    service = Service(tmp_path / "data", api_processes=2)
    others = service.environment.get("PYTHONPATH", "")
    service.environment["PYTHONPATH"] = f"{tmp_path}:{others}".rstrip(":")
    service.ready_path = "/health/live"
    cause = "ModuleNotFoundError: import of treefold.operations.jobs.run halted"

    def readiness():
        """On new connections, which reach both API processes."""
        return [
            service.http.get("/health/ready", headers={"Connection": "close"}) for _ in range(30)
        ]

    with service:
        job = service.submit("trainings", service.upload(customers(100)), target="churn")
        eventually(lambda: cause in str(service.get(f"/v1/jobs/{job['id']}")["warnings"]))
        eventually(
            lambda: all(each.status_code == 503 and cause in each.text for each in readiness())
        )
        assert cause in capfd.readouterr().err
        flag.unlink()
        assert cause not in str(service.finish(job)["warnings"])
        eventually(lambda: all(each.is_success for each in readiness()))


@pytest.mark.slow
def test_a_read_only_machine_uses_the_kernels_that_it_came_with(tmp_path, can_mount):
    kernels, temporary = cache_folder("locks").parent, tmp_path / "tmp"
    temporary.mkdir()
    service = Service(tmp_path / "data", workers=1)
    service.environment |= {
        "HOME": "/nonexistent",
        "NUMBA_CACHE_DIR": str(kernels),
        "TMPDIR": str(temporary),
    }
    service.mount_first("-o", "bind,ro", kernels, kernels)
    with service:
        service.train(service.upload(customers(100)), target="churn", model_name="m")
        assert service.predict("m", customers(5).dropna().to_dict("records"))["predictions"]
    copies = list(temporary.glob("treefold-kernels-*/*/*/*.nbi"))
    assert copies
    for copy in copies:  # Compiling would have written the index anew.
        assert copy.read_bytes() == kernels.joinpath(*copy.parts[-3:]).read_bytes()


def test_the_port_that_kubernetes_injects_is_ignored(monkeypatch):
    monkeypatch.setenv("TREEFOLD_PORT", "tcp://10.0.0.11:80")
    assert Settings().port == 8000


def test_the_image_s_build_step_names_code_that_exists():
    dockerfile = (Path(__file__).parents[2] / "Dockerfile").read_text()
    [code] = re.findall(r'RUN python -c "(.*)"', dockerfile)
    exec(code)
