"""Turn tables and JSON rows into a model's matrix, matching columns by name."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from treefold.errors import InvalidInput, listed
from treefold.schemas.common import Notice
from treefold.tables.features import UNSEEN, Feature
from treefold.tables.table import Table

# A date gives several columns: `value` in epoch seconds, month 1-12, weekday 0-6 from Monday, hour.
Part = Literal["value", "month", "weekday", "hour"]


class MatrixColumn(NamedTuple):
    feature: Feature
    part: Part


class Encoded(NamedTuple):
    matrix: np.ndarray  # float64; NaN for what is missing, and for categories unseen in training
    warnings: list[Notice]


@dataclass(frozen=True, eq=False)
class Encoding:
    features: list[Feature]

    @classmethod
    def learn(
        cls, table: Table, names: Sequence[str], categorical: Collection[str], rows: np.ndarray
    ) -> "Encoding":
        return cls([Feature.learn(table, name, rows, name in categorical) for name in names])

    @classmethod
    def from_plain(cls, plain: list[dict[str, Any]]) -> "Encoding":
        return cls([Feature(**feature) for feature in plain])

    def to_plain(self) -> list[dict[str, Any]]:
        return [asdict(feature) for feature in self.features]

    @cached_property
    def columns(self) -> list[MatrixColumn]:
        return [MatrixColumn(feature, "value") for feature in self.features]

    @cached_property
    def is_category(self) -> np.ndarray:
        return np.array([column.feature.categories is not None for column in self.columns])

    def encode_table(self, table: Table, rows: np.ndarray | None = None) -> Encoded:
        self._require(set(table.data.column_names), "The table")
        matrix = np.empty(
            (table.n_rows if rows is None else len(rows), len(self.columns)), order="F"
        )
        for place, feature in enumerate(self.features):
            numbers = feature.encode_column(table.values(feature.name))
            matrix[:, place] = numbers if rows is None else numbers[rows]
        return self._set_unseen_aside(matrix)

    def encode_rows(self, rows: Sequence[Mapping[str, object]]) -> Encoded:
        matrix = np.empty((len(rows), len(self.columns)))
        for number, row in enumerate(rows):
            self._require(row, f"Row {number}")
            matrix[number] = [each.encode_value(row[each.name], number) for each in self.features]
        return self._set_unseen_aside(matrix)

    def _require(self, present: Collection[str], subject: str) -> None:
        if absent := [each.name for each in self.features if each.name not in present]:
            raise InvalidInput(
                "missing_feature",
                f"{subject} lacks {listed(absent)}. Send null for a missing value.",
            )

    def _set_unseen_aside(self, matrix: np.ndarray) -> Encoded:
        warnings = []
        for place in np.flatnonzero(self.is_category):
            unseen = matrix[:, place] == UNSEEN
            if unseen.any():
                matrix[unseen, place] = np.nan
                message = (
                    f"Column {self.columns[place].feature.name!r} has a category that training did "
                    f"not see, first in row {unseen.argmax()}. It is treated as missing."
                )
                warnings.append(Notice(code="unseen_category", message=message))
        return Encoded(matrix, warnings)
