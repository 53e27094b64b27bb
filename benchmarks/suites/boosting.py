"""One boosted fit of 200 rounds and 31 leaves, and predicting 100,000 rows with it, on all cores.

Text columns are pandas categories. Peers get those with over 255 values as codes, which is their
fastest form and the only one that scikit-learn takes.
Treefold's first prediction is timed, with all that it sets up.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble
from sklearn.metrics import accuracy_score, r2_score

import treefold
from benchmarks.measuring import Line, median_seconds
from benchmarks.peers import OURS, take
from benchmarks.tables import CASES, Case
from treefold.core.jit.threads import all_cores

TABLES = ("telco", "adult", "letter", "California housing", "flights", "1,000,000 x 28")
ROUNDS, LEAVES, RATE = 200, 31, 0.1


def boosters(case: Case) -> dict[str, tuple[Callable[[], Any], Any]]:
    """How to make each library's model, and the table in the form that it takes."""
    kind = "Regressor" if case.is_regression else "Classifier"
    texts = list(case.features.select_dtypes(exclude="number"))
    inputs = narrow = case.features.astype(dict.fromkeys(texts, "category"))
    if not texts:
        inputs = narrow = case.ordinal().astype(np.float32)
    elif many := [name for name in texts if inputs[name].nunique() > 255]:
        narrow = inputs.assign(**{name: inputs[name].cat.codes for name in many})
    same = {"learning_rate": RATE, "random_state": 0}
    ours = {"max_leaf_nodes": LEAVES, "early_stopping": False, **same}
    light = {"num_leaves": LEAVES, "verbose": -1, "n_jobs": all_cores(), **same}
    xgb = {"grow_policy": "lossguide", "max_leaves": LEAVES, "max_depth": 0, **same}
    return {
        OURS: (partial(getattr(treefold, f"Boosting{kind}"), ROUNDS, **ours), inputs),
        "LightGBM": (
            partial(getattr(lightgbm, f"LGBM{kind}"), n_estimators=ROUNDS, **light),
            narrow,
        ),
        "XGBoost": (
            partial(
                getattr(xgboost, f"XGB{kind}"), n_estimators=ROUNDS, enable_categorical=True, **xgb
            ),
            narrow,
        ),
        "scikit-learn": (
            partial(getattr(ensemble, f"HistGradientBoosting{kind}"), max_iter=ROUNDS, **ours),
            narrow,
        ),
    }


def against_fastest(work: str, seconds: dict[str, float], notes: dict[str, str]) -> Line:
    ours = seconds.pop(OURS)
    fastest = min(seconds, key=seconds.__getitem__)
    peers = [
        f"{who} {theirs / ours:.1f}x {notes.get(who, '')}".strip()
        for who, theirs in seconds.items()
    ]
    return Line(
        work,
        ours,
        fastest,
        seconds[fastest],
        notes="; ".join(filter(None, [notes.get(OURS), *peers])),
    )


def compare(name: str, case: Case) -> tuple[Line, Line]:
    order = np.random.default_rng(0).permutation(len(case.frame))
    n_test = min(len(order) // 5, 20_000)
    train, test, answers = np.sort(order[n_test:]), order[:n_test], case.answers
    everyone, models = boosters(case), {}

    def fit(who: str, inputs: Any) -> None:
        models[who] = everyone[who][0]().fit(inputs, answers[train])

    works = {who: partial(fit, who, take(inputs, train)) for who, (_, inputs) in everyone.items()}
    seconds = median_seconds(works, repeats=5, budget=3)
    metric = r2_score if case.is_regression else accuracy_score
    scores = {
        who: f"({metric(answers[test], models[who].predict(take(inputs, test))):.3f})"
        for who, (_, inputs) in everyone.items()
    }
    scores[OURS] = f"{'R2' if case.is_regression else 'Accuracy'} {scores[OURS]}"
    fitting = against_fastest(f"Fit: {name}", seconds, scores)

    rows = np.random.default_rng(0).integers(0, len(case.frame), 100_000)
    inputs = take(everyone[OURS][1], rows)
    start = time.perf_counter()
    models[OURS].predict(inputs)
    first_call = time.perf_counter() - start
    theirs = take(everyone["LightGBM"][1], rows)
    works = {who: partial(models[who].predict, theirs) for who in ("LightGBM", "XGBoost")}
    works["ONNX Runtime"] = _onnx_runtime(case, train[:20_000], rows)
    seconds = median_seconds(works, repeats=3, budget=1) | {OURS: first_call}
    return fitting, against_fastest(f"Predict: {name}", seconds, {})


def _onnx_runtime(case: Case, train: np.ndarray, rows: np.ndarray) -> Callable[[], object]:
    """LightGBM's model of the same size on float32 codes, which is the form that converts."""
    import onnxmltools
    import onnxruntime
    from onnxmltools.convert.common.data_types import FloatTensorType

    matrix = case.ordinal().astype(np.float32)
    model = boosters(case)["LightGBM"][0]().fit(matrix[train], case.answers[train])
    inputs = [("X", FloatTensorType([None, matrix.shape[1]]))]
    graph = onnxmltools.convert_lightgbm(model, initial_types=inputs, zipmap=False)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return partial(session.run, None, {"X": matrix[rows]})


def many_categories() -> Iterator[Line]:
    """200 levels, each with an effect of its own."""
    random = np.random.default_rng(0)
    levels, numbers = random.integers(200, size=10_000), random.normal(size=(10_000, 3))
    answers = random.normal(size=200)[levels] + numbers[:, 0] + random.normal(size=10_000)
    frame = (
        pd.DataFrame(numbers).add_prefix("x").assign(shop=pd.Categorical([f"s{n}" for n in levels]))
    )

    def r2(model: Any) -> float:
        return model.fit(frame[:8_000], answers[:8_000]).score(frame[8_000:], answers[8_000:])

    theirs = r2(lightgbm.LGBMRegressor(verbose=-1))
    for model in (treefold.BoostingRegressor(), treefold.ForestRegressor()):
        work = f"200 categories: {type(model).__name__}"
        yield Line(work, r2(model), "LightGBM", theirs, "R2", higher_is_better=True)


def run(data: Path) -> Iterator[Line]:
    yield from many_categories()  # This also compiles or loads the kernels.
    fits, predictions = zip(*(compare(name, CASES[name](data)) for name in TABLES), strict=True)
    for label, lines in (("Fit", fits), ("Predict", predictions)):
        yield from lines
        ours, theirs = (
            statistics.geometric_mean(getattr(line, side) for line in lines)
            for side in ("ours", "theirs")
        )
        yield Line(f"{label}: geometric mean", ours, "the fastest on each", theirs)
