"""CSV and its kin. Arrow reads the table; `csv` splits its first lines and those of another width."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from treefold.errors import InvalidInput
from treefold.tables.read.body import Body, is_comment, sample_size
from treefold.tables.read.cells import Cells, ReadContext, coded
from treefold.tables.read.formats.separator import LINES_JUDGED, find_separator
from treefold.tables.read.header import find_heading, lacks_row_names
from treefold.tables.read.trailing_rows import MOST_NOTES, Grid, shape_table
from treefold.tables.types.spellings import trim

csv.field_size_limit(2**31 - 1)

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_HINT = re.compile(r'"?sep=([\t !#-/:-@\[-`{-~])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE | re.ASCII)
_COMMENTS = re.compile(r"(?:# [^\r\n]*[\r\n]+)++(?=.)")
_QUOTED = '"[^"]*(?:""[^"]*)*"'
_TAIL_BYTES = 1 << 14


class Record(NamedTuple):
    cells: list[str]
    line: int  # Its first, counted from 1.
    start: int  # In the text.


class Text(NamedTuple):
    """A file's text from some line on, and how its cells are parted."""

    whole: str
    separator: str = ","
    has_quotes: bool = True
    start: int = 0
    line: int = 1

    def records(self) -> Iterator[Record]:
        start = end = self.start

        def lines() -> Iterator[str]:
            nonlocal end
            for found in _LINE.finditer(self.whole, self.start):
                end = found.end()
                line = found[0].strip() if self.separator == " " else found[0]
                # Outside quotes, a line of spaces is an empty line.
                yield line.lstrip(" ") if start == found.start() else line

        records = csv.reader(
            lines(),
            delimiter=self.separator,
            skipinitialspace=True,
            quotechar='"' if self.has_quotes else None,
        )
        line = self.line
        for cells in records:
            yield Record(cells, line, start)
            line, start = self.line + records.line_num, end

    def after(self, n_lines: int) -> "Text":
        start = self.start
        for found in islice(_LINE.finditer(self.whole, self.start), n_lines):
            start = found.end()
        return self._replace(start=start, line=self.line + n_lines)

    def at(self, record: Record) -> "Text":
        return self._replace(start=record.start, line=record.line)


def read_delimited(whole: str, reader: ReadContext) -> Cells:
    options, hint = reader.options, _HINT.match(whole)
    if options.quoting == "backslash":
        whole = "\\".join(part.replace('\\"', '""') for part in whole.split("\\\\"))
    text = Text(whole.removesuffix("\x1a"), has_quotes=options.quoting != "none")
    text = text.after(max(options.skip_rows or 0, bool(hint)))
    text = text._replace(separator=options.separator or (hint[1] if hint else _separator(text)))
    records = _first_records(text, reader)
    body = Body([_trimmed(record.cells) for record in records])
    heading = find_heading(body, reader)
    top = records[heading.top]
    if any("\n" in cell or "\r" in cell for cell in top.cells):
        _for_arrow(text.at(top), body.width)  # Raises if that is because a quote stays open.
    rest = text.at(records[heading.end]) if heading.end < len(records) else Text("")
    # A comma too many may also lie within a bare cell, as in `1,5` or `Smith, Ann`.
    has_row_names = lacks_row_names(body, heading) and (
        text.separator != "," or rest.whole.startswith('"', rest.start)
    )
    if has_row_names:
        heading.names.insert(0, "")
    width = len(heading.names or top.cells)
    reader.check_shape(width)
    # Arrow tells no line numbers, so they are counted only as far as a message needs them.
    lines, uncounted = list[int](), (r.line for r in rest.records() if r.cells or width == 1)

    def place_of(row: int) -> str:
        lines.extend(islice(uncounted, max(row + 1 - len(lines), 0)))
        return f"line {lines[min(row, len(lines) - 1)]}"

    grid = _read_rows(rest, width, Grid(body, heading, [], place_of, top.line - 1), reader)
    cells = shape_table(grid, reader)[0]
    if has_row_names:
        cells.warn(
            "row_names",
            "The header is one cell short, so each row's first cell is taken as its name, as R "
            "writes it. If another name is lacking, add it to the header.",
        )
    cells.parsing = {"format": "csv", "separator": text.separator} | cells.parsing
    return cells


def _trimmed(cells: list[str]) -> list[str]:
    joined = "".join(cells)
    return cells if joined.isprintable() and " " not in joined else list(map(trim, cells))


def _first_records(text: Text, reader: ReadContext) -> list[Record]:
    """Of a run of blank records that are alike, the first stands for all."""
    records: list[Record] = []
    widest = n_filled = 0
    for record in text.records():
        is_filled = any(map(trim, record.cells))
        if is_filled or not records or record.cells != records[-1].cells:
            records.append(record)
        n_filled, widest = n_filled + is_filled, max(widest, len(record.cells))
        reader.check_shape(widest)
        if n_filled >= sample_size(widest):
            break
    if not n_filled:
        raise InvalidInput("empty_file", "The file holds no rows.")
    return records


def _separator(text: Text) -> str:
    if comments := _COMMENTS.match(text.whole, text.start):
        text = text._replace(start=comments.end())
    # A few long lines show as much as many short ones.
    n_lines = 10 if text.after(10).start - text.start > 100_000 else LINES_JUDGED
    end = text.after(n_lines).start
    head = Text(text.whole[text.start : end], has_quotes=text.has_quotes)
    return find_separator(
        head.whole, lambda mark: (each.cells for each in head._replace(separator=mark).records())
    )


def _for_arrow(text: Text, width: int) -> bytes:
    """Arrow takes no padding before a quote, and lets an unclosed one swallow the rows after it."""
    data, mark = text.whole[text.start :].encode(), f"\\x{ord(text.separator):02x}"
    if text.separator == " ":
        spaces = rf"({_QUOTED})|(?<![^\r\n]) +| +(?![^\r\n])|( ) +"
        data = re.sub(spaces.encode(), rb"\1\2", data)
    if width == 1:  # Here an empty line is a missing value, unless it only ends the file.
        data = data.replace(b"\r\r\n", b"\n").rstrip().removesuffix(b"```").rstrip()
    if not text.has_quotes or b'"' not in data:
        return data
    cell = f' *(?:{_QUOTED} *|[^" {mark}\\r\\n][^{mark}\\r\\n]*)?'
    cells, whole = f"\\A(?:{cell}[{mark}\\r\\n])*", pa.scalar(data, pa.large_binary())
    if not pc.match_substring_regex(whole, f"{cells}{cell}\\z").as_py():
        rest = pc.replace_substring_regex(whole, cells, "", max_replacements=1).as_py()
        line = text.line + len((data[: -len(rest)] + b".").splitlines()) - 1
        raise InvalidInput(
            "bad_line",
            f"Line {line} has a quote that is never closed, or text after a closing quote. Inside "
            'a quoted cell, write a quote as "". If the file writes \\", set `quoting=backslash`; '
            "if its quotes are plain characters, `quoting=none`.",
        )
    if (
        text.separator != " "
        and pc.match_substring_regex(whole, f'(?:\\A|[{mark}\\r\\n]) +"').as_py()
    ):
        return re.sub(rf"(?<![^{mark}\r\n]) *({_QUOTED})".encode(), rb"\1", data)
    return data


def _read_rows(text: Text, width: int, grid: Grid, reader: ReadContext) -> Grid:
    """The grid with its rows. A line of another width is cut or padded, and noted."""
    data, names = _for_arrow(text, width), [str(place) for place in range(width)]
    # A header may end in separators that the rows lack.
    fewest = max((n for n, name in enumerate(grid.heading.names, 1) if name), default=width)
    most_ragged = MOST_NOTES + (reader.options.skip_footer or 0)
    odd, ragged, comments, n_empty = dict[int, list[str]](), dict[int, int](), list[int](), 0

    def take_odd(line: pyarrow.csv.InvalidRow) -> str:
        nonlocal n_empty
        cells = next(Text(line.text, text.separator, text.has_quotes).records()).cells
        row = line.number - 1 - n_empty
        n_empty += not cells
        if is_comment(cells) and (len(cells) == 1 or cells[0][:2] in ("# ", "//")):
            comments.append(row)
        elif any(map(trim, cells if len(cells) < fewest else cells[width:])):
            ragged[row] = len(cells)
        if cells:
            odd[row] = cells
        return "skip" if reader.options.skip_bad_lines or len(ragged) <= most_ragged else "error"

    def read(is_regular: bool) -> list[pa.ChunkedArray]:
        # Every block costs each column a chunk. Rows have numbers only on one thread.
        block_size = min(max(width, 100) << 14, 1 << 26) if is_regular else min(len(data), 1 << 30)
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                use_threads=is_regular, block_size=block_size, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=text.separator,
                quote_char=text.has_quotes and '"',
                newlines_in_values=b'"' in data,
                ignore_empty_lines=width > 1,
                invalid_row_handler=None if is_regular else take_odd,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False, column_types=dict.fromkeys(names, pa.string())
            ),
        )
        return list(table.columns)

    try:
        columns = read(True) if data else [pa.chunked_array([], pa.string())] * width
    except pa.ArrowInvalid:
        try:
            columns = read(False)
        except pa.ArrowInvalid as error:
            if not ragged:
                raise InvalidInput("bad_line", f"The file cannot be read: {error}.") from None
            raise grid._replace(arrays=names, ragged=ragged).bad_line(min(ragged)) from None
    n_rows = len(columns[0]) + len(odd)
    reader.check_shape(width, len(odd))
    order = np.argsort(np.append(np.delete(np.arange(n_rows), [*odd]), [*odd])) if odd else None
    for place, column in enumerate(columns):
        if odd:
            added = [cells[place] if place < len(cells) else "" for cells in odd.values()]
            column = pa.chunked_array([*column.chunks, pa.array(added)]).take(order)
        columns[place] = coded(column)  # Which frees its text.
    tail = [bool(line.strip()) for line in data[-_TAIL_BYTES:].splitlines()]
    gaps = [n_rows - sum(tail[n:]) for n, is_filled in enumerate(tail) if not is_filled]
    return grid._replace(arrays=columns, ragged=ragged, comments=comments, after_gaps=gaps)
