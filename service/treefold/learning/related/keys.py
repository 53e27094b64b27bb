"""Each row's group or time, under a split that was chosen for the request."""

import numpy as np
import pyarrow.compute as pc

from treefold.errors import InvalidInput, listed
from treefold.learning.related.copies import Copies
from treefold.learning.related.dates import number_times, read_times
from treefold.schemas.training import Plan, RelatedRows
from treefold.tables.features.encoder import Encoder
from treefold.tables.table import Table, in_one_piece


def relate_rows(table: Table, plan: Plan, related: RelatedRows, n_threads: int) -> np.ndarray:
    """A number from 0 for every row of the table. Relatives share theirs, and later rows' is higher."""
    if related.columns:
        return relate_by_columns(table, related)
    encoder, matrix = encode_features(table, plan, np.arange(table.n_rows))
    return Copies(without_dates(encoder, matrix), plan.seed, n_threads).groups()


def relate_by_columns(table: Table, related: RelatedRows) -> np.ndarray:
    if related.by == "identifier":
        return number_subjects(table, related.columns[0])
    if (times := read_times(table, related.columns)) is None:
        raise InvalidInput(
            "invalid_split",
            f"{listed(related.columns)} holds too few dates to split the rows by. Set cv.kind.",
        )
    return number_times(times)


def number_subjects(table: Table, name: str) -> np.ndarray:
    """A row with no identifier is a subject of its own."""
    codes = pc.dictionary_encode(in_one_piece(table.values(name))).indices
    numbers = codes.fill_null(-1).to_numpy().astype(np.int64)
    return np.where(numbers < 0, numbers.max() + np.cumsum(numbers < 0), numbers)


def encode_features(table: Table, plan: Plan, rows: np.ndarray) -> tuple[Encoder, np.ndarray]:
    encoder = Encoder.learn(table, plan.features, set(plan.categorical), rows)
    return encoder, encoder.encode_table(table, rows).matrix


def without_dates(encoder: Encoder, matrix: np.ndarray) -> np.ndarray:
    """Two snapshots of one subject are near copies, though their dates differ."""
    is_date = np.array([column.feature.type == "datetime" for column in encoder.columns])
    return matrix[:, ~is_date] if is_date.any() and not is_date.all() else matrix
