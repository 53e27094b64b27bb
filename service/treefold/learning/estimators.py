"""scikit-learn estimators over the engine that the service uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from treefold.core.targets import Targets, class_targets, number_targets
from treefold.core.threads import all_cores
from treefold.errors import InvalidInput, suggest
from treefold.learning.fitting import fit_forest, predict_out_of_bag
from treefold.learning.frames import has_labels, in_order, learn_frame, simplified
from treefold.learning.metrics import Truth, decide, score
from treefold.learning.problem import Problem
from treefold.learning.recipes import Recipe
from treefold.schemas.parameters import (
    ACCEPTED,
    Algorithm,
    Parameters,
    Task,
    is_forest,
    resolve_parameters,
)

_NUMBERS = {"dtype": (np.float64, np.float32), "ensure_all_finite": "allow-nan"}


class _Estimator(MultiOutputMixin, BaseEstimator):
    """A parameter left at "auto" takes the default of the algorithm and task."""

    _task: Task
    _is_forest: bool
    algorithm: Algorithm
    categorical: Sequence[str]
    n_jobs: int | None
    random_state: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _learn_targets(self, y: np.ndarray) -> Targets:
        raise NotImplementedError

    def _slot_weights(self) -> tuple[float, ...] | None:
        return None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        validate_data(self, X, y, skip_check_array=True)
        self.encoding_ = None
        self._column_labels = X.columns if isinstance(X, pd.DataFrame) else None
        if has_labels(X) or len(self.categorical):
            self.encoding_, matrix = learn_frame(X, self.categorical)
            is_category = self.encoding_.is_category
        else:
            matrix = check_array(X, estimator=self, input_name="X", **_NUMBERS)
            is_category = np.zeros(matrix.shape[1], np.bool_)
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(matrix, y)
        targets = self._learn_targets(y.reshape(len(y), -1).T)
        self.n_outputs_ = targets.n_outputs
        weights = _check_sample_weight(
            sample_weight, matrix, dtype=np.float64, ensure_non_negative=True
        )
        recipe, n_threads = self._recipe(), self._n_threads()
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        problem = Problem.of(matrix, is_category, targets, weights, n_threads)
        self.forest_ = fit_forest(problem, recipe, problem.all_rows, int(seed), n_threads)
        if getattr(self, "oob_score", False):
            rows, votes = predict_out_of_bag(problem, recipe, self.forest_, int(seed), n_threads)
            if not len(rows):
                raise ValueError(
                    "oob_score needs trees that leave rows out: bootstrap or max_samples."
                )
            metric = "r2" if targets.is_regression else "accuracy"
            self.oob_score_ = float(
                score(metric, votes[None], Truth(targets, weights).take(rows))[0]
            )
        return self

    def _recipe(self) -> Recipe:
        offered = [name for name in ACCEPTED if is_forest(name) == self._is_forest]
        if self.algorithm not in offered:
            hint = suggest(self.algorithm, offered)
            raise InvalidInput(
                "invalid_algorithm", f"There is no algorithm {self.algorithm!r} here. {hint}"
            )
        given = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params(deep=False).items()
            if name in Parameters.model_fields and not (isinstance(value, str) and value == "auto")
        }
        slot_weights = self._slot_weights()
        if slot_weights is not None:
            given["class_weight"] = {str(slot): weight for slot, weight in enumerate(slot_weights)}
        return Recipe(
            self.algorithm, resolve_parameters(self.algorithm, self._task, given), slot_weights
        )

    def _n_threads(self) -> int:
        n_jobs = self.n_jobs or -1
        return n_jobs if n_jobs > 0 else max(all_cores() + 1 + n_jobs, 1)

    def _values(self, X: Any) -> list[np.ndarray]:
        """For each target: its class shares, or its one column."""
        check_is_fitted(self, "forest_")
        if self.encoding_ is None:
            matrix = validate_data(self, in_order(X, self._column_labels), reset=False, **_NUMBERS)
        elif isinstance(X, pd.DataFrame):
            matrix = self.encoding_.encode_frame(simplified(X)).matrix
        else:
            raise ValueError(
                "This estimator was fitted on a DataFrame with categories, and needs one."
            )
        values = self.forest_.predict(matrix, self._n_threads())
        return np.split(values, self.forest_.slot_start[1:-1], axis=1)

    @property
    def feature_importances_(self) -> np.ndarray:
        check_is_fitted(self, "forest_")
        shares = self.forest_.importances()
        if self.encoding_ is None:
            return shares
        starts = [
            place for place, column in enumerate(self.encoding_.columns) if column.part == "value"
        ]
        return np.add.reduceat(shares, starts)


class _Classifier(ClassifierMixin, _Estimator):
    _task = "classification"
    class_weight: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _learn_targets(self, y: np.ndarray) -> Targets:
        check_classification_targets(y.T)
        labels, classes = zip(*(np.unique(line, return_inverse=True) for line in y), strict=True)
        self.classes_: Any = list(labels) if len(y) > 1 else labels[0]
        return class_targets(np.array(classes), [len(each) for each in labels])

    def _labels(self) -> list[np.ndarray]:
        return self.classes_ if self.n_outputs_ > 1 else [self.classes_]

    def _slot_weights(self) -> tuple[float, ...] | None:
        if not isinstance(self.class_weight, dict | list):
            return None
        given = [self.class_weight] if isinstance(self.class_weight, dict) else self.class_weight
        if len(given) != self.n_outputs_:
            raise ValueError("class_weight needs one dict for each target.")
        weights: list[float] = []
        for by_label, labels in zip(given, map(np.ndarray.tolist, self._labels()), strict=True):
            if (unknown := by_label.keys() - labels) and labels - by_label.keys():
                raise ValueError(f"class_weight names {unknown}, but the classes are {labels}.")
            weights += [float(by_label.get(label, 1)) for label in labels]
        return tuple(weights)

    def predict_proba(self, X: Any) -> Any:
        shares = self._values(X)
        return shares if self.n_outputs_ > 1 else shares[0]

    def predict(self, X: Any) -> np.ndarray:
        pairs = zip(self._values(X), self._labels(), strict=True)
        answers = [labels[decide(shares)] for shares, labels in pairs]
        return np.column_stack(answers) if self.n_outputs_ > 1 else answers[0]


class _Regressor(RegressorMixin, _Estimator):
    _task = "regression"

    def _learn_targets(self, y: np.ndarray) -> Targets:
        return number_targets(check_array(y, dtype=np.float64, input_name="y"))

    def predict(self, X: Any) -> np.ndarray:
        means = np.hstack(self._values(X))
        return means if self.n_outputs_ > 1 else means[:, 0]


# scikit-learn reads parameters from the constructor's signature, which dataclasses write for us.
@dataclass(kw_only=True, eq=False, repr=False)
class _Limits:
    criterion: str = "auto"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float | str = "auto"
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    max_features: float | str | None = "auto"
    categorical: Sequence[str] = ()  # A DataFrame's number columns to treat as categories.
    n_jobs: int | None = -1
    random_state: Any = 0


@dataclass(kw_only=True, eq=False, repr=False)
class _Tree(_Limits):
    _is_forest = False
    algorithm: Algorithm = "cart"
    categorical_split: str = "auto"
    pruning: str | None = "auto"
    validation_fraction: float = 0.25


@dataclass(kw_only=True, eq=False, repr=False)
class _Forest(_Limits):
    _is_forest = True
    n_estimators: int = field(default=100, kw_only=False)
    algorithm: Algorithm = "random_forest"
    max_samples: float | str | None = "auto"
    bootstrap: bool | str = "auto"
    voting: str = "auto"
    oob_score: bool = False


@dataclass(kw_only=True, eq=False, repr=False)
class TreeClassifier(_Tree, _Classifier):
    """One tree for classes: `algorithm` is "cart", "id3" or "c45"."""

    class_weight: Any = None
    confidence: float | str = "auto"
    subtree_raising: bool | str = "auto"


@dataclass(kw_only=True, eq=False, repr=False)
class TreeRegressor(_Tree, _Regressor):
    """One tree for numbers."""


@dataclass(kw_only=True, eq=False, repr=False)
class ForestClassifier(_Forest, _Classifier):
    """A forest for classes: `algorithm` is "random_forest", "extra_trees" or "voting_forest"."""

    class_weight: Any = None


@dataclass(kw_only=True, eq=False, repr=False)
class ForestRegressor(_Forest, _Regressor):
    """A forest for numbers: `algorithm` is "random_forest", "extra_trees" or "voting_forest"."""
