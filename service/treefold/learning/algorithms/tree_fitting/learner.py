"""What the parameters of a tree or a forest mean to the grower."""

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from treefold.core.data.samples import Population, population
from treefold.core.grow.params import (
    BEST_SPLITS,
    ENTROPY,
    GAIN_RATIO_SPLITS,
    GINI,
    SQUARED_ERROR,
    UNLIMITED,
    GrowthParams,
)
from treefold.core.prune.reduced_error import ValidationRows
from treefold.core.prune.truncate import LIMITS
from treefold.errors import InvalidInput
from treefold.learning.algorithms.base import Algorithm
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.algorithms.tree_fitting.parameters import TreeParameters
from treefold.schemas.common import TaskType

COMMON_PARAMETERS = (
    *("max_depth", "min_samples_split", "min_samples_leaf", "max_leaf_nodes"),
    *("min_weight_fraction_leaf", "min_impurity_decrease", "ccp_alpha", "class_weight"),
)
_FOR_NUMBERS = {"criterion": "squared_error", "voting": "mean", "max_features": None}
_CRITERIA = {"gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY, "squared_error": SQUARED_ERROR}
_SHARED_GROWTH = {
    *(LIMITS.names or ()),
    "n_estimators",
    "confidence",
    "subtree_raising",
    "min_samples_leaf",
}
_own_growth = attrgetter(
    *(name for name in TreeParameters.model_fields if name not in _SHARED_GROWTH)
)
# Gains multiply three sums of weights, and forests store them in single precision. So the heaviest
# row is brought within these bounds, and no row counts for less than a share of it.
_LIGHTEST, _HEAVIEST, _LEAST_SHARE = 1e-9, 1e20, 1e-24


@dataclass(frozen=True)
class ExactTrees(Algorithm[TreeParameters]):
    parameter_type = TreeParameters
    splitter: ClassVar[int] = BEST_SPLITS
    own_defaults: ClassVar[dict[str, Any]] = {}

    skips_pruning: bool = False

    @classmethod
    def defaults(cls, task: TaskType) -> dict[str, Any]:
        return cls.own_defaults | (_FOR_NUMBERS if task == "regression" else {})

    def unfit_parameters(self, task: TaskType) -> Iterator[str]:
        if (self.parameters.criterion == "squared_error") != (task == "regression"):
            yield "criterion"
        if self.parameters.pruning == "error_based" and "confidence" not in self.accepted:
            yield "pruning"
        if task == "regression" and self.parameters.voting != "mean":
            yield "voting"

    @property
    def n_trees(self) -> int:
        return self.parameters.n_estimators

    @property
    def hard_voting(self) -> bool:
        return self.parameters.voting == "hard"

    @property
    def growth_key(self) -> str:
        """Equal for learners that are truncations and prefixes of the same trees.

        A forest's trees for one `min_samples_leaf` are also grown from those for a lower one.
        It is text because a count of 1 and a share of 1.0 compare equal as numbers.
        """
        leaf_size = self.parameters.min_samples_leaf if self.is_single_tree else ""
        return f"{self.name}{_own_growth(self.parameters)}{leaf_size}"

    def as_grown_on(
        self, data: TrainingData, rows: np.ndarray, seed: int
    ) -> tuple[TrainingData, dict[int, np.ndarray]]:
        """Forests see many categories as their means. Single trees keep their published rules."""
        return (data, {}) if self.is_single_tree else data.with_category_means(rows, seed)

    def growth_params(self, n_rows: int, n_columns: int) -> GrowthParams:
        n_features = self._n_features(n_columns)
        return GrowthParams(
            criterion=_CRITERIA[self.parameters.criterion],
            splitter=self.splitter,
            multiway=self.parameters.categorical_split == "multiway",
            max_features=n_features,
            shuffle_columns=not self.is_single_tree or n_features < n_columns,
            min_samples_leaf=self.leaf_size(n_rows),
            min_weight_fraction_leaf=self.parameters.min_weight_fraction_leaf,
        )

    def leaf_size(self, n_rows: int) -> int:
        """`min_samples_leaf` as a count."""
        wanted = self.parameters.min_samples_leaf
        return wanted if isinstance(wanted, int) else math.ceil(wanted * n_rows)

    @cached_property
    def _packed_limits(self) -> bytes:
        """A line of LIMITS, in which a share of the rows is given as a negative number."""
        given = self.parameters
        split = (
            given.min_samples_split
            if isinstance(given.min_samples_split, int)
            else -given.min_samples_split
        )
        depth, leaves = given.max_depth or UNLIMITED, given.max_leaf_nodes or UNLIMITED
        return struct.pack("5d", depth, split, given.min_impurity_decrease, leaves, given.ccp_alpha)

    def population(self, data: TrainingData, rows: np.ndarray) -> Population:
        n_draws = self.parameters.max_samples
        if isinstance(n_draws, float):
            n_draws = max(1, int(n_draws * len(rows)))
        self.check_n_targets(data.targets.n_outputs)
        weights = self._with_class_weight(data, rows)
        weights = _rescaled(weights, self._unit(weights))
        return population(rows, weights, n_draws, self.parameters.bootstrap)

    def weigh(self, data: TrainingData, rows: np.ndarray, others: ValidationRows) -> np.ndarray:
        """The weights of other rows, on the same footing as those of the training `rows`."""
        weights = others.weights * self.class_factors(data, rows, others.targets.labels)
        unit = self._unit(self._with_class_weight(data, rows))
        return np.minimum(weights, unit * _HEAVIEST) / unit if unit < 1 else weights / unit

    def _with_class_weight(self, data: TrainingData, rows: np.ndarray) -> np.ndarray:
        if self.parameters.class_weight is None:
            return data.weights[rows]
        with np.errstate(over="ignore", invalid="ignore"):
            factors = self.class_factors(data, rows, data.targets.labels[:, rows])
            return data.weights[rows] * factors

    def _unit(self, weights: np.ndarray) -> float:
        """The weight that counts as 1 in a tree."""
        heaviest = float(weights.max(initial=0))
        if not math.isfinite(heaviest):
            raise InvalidInput("invalid_weight", "Row weights times class weights exceed 1e308.")
        if heaviest == 0:
            raise InvalidInput("invalid_weight", "Every training row has a weight of zero.")
        if self.splitter == GAIN_RATIO_SPLITS and heaviest <= _HEAVIEST:
            # C4.5 counts weight as rows, and would not split at all on weights that sum to 1.
            return min(float(weights[weights > 0].mean()), 1.0)
        return heaviest / min(max(heaviest, _LIGHTEST), _HEAVIEST)

    def _n_features(self, n_columns: int) -> int:
        wanted = self.parameters.max_features
        if wanted is None:
            return n_columns
        if isinstance(wanted, str):
            return max(1, int(math.sqrt(n_columns) if wanted == "sqrt" else math.log2(n_columns)))
        return max(1, int(wanted * n_columns)) if isinstance(wanted, float) else wanted


def limits_of(learners: Sequence[ExactTrees], n_rows: int) -> np.ndarray:
    """A line of LIMITS for each learner, for trees that are grown on that many rows."""
    limits = np.frombuffer(bytearray().join(each._packed_limits for each in learners), LIMITS)
    split = limits["min_samples_split"]
    split[:] = np.maximum(np.where(split < 0, np.ceil(-split * n_rows), split), 2)
    return limits


def _rescaled(weights: np.ndarray, unit: float) -> np.ndarray:
    scaled = weights / unit
    return np.maximum(scaled, _LEAST_SHARE * scaled.max() * (weights > 0))
