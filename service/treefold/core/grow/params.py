"""The parameters that one tree is grown with."""

from typing import NamedTuple

GINI, ENTROPY, SQUARED_ERROR = range(3)
BEST_SPLITS, RANDOM_SPLITS, GAIN_RATIO_SPLITS = range(3)

UNLIMITED = 2**31 - 1
MAX_TOP_GAINS = 1 << 10


class GrowthParams(NamedTuple):
    criterion: int = GINI
    splitter: int = BEST_SPLITS
    multiway: bool = False
    max_features: int = UNLIMITED
    shuffle_columns: bool = False  # Otherwise ties go to the first column.
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_samples_split: int = 2
    max_depth: int = UNLIMITED
    min_impurity_decrease: float = 0.0
    # If set, splits that cannot be among this many best-first ones may be left out.
    n_top_gains: int = 0
