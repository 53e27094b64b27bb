"""Grid searches, from POST to `succeeded`, against GridSearchCV on all cores."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measuring import Line, median_seconds, running_service
from benchmarks.tables import CASES, Case
from tests.support.service import Service

BANKNOTE = {"max_depth": list(range(1, 20)), "min_samples_split": list(range(2, 20))}
ADVERTISEMENTS = {
    "n_estimators": [5, 10, 20, 50],
    "max_depth": [50, 150, 250],
    "min_samples_split": [2, 3],
    "min_samples_leaf": [1, 2, 3],
}
MIXED = {"max_depth": [6, 12, None], "min_samples_leaf": [1, 5, 20], "n_estimators": [25, 50, 100]}


def forests(case: Case, **params: Any) -> dict[str, Any]:
    kind = "RandomForestRegressor" if case.is_regression else "RandomForestClassifier"
    libraries = {"scikit-learn": "sklearn", "scikit-learn-intelex": "sklearnex"}
    return {
        name: getattr(import_module(f"{library}.ensemble"), kind)(**params)
        for name, library in libraries.items()
        if find_spec(library)
    }


def compare(service: Service, name: str, case: Case, peers: dict[str, Any], **request: Any) -> Line:
    """Both sides search all rows in five folds, then fit the winner."""
    scoring = "r2" if case.is_regression else "accuracy"
    request = {"target": case.target, "holdout": None, "scoring": scoring, **request}

    folds = (KFold if case.is_regression else StratifiedKFold)(5, shuffle=True, random_state=0)
    matrix, answers = case.ordinal().astype(np.float32), case.answers
    matrix = np.nan_to_num(matrix, nan=np.nanmin(matrix) - 1)  # Both peers are faster without NaN.
    if case.target == "column_1559":
        answers = 1 - answers  # F1 is that of the rarer class.
    dataset, jobs = service.upload(case.frame), []
    searches = {
        who: GridSearchCV(peer, request["grid"], scoring=request["scoring"], cv=folds, n_jobs=-1)
        for who, peer in peers.items()
    }
    works = {who: partial(search.fit, matrix, answers) for who, search in searches.items()}
    seconds = median_seconds(
        {"ours": lambda: jobs.append(service.search(dataset, **request)), **works}, budget=10
    )
    ours = seconds.pop("ours")
    fastest = min(seconds, key=seconds.__getitem__)
    best = jobs[-1]["result"]["cv"]["mean"]
    notes = f"Best score {best:.3f} against {searches[fastest].best_score_:.3f}"
    return Line(name, ours, f"GridSearchCV, {fastest}", seconds[fastest], notes=notes)


def run(data: Path) -> Iterator[Line]:
    banknote, ads, adult, housing = (
        CASES[name](data) for name in ("banknote", "advertisements", "adult", "California housing")
    )
    with running_service() as service:
        tree = {"scikit-learn": DecisionTreeClassifier()}
        yield compare(
            service, "Banknote, 342 candidates", banknote, tree, algorithm="cart", grid=BANKNOTE
        )
        # By Gini impurity, since the Intel extension leaves entropy to scikit-learn.
        settings = {"grid": ADVERTISEMENTS, "scoring": "f1"}
        yield compare(service, "Advertisements, 72 candidates", ads, forests(ads), **settings)
        for name, case in (("adult", adult), ("California housing", housing)):
            sample = case._replace(frame=case.frame.sample(10_000, random_state=0))
            yield compare(
                service, f"{name}, 10,000 rows, 27 candidates", sample, forests(case), grid=MIXED
            )
