"""Predict with a downloaded model, with no service and no data directory."""

import sys
from contextlib import nullcontext
from io import BytesIO
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from treefold.cli.options import ReadingOptions, names_in
from treefold.cli.output.terminal import warn
from treefold.core.jit.threads import all_cores
from treefold.errors import InvalidInput, suggest
from treefold.learning.explain.answer_table import answer_table
from treefold.learning.model.file import load_model
from treefold.operations.jobs.kinds.batch_download import converted
from treefold.schemas.batches import BatchColumns, BatchFormat
from treefold.schemas.common import explain_invalid
from treefold.schemas.datasets import ReadOptions
from treefold.server.startup import read_settings
from treefold.tables.read.cells import Cells
from treefold.tables.read.read import read_cells


def predict_with_file(
    path: str,
    file: str,
    reading: ReadingOptions,
    keep: list[str] | None,
    wanted: BatchColumns,
    file_format: BatchFormat,
    destination: Path | IO[bytes],
) -> int:
    """Writes what a batch's download holds, and gives the number of rows."""
    try:
        options = ReadOptions(**reading.given)
    except ValidationError as error:
        raise explain_invalid(error.errors()) from None
    model, settings = load_model(path), read_settings()
    data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    matrix, warnings = model.encoder.encode_csv(data, options=options, settings=settings)
    warn(warnings)
    n_threads = settings.threads or all_cores()
    columns = answer_table(
        model, matrix, model.predict_values(matrix, n_threads), wanted, n_threads
    )
    if keep:
        cells = read_cells(data, options, settings, model.encoder.names)
        columns = _kept(cells, names_in(keep, cells.names), list(columns)) | columns
    stored = BytesIO()
    pq.write_table(pa.table(columns), stored)
    stored.seek(0)
    with (
        destination.open("wb") if isinstance(destination, Path) else nullcontext(destination) as to
    ):
        for piece in converted(stored, file_format):
            to.write(piece)
    return len(matrix)


def _kept(cells: Cells, names: list[str], taken: list[str]) -> dict[str, pa.Array]:
    """As the file spells them."""
    columns = cells.columns
    for name in names:
        if name not in columns:
            hint = suggest(name, columns)
            raise InvalidInput("unknown_column", f"The file has no column {name!r}. {hint}")
        if name in taken:
            raise InvalidInput("column_clash", f"The output has its own {name!r}.")
    return {
        name: each.dictionary_decode() if pa.types.is_dictionary(each.type) else each
        for name in names
        for each in [columns[name]]
    }
