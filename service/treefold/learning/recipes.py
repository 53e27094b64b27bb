"""What an algorithm and its parameters mean to the grower."""

import math
from dataclasses import dataclass

import numpy as np

from treefold.core.cutting import Limits
from treefold.core.sampling import Population, population
from treefold.core.workspace import (
    BEST_SPLITS,
    ENTROPY,
    GINI,
    RANDOM_SPLITS,
    SQUARED_ERROR,
    UNLIMITED,
    Rules,
)
from treefold.learning.problem import Problem
from treefold.schemas.parameters import Algorithm, Parameters, is_forest

_CRITERIA = {"gini": GINI, "entropy": ENTROPY, "log_loss": ENTROPY, "squared_error": SQUARED_ERROR}
_SHARED_GROWTH = {*Limits._fields, "n_estimators"}


@dataclass(frozen=True)
class Recipe:
    algorithm: Algorithm
    parameters: Parameters
    slot_weights: tuple[float, ...] | None = None  # An explicit `class_weight`, by slot.

    @property
    def n_trees(self) -> int:
        return self.parameters.n_estimators

    @property
    def hard_voting(self) -> bool:
        return self.parameters.voting == "hard"

    @property
    def growth_key(self) -> str:
        """Equal for recipes that are cuts and prefixes of the same trees.

        It is text because a count of 1 and a share of 1.0 compare equal as numbers.
        """
        items = vars(self.parameters).items()
        return repr(
            [self.algorithm, *(value for name, value in items if name not in _SHARED_GROWTH)]
        )

    def rules(self, n_rows: int, n_columns: int) -> Rules:
        n_features = self._n_features(n_columns)
        return Rules(
            criterion=_CRITERIA[self.parameters.criterion],
            splitter=RANDOM_SPLITS if self.algorithm == "extra_trees" else BEST_SPLITS,
            max_features=n_features,
            shuffle_columns=is_forest(self.algorithm) or n_features < n_columns,
            min_samples_leaf=_count(self.parameters.min_samples_leaf, n_rows),
        )

    def limits(self, n_rows: int) -> Limits:
        parameters = self.parameters
        return Limits(
            max_depth=parameters.max_depth or UNLIMITED,
            min_samples_split=max(2, _count(parameters.min_samples_split, n_rows)),
            min_impurity_decrease=parameters.min_impurity_decrease,
            max_leaf_nodes=parameters.max_leaf_nodes or UNLIMITED,
            ccp_alpha=parameters.ccp_alpha,
        )

    def population(self, problem: Problem, rows: np.ndarray) -> Population:
        n_draws = self.parameters.max_samples
        if isinstance(n_draws, float):
            n_draws = max(1, int(n_draws * len(rows)))
        return population(rows, self.row_weights(problem, rows), n_draws, self.parameters.bootstrap)

    def row_weights(self, problem: Problem, rows: np.ndarray) -> np.ndarray:
        given = weights = problem.weights[rows]
        if self.parameters.class_weight is None:
            return weights
        for labels in problem.targets.labels[:, rows]:
            if self.slot_weights is not None:
                weights = weights * np.array(self.slot_weights)[labels]
            else:
                totals = np.bincount(labels, given)
                even_share = totals.sum() / np.count_nonzero(totals)
                weights = weights * (even_share / np.where(totals > 0, totals, 1))[labels]
        return weights

    def _n_features(self, n_columns: int) -> int:
        wanted = self.parameters.max_features
        if wanted is None:
            return n_columns
        if isinstance(wanted, str):
            return max(1, int(math.sqrt(n_columns) if wanted == "sqrt" else math.log2(n_columns)))
        return max(1, int(wanted * n_columns)) if isinstance(wanted, float) else wanted


def _count(count_or_share: float, n_rows: int) -> int:
    return count_or_share if isinstance(count_or_share, int) else math.ceil(count_or_share * n_rows)
