"""The rows of a file that its dataset leaves out."""

from collections.abc import Sequence

import pyarrow as pa

from treefold.operations.context import Context
from treefold.operations.datasets.datasets import _open
from treefold.schemas.datasets import Dataset
from treefold.tables import storage
from treefold.tables.table import SKIPPED_BEFORE


def load_skipped(context: Context, dataset: Dataset, names: Sequence[str]) -> pa.Table:
    """The text of the named columns, and where each row stood."""
    if not dataset.parsing.get("skipped_rows"):
        return pa.table({SKIPPED_BEFORE: pa.array([], pa.int64())})
    with _open(context, dataset.id, storage.SKIPPED) as file:
        return storage.read_columns(file, [*dict.fromkeys([SKIPPED_BEFORE, *names])])
