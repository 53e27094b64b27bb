import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.service import Service, open_context
from treefold.learning.warming import warm_training

os.environ.update(DO_NOT_TRACK="1", AWS_EC2_METADATA_DISABLED="true")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def kernels():
    """Compile once, before the servers that tests start would each wait for it."""
    warm_training()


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
