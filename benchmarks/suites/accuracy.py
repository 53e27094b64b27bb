"""A default random forest's score on every real table, beside scikit-learn's on the same folds."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_score

from benchmarks.measuring import Line, running_service
from benchmarks.tables import CASES, Case, headerless
from tests.support.service import Service

N_FOLDS = 3


def _arff(path: Path) -> Case:
    head, rows = path.read_text().lower().split("@data")
    names = [line.split()[1] for line in head.splitlines() if line.startswith("@attribute")]
    options = {"na_values": "?", "keep_default_na": False, "skipinitialspace": True, "comment": "%"}
    return Case(pd.read_csv(io.StringIO(rows), names=names, dtype=str, **options), names[-1])


def real_tables(data: Path) -> Iterator[tuple[str, Case]]:
    """Without identifiers, and without columns that add up to the target."""

    def read(name: str, *left_out: str, **options: object) -> pd.DataFrame:
        return pd.read_csv(data / "real" / name, **options).drop(columns=list(left_out))

    for name in ("adult", "letter", "California housing"):
        yield name, CASES[name](data)
    yield (
        "adult.test",
        Case(read("adult.test", skiprows=1, header=None, na_values=" ?").add_prefix("c"), "c14"),
    )
    yield "bank", Case(read("bank-full.csv", sep=";"), "y")
    yield "mushroom", headerless(data / "real/agaricus-lepiota.data", target=0)
    yield "soybean", _arff(data / "real/soybean.arff")
    yield "weather", _arff(data / "real/weather.nominal.arff")
    yield (
        "Titanic",
        Case(
            read("titanic_kaggle_train.csv", "PassengerId", "Name", "Ticket", "Cabin"),
            "Survived",
        ),
    )
    yield "telco", Case(read("telco_customer_churn.csv", "customerID", na_values=" "), "Churn")
    yield (
        "bike",
        Case(
            read("bike_sharing_hour.csv", "instant", "dteday", "casual", "registered"), "cnt", True
        ),
    )
    energy = pd.read_excel(data / "real/ENB2012_data.xlsx", engine="calamine")
    yield "energy", Case(energy.iloc[:768, :9], "Y1", True)
    flights = CASES["flights"](data)
    yield "flights", flights._replace(frame=flights.frame.sample(30_000, random_state=0))


def compare(service: Service, name: str, case: Case) -> Line:
    n_rows, features = len(case.frame), case.features
    encodings = {"ordinal": case.ordinal()}
    if name != "flights" and len(features.select_dtypes(exclude="number").columns):
        encodings["one-hot"] = pd.get_dummies(features).to_numpy(np.float32)
    peer = RandomForestRegressor if case.is_regression else RandomForestClassifier
    scores: dict[str, list[float]] = {who: [] for who in ("ours", *encodings)}
    for seed in range(3 if n_rows > 5_000 else 20 if n_rows > 100 else 200):
        fold = np.random.default_rng(seed).permutation(n_rows) % N_FOLDS
        job = service.train(
            service.upload(case.frame.assign(fold=fold)),
            target=case.target,
            features=list(features),
            scoring="r2" if case.is_regression else "accuracy",
            cv={"kind": "column", "column": "fold"},
            holdout=None,
            seed=seed,
        )
        scores["ours"].append(job["result"]["cv"]["mean"])
        for encoding, matrix in encodings.items():
            forest = peer(n_jobs=-1, random_state=seed)
            scores[encoding].append(
                cross_val_score(forest, matrix, case.answers, cv=PredefinedSplit(fold)).mean()
            )
    means = {who: 100 * float(np.mean(each)) for who, each in scores.items()}
    ours, better = means.pop("ours"), max(encodings, key=means.__getitem__)
    unit = "% R2" if case.is_regression else "% right"
    return Line(
        name, ours, better, means[better], unit, True, f"{ours - means[better]:+.2f} points"
    )


def run(data: Path) -> Iterator[Line]:
    with running_service() as service:
        for name, case in real_tables(data):
            yield compare(service, name, case)
