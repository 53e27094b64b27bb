"""CART, ID3 and C4.5."""

from dataclasses import replace
from typing import Any, Self

from treefold.core.grow.params import GAIN_RATIO_SPLITS
from treefold.learning.algorithms.tree_fitting.algorithm import (
    ExactAlgorithm,
    table_cells,
    usual_leaf_sizes,
)
from treefold.learning.algorithms.tree_fitting.learner import COMMON_PARAMETERS
from treefold.schemas.common import TaskType
from treefold.schemas.training import Grid

_ACCEPTED = (*COMMON_PARAMETERS, "pruning", "validation_fraction")


class SingleTree(ExactAlgorithm):
    is_single_tree = True

    @classmethod
    def default_grid(
        cls, task: TaskType, n_rows: int, n_features: int, fixed: dict[str, Any]
    ) -> Grid:
        leaf_sizes = usual_leaf_sizes(table_cells(n_rows, n_features))
        return {"max_depth": [2, 3, 4, 6, 8, 12, 16, None], "min_samples_leaf": leaf_sizes}

    def unpruned(self) -> Self | None:
        if self.parameters.pruning is None and self.parameters.ccp_alpha == 0:
            return None
        parameters = self.parameters.model_copy(update={"ccp_alpha": 0.0})
        return replace(self, parameters=parameters, skips_pruning=True)


class Cart(SingleTree):
    name, title, summary = "cart", "Decision tree", "One CART tree. The easiest to read."
    accepted = ("criterion", "max_features", *_ACCEPTED, "categorical_split")


class Id3(SingleTree):
    name, title, summary = "id3", "ID3", "One branch for each category. Classes only."
    accepted = _ACCEPTED
    tasks = ("classification",)
    own_defaults = {"criterion": "entropy", "categorical_split": "multiway"}


class C45(SingleTree):
    name, title, summary = "c45", "C4.5", "One tree that prunes itself. Classes only."
    accepted = (*_ACCEPTED, "confidence", "subtree_raising")
    tasks = ("classification",)
    several_targets_refusal = "For several use id3 or cart."
    splitter = GAIN_RATIO_SPLITS
    own_defaults = Id3.own_defaults | {"min_samples_leaf": 2, "pruning": "error_based"}

    @classmethod
    def default_grid(
        cls, task: TaskType, n_rows: int, n_features: int, fixed: dict[str, Any]
    ) -> Grid:
        if fixed.get("pruning", "error_based") != "error_based":
            return super().default_grid(task, n_rows, n_features, fixed)
        leaf_sizes = [max(size, 2) for size in usual_leaf_sizes(table_cells(n_rows, n_features))]
        return {"confidence": [0.05, 0.1, 0.25, 0.5], "min_samples_leaf": leaf_sizes}
