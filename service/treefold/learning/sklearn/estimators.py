"""scikit-learn estimators over the engine that the service uses."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import (
    Tags,
    check_array,
    check_consistent_length,
    check_random_state,
    column_or_1d,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from treefold.core.data.targets import Targets, class_targets, number_targets
from treefold.core.jit.threads import all_cores
from treefold.errors import InvalidInput, suggest
from treefold.learning.algorithms.boosting.algorithm import GradientBoosting
from treefold.learning.algorithms.forests import Forest
from treefold.learning.algorithms.registry import ALGORITHMS, Learner, make_learner
from treefold.learning.algorithms.single_trees import SingleTree
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.model.file import model_from_plain, model_to_plain
from treefold.learning.model.model import Model
from treefold.learning.scores.metrics import GroundTruth, decide, score
from treefold.learning.sklearn.frames import has_labels, in_order, learn_frame, simplified
from treefold.schemas.common import AlgorithmName, TaskType
from treefold.tables.features.encoder import Encoder
from treefold.tables.features.feature import Feature

_NUMBERS = {"dtype": (np.float64, np.float32), "ensure_all_finite": "allow-nan"}


class _Estimator(MultiOutputMixin, BaseEstimator):
    """A parameter left at "auto" takes the default of the algorithm and task."""

    _task: TaskType
    _family: ClassVar[Any]  # Its subclasses are the algorithms on offer.
    algorithm: Any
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
        self._column_labels = X.columns.tolist() if isinstance(X, pd.DataFrame) else None
        self._needs_frame = has_labels(X) or len(self.categorical) > 0
        if self._needs_frame:
            encoder, matrix = learn_frame(X, self.categorical)
            is_category = encoder.is_category
        else:
            matrix = check_array(X, estimator=self, input_name="X", **_NUMBERS)
            labels = self._column_labels or (f"x{place}" for place in range(matrix.shape[1]))
            encoder = Encoder([Feature(str(label), "number") for label in labels])
            is_category = np.zeros(matrix.shape[1], np.bool_)

        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        if not self.__sklearn_tags__().target_tags.multi_output:
            y = column_or_1d(y, warn=True)
        check_consistent_length(matrix, y)
        targets = self._learn_targets(y.reshape(len(y), -1).T)
        self.n_outputs_ = targets.n_outputs
        weights = _check_sample_weight(
            sample_weight, matrix, dtype=np.float64, ensure_non_negative=True
        )
        learner, n_threads = self._learner(encoder), self._n_threads()
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        data = TrainingData.of(matrix, is_category, targets, weights, n_threads)
        if getattr(self, "monotonic_cst", None) is not None:
            data = replace(data, names=[column.feature.name for column in encoder.columns])
        ensemble = learner.fit(data, data.all_rows, int(seed), n_threads)
        self.model_ = Model(encoder, _numbered_outputs(targets), ensemble, learner.name, None)
        if getattr(self, "oob_score", False):
            rows, votes = learner.predict_out_of_bag(data, ensemble, int(seed), n_threads)
            if not len(rows):
                raise ValueError(
                    "oob_score needs trees that leave rows out: bootstrap or max_samples."
                )
            metric = "r2" if targets.is_regression else "accuracy"
            self.oob_score_ = float(
                score(metric, votes[None], GroundTruth(targets, weights).take(rows))[0]
            )
        return self

    def _learner(self, encoder: Encoder) -> Learner:
        offered = [name for name, each in ALGORITHMS.items() if issubclass(each, self._family)]
        if self.algorithm not in offered:
            hint = suggest(self.algorithm, offered)
            raise InvalidInput(
                "invalid_algorithm", f"There is no algorithm {self.algorithm!r} here. {hint}"
            )
        known = ALGORITHMS[self.algorithm].parameter_type.model_fields
        given = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.get_params(deep=False).items()
            if name in known and not (isinstance(value, str) and value == "auto")
        }
        if (constraints := given.get("monotonic_cst")) is not None:
            if not isinstance(constraints, dict):  # scikit-learn also takes one for each feature.
                check_consistent_length(constraints, encoder.names)
                constraints = dict(zip(encoder.names, constraints, strict=True))
            given["monotonic_cst"] = {str(name): int(each) for name, each in constraints.items()}
        slot_weights = self._slot_weights()
        if slot_weights is not None:
            given["class_weight"] = {str(slot): weight for slot, weight in enumerate(slot_weights)}
        return replace(make_learner(self.algorithm, self._task, given), slot_weights=slot_weights)

    def _n_threads(self) -> int:
        n_jobs = self.n_jobs or -1
        return n_jobs if n_jobs > 0 else max(all_cores() + 1 + n_jobs, 1)

    def _values(self, X: Any) -> list[np.ndarray]:
        """For each target: its class shares, or its one column."""
        check_is_fitted(self, "model_")
        if not self._needs_frame:
            matrix = validate_data(self, in_order(X, self._column_labels), reset=False, **_NUMBERS)
        elif isinstance(X, pd.DataFrame):
            matrix = self.model_.encoder.encode_frame(simplified(X)).matrix
        else:
            raise ValueError(
                "This estimator was fitted on a DataFrame with categories, and needs one."
            )
        return self.model_.by_target(self.model_.predict_values(matrix, self._n_threads()))

    @property
    def feature_importances_(self) -> np.ndarray:
        check_is_fitted(self, "model_")
        model = self.model_
        return np.bincount(model.encoder.feature_of_column, model.ensemble.trees.importances())

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if "model_" in state:
            state["model_"] = model_to_plain(self.model_)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "model_" in state:
            self.model_ = model_from_plain(state["model_"])


def _numbered_outputs(targets: Targets) -> list[Feature]:
    """An estimator keeps its own labels, which may be of any type."""
    if targets.is_regression:
        return [Feature(f"y{place}", "number") for place in range(targets.n_outputs)]
    sizes = np.diff(targets.slot_start).tolist()
    return [Feature(f"y{place}", "category", [*range(size)]) for place, size in enumerate(sizes)]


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
    _family = SingleTree
    algorithm: AlgorithmName = "cart"
    categorical_split: str = "auto"
    pruning: str | None = "auto"
    validation_fraction: float = 0.25


@dataclass(kw_only=True, eq=False, repr=False)
class _Forest(_Limits):
    _family = Forest
    n_estimators: int = field(default=100, kw_only=False)
    algorithm: AlgorithmName = "random_forest"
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


@dataclass(kw_only=True, eq=False, repr=False)
class _Boosting:
    _family = GradientBoosting
    algorithm = "gradient_boosting"
    n_estimators: int = field(default=100, kw_only=False)
    loss: str = "auto"
    learning_rate: float = 0.1
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    l2_regularization: float = 0.0
    subsample: float = 1.0
    max_features: float = 1.0
    splitter: str = "best"
    max_bins: int = 255
    monotonic_cst: Any = None
    early_stopping: bool | str = "auto"
    validation_fraction: float = 0.1
    n_iter_no_change: int = 10
    categorical: Sequence[str] = ()
    n_jobs: int | None = -1
    random_state: Any = 0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.multi_output = False
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = False
        return tags

    @property
    def n_iter_(self) -> int:
        """The rounds that were kept."""
        check_is_fitted(self, "model_")
        trees = self.model_.ensemble.trees  # type: ignore[attr-defined]
        return trees.n_trees // (trees.n_slots if trees.n_slots > 2 else 1)


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingClassifier(_Boosting, _Classifier):
    """Gradient boosting for classes."""

    class_weight: Any = None


@dataclass(kw_only=True, eq=False, repr=False)
class BoostingRegressor(_Boosting, _Regressor):
    """Gradient boosting for a number."""

    quantile: float | None = None


# A pickle then names the public class, wherever its code may move.
for _public in (
    TreeClassifier,
    TreeRegressor,
    ForestClassifier,
    ForestRegressor,
    BoostingClassifier,
    BoostingRegressor,
):
    _public.__module__ = "treefold"
