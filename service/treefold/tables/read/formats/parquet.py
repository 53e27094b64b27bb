"""Parquet, whose types are kept."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from treefold.errors import InvalidInput
from treefold.tables.read.cells import Cells, ReadContext, from_values
from treefold.tables.types.dates import FIRST_SECOND, LAST_SECOND, TIMESTAMP

_STRINGS = ("string", "large_string", "string_view", "binary", "large_binary")
_PREFIXED = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}  # Arrow makes no dictionary of these.
_MEASURED_BYTES, _BYTES_PER_ROW = 1 << 26, 64


def read_parquet(data: bytes, reader: ReadContext) -> Cells:
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        about = file.metadata
        reader.check_shape(about.num_columns, about.num_rows)
        _check_size(data, about, reader)
        table = file.read()
    except InvalidInput:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InvalidInput("bad_parquet", f"The Parquet file cannot be read: {error}") from None
    cells = Cells([], [], parsing={"format": "parquet", "header": True})
    for name, values in zip(table.column_names, table.columns, strict=True):
        if name.startswith("__index_level_"):  # Row labels that pandas saved unasked.
            continue
        is_nominal = pa.types.is_dictionary(values.type)
        if is_nominal:
            values = values.cast(values.type.value_type)
        try:
            array = _plain(values)
        except (pa.ArrowException, OverflowError, ValueError) as error:
            raise InvalidInput(
                "bad_parquet", f"Column {name!r} of type {values.type} cannot be read: {error}"
            ) from None
        if is_nominal or str(values.type) in _STRINGS:
            cells.declared[len(cells.names)] = "nominal" if is_nominal else "string"
        cells.names.append(name)
        cells.arrays.append(array)
    return cells


def _check_size(data: bytes, about: pq.FileMetaData, reader: ReadContext) -> None:
    """A text that is stored once can stand in any number of cells, and counts in each."""
    size, texts, prefixed = 0, list[pq.ColumnChunkMetaData](), set[str]()
    for group in map(about.row_group, range(about.num_row_groups)):
        for place in range(about.num_columns):
            chunk, width = group.column(place), max(about.schema.column(place).length, 8)
            size += max(chunk.total_uncompressed_size, chunk.num_values * width)
            if chunk.physical_type == "BYTE_ARRAY":
                texts.append(chunk)
                prefixed |= {chunk.path_in_schema} if _PREFIXED & {*chunk.encodings} else set()
    reader.check_bytes(size)
    if sum(c.num_values * c.total_uncompressed_size for c in texts) <= reader.max_unpacked_bytes:
        return
    # As dictionaries, texts are measured without being copied. The rest come a few at a time.
    coded_paths = {chunk.path_in_schema for chunk in texts} - prefixed
    file = pq.ParquetFile(
        pa.BufferReader(data), read_dictionary=coded_paths, arrow_extensions_enabled=False
    )
    widest = sum(c.total_uncompressed_size for c in texts if c.path_in_schema in prefixed)
    n_rows, size = max(_MEASURED_BYTES // (widest + _BYTES_PER_ROW), 1), 0
    for number in range(about.num_row_groups):
        for batch in file.iter_batches(n_rows, [number], [*coded_paths, *prefixed]):
            size += sum(map(_text_bytes, batch.columns))
            reader.check_bytes(size)


def _text_bytes(values: pa.Array) -> int:
    if isinstance(values, pa.DictionaryArray):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if isinstance(values, pa.StructArray):
        return sum(map(_text_bytes, values.flatten()))
    return _text_bytes(values.values) if pa.types.is_nested(values.type) else int(values.nbytes)


def _plain(values: pa.ChunkedArray) -> pa.Array:
    """In one of the few types that a table holds."""
    kind = values.type
    if str(kind) in _STRINGS:
        values = values.cast(pa.string())
        values.validate(full=True)
        return values
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        values = values.cast(TIMESTAMP, safe=False)
        ends = pc.min_max(values.cast(pa.int64())).as_py().values()
        if any(end and not FIRST_SECOND <= end // 10**6 <= LAST_SECOND for end in ends):
            raise ValueError("It holds a date outside the years 1 to 9999.")
        return values
    if pa.types.is_float32(kind):
        # By way of text, so that 0.1 is the 0.1 that a request will send.
        return values.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(kind):
        return values.cast(pa.float64())
    if pa.types.is_boolean(kind) or (pa.types.is_integer(kind) and kind != pa.uint64()):
        return values if pa.types.is_boolean(kind) else values.cast(pa.int64())
    return from_values(values.to_pylist())
