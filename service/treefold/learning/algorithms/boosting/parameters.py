"""The parameters of gradient boosting. Names and defaults are scikit-learn's where it has them."""

from typing import Annotated, Literal

from pydantic import Field

from treefold.core.boost.binning import MAX_BINS
from treefold.learning.algorithms.base import Count, NonNegative, Parameters, Share

MOST_LEAVES = 4_096

Loss = Literal["log_loss", "squared_error", "absolute_error", "poisson", "gamma", "quantile"]


class BoostingParameters(Parameters):
    loss: Loss = Field(
        "log_loss",
        description="'log_loss' for classes, and 'squared_error', 'absolute_error', 'poisson', "
        "'gamma' or 'quantile' for numbers",
    )
    quantile: float | None = Field(
        None, gt=0, lt=1, description="between 0 and 1 for the loss 'quantile', and else null"
    )
    learning_rate: Share = Field(0.1, description="above 0 and up to 1")
    n_estimators: Count = Field(100, description="a whole number from 1")
    max_leaf_nodes: Annotated[int, Field(ge=2, le=MOST_LEAVES)] | None = Field(
        31, description=f"a whole number from 2 to {MOST_LEAVES:,}, or null for the most"
    )
    max_depth: Count | None = Field(None, description="a whole number from 1, or null")
    min_samples_leaf: Count = Field(20, description="a whole number from 1")
    l2_regularization: NonNegative = Field(0.0, description="a number from 0")
    subsample: Share = Field(1.0, description="a share above 0 and up to 1.0")
    max_features: Share = Field(1.0, description="a share above 0 and up to 1.0")
    splitter: Literal["best", "random"] = Field("best", description="'best' or 'random'")
    max_bins: int = Field(MAX_BINS, ge=2, le=MAX_BINS, description=f"from 2 to {MAX_BINS}")
    monotonic_cst: dict[str, Literal[-1, 0, 1]] | None = Field(
        None, description="an object from a column's name to 1 or -1, or null"
    )
    class_weight: Literal["balanced"] | dict[str, NonNegative] | None = Field(
        None, description="'balanced', an object from label to a weight from 0, or null"
    )
    early_stopping: bool | Literal["auto"] = Field("auto", description="true, false or 'auto'")
    validation_fraction: float = Field(0.1, gt=0, lt=1, description="a share between 0 and 1")
    n_iter_no_change: Count = Field(10, description="a whole number from 1")
