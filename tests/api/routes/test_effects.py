"""Partial dependence, and each row's reasons in a batch."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import partial_dependence
from typer.testing import CliRunner

from tests.support.samples import customers
from treefold import load_model
from treefold.cli import app
from treefold.errors import InvalidInput

JOBS = {
    "number": {"target": "spend", "algorithm": "random_forest"},
    "two classes": {"target": "churn", "algorithm": "gradient_boosting"},
    "three classes": {"target": "plan", "algorithm": "gradient_boosting"},
    "two targets": {"target": ["plan", "churn"], "algorithm": "extra_trees"},
}


def table(n_rows=300):
    frame = customers(n_rows).astype({"age": float})
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(n_rows) * 37 % 200, "D")
    frame["spend"] += 30 * (days.day_of_week >= 5)
    return frame.assign(joined=days.strftime("%Y-%m-%d")).astype({"joined": object})


class Answers(RegressorMixin, BaseEstimator):
    """A model's numbers or probabilities, for scikit-learn to average."""

    def __init__(self, model):
        self.model = model

    def __sklearn_is_fitted__(self):
        return True

    def fit(self, frame, target):
        return self

    def predict(self, frame):
        model = self.model
        return (
            model.predict(frame) if model.is_regression else model.predict_proba(frame).to_numpy()
        )


@pytest.fixture(scope="module", params=JOBS)
def trained(request, service, client, tmp_path_factory):
    """The id and the file of a model whose dataset is gone."""
    dataset, file = service.upload(table()), tmp_path_factory.mktemp("effects") / "model.joblib"
    fields = {"holdout": None, "params": {"n_estimators": 10}, **JOBS[request.param]}
    model_id = service.train(dataset, **fields)["model_id"]
    client.delete_dataset(dataset["id"])
    client.download_model(model_id, file)
    return model_id, file


@pytest.mark.parametrize("feature", ["age", "region", "joined"])
def test_effects_equal_scikit_learns(client, trained, feature):
    frame, model = table(), load_model(trained[1])
    effect = client.effects(trained[0], feature)
    assert 4 <= len(effect.values) <= 20 and set(effect.values) <= set(frame[feature])
    values = np.array(effect.values, float if feature == "age" else object)
    expected = partial_dependence(
        Answers(model), frame, [feature], custom_values={feature: values}, method="brute"
    )["average"]
    expected = expected if model.positive is None else expected[[model.positive]]
    np.testing.assert_allclose(list(effect.lines().values()), expected, rtol=1e-12)
    assert model.effects(feature, frame) == effect


def test_effects_move_with_the_model_and_are_shown(service, client, trained):
    model_id, effect = trained[0], client.effects(trained[0], "age")
    portable = service.http.get(f"/v1/models/{model_id}/download?format=portable").content
    imported = service.http.post("/v1/models?name=moved-effects", content=portable)
    assert imported.status_code == 201, imported.text
    assert client.effects(imported.json()["id"], "age") == effect
    assert service.http.get(f"/ui/models/{model_id}/effects").text.count('class="plot"') >= 3
    words = ["models", "effects", model_id, "region"]
    assert "north" in CliRunner().invoke(app, words, env={"TREEFOLD_URL": service.url}).stdout
    with pytest.raises(InvalidInput, match="no feature 'aeg'"):
        client.effects(model_id, "aeg")
    with pytest.raises(InvalidInput, match="'moon' is no value"):
        load_model(trained[1]).effects("region", table(), ["north", "moon"])


def test_a_batch_gives_each_rows_top_reasons(service, client, trained):
    (model_id, file), frame = trained, table(1_200)
    job = client.wait(client.batch(model_id, client.upload(frame), reasons=2, probabilities=False))
    download = service.http.get(f"/v1/jobs/{job.id}/download?format=parquet").content
    answers, model = pd.read_parquet(io.BytesIO(download)), load_model(file)
    pd.testing.assert_frame_equal(answers, model.predict_reasons(frame, 2))
    assert list(answers) == job.result["columns"]

    suffix = "_churn" if len(model.outputs) > 1 else ""
    explained = client.explain(model_id, frame.tail(20))
    for (_, row), by_feature in zip(
        answers.tail(20).iterrows(), explained.contributions, strict=True
    ):
        own = {name: each["churn"] if suffix else each for name, each in by_feature.items()}
        if not model.is_regression:
            own = {name: each[row[f"prediction{suffix}"]] for name, each in own.items()}
        for place, name in enumerate(sorted(own, key=lambda name: -abs(own[name]))[:2], 1):
            assert row[f"reason_{place}{suffix}"] == name
            assert row[f"contribution_{place}{suffix}"] == pytest.approx(own[name])


def test_a_feature_that_did_nothing_is_no_reason(service, client):
    dataset = service.upload(table())
    job = service.train(dataset, target="churn", algorithm="cart", params={"max_depth": 1})
    batch = client.wait(client.batch(job["model_id"], dataset["id"], reasons=2))
    answers = pd.read_csv(io.BytesIO(service.http.get(f"/v1/jobs/{batch.id}/download").content))
    assert answers["reason_1"].nunique() == 1 and answers["reason_2"].isna().all()
