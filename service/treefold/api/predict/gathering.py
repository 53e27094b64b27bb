"""Predict the rows of requests that arrive in the same turn of the event loop together.

Much of a small prediction's time is spent per call, and on fetching the trees back into the
processor's cache. No request waits for another to arrive, and a row's answer never depends on the
rows beside it.
"""

import asyncio
from contextlib import suppress

import numpy as np

from treefold.core.predict.sum_coded import FEW_ROWS
from treefold.learning.model.model import Model

# Looking for company costs a turn of the loop. Once this many requests in a row have come alone,
# only one in this many looks. It is prime, so that with clients in step it is not always a turn's last.
_LONE_REQUESTS = 31


class _Gathered:
    def __init__(self) -> None:
        self.waiting: list[np.ndarray] = []
        self.n_rows = 0
        self.values: np.ndarray | None = None


class Gatherer:
    def __init__(self) -> None:
        self._open: dict[Model, _Gathered] = {}
        self._n_alone = 0

    async def predict_values(self, model: Model, matrix: np.ndarray) -> np.ndarray:
        gathered = self._open.get(model)
        self._n_alone = 0 if gathered else self._n_alone + 1
        if self._n_alone > _LONE_REQUESTS and self._n_alone % _LONE_REQUESTS:
            return model.predict_values(matrix)
        # Many rows at once could make a large model code its nodes, while the event loop waits.
        if gathered is None or gathered.n_rows + len(matrix) > FEW_ROWS:
            gathered = self._open[model] = _Gathered()
        gathered.waiting.append(matrix)
        start = gathered.n_rows
        stop = gathered.n_rows = start + len(matrix)
        try:
            await asyncio.sleep(0)  # Every request that is ready gets this far.
        finally:
            if self._open.get(model) is gathered:
                del self._open[model]
        if len(gathered.waiting) > 1:
            matrices, gathered.waiting = gathered.waiting, []
            with suppress(Exception):  # Each then goes alone, so only a request at fault fails.
                gathered.values = model.predict_values(np.concatenate(matrices))
        if gathered.values is None:
            return model.predict_values(matrix)
        return gathered.values[start:stop]
