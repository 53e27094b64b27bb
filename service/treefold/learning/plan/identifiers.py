"""Tell columns that only name a row, or whom it is about, from those that describe it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.learning.related.names import is_named_as_id, words_in
from treefold.learning.related.subjects import FEWEST_SUBJECTS, is_named_for_subjects, repeats
from treefold.schemas.datasets import Column, Dataset
from treefold.tables.table import Table

_SERIAL_WORDS = {"idx", "key", "row", "no", "nr", "num", "number", "unnamed", "serial"}
# These may count up one by one, and still tell something.
_MEASURES = {"year", "years", "yr", "age", "month", "week", "day", "days", "hour", "time"}
_FEWEST_SERIAL_ROWS = 10


class Identifiers(NamedTuple):
    of_rows: list[str]
    of_subjects: list[str]  # Called identifiers, and on several rows each time.
    doubtful: list[str]  # They may name subjects, but stay features.


def _is_nearly_unique(column: Column, n_rows: int) -> bool:
    return column.n_distinct >= max(0.9 * n_rows, 3)


def columns_to_inspect(dataset: Dataset, n_training_rows: int) -> list[str]:
    """Those whose description does not settle whether they identify the training rows."""

    def is_open(column: Column) -> bool:
        return column.type != "datetime" and (
            _is_nearly_unique(column, n_training_rows)
            or (column.n_distinct > 2 and is_named_as_id(column.name))
        )

    return [column.name for column in dataset.columns if is_open(column)]


def find_identifiers(dataset: Dataset, inspected: Table, rows: np.ndarray) -> Identifiers:
    """By the training `rows` alone, so that the held-out ones have no say in the model."""
    found = Identifiers([], [], [])
    for name in inspected.data.column_names:
        column, values = inspected.column(name), inspected.values(name).take(rows)
        if column.type == "number" and not _is_whole(values):
            continue
        counts = {"n_distinct": pc.count_distinct(values).as_py(), "n_missing": values.null_count}
        column = column.model_copy(update=counts)
        table = Table(pa.table({name: values}), [column])
        if _names_rows(table, column, dataset):
            found.of_rows.append(name)
        if repeats(column, table.n_rows) and is_named_as_id(name):
            found.of_subjects.append(name)
        elif is_named_for_subjects(column, table.n_rows):
            found.doubtful.append(name)
    return found


def _is_whole(values: pa.ChunkedArray) -> bool:
    return pa.types.is_integer(values.type) or not (values.drop_null().to_numpy() % 1).any()


def _names_rows(table: Table, column: Column, dataset: Dataset) -> bool:
    """Prices and measurements may be unique too, but they do not fill their range as row numbers do."""
    if not _is_nearly_unique(column, table.n_rows):
        return False
    if is_named_as_id(column.name):
        return True
    if column.type != "number":
        return column.type == "text" or column.n_distinct >= FEWEST_SUBJECTS
    words = words_in(column.name)
    # pandas and R write their index first, and give it no name.
    is_index = column.name == "column_1" and dataset.parsing.get("header")
    # `heat_index` is a measurement.
    if is_index or words[-1] in _SERIAL_WORDS or set(words) <= {*_SERIAL_WORDS, "index"}:
        return True
    if _MEASURES & set(words) or dataset.n_rows < _FEWEST_SERIAL_ROWS:
        return False
    bounds = pc.min_max(table.values(column.name)).as_py()
    n_in_all = column.n_distinct * dataset.n_rows / table.n_rows
    return bool(
        bounds["max"] - bounds["min"] + 1 <= n_in_all * (1.5 if dataset.n_rows >= 50 else 1)
    )
