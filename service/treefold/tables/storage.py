"""The files that a dataset keeps beside its original bytes."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from treefold.errors import TooLarge
from treefold.schemas.datasets import Column, ReadOptions
from treefold.schemas.profiles import ColumnProfile
from treefold.settings import Settings
from treefold.tables.profile import profile_column
from treefold.tables.types.dates import write_date

ORIGINAL = "original"
TABLE = "table.parquet"
SPELLINGS = "spellings.parquet"
SKIPPED = "skipped.parquet"
PROFILE = "profile.json"
PROFILES = TypeAdapter(list[ColumnProfile])
_COLUMNS = TypeAdapter(list[Column])

# A page of rows costs one row group.
_CELLS_PER_GROUP = 1 << 21
_FEWEST_ROWS_PER_GROUP, _MOST_ROWS_PER_GROUP = 4096, 1 << 16
_FEWEST_ROWS_FOR_DICTIONARY = 200


class Converted(NamedTuple):
    """In plain values, ready for the database."""

    n_rows: int
    columns: list[dict[str, Any]]
    parsing: dict[str, Any]
    warnings: list[dict[str, Any]]


def convert(upload: Path, folder: Path, options: ReadOptions, settings: Settings) -> Converted:
    """Read an upload, and write the dataset's files into `folder`."""
    from treefold.tables.read.read import read_table

    try:
        table, spellings, parsing, warnings, skipped = read_table(
            upload.read_bytes(), options, settings
        )
    except (MemoryError, pa.ArrowCapacityError):
        raise TooLarge(
            "table_too_large", "The table does not fit in this machine's memory."
        ) from None
    files = {TABLE: table.data, SPELLINGS: spellings, SKIPPED: skipped}
    with ThreadPoolExecutor() as threads:  # Arrow writes a file on one core, and lets others run.
        writes = [
            threads.submit(_write_parquet, data, folder / n) for n, data in files.items() if data
        ]
        if has_stored_profile(len(table.columns)):
            profiles = [profile_column(each, table.values(each.name)) for each in table.columns]
            (folder / PROFILE).write_bytes(PROFILES.dump_json(profiles))
        columns = _COLUMNS.dump_python(table.columns, mode="json")
        for write in writes:
            write.result()
    return Converted(table.n_rows, columns, parsing, [each.model_dump() for each in warnings])


def has_stored_profile(n_columns: int) -> bool:
    """Nobody looks at every column of a very wide table, so those are profiled when asked for."""
    return n_columns <= 2000


def _write_parquet(data: pa.Table, path: Path) -> None:
    size = min(
        max(_CELLS_PER_GROUP // data.num_columns, _FEWEST_ROWS_PER_GROUP), _MOST_ROWS_PER_GROUP
    )
    # Measurements seldom repeat, and a few rows save nothing, so a dictionary of them is wasted work.
    fields = data.schema if data.num_rows > _FEWEST_ROWS_FOR_DICTIONARY else ()
    repeating = [field.name for field in fields if not pa.types.is_floating(field.type)]
    with pa.output_stream(path, buffer_size=1 << 20) as file:  # Else each column is two writes.
        pq.write_table(
            data, file, size, use_dictionary=repeating, write_statistics=False, store_schema=False
        )


def read_columns(file: IO[bytes], names: Sequence[str] | None) -> pa.Table:
    parquet = pq.ParquetFile(file)
    about = parquet.metadata
    # On a small table, threads cost more than they save.
    data = parquet.read(names, use_threads=about.num_rows > _MOST_ROWS_PER_GROUP)
    return (
        data
        if names is None or data.num_columns == len(names)
        else data.select(list(dict.fromkeys(names)))
    )


def read_rows(
    file: IO[bytes], columns: list[Column], offset: int, limit: int
) -> list[dict[str, Any]]:
    """Only the row groups that hold them are read. Dates come as ISO text."""
    parquet = pq.ParquetFile(file)
    groups, start, n_before = [], 0, 0
    for group in range(parquet.num_row_groups):
        size = parquet.metadata.row_group(group).num_rows
        if start + size <= offset:
            n_before += size
        elif start < offset + limit:
            groups.append(group)
        start += size
    rows = (
        parquet.read_row_groups(groups).slice(offset - n_before, limit).to_pylist()
        if groups
        else []
    )
    for column in columns:
        if column.type == "datetime":
            with_time = not column.conventions.get("date_only")
            for row in rows:
                row[column.name] = row[column.name] and write_date(row[column.name], with_time)
    return rows
