"""What an algorithm and its parameters mean to the grower."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

import numpy as np

from treefold.core.cutting import LIMITS
from treefold.core.sampling import Population, population
from treefold.core.validation_pruning import Validation
from treefold.core.workspace import (
    BEST_SPLITS,
    ENTROPY,
    GAIN_RATIO_SPLITS,
    GINI,
    RANDOM_SPLITS,
    SQUARED_ERROR,
    UNLIMITED,
    Rules,
)
from treefold.errors import InvalidInput
from treefold.learning.problem import Problem
from treefold.schemas.parameters import Algorithm, Parameters, is_forest

_CRITERIA = {"gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY, "squared_error": SQUARED_ERROR}
_SHARED_GROWTH = {*(LIMITS.names or ()), "n_estimators", "confidence", "subtree_raising"}
_own_growth = attrgetter(*(name for name in Parameters.model_fields if name not in _SHARED_GROWTH))
_SPLITTERS = {"extra_trees": RANDOM_SPLITS, "c45": GAIN_RATIO_SPLITS}
# Gains multiply three sums of weights, and forests store them in single precision. So the heaviest
# row is brought within these bounds, and no row counts for less than a share of it.
_LIGHTEST, _HEAVIEST, _LEAST_SHARE = 1e-9, 1e20, 1e-24


@dataclass(frozen=True)
class Recipe:
    algorithm: Algorithm
    parameters: Parameters
    slot_weights: tuple[float, ...] | None = None  # An explicit `class_weight`, by slot.
    skips_pruning: bool = False

    @property
    def n_trees(self) -> int:
        return self.parameters.n_estimators

    @property
    def hard_voting(self) -> bool:
        return self.parameters.voting == "hard"

    @property
    def is_pruned(self) -> bool:
        return self.parameters.pruning is not None or self.parameters.ccp_alpha > 0

    def unpruned(self) -> "Recipe":
        """The same trees, grown on the same rows, as they stand before any pruning."""
        parameters = self.parameters.model_copy(update={"ccp_alpha": 0.0})
        return replace(self, parameters=parameters, skips_pruning=True)

    @property
    def growth_key(self) -> str:
        """Equal for recipes that are cuts and prefixes of the same trees.

        It is text because a count of 1 and a share of 1.0 compare equal as numbers.
        """
        return f"{self.algorithm}{_own_growth(self.parameters)}"

    def rules(self, n_rows: int, n_columns: int) -> Rules:
        n_features = self._n_features(n_columns)
        return Rules(
            criterion=_CRITERIA[self.parameters.criterion],
            splitter=_SPLITTERS.get(self.algorithm, BEST_SPLITS),
            multiway=self.parameters.categorical_split == "multiway",
            max_features=n_features,
            shuffle_columns=is_forest(self.algorithm) or n_features < n_columns,
            min_samples_leaf=_count(self.parameters.min_samples_leaf, n_rows),
            min_weight_fraction_leaf=self.parameters.min_weight_fraction_leaf,
        )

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

    def population(self, problem: Problem, rows: np.ndarray) -> Population:
        n_draws = self.parameters.max_samples
        if isinstance(n_draws, float):
            n_draws = max(1, int(n_draws * len(rows)))
        if self.algorithm == "c45" and problem.targets.n_outputs > 1:
            raise InvalidInput(
                "invalid_algorithm", "c45 takes one target. For several use id3 or cart."
            )
        weights = self._with_class_weight(problem, rows)
        weights = _rescaled(weights, self._unit(weights))
        return population(rows, weights, n_draws, self.parameters.bootstrap)

    def weigh(self, problem: Problem, rows: np.ndarray, others: Validation) -> np.ndarray:
        """The weights of other rows, on the same footing as those of the training `rows`."""
        weights = others.weights * self._class_factors(problem, rows, others.targets.labels)
        unit = self._unit(self._with_class_weight(problem, rows))
        return np.minimum(weights, unit * _HEAVIEST) / unit if unit < 1 else weights / unit

    def _with_class_weight(self, problem: Problem, rows: np.ndarray) -> np.ndarray:
        if self.parameters.class_weight is None:
            return problem.weights[rows]
        with np.errstate(over="ignore", invalid="ignore"):
            factors = self._class_factors(problem, rows, problem.targets.labels[:, rows])
            return problem.weights[rows] * factors

    def _unit(self, weights: np.ndarray) -> float:
        """The weight that counts as 1 in a tree."""
        heaviest = float(weights.max(initial=0))
        if not math.isfinite(heaviest):
            raise InvalidInput("invalid_weight", "Row weights times class weights exceed 1e308.")
        if heaviest == 0:
            raise InvalidInput("invalid_weight", "Every training row has a weight of zero.")
        if self.algorithm == "c45" and heaviest <= _HEAVIEST:
            # C4.5 counts weight as rows, and would not split at all on weights that sum to 1.
            return min(float(weights[weights > 0].mean()), 1.0)
        return heaviest / min(max(heaviest, _LIGHTEST), _HEAVIEST)

    def _class_factors(self, problem: Problem, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The class weight of each row of `labels`. What is `balanced` is judged from `rows`."""
        factors = np.ones(labels.shape[1])
        if self.parameters.class_weight is None:
            return factors
        for known, wanted in zip(problem.targets.labels[:, rows], labels, strict=True):
            totals = np.bincount(known, problem.weights[rows], problem.targets.n_slots)
            even_share = totals.sum() / max(np.count_nonzero(totals), 1)
            balanced = even_share / np.where(totals > 0, totals, even_share or 1)
            factors *= np.array(self.slot_weights or balanced)[wanted]
        return factors

    def _n_features(self, n_columns: int) -> int:
        wanted = self.parameters.max_features
        if wanted is None:
            return n_columns
        if isinstance(wanted, str):
            return max(1, int(math.sqrt(n_columns) if wanted == "sqrt" else math.log2(n_columns)))
        return max(1, int(wanted * n_columns)) if isinstance(wanted, float) else wanted


def limits_of(recipes: Sequence[Recipe], n_rows: int) -> np.ndarray:
    """A line of LIMITS for each recipe, for trees that are grown on that many rows."""
    limits = np.frombuffer(bytearray().join(each._packed_limits for each in recipes), LIMITS)
    split = limits["min_samples_split"]
    split[:] = np.maximum(np.where(split < 0, np.ceil(-split * n_rows), split), 2)
    return limits


def _rescaled(weights: np.ndarray, unit: float) -> np.ndarray:
    scaled = weights / unit
    return np.maximum(scaled, _LEAST_SHARE * scaled.max() * (weights > 0))


def _count(count_or_share: float, n_rows: int) -> int:
    return count_or_share if isinstance(count_or_share, int) else math.ceil(count_or_share * n_rows)
