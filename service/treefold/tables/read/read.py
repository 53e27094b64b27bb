"""Read a file of any supported form into a typed table."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import chardet
import pyarrow as pa

from treefold.errors import InvalidInput, suggest
from treefold.schemas.common import Notice
from treefold.schemas.datasets import ReadOptions
from treefold.settings import Settings
from treefold.tables.read.cells import Cells, ReadContext, coded
from treefold.tables.read.formats.archive import ZIP, unpack
from treefold.tables.read.formats.arff import is_arff, read_arff
from treefold.tables.read.formats.csv import read_delimited
from treefold.tables.read.formats.excel import read_workbook
from treefold.tables.read.formats.json import is_json, read_json
from treefold.tables.read.formats.parquet import read_parquet
from treefold.tables.table import SKIPPED_BEFORE, Table, as_one_cell
from treefold.tables.types.infer import Typed, type_column
from treefold.tables.types.number_columns import TypingHints
from treefold.tables.types.spellings import MISSING_MARKS
from treefold.tables.types.wide_tables import type_plain_columns

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_NO_TABLE = re.compile(r"\s*(?:<!doctype|<html|<\?xml)", re.IGNORECASE)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x19]")
_WARNINGS_PER_CODE = 10
# Arrow and NumPy do most of the work on a long column. Each thread holds a few copies of one.
_FEWEST_ROWS_FOR_THREADS, _MOST_THREADS = 30_000, 4
_OPENING_BYTES = 1 << 22  # JSON and ARFF may begin with comments.
# With Windows-1250 among them, `£` would be read as `Ł`.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32") + (
    ("cp1251", "cp1252", "cp1253", "cp1254", "cp932", "cp949", "gb18030")
)
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][^\x00-@]{0,20}")
_FORMATS = "CSV, xlsx, ods, Parquet, JSON or ARFF"


class ReadResult(NamedTuple):
    table: Table
    spellings: pa.Table  # The file's text, for each column that typing changed.
    parsing: dict[str, Any]
    warnings: list[Notice]
    skipped: pa.Table | None  # Their text, and in SKIPPED_BEFORE where they stood.


def read_table(
    data: bytes, options: ReadOptions | None = None, settings: Settings | None = None
) -> ReadResult:
    options = options or ReadOptions()
    cells = read_cells(data, options, settings)
    del data  # Typing takes the most memory, and needs the bytes no more.
    if not cells.n_rows:
        raise InvalidInput(
            "no_rows", "The file has names but no rows. If its one row is data, set `header=false`."
        )
    for name in (options.types or {}).keys() - set(cells.names):
        raise InvalidInput(
            "unknown_column",
            f"`types`: the file has no column {name!r}. {suggest(name, cells.names)}",
        )
    typed = _type_columns(cells, options)
    columns = [each.column for each in typed]
    spellings = {each.column.name: each.spelling for each in typed if each.spelling is not None}
    parsing = cells.parsing | {
        "skipped_rows": len(cells.skipped.before) if cells.skipped else 0,
        "column_names": cells.names,
        "types": {column.name: column.type for column in columns},
        "missing": sorted(
            {*(MISSING_MARKS if options.missing is None else [""]), *options.own_marks}
        ),
        "decimal": options.decimal or _commonest(typed, "decimal") or ".",
        "day_first": _commonest(typed, "day_first")
        if options.day_first is None
        else options.day_first,
        "options": options.model_dump(include=set(ReadOptions.model_fields), exclude_none=True),
    }
    table = Table(pa.table([each.values for each in typed], cells.names), columns)
    warnings = cells.warnings + [warning for each in typed for warning in each.warnings]
    skipped = cells.skipped and pa.table(
        [cells.skipped.before, *cells.skipped.arrays], [SKIPPED_BEFORE, *cells.names]
    )
    return ReadResult(table, pa.table(spellings), parsing, _few_of_each(warnings), skipped)


def read_cells(
    data: bytes,
    options: ReadOptions | None,
    settings: Settings | None,
    expected: Sequence[str] = (),
) -> Cells:
    """The format is told by the content, never by a file name."""
    reader = ReadContext.of(options, settings, expected)
    data, compression = unpack(data, reader)
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:100]):
        cells = read_parquet(data, reader)
    elif data.startswith((ZIP, _OLD_EXCEL)):
        cells = read_workbook(data, reader)
    elif data.startswith(b"%PDF-"):
        raise InvalidInput("unknown_format", f"The file is a PDF. Save its table as {_FORMATS}.")
    else:
        data, encoding = _as_utf8(data, reader.options.encoding)
        cells = _read_text(data, reader)
        cells.parsing["encoding"] = encoding
        is_guess = not reader.options.encoding and not encoding.startswith("utf")
        if is_guess and (word := _FOREIGN_WORD.search(data.decode())):
            cells.warn(
                "encoding_guessed",
                f"The file is not UTF-8, and is read as {encoding}, which gives {word[0]!r}. "
                "If that is garbled, set `encoding`, or mend the bytes that are not UTF-8.",
            )
    if not cells.names:
        raise InvalidInput("empty_file", "The file holds no rows.")
    cells.parsing["compression"] = compression
    cells.settle_names(reader.options.column_names)
    return cells


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """With the encoding that the file had. One in UTF-8 is checked, and not copied."""
    encoding = encoding or (
        chardet.detect(
            data,
            max_bytes=len(data) + 1,
            include_encodings=_ENCODINGS,
            compat_names=False,
            prefer_superset=False,
        )["encoding"]
        or "utf-8"
    ).replace("ascii", "utf-8")
    if encoding == "utf-8":
        with suppress(pa.ArrowInvalid):  # Python's error, below, says where.
            as_one_cell(data).cast(pa.large_string())
            return data.removeprefix(codecs.BOM_UTF8), encoding
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except UnicodeError as error:
        raise InvalidInput(
            "bad_encoding",
            f"The file is not {_FORMATS} in {encoding}: {error}. If it is text, name its `encoding`.",
        ) from None


def _read_text(data: bytes, reader: ReadContext) -> Cells:
    opening = data[:_OPENING_BYTES].decode(errors="ignore")  # It may end within a character.
    head = opening[:4096]
    if _NO_TABLE.match(head) or len(_CONTROLS.findall(head)) > max(len(head) // 16, 1):
        raise InvalidInput(
            "unknown_format", f"The file is not {_FORMATS}. If it is text, name its `encoding`."
        )
    if reader.options.separator is None and is_json(opening):
        return read_json(data.decode(), reader)
    return read_arff(data.decode(), reader) if is_arff(opening) else read_delimited(data, reader)


def _type_columns(cells: Cells, options: ReadOptions) -> list[Typed]:
    """A column that leaves its decimal mark or its order of dates open follows the file's others."""

    def type_one(place: int, rules: TypingHints) -> Typed:
        cells.arrays[place] = coded(cells.arrays[place])  # Which frees its strings.
        return type_column(
            cells.names[place], cells.arrays[place], rules, cells.declared.get(place)
        )

    rules = TypingHints(
        options, cells.place_of, is_continental=cells.parsing.get("separator") == ";"
    )
    plain = type_plain_columns(cells, options)
    with ThreadPoolExecutor(min(pa.cpu_count(), _MOST_THREADS)) as threads:
        mapped = threads.map if cells.n_rows >= _FEWEST_ROWS_FOR_THREADS else map
        places = range(len(cells.names))
        typed = list(mapped(lambda place: plain.get(place) or type_one(place, rules), places))
    shown = Counter(proof for each in typed for proof in each.proves.items())
    keys = [key for key, _ in shown]
    elsewhere = {key: value for key, value in shown if keys.count(key) == 1}
    # Decimal commas that the file's other columns contradict may be lists, such as `1,2`.
    n_points, n_commas = shown["decimal", "."], shown["decimal", ","]
    rules = rules._replace(elsewhere=elsewhere, has_rival_points=n_points >= n_commas > 0)
    return [
        type_one(place, rules)
        if (each.column.conventions.get("guessed") and shown)
        or (rules.has_rival_points and each.proves.get("decimal") == ",")
        else each
        for place, each in enumerate(typed)
    ]


def _commonest(typed: list[Typed], convention: str) -> Any:
    found = Counter(each.column.conventions.get(convention) for each in typed)
    return next((value for value, _ in found.most_common() if value is not None), None)


def _few_of_each(warnings: list[Notice]) -> list[Notice]:
    counts, kept = Counter[str](), []
    for warning in warnings:
        counts[warning.code] += 1
        if counts[warning.code] <= _WARNINGS_PER_CODE:
            kept.append(warning)
    return kept + [
        Notice(code=code, message=f"The same holds for {n - _WARNINGS_PER_CODE:,} more columns.")
        for code, n in counts.items()
        if n > _WARNINGS_PER_CODE
    ]
