"""Predict a whole dataset as a job, a piece at a time."""

from collections import Counter
from collections.abc import Iterator
from itertools import repeat

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from treefold.errors import InvalidInput, about_field, listed
from treefold.learning.explain.answer_table import answer_names, answer_table
from treefold.learning.model.model import Model
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset, iter_tables_for
from treefold.operations.jobs.attempt import Attempt, Finished
from treefold.operations.jobs.kinds.batch_skipped import SkippedAnswers
from treefold.operations.jobs.submit import NewJob, enqueue
from treefold.operations.models.artifacts import read_model
from treefold.operations.models.registry import get_model, open_model
from treefold.operations.monitoring.batches import BatchMonitor
from treefold.schemas.batches import BatchColumns, BatchPlan, BatchRequest, BatchResult
from treefold.schemas.common import ColumnNotice, Notice
from treefold.schemas.datasets import Dataset
from treefold.schemas.jobs import Job, Progress
from treefold.store.idempotency import IdempotencyKey
from treefold.tables.features.feature import Feature
from treefold.tables.labels import as_labels
from treefold.tables.table import Table
from treefold.tables.types.spellings import match_names

_CELLS_PER_PIECE = 4_000_000
_MOST_ROWS_PER_PIECE = 65_536
_VISITS_PER_PIECE = 500_000_000  # Reasons take each row through every node. Some seconds' work.


def output_key(job_id: str, attempt: int) -> str:
    """Each attempt has a file of its own, so that a stalled worker cannot overwrite the result."""
    return f"jobs/{job_id}/predictions-{attempt}.parquet"


def submit_batch(
    context: Context, ref: str, request: BatchRequest, once: IdempotencyKey | None = None
) -> Job:
    model_id, model = open_model(context, ref)
    dataset = get_dataset(context, request.dataset_id)
    features = model.encoder.names
    found = match_names(features, [column.name for column in dataset.columns])
    if absent := [name for name in features if name not in found]:
        raise InvalidInput(
            "missing_feature",
            f"The dataset lacks {listed(absent)}, which the model needs.",
            field="dataset_id",
        )
    schema = Table(pa.table({}), dataset.columns)
    with about_field("keep_columns"):
        kept = [schema.column(name).name for name in dict.fromkeys(request.keep_columns)]
    if clashes := sorted(set(kept) & set(answer_names(model, request))):
        raise InvalidInput(
            "column_clash",
            f"The output has its own {listed(clashes)}. Leave it out of keep_columns, or upload "
            "the file with other column_names.",
            field="keep_columns",
        )
    with about_field("id_column"):
        id_column = None if request.id_column is None else schema.column(request.id_column).name
    plan = BatchPlan(
        dataset_id=dataset.id,
        model_id=model_id,
        keep_columns=kept,
        **request.model_dump(include={*BatchColumns.model_fields}),
        id_column=id_column,
    )
    return enqueue(context, NewJob("batch", dataset.id, request, plan), once)


def run_batch(attempt: Attempt) -> Finished:
    context, plan = attempt.context, BatchPlan.model_validate(attempt.job.plan)
    model = read_model(context.artifacts, get_model(context, plan.model_id).id)
    dataset, encoder = get_dataset(context, plan.dataset_id), model.encoder
    monitor = BatchMonitor(context, dataset, model, plan)
    notices, skipped = _Notices(), SkippedAnswers(context, dataset, model, plan)
    progress, writer = Progress(total=dataset.n_rows), None
    with context.artifacts.write(output_key(*attempt.claim)) as file:
        try:
            for table, kept in _pieces(context, dataset, model, plan):
                matrix, warnings = encoder.encode_table(table, first_row=progress.done)
                values = model.predict_values(matrix, attempt.n_threads)
                rows = pa.table(kept | answer_table(model, matrix, values, plan, attempt.n_threads))
                rows = skipped.among(rows, progress.done)
                writer = writer or pq.ParquetWriter(file, rows.schema)
                writer.write_table(rows)
                monitor.add(matrix, values, warnings)
                notices.add(warnings)
                progress.done += table.n_rows
                attempt.report(progress)
        finally:
            if writer:
                writer.close()
    result = BatchResult(
        model_id=plan.model_id,
        n_rows=progress.done + skipped.n_rows,
        columns=[*plan.keep_columns, *answer_names(model, plan)],
        threshold=model.with_threshold(plan.threshold).deciding_threshold,
        drift=monitor.drift(),
    )
    warnings = [*skipped.warnings, *notices.merged(), *_drift_warnings(result)]
    return Finished(result, warnings, plan.model_id, monitor.publish)


def _pieces(
    context: Context, dataset: Dataset, model: Model, plan: BatchPlan
) -> Iterator[tuple[Table, dict[str, pa.ChunkedArray]]]:
    """The features as the model reads them, beside the kept columns as the dataset has them."""
    encoder = model.encoder
    width = len(encoder.columns) + len(plan.keep_columns) + model.n_slots + 2 * plan.reasons
    size = min(_MOST_ROWS_PER_PIECE, max(1, _CELLS_PER_PIECE // width))
    if plan.reasons:
        size = min(size, max(64, _VISITS_PER_PIECE // len(model.ensemble.trees.nodes)))
    kept: Iterator[dict[str, pa.ChunkedArray]] = repeat({})
    if plan.keep_columns:
        # A time or a percentage passes through as the file spells it.
        spelt = [
            Feature(column.name, "category", [], conventions=column.conventions)
            for column in as_labels(dataset, plan.keep_columns).columns
            if "as_spelt" in column.conventions
        ]
        kept = map(_as_written, iter_tables_for(context, dataset, spelt, plan.keep_columns, size))
    features = iter_tables_for(context, dataset, encoder.features, encoder.names, size)
    return zip(features, kept, strict=False)


def _as_written(table: Table) -> dict[str, pa.ChunkedArray]:
    """`Yes` stays `Yes`, as it does in a prediction, and a day gains no time."""
    columns = dict(table.arrays)
    for name, values in table.arrays.items():
        conventions = table.column(name).conventions
        if "labels" in conventions:
            columns[name] = pc.if_else(values, *conventions["labels"][::-1])
        elif conventions.get("date_only"):
            columns[name] = values.cast(pa.date32())
    return columns


class _Notices:
    """Each piece warns afresh; the job keeps the first warning of a kind for each column."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, str], Notice] = {}
        self._counts: Counter[tuple[str, str]] = Counter()

    def add(self, warnings: list[Notice]) -> None:
        for warning in warnings:
            subject = (warning.code, warning.column if isinstance(warning, ColumnNotice) else "")
            self._first.setdefault(subject, warning)
            self._counts[subject] += 1

    def merged(self) -> list[Notice]:
        later = " There are more of these in later rows."
        return [
            Notice(code=first.code, message=first.message + later * (self._counts[subject] > 1))
            for subject, first in self._first.items()
        ]


def _drift_warnings(result: BatchResult) -> list[Notice]:
    if drifted := [each.feature for each in result.drift if each.drifted]:
        message = (
            f"These rows differ from the training rows in {listed(drifted)}, so the model's "
            "scores may not hold for them."
        )
        return [Notice(code="drift", message=message)]
    return []
