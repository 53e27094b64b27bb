import io

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from tests.api.routes.test_explanations import FEATURES, rows_of, visits
from treefold.learning.model.file import load_model


def download(service, model, file_format):
    return service.http.get(f"/v1/models/{model}/download", params={"format": file_format})


def run_onnx(service, model, rows):
    session, feed = onnxruntime.InferenceSession(download(service, model, "onnx").content), {}
    for each in session.get_inputs():
        values = [row[each.name] for row in rows]
        if each.type == "tensor(string)":
            column = np.array(["" if value is None else str(value) for value in values], object)
        elif each.name == "seen":
            column = np.array(
                [pd.Timestamp(value).timestamp() if value else np.nan for value in values]
            )
        else:
            column = np.array(values, np.float64)
        feed[each.name] = column[:, None]
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


@pytest.mark.parametrize(
    ("algorithm", "target"),
    [
        ("id3", "churn"),
        ("random_forest", "churn"),
        ("voting_forest", "churn"),
        ("extra_trees", "spend"),
    ],
)
def test_onnx_runtime_answers_as_the_service_does(service, algorithm, target):
    job = service.train(
        service.upload(visits()), target=target, features=FEATURES, algorithm=algorithm
    )
    rows = rows_of(visits(700))
    expected, found = (
        service.predict(job["model_id"], rows),
        run_onnx(service, job["model_id"], rows),
    )
    assert found["prediction"].tolist() == expected["predictions"]
    if target == "churn":
        assert found["probabilities"].tolist() == [
            list(row.values()) for row in expected["probabilities"]
        ]


def test_onnx_reads_a_files_own_marks_and_the_usual_spellings(service):
    table = pd.DataFrame(
        [
            (size, grade, flag, town)
            for size in (-999, 1, 5)
            for grade in (1, 2)
            for flag in ("Yes", "No")
            for town in ("Oslo", "Bern")
        ],
        columns=["size", "grade", "flag", "town"],
    )
    table["y"] = np.where(table["size"] < 0, 100, table["size"]) + table.index % 8 / 10
    table["z"] = -table["y"]
    request = {"target": ["y", "z"], "algorithm": "cart", "categorical": ["grade"], "holdout": None}
    model = service.train(service.upload(table, missing="-999"), **request)["model_id"]
    spellings = [
        (1, "Yes", "Oslo"),
        ("2.0", "no", " Bern"),
        (2.0, True, "OSLO"),
        ("1", "false", "bern"),
    ]
    rows = [
        dict(zip(table, (size, *rest), strict=False))
        for size in (-999, -5, 5)
        for rest in spellings
    ]
    found, expected = run_onnx(service, model, rows), service.predict(model, rows)["predictions"]
    assert len({row["y"] for row in expected}) == len(rows)
    assert {name: values.tolist() for name, values in found.items()} == {
        f"prediction.{target}": [row[target] for row in expected] for target in "yz"
    }


def test_c45_downloads_as_joblib_but_not_as_onnx(service):
    request = {
        "target": "churn",
        "features": FEATURES,
        "algorithm": "c45",
        "model_name": "exported",
    }
    model_id = service.train(service.upload(visits()), **request)["model_id"]
    refusal = download(service, "exported", "onnx")
    assert (refusal.status_code, refusal.json()["code"]) == (422, "not_exportable")
    assert "missing value" in refusal.json()["detail"]

    response, rows = download(service, "exported@1", "joblib"), rows_of(visits(40))[:-1]
    assert response.headers["content-disposition"] == 'attachment; filename="exported-1.joblib"'
    assert response.headers["treefold-model-id"] == model_id
    model = load_model(io.BytesIO(response.content))
    assert (
        model.predict(pd.DataFrame(rows)).tolist() == service.predict(model_id, rows)["predictions"]
    )
