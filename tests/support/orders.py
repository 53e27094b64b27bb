"""A table with categories, missing values and dates, and what the serving tests do with it."""

import json

import numpy as np
import pandas as pd

from tests.support.samples import customers

FEATURES = ["age", "plan", "income", "region", "joined", "member", "floor"]


def orders(n_rows=400, seed=0):
    random = np.random.default_rng(seed)
    frame = customers(n_rows, seed)
    joined = pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(0, 700, n_rows), "D")
    frame["joined"] = np.where(random.random(n_rows) < 0.1, None, joined.strftime("%Y-%m-%d"))
    frame["member"] = random.choice(["Yes", "No"], n_rows)
    frame["floor"] = random.integers(1, 5, n_rows)
    frame["spend"] += 10 * (joined.day_of_week > 4) + 3 * frame["floor"]
    frame["churn"] = frame["churn"].where(joined.month > 2, "Yes")
    return frame


def records(frame):
    return json.loads(frame.to_json(orient="records", double_precision=15))


def train(service, name, target="churn", frame=None, **request):
    dataset = service.upload(orders() if frame is None else frame)
    defaults = {"features": FEATURES, "categorical": ["floor"], "params": {"n_estimators": 10}}
    return service.train(dataset, target=target, model_name=name, **defaults | request)


def tensors(frame):
    return [
        {
            "name": name,
            "shape": [len(frame)],
            "datatype": "FP64" if frame[name].dtype.kind in "if" else "BYTES",
            "data": [row[name] for row in records(frame[[name]])],
        }
        for name in frame
    ]


def post(service, path, status=200, **request):
    response = service.http.post(path, **request)
    assert response.status_code == status, response.text
    return response.json()


def run_batch(service, ref, table, **request):
    body = {"dataset_id": service.upload(table)["id"], **request}
    return service.finish(post(service, f"/v1/models/{ref}/batches", 202, json=body))


def download(service, job, file_format):
    response = service.http.get(f"/v1/jobs/{job['id']}/download", params={"format": file_format})
    assert response.status_code == 200, response.text
    return response.content
