"""Read a stored dataset by a model's schema instead of by the dataset's own guesses.

Beside its typed table a dataset keeps the file's spelling of every column that typing changed, so
`08123`, `1,234`, `01/02/2024` and `NA` can be read afresh, a batch at a time.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from operator import is_
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from treefold.errors import InvalidInput
from treefold.schemas.datasets import Column, Dataset, ReadOptions
from treefold.tables.features.feature import Feature
from treefold.tables.table import Table, in_one_piece
from treefold.tables.types.dates import TIMESTAMP, evident_day_first
from treefold.tables.types.numbers import evident_decimal
from treefold.tables.types.spellings import match_names, trim

_PROBED = 200


def read_for_model(
    dataset: Dataset,
    typed: IO[bytes],
    spellings: IO[bytes] | None,
    features: Sequence[Feature],
    names: Sequence[str] | None,
    batch_rows: int,
) -> Iterator[Table]:
    """Columns come under the model's names, where those differ only in case or spacing."""
    stored = {column.name: column for column in dataset.columns}
    found = match_names([feature.name for feature in features], stored)
    readers = {
        found[feature.name]: _reader(feature, stored[found[feature.name]], dataset)
        for feature in features
        if feature.name in found
    }
    wanted = dict.fromkeys(stored if names is None else (found.get(name, name) for name in names))
    chosen = [name for name in wanted if name in stored]
    columns = [
        column.model_copy(update=_described(readers[name])) if name in readers else column
        for name, column in stored.items()
    ]
    spelt = pq.ParquetFile(spellings) if spellings else None
    respelt = [name for name in (spelt.schema_arrow.names if spelt else ()) if name in wanted]
    respelt = [name for name in respelt if name in readers]
    as_spelt = _batches(spelt, respelt, batch_rows) if respelt else repeat({})
    first_row = 0
    for batch, texts in zip(
        _batches(pq.ParquetFile(typed), chosen, batch_rows), as_spelt, strict=False
    ):
        arrays = {}
        for name, values in (batch | texts).items():
            reader = readers.get(name)
            arrays[reader.name if reader else name] = (
                _retyped(reader, values, first_row) if reader else values
            )
        yield Table(pa.table(arrays), columns)
        first_row += batch_rows


def read_skipped(
    dataset: Dataset, skipped: pa.Table, features: Sequence[Feature]
) -> tuple[Table, np.ndarray]:
    """The rows that an upload skipped, and which of them hold nothing that the model refuses."""
    stored = {column.name: column for column in dataset.columns}
    found = match_names([feature.name for feature in features], stored)
    arrays, is_readable = {}, np.ones(skipped.num_rows, bool)
    for feature in features:
        column = stored[found[feature.name]]
        arrays[feature.name], fits = read_what_fits(
            _reader(feature, column, dataset), skipped[column.name]
        )
        is_readable &= fits
    return Table(pa.table(arrays), dataset.columns), is_readable


def read_what_fits(feature: Feature, texts: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The values, with nulls where a text does not fit; and which texts do."""
    fitting = []
    for text in texts.unique().drop_null().to_pylist():
        with suppress(InvalidInput):
            feature.encode_column(pa.array([text]))
            fitting.append(text)
    fits = pc.is_in(texts, pa.array(fitting, texts.type))
    return _retyped(feature, pc.if_else(fits, texts, None), 0), fits.to_numpy()


def _batches(file: pq.ParquetFile, names: list[str], size: int) -> Iterator[dict[str, pa.Array]]:
    """Exactly `size` rows at a time, wherever the file's row groups end."""
    if not names:  # Without columns there are no rows to divide.
        yield {}
        return
    held = None
    for group in range(file.num_row_groups):
        rows = file.read_row_group(group, names)
        held = rows if held is None else pa.concat_tables([held, rows])
        while held.num_rows >= size:
            yield {name: held.column(name).slice(0, size) for name in names}
            held = held.slice(size)
    if held is not None and held.num_rows:
        yield {name: held.column(name) for name in names}


def _reader(feature: Feature, column: Column, dataset: Dataset) -> Feature:
    """What the file proves or its uploader said stands; the model settles what was a guess."""
    known = {} if column.conventions.get("guessed") else dict(column.conventions)
    if feature.categories is not None:
        known.pop("missing", None)
    return _informed(feature.for_file(dataset.parsing), dataset.parsing.get("options", {}) | known)


def readers_of_file(
    features: list[Feature],
    columns: Mapping[str, pa.Array],
    options: ReadOptions | None,
    parsing: Mapping[str, Any],
) -> list[Feature]:
    """The same for a file that is no dataset. One column's proof holds for the others."""

    def texts(kind: str) -> Iterator[str]:
        for feature in features:
            if feature.type == kind and pa.types.is_dictionary(columns[feature.name].type):
                yield from map(trim, columns[feature.name].dictionary[:_PROBED].to_pylist())

    known = {
        "decimal": evident_decimal(texts("number")),
        "day_first": evident_day_first(texts("datetime")),
    }
    known |= options.model_dump(exclude_none=True) if options else {}
    readers = [_informed(feature.for_file(parsing), known) for feature in features]
    return features if all(map(is_, readers, features)) else readers


def _informed(feature: Feature, known: Mapping[str, Any]) -> Feature:
    own = {"decimal": "."} | feature.conventions
    changes = {
        key: known[key]
        for key in ("decimal", "day_first", "from_numbers")
        if known.get(key) not in (None, own.get(key))
    }
    if known.get("missing"):
        changes["missing"] = sorted({*feature.missing_marks, *known["missing"]})
    return feature.reading(**changes) if changes else feature


def _described(feature: Feature) -> dict[str, object]:
    return {"name": feature.name, "type": feature.type, "conventions": feature.conventions}


def _retyped(feature: Feature, values: pa.ChunkedArray, first_row: int) -> pa.Array:
    """Text in a number or date column is refused here. An unseen category keeps its spelling."""
    cells = feature.encode_column(values, first_row)
    missing = np.isnan(cells)
    if feature.type == "datetime":
        micros = np.rint(np.where(missing, 0, cells) * 1e6).astype(np.int64)
        return pa.array(micros, mask=missing).cast(TIMESTAMP)
    if feature.categories is None:
        is_whole = pa.types.is_integer(values.type) and missing.sum() == values.null_count
        return values if is_whole else pa.array(cells, mask=missing)
    if feature.categories and not (cells < 0).any():
        codes = pa.array(np.where(missing, 0, cells).astype(np.int32), mask=missing)
        return pa.array(feature.categories).take(codes)
    coded = in_one_piece(values).dictionary_encode()
    distinct = coded.dictionary
    if pa.types.is_string(distinct.type):
        distinct = pa.array(map(trim, distinct.to_pylist()), pa.string())
    return distinct.take(pa.array(coded.indices.fill_null(0).to_numpy(), mask=missing))
