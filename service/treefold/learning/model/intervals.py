"""Conformal prediction intervals: out-of-fold errors, in units of each row's expected error."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from treefold.core.predict.ensemble import Ensemble
from treefold.errors import InvalidInput


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """How far one numeric target's predictions are off."""

    columns: np.ndarray  # int64: those of the model's matrix that `spread` reads.
    spread: Ensemble  # From those columns and then the prediction, the error's relative size.
    errors: np.ndarray  # float64, ascending: each error's size, over its spread.

    @property
    def n_bytes(self) -> int:
        return self.spread.trees.n_bytes + self.errors.nbytes

    @property
    def highest_level(self) -> float:
        """Rounded down, so that it can be asked for."""
        return math.floor(1e6 * len(self.errors) / (len(self.errors) + 1)) / 1e6

    def bounds(
        self, matrix: np.ndarray, predicted: np.ndarray, level: float, n_threads: int = 1
    ) -> np.ndarray:
        """(n_rows, 2): low and high."""
        # A new row's error is as likely to take any of n + 1 places among these.
        rank = math.ceil((len(self.errors) + 1) * Fraction(str(level)))
        if rank > len(self.errors):
            raise InvalidInput(
                "interval_too_high",
                f"This model has {len(self.errors):,} errors on record, which support intervals up "
                f"to {self.highest_level:g}, not {level}. Ask for less, or train on more rows.",
            )
        inputs = np.column_stack([matrix[:, self.columns], predicted])
        reach = self.spread.predict(inputs, n_threads) * self.errors[rank - 1]
        return predicted[:, None] + reach * [-1, 1]

    def to_plain(self) -> dict[str, Any]:
        """These names are a stored format."""
        return {"columns": self.columns, "spread": self.spread.to_plain(), "errors": self.errors}

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "ErrorModel":
        return cls(plain["columns"], Ensemble.from_plain(plain["spread"]), plain["errors"])
