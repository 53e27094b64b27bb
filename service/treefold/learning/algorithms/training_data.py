"""The arrays that trees are grown on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from treefold.core.data.category_means import category_means, look_up_categories
from treefold.core.data.folds import Fold, assign_folds, hold_out, hold_out_groups, split_in_time
from treefold.core.data.ranks import (
    MAX_COLUMNS,
    RankedColumns,
    forget_unseen_categories,
    rank_columns,
)
from treefold.core.data.targets import Targets
from treefold.core.jit.threads import shared_property
from treefold.core.predict.walk import WalkInputs, walk_inputs
from treefold.core.prune.reduced_error import ValidationRows
from treefold.core.tree.nodes import MAX_SUBSET_LEVELS
from treefold.errors import InvalidInput

# Beyond these, sums of squared errors overflow or vanish.
SMALLEST_TARGET, LARGEST_TARGET = 1e-100, 1e100
_MEAN_FOLDS = 5


@dataclass(frozen=True, eq=False)
class TrainingData:
    matrix: np.ndarray
    is_category: np.ndarray
    targets: Targets
    weights: np.ndarray
    n_threads: int = 1
    validation: ValidationRows | None = None  # Rows of their own, for reduced-error pruning.
    # Where rows are related, whatever a learner sets aside keeps to these. Both count from 0.
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    # For parameters that name columns or classes: each column's feature, and the positive class.
    names: Sequence[str] = ()
    positive: int | None = None
    ranked: RankedColumns | None = None  # If it need not be worked out from the matrix.

    @classmethod
    def of(
        cls,
        matrix: np.ndarray,
        is_category: np.ndarray,
        targets: Targets,
        weights: np.ndarray,
        n_threads: int,
        validation: ValidationRows | None = None,
    ) -> "TrainingData":
        size = abs(targets.numbers).max(initial=0)
        if size and not SMALLEST_TARGET <= size <= LARGEST_TARGET:
            raise InvalidInput(
                "invalid_target",
                f"The target's largest number is of size {size:g}, and must be from "
                f"{SMALLEST_TARGET:g} to {LARGEST_TARGET:g}. Give it in another unit.",
            )
        if matrix.shape[1] > MAX_COLUMNS:
            raise ValueError(
                f"{matrix.shape[1]:,} features are more than the {MAX_COLUMNS:,} a tree takes."
            )
        return cls(matrix, is_category, targets, weights, n_threads, validation)

    @shared_property
    def columns(self) -> RankedColumns:
        """Boosting has no use for these. Ranking takes the shared pool, so ask from outside it."""
        return self.ranked or rank_columns(self.matrix, self.is_category, self.n_threads)

    @shared_property
    def kept(self) -> dict[object, Any]:
        """What one block of a fit on these rows leaves for the next."""
        return {}

    @property
    def all_rows(self) -> np.ndarray:
        return np.arange(len(self.matrix), dtype=np.uint32)

    @shared_property
    def inputs(self) -> WalkInputs:
        return walk_inputs(self.matrix)

    def known_from(self, rows: np.ndarray) -> "TrainingData":
        """The same data, with the categories that `rows` lack turned into missing values."""
        columns, recodings = forget_unseen_categories(self.columns, rows)
        if not recodings:
            return self

        def recode(matrix: np.ndarray) -> np.ndarray:
            matrix = matrix.copy("K")
            for column, codes in recodings.items():
                known = ~np.isnan(matrix[:, column])
                matrix[known, column] = codes[matrix[known, column].astype(np.int64)]
            return matrix

        validation = self.validation and self.validation._replace(
            matrix=recode(self.validation.matrix)
        )
        return replace(self, matrix=recode(self.matrix), ranked=columns, validation=validation)

    def set_aside(self, rows: np.ndarray, share: float, seed: int) -> Fold:
        """About that share of `rows`, to validate on: the latest, whole groups, or at random."""
        classes = None if self.targets.is_regression else self.targets.classes()[rows]
        if (times := _renumbered(self.times, rows)) is not None:
            is_late = split_in_time(times, np.array([1 - share])) > 0
            return Fold(rows[~is_late], rows[is_late])
        if (groups := _renumbered(self.groups, rows)) is not None:
            train, test = hold_out_groups(groups, share, seed, classes)
        else:
            train, test = hold_out(len(rows), share, seed, classes)
        return Fold(rows[train], rows[test])

    def with_category_means(
        self, rows: np.ndarray, seed: int
    ) -> tuple["TrainingData", dict[int, np.ndarray]]:
        """The columns with many categories as numbers, learnt from `rows`; and their tables."""
        kept = self.kept if len(rows) == len(self.matrix) else {}
        if ("means", seed) not in kept:
            means = self.category_means(rows, seed)
            kept["means", seed] = means and (
                replace(self, matrix=means.matrix, is_category=means.is_category, ranked=None),
                means.category_values,
            )
        return kept["means", seed] or (self, {})

    def category_means(
        self, rows: np.ndarray, seed: int, only: np.ndarray | None = None
    ) -> "CategoryMeans | None":
        """None if no column has many categories. `only` begins with `rows`, and picks the lines."""
        sizes = {
            column: int(np.fmax.reduce(self.matrix[:, column], initial=0)) + 1
            for column in np.flatnonzero(self.is_category).tolist()
        }
        if not (many := [column for column, size in sizes.items() if size > MAX_SUBSET_LEVELS]):
            return None
        groups = _renumbered(self.groups, rows)
        folds = assign_folds(len(rows), _MEAN_FOLDS, seed)
        if groups is not None:
            folds = assign_folds(int(groups.max()) + 1, _MEAN_FOLDS, seed)[groups]
        targets, weights = self.targets.take(rows), self.weights[rows]
        means = {
            column: category_means(
                self.matrix[rows, column], sizes[column], targets, weights, folds
            )
            for column in many
        }
        tables = {column: table for column, (table, _) in means.items()}
        # Column by column, which is how a job's matrix lies.
        matrix = self.matrix.copy("K") if only is None else self.matrix.T.take(only, axis=1).T
        matrix, is_category = look_up_categories(matrix, tables, copy=None), self.is_category.copy()
        learnt_from = rows if only is None else slice(len(rows))
        for column, (_, out_of_fold) in means.items():
            matrix[learnt_from, column], is_category[column] = out_of_fold, False
        return CategoryMeans(matrix, is_category, tables)


class CategoryMeans(NamedTuple):
    matrix: np.ndarray
    is_category: np.ndarray
    category_values: dict[int, np.ndarray]


def _renumbered(numbers: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    """From 0 with none left out. None unless `rows` have two or more."""
    if numbers is None or not np.ptp(numbers[rows]):
        return None
    return np.unique(numbers[rows], return_inverse=True)[1]
