"""Times, percentages and numbered labels, from the upload to each use of the model."""

import numpy as np
import onnxruntime
import pytest

from tests.support.orders import download, post, run_batch

SHIFTS = [(f"{hour}:30", "day" if hour > 8 else "night") for hour in range(18)]


def upload(service, rows, **options):
    lines = ["x,y", *(f"{x},{y}" for x, y in rows)]
    return service.upload("\n".join(lines).encode(), **options)


def train(service, dataset, **request):
    fixed = {"target": "y", "features": ["x"], "algorithm": "cart", "holdout": None}
    return service.train(dataset, **fixed, **request)["model_id"]


def answers(service, model, *values):
    return service.predict(model, [{"x": value} for value in values])["predictions"]


def test_a_time_of_day_is_a_feature_everywhere(service):
    dataset = upload(service, SHIFTS)
    model = train(service, dataset)
    assert answers(service, model, "8:59", "9:01 AM", 9 * 3600 + 1) == ["night", "day", "day"]
    [profile, _] = service.get(f"/v1/datasets/{dataset['id']}/profile")["columns"]
    assert (profile["min"], profile["max"]) == (1800, 63_000)
    assert "x <= 09:00:00" in service.http.get(f"/v1/models/{model}/tree").text
    graph = service.http.get(f"/v1/models/{model}/download", params={"format": "onnx"}).content
    labels, *_ = onnxruntime.InferenceSession(graph).run(None, {"x": np.array([[3e4], [4e4]])})
    assert labels.ravel().tolist() == ["night", "day"]
    job = run_batch(service, model, b"x\n8:30\n", keep_columns=["x"], probabilities=False)
    assert download(service, job, "csv").split()[1] == b'"8:30","night"'
    pages = [f"datasets/{dataset['id']}/{page}" for page in ("rows", "histograms")]
    for page in (*pages, f"models/{model}/predict?row=0"):
        assert "00:30:00" in service.http.get(f"/ui/{page}").text


@pytest.mark.parametrize("stated", [{}, {"task": "classification"}])
def test_classes_keep_the_files_spelling(service, stated):
    dataset = upload(service, enumerate(["2.5", "2.50", "2.75"] * 4))
    assert dataset["columns"][1]["type"] == "number"
    assert answers(service, train(service, dataset, **stated), 0, 1, 2) == ["2.5", "2.50", "2.75"]


def test_a_categorical_feature_keeps_the_files_spelling(service):
    dataset = upload(service, [("2.5", "a"), ("2.50", "b"), ("2.75", "c")] * 4)
    assert answers(service, train(service, dataset, categorical=["x"]), "2.5", "2.50") == ["a", "b"]


def test_retraining_keeps_the_scale_of_percentages(service):
    rows = [(f"{n}%", "low" if n < 30 else "high") for n in range(0, 60, 5)]
    model = train(service, upload(service, rows, percent="points"))
    later = {"dataset_id": upload(service, rows)["id"]}
    again = service.finish(post(service, f"/v1/models/{model}/retrain", 202, json=later))
    assert answers(service, again["model_id"], 10, "10%", 50, "50%") == ["low"] * 2 + ["high"] * 2


def test_a_very_wide_table_is_profiled_when_asked(service):
    lines = [[f"c{n}" for n in range(2001)], ["1"] * 2001, ["3"] * 2001]
    dataset = service.upload("\n".join(map(",".join, lines)).encode())
    path = f"/v1/datasets/{dataset['id']}"
    profile = service.get(f"{path}/profile", offset=2000)
    assert (profile["total"], [each["mean"] for each in profile["columns"]]) == (2001, [2])
    split = service.get(f"{path}/histograms", target="c0", limit=1)
    assert split["columns"][0]["counts"] == [[1, 0], [0, 1]]
