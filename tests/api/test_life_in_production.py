"""One model, from its training to a second service, by the client and the command line."""

import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.support.receiver import Receiver
from tests.support.samples import customers
from tests.support.service import Service
from tests.support.waiting import eventually
from treefold import Client
from treefold.cli import app

pytestmark = pytest.mark.slow


def run(service, *words):
    result = CliRunner().invoke(
        app, [*map(str, words), "--url", service.url], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in words else result.stdout


@pytest.mark.filterwarnings("ignore:Column 'income' holds")  # The incomes differ on purpose.
def test_the_life_of_a_model(service, tmp_path):
    before = customers(3000).drop(columns="spend")
    # Incomes have halved and habits have not, so the old model now expects too many to leave.
    after = customers(1500, seed=1).drop(columns="spend")
    after["income"] /= 2
    ids = [f"c{n}" for n in after.index]
    with (
        Receiver() as receiver,
        Service(tmp_path / "data", api_processes=2, webhook_hosts=receiver.host) as first,
        Client(first.url) as client,
    ):
        secret = run(first, "webhooks", "create", receiver.url).strip()
        job = client.wait(
            client.search(
                client.upload(before),
                "churn",
                algorithm="gradient_boosting",
                grid={"max_leaf_nodes": [4, 8]},
                model_name="living",
            )
        )
        assert receiver.wait_for(secret, "job.succeeded", id=job.id)["model_id"] == job.model_id

        client.predict("living", customers(300, seed=2))
        assert not any(
            each.drifted for each in eventually(lambda: client.monitoring("living").drift)
        )
        for start in range(0, 1500, 100):
            with Client(first.url) as caller:  # A new connection may meet either process.
                caller.predict_rows(
                    "living", after[start : start + 100], ids=ids[start : start + 100]
                )
        eventually(lambda: client.monitoring("living").outcomes.n_answers == 1500)
        seen = client.monitoring("living")
        assert seen.n_rows == 1800
        assert [each.feature for each in seen.drift if each.drifted] == ["income"]
        assert (
            receiver.wait_for(secret, "drift.detected", name="living")["drift"][0]["feature"]
            == "income"
        )

        after.assign(id=ids)[["id", "churn"]].to_csv(truth := tmp_path / "truth.csv", index=False)
        assert "1,500 match" in run(first, "models", "outcomes", "living", truth)
        live = client.monitoring("living").outcomes
        assert live.n_rows == 1500 and live.metrics["log_loss"] > live.holdout["log_loss"]
        assert "Inputs: 1 of 4 have drifted" in run(first, "models", "monitor", "living")

        after.to_csv(newer := tmp_path / "newer.csv", index=False)
        assert "living@current is now version 2" in run(
            first, "models", "retrain", "living", newer, "--promote"
        )
        receiver.wait_for(secret, "alias.moved", version=2, reason="retraining")
        assert "now version 1" in run(first, "models", "rollback", "living")
        receiver.wait_for(secret, "alias.moved", version=1, reason="rollback")
        eventually(lambda: client.predict_rows("living", after[:1]).model_id == job.model_id)
        assert "rollback" in run(first, "models", "history", "living")
        assert run(first, "models", "prune", "--keep", 0, "--dry-run") == "Would delete living@2.\n"
        [webhook] = run(first, "webhooks", "--json")
        assert "delivered" in run(first, "webhooks", "deliveries", webhook["id"])

        run(first, "models", "describe", "living@2", "For lower incomes", "--tag", "team=web")
        run(first, "models", "download", "living@2", "-o", file := tmp_path / "living.portable")
        moved = run(service, "models", "import", file, "--json")
        assert (moved["description"], moved["tags"]) == ("For lower incomes", {"team": "web"})
        with Client(service.url) as second:
            pd.testing.assert_frame_equal(
                second.predict("living", before), client.predict("living@2", before)
            )
            assert second.report("living").metrics == client.report("living@2").metrics
            assert second.monitoring("living").drift[0].feature == "income"
            assert (
                second.wait(second.evaluate("living", second.upload(after))).result["n_seen"]
                >= 1200
            )
            assert second.wait(second.retrain("living", second.upload(before))).kind == "search"
        for tab in ("", "/report", "/tree", "/drawing", "/predict", "/monitoring", "/use"):
            assert service.http.get(f"/ui/models/living{tab}").status_code == 200
        assert run(first, "jobs", "prune", "--older-than", 0).count("Deleted") == 2
