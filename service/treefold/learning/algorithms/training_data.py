"""The arrays that trees are grown on."""

from dataclasses import dataclass, replace

import numpy as np

from treefold.core.data.ranks import RankedColumns, forget_unseen_categories, rank_columns
from treefold.core.data.targets import Targets
from treefold.core.jit.threads import shared_property
from treefold.core.predict.walk import WalkInputs, walk_inputs
from treefold.core.prune.reduced_error import ValidationRows
from treefold.errors import InvalidInput

# Beyond these, sums of squared errors overflow or vanish.
SMALLEST_TARGET, LARGEST_TARGET = 1e-100, 1e100


@dataclass(frozen=True, eq=False)
class TrainingData:
    matrix: np.ndarray
    is_category: np.ndarray
    columns: RankedColumns
    targets: Targets
    weights: np.ndarray
    validation: ValidationRows | None = None  # Rows of their own, for reduced-error pruning.
    # Where rows are related, whatever a learner sets aside keeps to these. Both count from 0.
    groups: np.ndarray | None = None
    times: np.ndarray | None = None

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
        columns = rank_columns(matrix, is_category, n_threads)
        return cls(matrix, is_category, columns, targets, weights, validation)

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
            matrix = matrix.copy()
            for column, codes in recodings.items():
                known = ~np.isnan(matrix[:, column])
                matrix[known, column] = codes[matrix[known, column].astype(np.int64)]
            return matrix

        validation = self.validation and self.validation._replace(
            matrix=recode(self.validation.matrix)
        )
        return replace(self, matrix=recode(self.matrix), columns=columns, validation=validation)
