"""Store, read and delete datasets."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import pyarrow as pa
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from treefold.errors import Conflict, NotFound
from treefold.operations.context import Context, frees_space
from treefold.operations.datasets.corrections import carry_corrections
from treefold.schemas.common import Notice, Page, Paging
from treefold.schemas.datasets import Dataset, DatasetFilter, DatasetSummary, UploadOptions
from treefold.schemas.jobs import LIVE_STATES
from treefold.store.database import page_of
from treefold.store.idempotency import IdempotencyKey, add_once
from treefold.store.outages import disk_outages
from treefold.store.rows.main import DatasetRow, JobRow, new_id
from treefold.tables import storage
from treefold.tables.features.by_model_schema import read_for_model
from treefold.tables.features.feature import Feature
from treefold.tables.labels import with_spellings
from treefold.tables.read.cells import clean_name
from treefold.tables.table import SKIPPED_BEFORE, Table

_LONGEST_NAME = 200
_BYTES_PER_COPY = 1 << 20
# One query, where the ORM would take a second for the deferred columns.
_WHOLE_DATASET = select(DatasetRow.__table__).where(DatasetRow.id == bindparam("id"))


def create_dataset(
    context: Context,
    upload: Path,
    file_name: str | None,
    options: UploadOptions,
    once: IdempotencyKey | None = None,
    warnings: Sequence[Notice] = (),
) -> Dataset:
    """The files are stored first, so a dataset that is listed can always be read."""
    dataset_id = new_id("ds")
    try:
        with (
            disk_outages(),
            TemporaryDirectory(dir=context.scratch_dir) as folder,
            ThreadPoolExecutor(1, "original") as meanwhile,
        ):
            original = meanwhile.submit(_keep_original, context, dataset_id, upload)
            converted = context.upload_reader.convert(upload, Path(folder), options)
            for path in Path(folder).iterdir():
                _keep(context, _key(dataset_id, path.name), path)
            digest = original.result()
        row = DatasetRow(
            id=dataset_id,
            name=options.name or clean_name(file_name or "")[:_LONGEST_NAME] or "dataset",
            n_columns=len(converted.columns),
            sha256=digest,
            **converted._asdict(),
        )
        row.warnings = [*(each.model_dump() for each in warnings), *row.warnings]
        with context.database.begin() as db:
            add_once(db, row, once)
    except BaseException:
        context.artifacts.delete(f"datasets/{dataset_id}")
        raise
    return Dataset.model_validate(row)


def _keep_original(context: Context, dataset_id: str, upload: Path) -> str:
    """Gives its SHA-256."""
    _keep(context, _key(dataset_id, storage.ORIGINAL), upload)
    with upload.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _keep(context: Context, key: str, path: Path) -> None:
    with path.open("rb") as made, context.artifacts.write(key) as kept:
        shutil.copyfileobj(made, kept, _BYTES_PER_COPY)


def _key(dataset_id: str, name: str) -> str:
    return f"datasets/{dataset_id}/{name}"


def _open(context: Context, dataset_id: str, name: str) -> IO[bytes]:
    try:
        return context.artifacts.open(_key(dataset_id, name))
    except FileNotFoundError:
        raise NotFound(
            "dataset_not_found", f"The files of dataset {dataset_id!r} are gone. Upload it again."
        ) from None


def dataset_row(db: Session, dataset_id: str, lock: bool = False) -> DatasetRow:
    """`lock` keeps a deletion and a new job on the same dataset from passing each other."""
    row = db.get(DatasetRow, dataset_id, with_for_update=lock or None)
    if row is None:
        raise _not_found(dataset_id)
    return row


def _not_found(dataset_id: str) -> NotFound:
    return NotFound(
        "dataset_not_found", f"There is no dataset {dataset_id!r}; see GET /v1/datasets."
    )


def get_dataset(context: Context, dataset_id: str) -> Dataset:
    with context.database.read() as db:
        row = db.connection().execute(_WHOLE_DATASET, {"id": dataset_id}).first()
    if row is None:
        raise _not_found(dataset_id)
    return Dataset.model_validate(row._asdict())


def list_datasets(context: Context, paging: Paging) -> Page[DatasetSummary]:
    """Newest first. A DatasetFilter keeps those of one name."""
    query = select(DatasetRow).order_by(DatasetRow.created_at.desc(), DatasetRow.id)
    if isinstance(paging, DatasetFilter) and paging.name is not None:
        query = query.where(DatasetRow.name == paging.name)
    with context.database.read() as db:
        rows, total = page_of(db, query, paging)
        return Page(items=[DatasetSummary.model_validate(row) for row in rows], total=total)


def load_table(context: Context, dataset: Dataset, names: Sequence[str] | None = None) -> Table:
    """Read the named columns, or all."""
    with _open(context, dataset.id, storage.TABLE) as file:
        table = Table(storage.read_columns(file, names), dataset.columns)
    if spelt := [name for name in table.arrays if "as_spelt" in table.column(name).conventions]:
        with _open(context, dataset.id, storage.SPELLINGS) as file:
            return with_spellings(table, storage.read_columns(file, spelt))
    return table


def load_skipped(context: Context, dataset: Dataset, names: Sequence[str]) -> pa.Table:
    """The file's rows that the dataset leaves out: the named columns' text, and where each stood."""
    if not dataset.parsing.get("skipped_rows"):
        return pa.table({SKIPPED_BEFORE: pa.array([], pa.int64())})
    with _open(context, dataset.id, storage.SKIPPED) as file:
        return storage.read_columns(file, [*dict.fromkeys([SKIPPED_BEFORE, *names])])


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

    A name that the dataset lacks is left out, so that the encoder can name all that are absent.
    """
    with ExitStack() as files:
        typed = files.enter_context(_open(context, dataset.id, storage.TABLE))
        try:
            key = _key(dataset.id, storage.SPELLINGS)
            spellings = files.enter_context(context.artifacts.open(key))
        except FileNotFoundError:
            spellings = None
        yield from read_for_model(dataset, typed, spellings, features, names, batch_rows)


def reread_dataset(
    context: Context, dataset_id: str, options: UploadOptions, once: IdempotencyKey | None = None
) -> Dataset:
    """A new dataset from the same bytes. Options that are not given are as they were."""
    dataset = get_dataset(context, dataset_id)
    given = dataset.parsing.get("options", {}) | options.model_dump(exclude_unset=True)
    with disk_outages(), TemporaryDirectory(dir=context.scratch_dir) as folder:
        path = Path(folder, "upload")
        with (
            _open(context, dataset_id, storage.ORIGINAL) as kept,
            path.open("wb") as copy,
        ):
            shutil.copyfileobj(kept, copy)
        outline = partial(context.upload_reader.outline, path)
        options, warnings = carry_corrections(dataset, UploadOptions(**given), outline)
        return create_dataset(context, path, dataset.name, options, once, warnings)


def list_rows(context: Context, dataset_id: str, paging: Paging) -> Page[dict[str, Any]]:
    dataset = get_dataset(context, dataset_id)
    with _open(context, dataset_id, storage.TABLE) as file:
        rows = storage.read_rows(file, dataset.columns, paging.offset, paging.limit)
    return Page(items=rows, total=dataset.n_rows)


@frees_space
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
