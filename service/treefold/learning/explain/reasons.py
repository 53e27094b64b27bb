"""Each row's largest TreeSHAP contributions, as flat columns, for any number of rows."""

import numpy as np
import pyarrow as pa

from treefold.core.jit.threads import blocks
from treefold.learning.explain.predictions import MAX_NUMBERS, contributions_of
from treefold.learning.model.model import Model
from treefold.learning.scores.metrics import decide

# Sums that should cancel leave this much of the row's largest contribution.
_ROUNDING = 1e-12


def reason_columns(
    model: Model, matrix: np.ndarray, values: np.ndarray, n_reasons: int, n_threads: int = 1
) -> dict[str, pa.Array]:
    """For classes, contributions are to the class that is predicted. One of zero is no reason."""
    names, starts = pa.array(model.encoder.names), model.ensemble.trees.slot_start[:-1]
    slots = starts + np.column_stack(
        [decide(part, model.positive, model.threshold) for part in model.by_target(values)]
    )
    shape = len(matrix), min(n_reasons, len(names)), len(model.outputs)
    features, amounts = np.empty(shape, np.int64), np.empty(shape)
    for block in blocks(len(matrix), max(1, MAX_NUMBERS // (len(names) * model.n_slots))):
        rows = slice(block.start, block.stop)
        every = contributions_of(model, matrix[rows], n_threads).values
        own = np.take_along_axis(every, slots[rows, None, :], axis=2)
        features[rows] = np.argsort(-np.abs(own), axis=1, kind="stable")[:, : shape[1]]
        amounts[rows] = np.take_along_axis(own, features[rows], axis=1)
    is_none = np.abs(amounts) <= _ROUNDING * np.abs(amounts[:, :1])
    columns = {}
    for target, output in enumerate(model.outputs):
        suffix = f"_{output.name}" if len(model.outputs) > 1 else ""
        for place in range(shape[1]):
            feature, amount, mask = (
                each[:, place, target] for each in (features, amounts, is_none)
            )
            columns[f"reason_{place + 1}{suffix}"] = names.take(pa.array(feature, mask=mask))
            columns[f"contribution_{place + 1}{suffix}"] = pa.array(amount, mask=mask)
    return columns
