"""A model's answers as the flat table that batches and `treefold predict` write."""

import numpy as np
import pyarrow as pa

from treefold.learning.explain.reasons import reason_columns
from treefold.learning.model.model import Model
from treefold.schemas.batches import BatchColumns


def answer_table(
    model: Model, matrix: np.ndarray, values: np.ndarray, wanted: BatchColumns, n_threads: int = 1
) -> dict[str, np.ndarray | pa.Array]:
    """`values` are what the model predicts for `matrix`."""
    model = model.with_threshold(wanted.threshold)
    columns = model.answer_columns(values, wanted.probabilities)
    if wanted.interval is not None:
        columns |= model.interval_columns(matrix, values, wanted.interval, n_threads)
    if wanted.reasons:
        columns |= reason_columns(model, matrix, values, wanted.reasons, n_threads)
    return columns


def answer_names(model: Model, wanted: BatchColumns) -> list[str]:
    """Refuses what this model cannot give, so ask before any work."""
    no_rows = np.empty((0, len(model.encoder.columns)))
    return list(answer_table(model, no_rows, np.empty((0, model.n_slots)), wanted))
