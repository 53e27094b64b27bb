"""A search that names only the target, against one default CatBoost fit, on the tables of accuracy/.

Both learn from the rows marked `train`. The loss on the others is log loss, with probabilities
clipped at 1e-6, or RMSE. Treefold is timed from its POST until the job has succeeded.
"""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import catboost
import numpy as np
import pandas as pd

from benchmarks.measuring import Line, running_service
from tests.support.service import Service


def loss_of(predicted: pd.DataFrame | np.ndarray, actual: pd.Series) -> float:
    """Probabilities have a column for each label, named by its text."""
    if isinstance(predicted, np.ndarray):
        return float(np.sqrt(np.mean((predicted - actual.to_numpy()) ** 2)))
    places = predicted.columns.get_indexer(actual.astype(str))
    own = np.where(places >= 0, predicted.to_numpy()[np.arange(len(actual)), places], 0)
    return float(-np.log(own.clip(1e-6)).mean())


def treefold_search(
    service: Service, frame: pd.DataFrame, target: str, task: str
) -> tuple[float, float, str]:
    dataset, test = service.upload(frame), frame[frame["split"] == "test"]
    start = time.perf_counter()
    job = service.search(dataset, target=target, task=task, holdout={"column": "split"})
    seconds, result = time.perf_counter() - start, job["result"]
    answer = service.http.post(
        f"/v1/models/{job['model_id']}/predict",
        content=test.to_csv(index=False),
        headers={"Content-Type": "text/csv"},
    ).json()
    is_number = task == "regression"
    predicted = (
        np.array(answer["predictions"]) if is_number else pd.DataFrame(answer["probabilities"])
    )
    leaves, rounds = (result["params"][name] for name in ("max_leaf_nodes", "n_estimators"))
    winner = f"{rounds} rounds of {leaves} leaves" if leaves else "a forest"
    return loss_of(predicted, test[target]), seconds, winner


def catboost_fit(frame: pd.DataFrame, target: str, task: str) -> tuple[float, float]:
    features, is_test = frame.drop(columns=[target, "split"]), frame["split"] == "test"
    texts = list(features.select_dtypes(exclude="number"))
    features[texts] = features[texts].astype(object).fillna("").astype(str)
    kind = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
    model = kind(cat_features=texts, verbose=False, allow_writing_files=False)
    start = time.perf_counter()
    model.fit(features[~is_test], frame[target][~is_test])
    seconds = time.perf_counter() - start
    if task == "regression":
        return loss_of(model.predict(features[is_test]), frame[target][is_test]), seconds
    shares = pd.DataFrame(
        model.predict_proba(features[is_test]), columns=model.classes_.astype(str)
    )
    return loss_of(shares, frame[target][is_test]), seconds


def run(data: Path) -> Iterator[Line]:
    ratios, times = [], []
    with running_service() as service:
        # The first job waits for a worker to start.
        service.train(service.upload(b"x,y\n1,a\n2,b\n3,a\n4,b\n5,a\n"), target="y")

        for name, target, task in pd.read_csv(data / "accuracy/losses.csv").to_numpy()[:, :3]:
            frame = pd.read_csv(data / f"accuracy/{name}.csv.gz")
            ours, seconds, winner = treefold_search(service, frame, target, task)
            theirs, their_seconds = catboost_fit(frame, target, task)
            ratios.append(ours / theirs)
            times.append((seconds, their_seconds))
            timing = f"{seconds:.1f} s against {their_seconds:.1f} s"
            notes = f"{ratios[-1]:.3f} of its loss; {timing}; {winner}"
            yield Line(name, ours, "CatBoost", theirs, "loss", notes=notes)
    mean = statistics.geometric_mean(ratios)
    yield Line(
        "Loss, geometric mean",
        mean,
        "CatBoost",
        1,
        "of its loss",
        notes=f"At worst {max(ratios):.3f}",
    )
    ours, theirs = np.sum(times, axis=0)
    yield Line("Time in all", ours, "CatBoost", theirs)
