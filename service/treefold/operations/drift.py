"""How far new rows have moved from a model's training rows."""

import numpy as np

from treefold.learning.model import Model
from treefold.operations.context import Context


def keep_drift_reference(context: Context, model_id: str, model: Model, matrix: np.ndarray) -> None:
    """Called with the encoded training rows, before the model is published."""
