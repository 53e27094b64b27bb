"""The parameters of trees and forests. Names, meanings and defaults are scikit-learn's."""

from typing import Annotated, Literal

from pydantic import Field

from treefold.learning.algorithms.base import (
    COUNT_OR_SHARE,
    LARGEST_COUNT,
    Count,
    NonNegative,
    Parameters,
    Share,
)


class TreeParameters(Parameters):
    criterion: Literal["gini", "entropy", "log_loss", "squared_error"] = Field(
        "gini", description="'gini' or 'entropy' for classes, and 'squared_error' for numbers"
    )
    max_depth: Count | None = Field(None, description="a whole number from 1, or null")
    min_samples_split: Count | Share = Field(2, description=COUNT_OR_SHARE)
    min_samples_leaf: Count | Share = Field(1, description=COUNT_OR_SHARE)
    min_weight_fraction_leaf: float = Field(0.0, ge=0, le=0.5, description="a share from 0 to 0.5")
    max_leaf_nodes: Annotated[int, Field(ge=2, le=LARGEST_COUNT)] | None = Field(
        None, description="a whole number from 2, or null"
    )
    min_impurity_decrease: NonNegative = Field(0.0, description="a number from 0")
    ccp_alpha: NonNegative = Field(0.0, description="a number from 0")
    max_features: Count | Share | Literal["sqrt", "log2"] | None = Field(
        None, description=f"'sqrt', 'log2', null for all, {COUNT_OR_SHARE}"
    )
    class_weight: Literal["balanced"] | dict[str, NonNegative] | None = Field(
        None, description="'balanced', an object from label to a weight from 0, or null"
    )
    categorical_split: Literal["subset", "multiway"] = Field(
        "subset", description="'subset' or 'multiway'"
    )
    pruning: Literal["reduced_error", "error_based"] | None = Field(
        None, description="'reduced_error', null, or for c45 'error_based'"
    )
    validation_fraction: float = Field(0.25, gt=0, lt=1, description="a share between 0 and 1")
    confidence: float = Field(0.25, ge=1e-9, le=0.5, description="above 0 and up to 0.5")
    subtree_raising: bool = Field(True, description="true or false")
    n_estimators: Count = Field(1, description="a whole number from 1")
    max_samples: Count | Share | None = Field(None, description=f"null for all, {COUNT_OR_SHARE}")
    bootstrap: bool = Field(False, description="true or false")
    voting: Literal["soft", "hard", "mean"] = Field(
        "soft", description="'soft' or 'hard' for classes, and 'mean' for numbers"
    )
