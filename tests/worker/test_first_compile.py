import psutil
import pytest

from tests.support.samples import customers
from tests.support.service import Service
from tests.support.waiting import eventually


@pytest.mark.slow
def test_a_helper_shares_the_first_compile_and_then_leaves(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "no-kernels-yet"))
    with Service(tmp_path / "data") as service:

        def helpers():
            family = psutil.Process(service.process.pid).children(recursive=True)
            names = (each.info["name"] for each in psutil.process_iter(["name"]) if each in family)
            return sum(name.startswith("treefold-compil") for name in names)

        eventually(helpers)
        job = service.search(service.upload(customers()), target="churn")
        assert job["result"]["holdout"]["accuracy"] > job["result"]["baseline"]["accuracy"]
        eventually(lambda: not helpers(), 300)
        tree = service.train(service.upload(customers()), target="churn", algorithm="c45")
        assert not tree["progress"]["compile_seconds"]
