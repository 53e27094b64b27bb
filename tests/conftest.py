import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.locked import FRIEND, LockedService
from tests.support.orders import FEATURES, orders, records, train
from tests.support.service import UNSHARE, Service, open_context
from treefold import Client
from treefold.learning.algorithms.warm_up import warm_up_boosting, warm_up_training

os.environ.update(DO_NOT_TRACK="1", AWS_EC2_METADATA_DISABLED="true")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def kernels():
    """Compile once, before the servers that tests start would each wait for it."""
    if os.environ.get("PYTEST_XDIST_WORKER") == "gw1":  # From the other end, to share the work.
        warm_up_boosting()
    warm_up_training()


@pytest.fixture(scope="session")
def data():
    """The folder of real tables, which the repository does not carry."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("TEST_DATA_DIR", default))
    if not folder.is_dir():
        pytest.skip(f"The real tables are not in {folder}; set TEST_DATA_DIR to their folder.")
    return folder


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One running service that tests share, so each must use model names of its own."""
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture
def context(tmp_path):
    """An empty store, with no server and no workers."""
    with open_context(tmp_path / "data") as opened:
        yield opened


@pytest.fixture(scope="session")
def locked(tmp_path_factory):
    """Two API processes with keys, and no workers, so its jobs stay queued."""
    settings = {"api_processes": 2, "max_request_bytes": 10_000, "cors_origins": FRIEND}
    with LockedService(tmp_path_factory.mktemp("locked"), workers=0, **settings) as running:
        yield running


@pytest.fixture(scope="session")
def churn(service):
    """The id of the model `orders-churn`, which no test changes."""
    return train(service, "orders-churn")["model_id"]


@pytest.fixture
def row():
    return records(orders(30, seed=1)[FEATURES].dropna())[0]


@pytest.fixture(scope="session")
def client(service):
    with Client(service.url, api_key="") as connected:
        yield connected


@pytest.fixture(autouse=True)
def no_settings_of_the_user(monkeypatch):
    """Tests must reach only the services that they start."""
    for name in [name for name in os.environ if name.startswith("TREEFOLD_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def treefold_on_path(tmp_path_factory, monkeypatch):
    """`treefold` as this test's Python has it, installed or not."""
    folder = tmp_path_factory.mktemp("bin")
    (folder / "treefold").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m treefold "$@"\n')
    (folder / "treefold").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def can_mount():
    if not shutil.which(UNSHARE[0]) or subprocess.call([*UNSHARE, "true"]):
        pytest.skip("This machine does not let a process have mounts of its own.")
