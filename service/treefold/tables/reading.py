"""Read a CSV file into a typed table."""

import csv
import gzip
import io
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from bs4 import UnicodeDammit

from treefold.errors import InvalidInput
from treefold.schemas.common import Notice
from treefold.schemas.datasets import Column, ColumnType, ReadOptions
from treefold.settings import Settings
from treefold.tables.table import Table

MISSING_MARKS = ("", "?", "NA", "N/A", "NaN", "null")


class Reading(NamedTuple):
    table: Table
    parsing: dict[str, Any]
    warnings: list[Notice]


class Cells(NamedTuple):
    columns: dict[str, pa.Array]
    n_rows: int
    warnings: list[Notice]


def read_cells(
    data: bytes, options: ReadOptions | None, settings: Settings | None, expected: list[str]
) -> Cells:
    cells, _ = _read_text(data, options or ReadOptions())
    return Cells(cells, len(next(iter(cells.values()))), [])


def _read_text(data: bytes, options: ReadOptions) -> tuple[dict[str, pa.Array], dict[str, Any]]:
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    separator = options.separator or max(",;\t|", key=text.partition("\n")[0].count)
    rows = _split_rows(text, separator)
    first = [cell.strip() for cell in rows[0]]
    cells = [pc.utf8_trim_whitespace(pa.array(column)) for column in zip(*rows, strict=True)]
    has_header = options.header
    if has_header is None:
        has_header = not any(_typed(column[:1])[1] == "number" for column in cells)
    names = first if has_header else [f"column_{number + 1}" for number in range(len(first))]
    if options.column_names:
        names = options.column_names
    if len(set(names)) != len(first):
        raise InvalidInput("bad_names", f"The file needs {len(first)} different column names.")
    body = {name: column[int(has_header) :] for name, column in zip(names, cells, strict=True)}
    return body, {"header": has_header, "separator": separator}


def read_table(path: Path, options: ReadOptions) -> Reading:
    cells, parsing = _read_text(path.read_bytes(), options)
    names, typed = list(cells), [_typed(column) for column in cells.values()]
    columns = [
        Column(
            name=name, type=kind, n_missing=v.null_count, n_distinct=pc.count_distinct(v).as_py()
        )
        for name, (v, kind) in zip(names, typed, strict=True)
    ]
    table = Table(pa.table([values for values, _ in typed], names), columns)
    return Reading(table, parsing, [])


def _split_rows(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    rows: list[list[str]] = []
    try:
        for row in filter(None, reader):
            if rows and len(row) != len(rows[0]):
                raise csv.Error(f"it has {len(row)} cells, and the first has {len(rows[0])}")
            rows.append(row)
    except csv.Error as error:
        raise InvalidInput("bad_line", f"Line {reader.line_num} is broken: {error}.") from None
    if not rows:
        raise InvalidInput("empty_file", "The file holds no rows.")
    return rows


def _typed(cells: pa.Array) -> tuple[pa.Array, ColumnType]:
    cells = pc.if_else(pc.is_in(cells, pa.array(MISSING_MARKS)), None, cells)
    for kind in (pa.int64(), pa.float64()):
        try:
            numbers = cells.cast(kind)
        except pa.ArrowInvalid:
            continue
        if pc.all(pc.is_finite(numbers), min_count=0).as_py():
            return numbers, "number"
    n_distinct = pc.count_distinct(cells).as_py()
    return cells, "text" if n_distinct > max(50, len(cells) / 2) else "category"
