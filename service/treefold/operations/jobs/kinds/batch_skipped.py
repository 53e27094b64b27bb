"""Give a batch a line for each row that the upload skipped, so that it lines up with the file."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from treefold.learning.explain.answer_table import answer_table
from treefold.learning.model.model import Model
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import load_skipped
from treefold.schemas.batches import BatchPlan
from treefold.schemas.common import Notice
from treefold.schemas.datasets import Column, Dataset
from treefold.tables.features.by_model_schema import read_skipped, read_what_fits
from treefold.tables.features.feature import Feature
from treefold.tables.table import SKIPPED_BEFORE
from treefold.tables.types.spellings import TRUTHS, fold, match_names, trim


class SkippedAnswers:
    """A skipped row is predicted like any other. If the model cannot read it, its answer is empty."""

    def __init__(self, context: Context, dataset: Dataset, model: Model, plan: BatchPlan) -> None:
        self._dataset, self._model, self._plan = dataset, model, plan
        self._columns = {column.name: column for column in dataset.columns}
        names = [*match_names(model.encoder.names, self._columns).values(), *plan.keep_columns]
        self._skipped = load_skipped(context, dataset, names)
        self.n_rows, self._n_empty = int(self._skipped.num_rows), 0

    def among(self, answers: pa.Table, first_row: int) -> pa.Table:
        """The answers to the dataset's rows from `first_row` on, with the skipped ones between."""
        before, end = self._skipped[SKIPPED_BEFORE].to_numpy(), first_row + answers.num_rows
        start, stop = np.searchsorted(before, [first_row, end + (end == self._dataset.n_rows)])
        if start == stop:
            return answers
        added = self._answer(self._skipped[start:stop], answers.schema)
        order = np.argsort(np.append(before[start:stop], np.arange(first_row, end)), kind="stable")
        return pa.concat_tables([added, answers]).take(order)

    def _answer(self, skipped: pa.Table, schema: pa.Schema) -> pa.Table:
        model, plan = self._model, self._plan
        table, is_readable = read_skipped(self._dataset, skipped, model.encoder.features)
        self._n_empty += int((~is_readable).sum())
        matrix = model.encoder.encode_table(table).matrix
        readable = pa.array(np.arange(len(matrix)), mask=~is_readable)
        columns = {
            name: _kept(self._columns[name], skipped[name], schema.field(name).type)
            for name in plan.keep_columns
        }
        for name, answers in answer_table(
            model, matrix, model.predict_values(matrix), plan
        ).items():
            columns[name] = pa.array(answers).take(readable)
        return pa.table(columns).cast(schema)

    @property
    def warnings(self) -> list[Notice]:
        parsing = self._dataset.parsing
        if "skipped_rows" not in parsing and parsing.get("blank_rows"):
            message = (
                "This dataset did not keep the file's blank rows, so the answers do not line up "
                "with the file. `reread` makes one that does."
            )
            return [Notice(code="rows_skipped", message=message)]
        message = (
            f"The upload skipped {self.n_rows:,} of the file's rows as blank, totals or notes. "
            "Each has its line here, so that the answers line up with the file."
        )
        if self._n_empty:
            message += f" The model cannot read {self._n_empty:,} of them, whose answers are empty."
        return [Notice(code="skipped_rows_included", message=message)] if self.n_rows else []


def _kept(column: Column, texts: pa.ChunkedArray, kind: pa.DataType) -> pa.Array:
    """In the type that the column has in the other rows. A cell that it cannot hold is missing."""
    if pa.types.is_string(kind):
        return pa.array([trim(text or "") or None for text in texts.to_pylist()], kind)
    if pa.types.is_boolean(kind):
        return pa.array([TRUTHS.get(fold(text or "")) for text in texts.to_pylist()], kind)
    feature = Feature(column.name, column.type, conventions=column.conventions)
    values, cells = read_what_fits(feature, texts)[0], [None] * len(texts)
    for row in np.flatnonzero(values.is_valid()):
        with suppress(pa.ArrowInvalid):
            cells[row] = values[row].cast(kind).as_py()
    return pa.array(cells, kind)
