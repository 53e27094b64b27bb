"""Store, read and delete datasets."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow.parquet as pq
from sqlalchemy import select
from sqlalchemy.orm import Session

from treefold.errors import Conflict, NotFound
from treefold.operations.context import Context
from treefold.schemas.common import Page, Paging
from treefold.schemas.datasets import Dataset, DatasetSummary, UploadOptions
from treefold.schemas.jobs import LIVE_STATES
from treefold.store.database import page_of
from treefold.store.rows import DatasetRow, JobRow, new_id
from treefold.tables.features import Feature
from treefold.tables.reading import read_table
from treefold.tables.rereading import read_for_model
from treefold.tables.table import Table


def create_dataset(
    context: Context, upload: Path, file_name: str | None, options: UploadOptions
) -> Dataset:
    table, parsing, warnings = read_table(upload, options)
    dataset_id = new_id("ds")
    with (
        upload.open("rb") as original,
        context.artifacts.write(f"datasets/{dataset_id}/original") as kept,
    ):
        digest = hashlib.file_digest(original, "sha256").hexdigest()
        original.seek(0)
        shutil.copyfileobj(original, kept)
    with context.artifacts.write(f"datasets/{dataset_id}/table.parquet") as file:
        pq.write_table(table.data, file)
    row = DatasetRow(
        id=dataset_id,
        name=options.name or file_name or "dataset",
        n_rows=table.n_rows,
        n_columns=len(table.columns),
        sha256=digest,
        columns=[column.model_dump(mode="json") for column in table.columns],
        parsing=parsing,
        warnings=[warning.model_dump() for warning in warnings],
    )
    with context.database.begin() as db:
        db.add(row)
    return Dataset.model_validate(row)


def dataset_row(db: Session, dataset_id: str, lock: bool = False) -> DatasetRow:
    """`lock` keeps a deletion and a new job on the same dataset from passing each other."""
    row = db.get(DatasetRow, dataset_id, with_for_update=lock or None)
    if row is None:
        raise NotFound(
            "dataset_not_found", f"There is no dataset {dataset_id!r}; see GET /v1/datasets."
        )
    return row


def get_dataset(context: Context, dataset_id: str) -> Dataset:
    with context.database.read() as db:
        return Dataset.model_validate(dataset_row(db, dataset_id))


def list_datasets(context: Context, paging: Paging) -> Page[DatasetSummary]:
    with context.database.read() as db:
        rows, total = page_of(db, select(DatasetRow).order_by(DatasetRow.created_at.desc()), paging)
        return Page(items=[DatasetSummary.model_validate(row) for row in rows], total=total)


def load_table(context: Context, dataset: Dataset, names: Sequence[str] | None = None) -> Table:
    """Read the named columns, or all."""
    with context.artifacts.open(f"datasets/{dataset.id}/table.parquet") as file:
        return Table(pq.ParquetFile(file).read(names), dataset.columns)


def load_table_for(
    context: Context,
    dataset: Dataset,
    features: Sequence[Feature],
    names: Sequence[str] | None = None,
) -> Table:
    """The named columns, or all, with those among `features` read as the model reads them."""
    [table] = iter_tables_for(context, dataset, features, names, max(dataset.n_rows, 1))
    return table


def iter_tables_for(
    context: Context,
    dataset: Dataset,
    features: Sequence[Feature],
    names: Sequence[str] | None,
    batch_rows: int,
) -> Iterator[Table]:
    """`load_table_for`, in order, `batch_rows` rows at a time.

    A name that the dataset lacks is left out, so that encoding can name all that are absent.
    """
    with ExitStack() as files:
        typed = files.enter_context(context.artifacts.open(f"datasets/{dataset.id}/table.parquet"))
        try:
            key = f"datasets/{dataset.id}/spellings.parquet"
            spellings = files.enter_context(context.artifacts.open(key))
        except FileNotFoundError:
            spellings = None
        yield from read_for_model(dataset, typed, spellings, features, names, batch_rows)


def reread_dataset(context: Context, dataset_id: str, options: UploadOptions) -> Dataset:
    """A new dataset from the same bytes. Options that are not given are as they were."""
    dataset = get_dataset(context, dataset_id)
    given = dataset.parsing.get("options", {}) | options.model_dump(exclude_unset=True)
    with TemporaryDirectory(dir=context.scratch_dir) as folder:
        path = Path(folder, "upload")
        with (
            context.artifacts.open(f"datasets/{dataset_id}/original") as kept,
            path.open("wb") as copy,
        ):
            shutil.copyfileobj(kept, copy)
        return create_dataset(context, path, dataset.name, UploadOptions(**given))


def list_rows(context: Context, dataset_id: str, paging: Paging) -> Page[dict[str, Any]]:
    table = load_table(context, get_dataset(context, dataset_id))
    return Page(items=table.data.slice(paging.offset, paging.limit).to_pylist(), total=table.n_rows)


def delete_dataset(context: Context, dataset_id: str) -> None:
    with context.database.begin() as db:
        row = dataset_row(db, dataset_id, lock=True)
        live = select(JobRow.id).where(
            JobRow.dataset_id == dataset_id, JobRow.state.in_(LIVE_STATES)
        )
        if job_id := db.scalar(live.limit(1)):
            raise Conflict(
                "dataset_in_use", f"Job {job_id} needs this dataset. Wait for it or cancel it."
            )
        db.delete(row)
    context.artifacts.delete(f"datasets/{dataset_id}")
