"""Predictions for the rows of one request."""

import numpy as np

from treefold.errors import TooLarge
from treefold.learning.model.model import Model

# A short request to a model with many classes can ask for a very long answer.
MOST_VALUES = 20_000_000


def predict_within_limit(model: Model, matrix: np.ndarray, n_threads: int = 1) -> np.ndarray:
    n_slots = model.n_slots
    if len(matrix) * n_slots > MOST_VALUES:
        raise TooLarge(
            "too_many_rows",
            f"This model answers up to {MOST_VALUES // n_slots:,} rows at a time, not "
            f"{len(matrix):,}. Upload them as a dataset and use POST /v1/models/{{ref}}/batches.",
        )
    return model.predict_values(matrix, n_threads)
