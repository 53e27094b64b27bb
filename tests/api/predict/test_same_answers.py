"""Every way of predicting gives the same answers, on categories, missing values and dates."""

import io
import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import treefold
from tests.support.orders import (
    FEATURES,
    download,
    orders,
    post,
    records,
    run_batch,
    tensors,
    train,
)
from treefold.learning.model.model import PredictionWarning


def new_orders():
    frame = orders(120, seed=5)[FEATURES[::-1]]
    frame.loc[3, "plan"] = "platinum"
    frame.loc[4, ["age", "floor", "member"]] = None  # Training saw no missing value in these.
    return frame


def fetch(service, ref, file_format):
    response = service.http.get(f"/v1/models/{ref}/download", params={"format": file_format})
    assert response.status_code == 200, response.text
    return response.content


def flat(answer):
    """An answer of `predict` in the columns that v2 and batches give."""
    table = pd.DataFrame(answer.get("probabilities")).add_prefix("probability_")
    return pd.DataFrame({"prediction": answer["predictions"], **table})


def answers_by_route(service, ref, frame):
    path, rows = f"/v1/models/{ref}", records(frame)
    columns = {name: [row[name] for row in rows] for name in frame}
    as_csv = {"content": frame.to_csv(index=False), "headers": {"Content-Type": "text/csv"}}
    split = json.dumps({"dataframe_split": frame.to_dict(orient="split")})
    invocations = f"{path}/invocations?probabilities=true"
    yield "rows", flat(post(service, f"{path}/predict", json={"rows": rows}))
    yield "columns", flat(post(service, f"{path}/predict", json={"columns": columns}))
    yield "CSV", flat(post(service, f"{path}/predict", **as_csv))
    yield "split", flat(post(service, invocations, content=split))
    yield "records", flat(post(service, invocations, json={"dataframe_records": rows}))
    yield "instances", flat(post(service, invocations, json={"instances": rows}))
    yield "inputs", flat(post(service, invocations, json={"inputs": columns}))
    yield "MLflow's CSV", flat(post(service, invocations, **as_csv))
    inferred = post(service, f"/v2/models/{ref}/infer", json={"inputs": tensors(frame)})
    yield "v2", pd.DataFrame({each["name"]: each["data"] for each in inferred["outputs"]})
    job = run_batch(service, ref, frame)
    yield "Parquet", pd.read_parquet(io.BytesIO(download(service, job, "parquet")))
    yield "JSON Lines", pd.DataFrame(map(json.loads, download(service, job, "jsonl").splitlines()))
    text = io.BytesIO(download(service, job, "csv"))
    yield "batch CSV", pd.read_csv(text, engine="pyarrow")
    model = treefold.load_model(io.BytesIO(fetch(service, ref, "joblib")))
    for dates in (frame["joined"], pd.to_datetime(frame["joined"])):
        with pytest.warns(PredictionWarning, match="platinum"):
            loaded = {"predictions": model.predict(frame.assign(joined=dates))}
            if not model.is_regression:
                loaded["probabilities"] = model.predict_proba(frame.assign(joined=dates))
        yield "load_model", flat(loaded)


def onnx_outputs(service, ref, frame):
    session = onnxruntime.InferenceSession(fetch(service, ref, "onnx"))
    seconds = (pd.to_datetime(frame["joined"]) - pd.Timestamp(0)).dt.total_seconds()
    frame, feeds = frame.assign(joined=seconds, floor=frame["floor"].astype("Int64")), {}
    for wanted in session.get_inputs():
        column = frame[wanted.name]
        is_text = wanted.type == "tensor(string)"
        values = column.astype("string").fillna("").to_numpy(object) if is_text else column
        feeds[wanted.name] = np.asarray(values, object if is_text else float).reshape(
            -1, *wanted.shape[1:]
        )
    return session.run(None, feeds)


def check_every_route(service, ref):
    frame = new_orders()
    answers = answers_by_route(service, ref, frame)
    _, expected = next(answers)
    assert expected["prediction"].nunique() > 1
    for route, answer in answers:
        assert answer.to_dict("list") == expected.to_dict("list"), route
    for number, row in enumerate(records(frame)[:10]):
        assert flat(service.predict(ref, [row])).iloc[0].tolist() == expected.iloc[number].tolist()
    predictions, *shares = onnx_outputs(service, ref, frame)
    assert predictions.ravel().tolist() == pytest.approx(expected["prediction"].tolist(), abs=1e-9)
    if expected.shape[1] > 1:
        np.testing.assert_allclose(shares[0], expected.iloc[:, 1:], atol=1e-12)
    return expected


def test_for_classes(service, churn):
    assert list(check_every_route(service, churn)) == [
        "prediction",
        "probability_No",
        "probability_Yes",
    ]


def test_for_numbers(service):
    assert list(check_every_route(service, train(service, "same-spend", "spend")["model_id"])) == [
        "prediction"
    ]


def test_with_a_threshold(service):
    model_id = train(service, "same-threshold", positive_class="Yes", threshold=0.15)["model_id"]
    answer = check_every_route(service, model_id)
    assert answer["probability_Yes"].between(0.15, 0.45).any()
    assert ((answer["prediction"] == "Yes") == (answer["probability_Yes"] >= 0.15)).all()


def test_for_several_targets(service):
    features = [name for name in FEATURES if name != "floor"]
    request = {"features": features, "categorical": [], "task": "classification"}
    ref = train(service, "same-several", ["churn", "floor"], **request)["model_id"]
    frame = orders(20, seed=6)[features]
    answer = service.predict(ref, records(frame))
    inferred = post(service, f"/v2/models/{ref}/infer", json={"inputs": tensors(frame)})
    columns = {each["name"]: each["data"] for each in inferred["outputs"]}
    assert columns["prediction_floor"] == [each["floor"] for each in answer["predictions"]]
    shares = [each["floor"]["2"] for each in answer["probabilities"]]
    assert columns["probability_floor=2"] == shares
    stored = download(service, run_batch(service, ref, frame), "parquet")
    assert pd.read_parquet(io.BytesIO(stored)).to_dict("list") == columns
    model = treefold.load_model(io.BytesIO(fetch(service, ref, "joblib")))
    assert model.predict(frame).tolist() == [list(each.values()) for each in answer["predictions"]]
    assert model.predict_proba(frame)["floor", 2].tolist() == shares
    with pytest.raises(ValueError, match="matched by name"):
        model.predict(frame.to_numpy())
