"""Nested folds, first reports and evaluations over HTTP, against the same work in scikit-learn."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measuring import Line, median_seconds, running_service
from benchmarks.tables import CASES, Case
from tests.support.service import Service

_GRID = {"max_depth": [2, 4, 6, 8, 12, 16], "min_samples_split": [2, 10, 40]}


def run(data: Path) -> Iterator[Line]:
    with running_service() as service:
        for name in ("banknote", "adult"):
            case = CASES[name](data)
            yield _nested(service, name, case)
            yield _report_against_peer(service, name, case)
        for name in ("banknote", "advertisements", "flights"):
            yield from _report_and_evaluation(service, name, CASES[name](data))


def _nested(service: Service, name: str, case: Case) -> Line:
    dataset, matrix, answers = service.upload(case.frame), case.ordinal(), case.answers
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    peer = GridSearchCV(DecisionTreeClassifier(), _GRID, cv=folds)
    request = {"target": case.target, "algorithm": "cart", "scoring": "accuracy", "holdout": None}
    ours, theirs = median_seconds(
        {
            "ours": lambda: service.search(dataset, grid=_GRID, nested=True, **request),
            "theirs": lambda: cross_val_score(peer, matrix, answers, cv=folds, n_jobs=-1),
        },
        repeats=3,
        budget=10,
    ).values()
    return Line(f"Nested 5 x 5 folds, 18 candidates, {name}", ours, "GridSearchCV", theirs)


def _first_report_seconds(service: Service, job: dict[str, Any]) -> float:
    start = time.perf_counter()
    service.get(f"/v1/models/{job['model_id']}/report")
    return time.perf_counter() - start


def _report_against_peer(service: Service, name: str, case: Case) -> Line:
    """Both shuffle each feature 5 times among the same rows, for a forest of 100 trees."""
    dataset, matrix, answers = service.upload(case.frame), case.ordinal(), case.answers
    test = pd.RangeIndex(len(matrix))[::5][:2_500]
    train = pd.RangeIndex(len(matrix)).difference(test)
    request = {"scoring": "accuracy", "holdout": {"rows": {"test": test.tolist()}}}
    jobs = [service.train(dataset, target=case.target, **request) for _ in range(3)]
    ours = sorted(_first_report_seconds(service, job) for job in jobs)[1]
    forest = RandomForestClassifier(n_jobs=-1).fit(matrix[train], answers[train])
    forest.set_params(n_jobs=1)
    [theirs] = median_seconds(
        {"theirs": lambda: permutation_importance(forest, matrix[test], answers[test], n_jobs=-1)},
        repeats=3,
    ).values()
    notes = "The peer gives no intervals or curves"
    return Line(f"First report, {name}", ours, "permutation_importance", theirs, notes=notes)


def _report_and_evaluation(service: Service, name: str, case: Case) -> Iterator[Line]:
    dataset = service.upload(case.frame)
    job = service.train(dataset, target=case.target)
    notes = f"{job['result']['size']['n_nodes']:,} nodes"
    yield Line(
        f"First report, default forest, {name}", _first_report_seconds(service, job), notes=notes
    )
    path, body = f"/v1/models/{job['model_id']}/evaluations", {"dataset_id": dataset["id"]}
    [seconds] = median_seconds(
        {"ours": lambda: service.finish(service.http.post(path, json=body).json())}, repeats=3
    ).values()
    yield Line(
        f"Evaluation on the whole table, {name}", seconds, notes=f"{dataset['n_rows']:,} rows"
    )
