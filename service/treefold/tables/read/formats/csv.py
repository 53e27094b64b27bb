"""CSV and its kin. Arrow reads a regular file; `csv` reads the rest, and names a broken line."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from treefold.errors import InvalidInput
from treefold.tables.read.cells import Cells, ReadContext, coded
from treefold.tables.read.formats.separator import LINES_JUDGED, find_separator
from treefold.tables.read.header import find_heading, is_comment, is_short_of_row_names, sample_size
from treefold.tables.read.trailing_rows import RawColumns, shape_table
from treefold.tables.types.spellings import trim

csv.field_size_limit(2**31 - 1)

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_HINT = re.compile(r'"?sep=([\t !#-/:-@\[-`{-~])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE | re.ASCII)
_CELLS_PER_CHUNK = 1 << 20
_MOST_RAGGED = 20


class Record(NamedTuple):
    cells: list[str]
    line: int  # Its first, counted from 1.
    start: int  # In the text.


class Irregularities(NamedTuple):
    lines: list[int]  # Of every row.
    ragged: dict[int, InvalidInput]  # By row. Such a row may yet prove to be part of a footer.
    comments: list[int]


class Text(NamedTuple):
    """A file's text from some line on."""

    whole: str
    start: int = 0
    line: int = 1

    def records(self, separator: str, strict: bool = False) -> Iterator[Record]:
        start = end = self.start

        def lines() -> Iterator[str]:
            nonlocal end
            for found in _LINE.finditer(self.whole, self.start):
                end = found.end()
                line = found[0]
                if separator == " ":
                    line = line.strip()
                # Outside quotes, a line of spaces is an empty line.
                yield line.lstrip(" ") if start == found.start() else line

        records = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict)
        line = self.line
        try:
            for cells in records:
                yield Record(cells, line, start)
                line, start = self.line + records.line_num, end
        except csv.Error:
            raise InvalidInput(
                "bad_line",
                f"Line {line} has a quote that is never closed, or text after a closing quote. "
                'Inside a quoted cell, write a quote as "".',
            ) from None

    def after(self, n_lines: int) -> "Text":
        start = self.start
        for found in islice(_LINE.finditer(self.whole, self.start), n_lines):
            start = found.end()
        return Text(self.whole, start, self.line + n_lines)


def read_delimited(whole: str, reader: ReadContext) -> Cells:
    hint = _HINT.match(whole)
    text = Text(whole.removesuffix("\x1a")).after(max(reader.options.skip_rows or 0, bool(hint)))
    separator = reader.options.separator or (hint[1] if hint else _find_separator(text))
    records = _first_records(text, separator, reader)
    sample = [[trim(cell) for cell in record.cells] for record in records]
    has_row_names = reader.options.header is not False and _has_row_names(
        text, records, sample, separator
    )
    if has_row_names:
        records[0].cells.insert(0, "")
        sample[0].insert(0, "")
    heading = find_heading(sample, reader)
    top = records[heading.top]
    if heading.body < len(records):
        body = Text(text.whole, records[heading.body].start, records[heading.body].line)
    else:
        body = Text("")
    if any("\n" in cell or "\r" in cell for cell in top.cells):  # Raises if a quote stays open.
        next(Text(text.whole, top.start, top.line).records(separator, strict=True))
    width = len(top.cells)
    reader.check_shape(width)
    # A header may end in separators that the rows lack.
    fewest = (
        width
        if not heading.has_header
        else max(n for n, c in enumerate(sample[heading.top], 1) if c)
    )
    data = body.whole[body.start :].encode()
    has_quotes = b'"' in data
    arrays, found = None, Irregularities([], {}, [])
    if separator != " " and (not has_quotes or _is_well_quoted(data, separator)):
        arrays = _read_regular(data, separator, width, has_quotes)
    if arrays is None:
        strict = has_quotes and not _is_well_quoted(data, separator, loosely=True)
        rows = body.records(separator, strict)
        arrays = _read_irregular(rows, top, fewest, reader, found)
    del data
    lines, ragged, comments = found

    # Arrow tells no line numbers, so they are counted only as far as a message needs them.
    uncounted = (record.line for record in body.records(separator) if record.cells)

    def place_of(row: int) -> str:
        lines.extend(islice(uncounted, max(row + 1 - len(lines), 0)))
        return f"line {lines[row]}"

    if comments and (n_footer := reader.options.skip_footer):
        # Comments at the foot are among the lines that were asked to go, and are gone already.
        rows_up = reversed(range(len(lines)))
        last = next((lines[row] for row in rows_up if any(a[row].as_py() for a in arrays)), 0)
        left = max(n_footer - sum(line > last for line in comments), 0)
        reader = reader._replace(options=reader.options.model_copy(update={"skip_footer": left}))
    cells, kept, _ = shape_table(
        RawColumns(sample, heading, arrays, place_of, top.line - 1), reader
    )
    for row, error in ragged.items():
        if not len(kept) or row <= kept[-1]:
            raise error
    if comments:
        cells.warn(
            "rows_skipped", f"Skipped {len(comments):,} comments, first in line {comments[0]}."
        )
    if has_row_names:
        cells.warn(
            "row_names",
            "The header is one cell short, so each row's first cell is taken as its name, as R "
            "writes it. If another name is lacking, add it to the header.",
        )
    cells.parsing = {"format": "csv", "separator": separator} | cells.parsing
    return cells


def _has_row_names(
    text: Text, records: list[Record], sample: list[list[str]], separator: str
) -> bool:
    """A comma too many may also lie within a bare cell, as in `1,5` or `Smith, Ann`."""
    return is_short_of_row_names(sample) and (
        separator != "," or text.whole.startswith('"', records[1].start)
    )


def _first_records(text: Text, separator: str, reader: ReadContext) -> list[Record]:
    """From the first that is not blank."""
    records: list[Record] = []
    widest = n_filled = 0
    for record in text.records(separator):
        is_filled = any(map(trim, record.cells))
        if is_filled or (records and (len(records) < 2 or any(map(trim, records[-1].cells)))):
            records.append(record)
        n_filled, widest = n_filled + is_filled, max(widest, len(record.cells))
        reader.check_shape(widest)
        if n_filled >= sample_size(widest):
            break
    if not records:
        raise InvalidInput("empty_file", "The file holds no rows.")
    return records


def _find_separator(text: Text) -> str:
    head = Text(text.whole[text.start : text.after(LINES_JUDGED).start])
    return find_separator(head.whole, lambda mark: (each.cells for each in head.records(mark)))


def _is_well_quoted(data: bytes, separator: str, loosely: bool = False) -> bool:
    """Arrow lets an unclosed quote swallow the rows after it, so it gets only what passes this.

    `loosely` allows padding around a quoted cell, and a quote within a bare one.
    """
    mark = f"\\x{ord(separator):02x}"
    quoted, end = '"(?:[^"]|"")*"', f"[{mark}\\r\\n]"
    if loosely:
        cell = f'(?: *(?:{quoted} *|[^" {mark}\\r\\n][^{mark}\\r\\n]*)?)'
    else:
        cell = f'(?:{quoted}|[^"{mark}\\r\\n]*)'
    whole = pa.scalar(data, pa.large_binary())
    return bool(pc.match_substring_regex(whole, f"\\A(?:{cell}{end})*{cell}\\z").as_py())


def _read_regular(
    data: bytes, separator: str, width: int, has_quotes: bool
) -> list[pa.DictionaryArray] | None:
    names = [str(place) for place in range(width)]
    with suppress(pa.ArrowInvalid):
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            # Every block costs each column a chunk.
            pyarrow.csv.ReadOptions(
                column_names=names, block_size=min(max(width, 100) << 14, 1 << 26)
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        ).columns
        # Each column's text is freed as soon as it is coded.
        arrays = [coded(columns.pop()) for _ in names][::-1]
        # In one column, only `csv` tells a line of spaces or a code fence from a value.
        if width > 1 or not re.search(rb"(?m)^(?:[ \t]+\r?$|```)", data):
            return arrays
    return None


def _read_irregular(
    records: Iterator[Record], top: Record, fewest: int, reader: ReadContext, found: Irregularities
) -> list[pa.DictionaryArray]:
    width = len(top.cells)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    rows: list[list[str]] = []
    lines, ragged, comments = found

    def flush() -> None:
        for place, chunk in enumerate(chunks):
            chunk.append(pa.array([row[place] for row in rows], pa.string()))
        rows.clear()

    for record in records:
        cells = record.cells
        if width == 1 and (not cells or cells[0].startswith("```")):
            continue
        if len(cells) != width:
            if is_comment(cells) and (len(cells) == 1 or cells[0][:2] in ("# ", "//")):
                comments.append(record.line)
                continue
            is_ragged = len(cells) < fewest or any(map(trim, cells[width:]))
            if is_ragged and any(map(trim, cells)):
                ragged[len(lines)] = InvalidInput(
                    "bad_line",
                    f"Line {record.line} has {len(cells)} cells, and line {top.line} has {width}. "
                    "Mend the line, or set `separator`, `skip_rows` or `skip_footer`.",
                )
                if len(ragged) > _MOST_RAGGED + (reader.options.skip_footer or 0):
                    raise next(iter(ragged.values()))
            cells = cells[:width] + [""] * (width - len(cells))
        rows.append(cells)
        lines.append(record.line)
        if len(rows) * width > _CELLS_PER_CHUNK:
            flush()
    flush()
    return [coded(pa.chunked_array(chunk)) for chunk in chunks]
