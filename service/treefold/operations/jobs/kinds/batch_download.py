"""Stream a batch's predictions, a piece at a time, from the Parquet file that its job wrote."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import IO

import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from treefold.errors import Conflict, NotFound
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset
from treefold.operations.jobs.jobs import get_job
from treefold.operations.jobs.kinds.batch import output_key
from treefold.operations.models.registry import get_model
from treefold.schemas.batches import BatchFormat
from treefold.store.files.checksums import open_whole

# JSON Lines are made under the interpreter's lock, and CSV outside it.
_CELLS_PER_PIECE = {"jsonl": 8192, "csv": 262_144}
_BYTES_PER_PIECE = 1 << 20
_EXTENSIONS = re.compile(r"(?:\.[A-Za-z]{2,7}){1,2}$")
_LONGEST_STEM = 50  # File systems allow 255 bytes, and a letter may take three.
_FORMULA = r"^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
_NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"


def download(context: Context, job_id: str, file_format: BatchFormat) -> Iterator[bytes]:
    """Raises at once if there is nothing to download, and not at the first piece."""
    job = get_job(context, job_id)
    if job.kind != "batch":
        raise NotFound(
            "no_download", f"Job {job.id} is of kind {job.kind!r}; only a batch has a download."
        )
    if job.state != "succeeded":
        raise Conflict(
            "batch_not_done",
            f"Job {job.id} is in state {job.state!r}; its download is there once it has succeeded.",
        )
    return converted(open_whole(context.artifacts, output_key(job.id, job.attempt)), file_format)


def file_name(context: Context, job_id: str, file_format: BatchFormat) -> str:
    """Such as `june-churn-3-predictions.csv`, without the name of what has been deleted since."""
    job, parts = get_job(context, job_id), []
    with suppress(NotFound):
        table = _EXTENSIONS.sub("", get_dataset(context, job.dataset_id).name)
        parts.append("-".join(re.findall(r"\w+", table))[:_LONGEST_STEM])
    with suppress(NotFound):
        model = get_model(context, job.plan.get("model_id", ""))
        parts.append(f"{model.name}-{model.version}")
    return "-".join(filter(None, [*parts, f"predictions.{file_format}"]))


def converted(file: IO[bytes], file_format: BatchFormat) -> Iterator[bytes]:
    with file:
        if file_format == "parquet":
            yield from iter(partial(file.read, _BYTES_PER_PIECE), b"")
            return
        stored = pq.ParquetFile(file)
        n_rows = max(1, _CELLS_PER_PIECE[file_format] // len(stored.schema_arrow))
        if file_format == "csv":
            yield _as_csv(stored.schema_arrow.empty_table(), with_header=True)
        for group in range(stored.num_row_groups):
            rows = stored.read_row_group(group, use_threads=False)
            for start in range(0, rows.num_rows, n_rows):
                piece = rows.slice(start, n_rows)
                yield _as_csv(piece) if file_format == "csv" else _as_lines(piece)


def _as_lines(rows: pa.Table) -> bytes:
    return b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows.to_pylist())


def _as_csv(rows: pa.Table, with_header: bool = False) -> bytes:
    names = _defused(pa.array(rows.column_names)).to_pylist()
    text = BytesIO()
    options = pyarrow.csv.WriteOptions(include_header=with_header)
    pyarrow.csv.write_csv(pa.table([_defused(each) for each in rows.columns], names), text, options)
    return text.getvalue()


def _defused(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """An apostrophe makes a spreadsheet show text that it would otherwise run."""
    if not (pa.types.is_string(values.type) or pa.types.is_large_string(values.type)):
        return values
    would_run = pc.and_not(
        pc.match_substring_regex(values, _FORMULA), pc.match_substring_regex(values, _NUMBER)
    )
    return pc.if_else(would_run, pc.utf8_replace_slice(values, 0, 0, "'"), values)
