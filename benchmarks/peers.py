"""The forests that Treefold is timed against, all with the same settings and on all cores.

Each takes the table in the form that it is fastest on, and that form is made before the clock starts.
"""

import math
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import ensemble

import treefold
from benchmarks.tables import Case
from treefold.core.jit.threads import all_cores

OURS = "Treefold"


class Contender(NamedTuple):
    inputs: Any  # Every row of the case, indexable by `take`.
    fit: Callable[[Any, np.ndarray], Any]
    predict: Callable[[Any, Any], np.ndarray]


def take(inputs: Any, rows: np.ndarray) -> Any:
    if isinstance(inputs, pd.DataFrame):
        return inputs.iloc[rows].reset_index(drop=True)
    return np.asarray(inputs[rows], order="F" if np.isfortran(inputs) else "C")


def _like_scikit_learn(make: Callable[..., Any], inputs: Any, n_trees: int) -> Contender:
    def fit(inputs: Any, answers: np.ndarray) -> Any:
        return make(n_trees, n_jobs=-1, random_state=0).fit(inputs, answers)

    return Contender(inputs, fit, lambda model, inputs: model.predict(inputs))


def _ydf(case: Case, ordinal: np.ndarray, n_trees: int) -> Contender:
    import ydf

    n_features = case.features.shape[1]
    learner = ydf.RandomForestLearner(
        label="answer",
        task=ydf.Task.REGRESSION if case.is_regression else ydf.Task.CLASSIFICATION,
        num_trees=n_trees,
        max_depth=-1,
        min_examples=1,
        num_candidate_attributes=n_features if case.is_regression else int(math.sqrt(n_features)),
        compute_oob_performances=False,
        winner_take_all=False,
        num_threads=all_cores(),
    )

    def by_name(matrix: np.ndarray) -> dict[str, np.ndarray]:
        return {f"x{place}": column for place, column in enumerate(matrix.T)}

    def predict(model: Any, matrix: np.ndarray) -> np.ndarray:
        columns = by_name(matrix)
        if case.is_regression:
            return model.predict(columns)
        return model.predict_class(columns).astype(int)

    def fit(matrix: np.ndarray, answers: np.ndarray) -> Any:
        return learner.train(by_name(matrix) | {"answer": answers}, verbose=0)

    ydf.verbose(0)
    return Contender(np.asfortranarray(ordinal), fit, predict)


def contenders(case: Case, n_trees: int) -> dict[str, Contender]:
    kind = "Regressor" if case.is_regression else "Classifier"
    has_text = len(case.features.select_dtypes(exclude="number").columns) > 0
    # Treefold gets text as text, and pays for encoding it on the clock.
    ordinal = case.ordinal().astype(np.float32)
    ours = case.features if has_text else ordinal
    found = {
        OURS: _like_scikit_learn(getattr(treefold, f"Forest{kind}"), ours, n_trees),
        "scikit-learn": _like_scikit_learn(
            getattr(ensemble, f"RandomForest{kind}"), ordinal, n_trees
        ),
        "YDF": _ydf(case, ordinal, n_trees),
    }
    if find_spec("sklearnex"):
        from sklearnex import ensemble as intel

        # Given a NaN it hands the work back to scikit-learn, so it gets a value below all others.
        filled = np.nan_to_num(ordinal, nan=np.nanmin(ordinal) - 1)
        found["scikit-learn-intelex"] = _like_scikit_learn(
            getattr(intel, f"RandomForest{kind}"), filled, n_trees
        )
    return found


def onnx_runtime(forest: Any, sample: np.ndarray) -> Callable[[np.ndarray], object]:
    import onnxruntime
    from skl2onnx import to_onnx

    options = {"zipmap": False} if hasattr(forest, "classes_") else None
    graph = to_onnx(forest, sample[:1], options=options)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    return lambda matrix: session.run(None, {"X": matrix})
