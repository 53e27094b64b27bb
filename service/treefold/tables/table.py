"""A typed table."""

from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from treefold.errors import InvalidInput, suggest
from treefold.schemas.datasets import Column


@dataclass(frozen=True, eq=False)
class Table:
    """Numbers are int64 or float64, categories and text are strings, and dates are timestamps.

    `columns` describes the whole dataset; `data` may hold only some of its columns or rows.
    """

    data: pa.Table
    columns: list[Column]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def n_rows(self) -> int:
        return int(self.data.num_rows)

    def column(self, name: str) -> Column:
        if name not in self._by_name:
            hint = suggest(name, self._by_name)
            raise InvalidInput("unknown_column", f"The dataset has no column {name!r}. {hint}")
        return self._by_name[name]

    def values(self, name: str) -> pa.ChunkedArray:
        return self.data.column(self.column(name).name)
