"""Count a batch job's rows, and keep its answers if they have ids."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
from sqlalchemy.orm import Session

from treefold.learning.model.model import Model
from treefold.operations.context import Context
from treefold.operations.monitoring.counts import Counted, add_counts, this_hour
from treefold.operations.monitoring.meters import meter_of
from treefold.operations.monitoring.outcomes import as_answers, iter_ids, keep_answers, pieces
from treefold.schemas.batches import BatchPlan, FeatureDrift
from treefold.schemas.common import Notice
from treefold.schemas.datasets import Dataset

_IDS_AT_ONCE = 65_536


class BatchMonitor:
    def __init__(self, context: Context, dataset: Dataset, model: Model, plan: BatchPlan) -> None:
        self._context, self._model, self._model_id = context, model, plan.model_id
        self._meter = meter_of(context.artifacts, plan.model_id)
        self._counted = Counted(0, self._meter.zeros())
        self._ids: Iterator[str] | None = None
        if plan.id_column is not None and context.settings.monitoring:
            parts = iter_ids(context, dataset, plan.id_column, _IDS_AT_ONCE)
            self._ids = (each for part in parts for each in part)

    def add(self, matrix: np.ndarray, values: np.ndarray, warnings: Sequence[Notice]) -> None:
        counts = self._meter.count(self._model, matrix, values, warnings)
        self._counted = self._counted.plus(Counted(len(matrix), counts))
        if self._ids:  # A later attempt only replaces these.
            ids = [next(self._ids) for _ in values]
            for piece in pieces(as_answers(ids, time.time(), values)):
                with self._context.database.begin(durable=False) as db:
                    keep_answers(db, self._model_id, piece)

    def drift(self) -> list[FeatureDrift]:
        return self._meter.compare(self._counted.counts).features

    def publish(self, db: Session) -> None:
        """With the job's end, so that its rows count once however many attempts it took."""
        if self._context.settings.monitoring:
            add_counts(db, self._model_id, self._meter, this_hour(), self._counted)
