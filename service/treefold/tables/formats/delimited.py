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
from treefold.tables.cells import Cells, Reader, coded
from treefold.tables.grid import Grid, shape_table
from treefold.tables.heading import find_heading, is_comment, is_value, sample_size, usual_width
from treefold.tables.numbers import parse_number
from treefold.tables.words import trim

csv.field_size_limit(2**31 - 1)

# Among equals the first wins: a comma is also a decimal mark, and tabs and semicolons are not.
_SEPARATORS = "\t;,|"
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_HINT = re.compile(r'"?sep=([\t !#-/:-@\[-`{-~])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE | re.ASCII)
_RECORDS_FOR_SEPARATOR = 40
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


def read_delimited(whole: str, reader: Reader) -> Cells:
    hint = _HINT.match(whole)
    text = Text(whole.removesuffix("\x1a")).after(max(reader.options.skip_rows or 0, bool(hint)))
    separator = reader.options.separator or (hint[1] if hint else _find_separator(text))
    records = _first_records(text, separator, reader)
    sample = [[trim(cell) for cell in record.cells] for record in records]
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

    cells, kept, _ = shape_table(Grid(sample, heading, arrays, place_of, top.line - 1), reader)
    for row, error in ragged.items():
        if not len(kept) or row <= kept[-1]:
            raise error
    if comments:
        cells.warn(
            "rows_skipped", f"Skipped {len(comments):,} comments, first in line {comments[0]}."
        )
    cells.parsing = {"format": "csv", "separator": separator} | cells.parsing
    return cells


def _first_records(text: Text, separator: str, reader: Reader) -> list[Record]:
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
    """The one that gives the most rows of one width."""
    head = Text(text.whole[text.start : text.after(4 * _RECORDS_FOR_SEPARATOR).start])

    def rows_by(separator: str) -> list[list[str]]:
        rows = (record.cells for record in head.records(separator) if any(map(trim, record.cells)))
        found = list(islice(rows, _RECORDS_FOR_SEPARATOR))
        return [row for row in found if not is_comment(row) or len(row) > 1] or found

    def fitness(separator: str) -> tuple[float, bool, bool]:
        rows = rows_by(separator) if separator in head.whole else []
        width = usual_width([row for row in rows if len(row) > 1])
        n_fitting = sum(len(row) == width for row in rows)
        if not n_fitting or (n_fitting < 2 and len(rows[0]) != width and len(rows[-1]) != width):
            return 0, False, False
        # A separator that cuts through quoted cells leaves their quotes behind.
        is_clean = not any(cell.count('"') % 2 for cell in rows[-1])
        return n_fitting / len(rows) * (1 if is_clean else 0.9), len(rows[0]) == width, is_clean

    scores = {separator: fitness(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if best == "," and _is_one_column_of_numbers(rows_by(";")):
        return ";"
    if scores[best][0] > 0.25 or scores[best][1]:
        return best
    words = rows_by(" ")
    width = usual_width(words)
    is_aligned = width > 2 and all(len(row) == width for row in words)
    if is_aligned and all(
        2 * sum(bool(parse_number(c)) for c in row) > width for row in words[-3:]
    ):
        is_spaced_number = parse_number(" ".join(words[-1]), ",") or is_value(" ".join(words[-1]))
        return "," if is_spaced_number else " "
    return next((each for each in ",;\t|" if not scores[each][0]), ",")


def _is_one_column_of_numbers(rows: list[list[str]]) -> bool:
    """A name above `1,5` and `2,25` is no title above two columns."""
    if len(rows) < 2 or "," in rows[0][0] or is_value(rows[0][0]) or is_comment(rows[0]):
        return False
    return all(len(row) == 1 and ("," not in row[0] or is_value(trim(row[0]))) for row in rows)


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
    records: Iterator[Record], top: Record, fewest: int, reader: Reader, found: Irregularities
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
