"""A column as a model knows it, and the one set of rules that turns its values into numbers."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.errors import InvalidInput
from treefold.schemas.common import Label
from treefold.schemas.datasets import ColumnType
from treefold.tables.reading import MISSING_MARKS
from treefold.tables.table import Table

UNSEEN = -1.0


@dataclass(frozen=True, eq=False)
class Feature:
    """An input or a target. A category becomes its place in `categories`; a date, epoch seconds."""

    name: str
    type: ColumnType
    categories: list[Label] | None = None  # Sorted, in the file's type and spelling.
    low: float | None = None
    high: float | None = None
    conventions: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def learn(cls, table: Table, name: str, rows: np.ndarray, as_category: bool) -> "Feature":
        """Know a column by `rows` alone."""
        column, values = table.column(name), table.values(name).take(rows)
        if as_category or column.type in ("category", "text"):
            categories = sorted(pc.unique(values).drop_null().to_pylist())
            return cls(name, "category", categories, conventions=column.conventions)
        bounds = pc.min_max(values).as_py()
        return cls(name, column.type, None, bounds["min"], bounds["max"], column.conventions)

    @cached_property
    def _codes(self) -> dict[object, float]:
        return {
            _category_key(label): float(code) for code, label in enumerate(self.categories or ())
        }

    def encode_value(self, value: object, row: int = 0) -> float:
        """NaN where it is missing, and UNSEEN for an unknown category."""
        if value is None or value != value:
            return math.nan
        if (
            self.categories is not None
            and (code := self._codes.get(_category_key(value))) is not None
        ):
            return code
        if isinstance(value, str) and value.strip() in MISSING_MARKS:
            return math.nan
        if self.categories is not None:
            return UNSEEN
        number = _category_key(value)
        if not isinstance(number, int | float) or not math.isfinite(number):
            raise InvalidInput(
                "invalid_value", f"Row {row}, column {self.name!r}: {value!r:.80} is not a number."
            )
        return float(number)

    def encode_column(self, values: pa.ChunkedArray) -> np.ndarray:
        if self.categories is None and not pa.types.is_string(values.type):
            return np.asarray(values.to_numpy(), np.float64)
        coded = values.combine_chunks().dictionary_encode(null_encoding="encode")
        places = coded.indices.to_numpy()
        first_rows = np.zeros(len(coded.dictionary), np.int64)
        first_rows[places[::-1]] = np.arange(len(places))[::-1]
        numbers = map(self.encode_value, coded.dictionary.to_pylist(), first_rows.tolist())
        return np.fromiter(numbers, np.float64)[places]


def _category_key(value: object) -> object:
    """`3`, `3.0` and `"3"` are one category."""
    if isinstance(value, int | float):
        return value
    text = str(value).strip()
    try:
        number = float(text)
    except ValueError:
        return text
    return number if math.isfinite(number) else text
