import pytest

from tests.access.locked import FRIEND, LockedService


@pytest.fixture(scope="package")
def locked(tmp_path_factory):
    """Two API processes with keys, and no workers, so its jobs stay queued."""
    settings = {"api_processes": 2, "max_request_bytes": 10_000, "cors_origins": FRIEND}
    with LockedService(tmp_path_factory.mktemp("locked"), workers=0, **settings) as running:
        yield running
