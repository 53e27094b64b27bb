"""A typed table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from treefold.errors import InvalidInput, suggest
from treefold.schemas.datasets import Column

SKIPPED_BEFORE = (
    ""  # Among a dataset's skipped rows, the column that places them. No name is empty.
)


@dataclass(frozen=True, eq=False)
class Table:
    """Numbers are int64 or float64, categories and text strings, and dates timestamps in UTC.

    Booleans are bools; where the file said `Yes` and `No`, the column's conventions keep that.
    `columns` describes the whole dataset; `data` may hold only some of its columns or rows.
    """

    data: pa.Table
    columns: list[Column]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def arrays(self) -> dict[str, pa.ChunkedArray]:
        return dict(zip(self.data.column_names, self.data.columns, strict=True))

    @property
    def n_rows(self) -> int:
        return int(self.data.num_rows)

    def column(self, name: str) -> Column:
        if name not in self._by_name:
            hint = suggest(name, self._by_name)
            raise InvalidInput("unknown_column", f"The dataset has no column {name!r}. {hint}")
        return self._by_name[name]

    def values(self, name: str) -> pa.ChunkedArray:
        return self.arrays[self.column(name).name]


def as_floats(values: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Numbers, or timestamps as epoch seconds, with NaN where missing. It may be a read-only view."""
    if pa.types.is_timestamp(values.type):
        micros = values.cast(pa.timestamp("us", values.type.tz), safe=False).cast(pa.int64())
        return as_floats(micros) / 1e6
    return np.asarray(values.to_numpy(zero_copy_only=False), np.float64)


def as_one_cell(content: bytes | memoryview) -> pa.Array:
    """A whole file for Arrow's string functions. `pa.scalar` would copy it."""
    offsets = pa.py_buffer(np.array([0, len(content)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(content)])


def in_one_piece(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(values, pa.ChunkedArray):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
