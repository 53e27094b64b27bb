import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.api.predict.real_clients.environments import python_for
from tests.support.orders import FEATURES, orders, records, train

pytestmark = pytest.mark.slow

ENVIRONMENTS = {
    "triton": "mlserver",
    "mlserver": "mlserver",
    "kserve": "kserve",
    "mlflow": "kserve",
}


@pytest.fixture(scope="module", params=["churn", "spend"])
def model(request, service):
    train(service, f"clients-{request.param}", request.param)
    return f"clients-{request.param}"


@pytest.mark.parametrize("client", ENVIRONMENTS)
def test_an_unmodified_client_gets_the_same_answers(service, model, client):
    rows = records(orders(60, seed=11)[FEATURES])
    program = [python_for(ENVIRONMENTS[client]), "-I", Path(__file__).with_name("calls.py")]
    done = subprocess.run(
        [*program, client, str(service.port), model],
        input=json.dumps(rows),
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true", "NO_PROXY": "127.0.0.1"},
    )
    assert done.returncode == 0, done.stderr
    answers, error = json.loads(done.stdout.splitlines()[-1])
    expected = service.predict(model, rows)["predictions"]
    assert len(answers) >= 2
    assert answers == [expected] * len(answers)
    assert "lacks 'age'" in error
