"""The arrays that trees are grown on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treefold.core.ranks import RankedColumns, forget_unseen_categories, rank_columns
from treefold.core.targets import Targets
from treefold.core.validation_pruning import Validation
from treefold.core.walking import Inputs, as_inputs
from treefold.errors import InvalidInput

# Beyond these, sums of squared errors overflow or vanish.
SMALLEST_TARGET, LARGEST_TARGET = 1e-100, 1e100


@dataclass(frozen=True, eq=False)
class Problem:
    matrix: np.ndarray
    is_category: np.ndarray
    columns: RankedColumns
    targets: Targets
    weights: np.ndarray
    validation: Validation | None = None  # Rows of their own, for reduced-error pruning.

    @classmethod
    def of(
        cls,
        matrix: np.ndarray,
        is_category: np.ndarray,
        targets: Targets,
        weights: np.ndarray,
        n_threads: int,
        validation: Validation | None = None,
    ) -> "Problem":
        size = abs(targets.numbers).max(initial=0)
        if size and not SMALLEST_TARGET <= size <= LARGEST_TARGET:
            raise InvalidInput(
                "invalid_target",
                f"The target's largest number is of size {size:g}, and must be from "
                f"{SMALLEST_TARGET:g} to {LARGEST_TARGET:g}. Give it in another unit.",
            )
        columns = rank_columns(matrix, is_category, n_threads)
        return cls(matrix, is_category, columns, targets, weights, validation)

    @property
    def all_rows(self) -> np.ndarray:
        return np.arange(len(self.matrix), dtype=np.uint32)

    @cached_property
    def inputs(self) -> Inputs:
        return as_inputs(self.matrix)

    def known_from(self, rows: np.ndarray) -> "Problem":
        """The same problem, with the categories that `rows` lack turned into missing values."""
        columns, recodings = forget_unseen_categories(self.columns, rows)
        if not recodings:
            return self

        def recode(matrix: np.ndarray) -> np.ndarray:
            matrix = matrix.copy()
            for column, codes in recodings.items():
                known = ~np.isnan(matrix[:, column])
                matrix[known, column] = codes[matrix[known, column].astype(np.int64)]
            return matrix

        validation = self.validation and self.validation._replace(
            matrix=recode(self.validation.matrix)
        )
        return replace(self, matrix=recode(self.matrix), columns=columns, validation=validation)
