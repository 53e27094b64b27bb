"""The one prediction path, from encoded rows to labels and probabilities."""

from collections.abc import Mapping, Sequence

import numpy as np

from treefold.errors import TooLarge
from treefold.learning.keying import amounts, answers
from treefold.learning.model import Model
from treefold.operations.context import Context
from treefold.operations.models import open_model
from treefold.schemas.models import Predictions

# A short request to a model with many classes can ask for a very long answer.
MOST_VALUES = 20_000_000


def score(model: Model, matrix: np.ndarray, n_threads: int = 1) -> np.ndarray:
    n_slots = int(model.forest.slot_start[-1])
    if len(matrix) * n_slots > MOST_VALUES:
        raise TooLarge(
            "too_many_rows",
            f"This model answers up to {MOST_VALUES // n_slots:,} rows at a time, not "
            f"{len(matrix):,}. Upload them as a dataset and use POST /v1/models/{{ref}}/batches.",
        )
    return model.forest.predict(matrix, n_threads)


def predict(context: Context, ref: str, rows: Sequence[Mapping[str, object]]) -> Predictions:
    """For callers within the service, which have no body to read or write."""
    model_id, model = open_model(context, ref)
    matrix, warnings = model.encoding.encode_rows(rows)
    values = score(model, matrix)
    return Predictions(
        model_id=model_id,
        predictions=answers(model, values),
        probabilities=None if model.is_regression else amounts(model, values),
        warnings=warnings,
    )
