"""CSV and its kin. Arrow splits every line, whatever its width."""

import re
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from treefold.errors import InvalidInput
from treefold.tables.read.cells import Cells, ReadContext
from treefold.tables.read.formats.separator import find_separator
from treefold.tables.read.grid import Grid, cut_table
from treefold.tables.read.header import find_heading, lacks_row_names
from treefold.tables.table import as_one_cell

_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_HINT = re.compile(rb'"?sep=([\t !#-/:-@\[-`{-~])"?[,;\t]*[\r\n]', re.IGNORECASE)
_QUOTED = '"[^"]*(?:""[^"]*)*"'
_LARGEST_BLOCK = 1 << 30


class Dialect(NamedTuple):
    separator: str
    has_quotes: bool

    @property
    def ends(self) -> str:
        """What ends a cell, for a regular expression."""
        return f"\\x{ord(self.separator):02x}\\r\\n"

    def unpadded(self, data: bytes) -> bytes:
        """Arrow takes no padding before a quote, and no run of spaces as one separator."""
        if self.separator == " ":
            spaces = rf"({_QUOTED})|(?<![^\r\n]) +| +(?![^\r\n])|( ) +"
            return re.sub(spaces.encode(), rb"\1\2", data)
        if self.has_quotes and b'"' in data and _holds(data, f'(?:\\A|[{self.ends}]) +"'):
            return re.sub(rf"(?<![^{self.ends}]) *({_QUOTED})".encode(), rb"\1", data)
        return data

    def split(self, data: bytes, width: int, block: int) -> tuple[pa.Table, dict[int, int]]:
        """Rows padded with nulls, and the widths of longer ones, which are left out.

        Those have their numbers only in data of one block. An empty line has `width` empty cells.
        """
        longer = {}

        def note(row: pyarrow.csv.InvalidRow) -> str:
            longer[row.number or -row.actual_columns] = row.actual_columns
            return "skip"

        names, has_blocks = [str(place) for place in range(width)], block <= len(data)
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data or b"\n"),
            pyarrow.csv.ReadOptions(use_threads=has_blocks, block_size=block, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                quote_char=self.has_quotes and '"',
                newlines_in_values=b'"' in data,
                ignore_empty_lines=False,
                pad_short_rows=True,
                invalid_row_handler=note,
            ),
            pyarrow.csv.ConvertOptions(check_utf8=False, default_column_type=pa.string()),
        )
        return table, longer

    def widths(self, head: bytes) -> list[int]:
        single, longer = self.split(self.unpadded(head), 1, _LARGEST_BLOCK)
        return [longer.get(n + 1, 1) for n in range(single.num_rows + len(longer))]

    def check_quotes(self, data: memoryview, first_line: int) -> None:
        """Arrow lets an unclosed quote swallow the rows after it."""
        cell = f' *(?:{_QUOTED} *|[^" {self.ends}][^{self.ends}]*)?'
        cells = f"\\A(?:{cell}[{self.ends}])*"
        if not _holds(data, f"{cells}{cell}\\z"):
            [rest] = pc.replace_substring_regex(as_one_cell(data), cells, "", max_replacements=1)
            line = first_line + len((bytes(data[: -len(rest.as_py())]) + b".").splitlines()) - 1
            raise InvalidInput(
                "bad_line",
                f"Line {line} has a quote that is never closed, or text after a closing quote. "
                'Inside a quoted cell, write a quote as "". If the file writes \\", set '
                "`quoting=backslash`; if its quotes are plain characters, `quoting=none`.",
            )


def _holds(data: bytes | memoryview, pattern: str) -> bool:
    return bool(pc.match_substring_regex(as_one_cell(data), pattern)[0].as_py())


def _end_of(data: bytes, n_lines: int) -> int:
    return max((line.end() for line in islice(_LINE.finditer(data), n_lines)), default=0)


def read_delimited(data: bytes, reader: ReadContext) -> Cells:
    """`data` is valid UTF-8."""
    options, hint = reader.options, _HINT.match(data)
    if options.quoting == "backslash":
        data = b"\\".join(part.replace(b'\\"', b'""') for part in data.split(b"\\\\"))
    n_skipped, has_quotes = max(options.skip_rows or 0, bool(hint)), options.quoting != "none"
    data = data.removesuffix(b"\x1a")
    data = data[_end_of(data, n_skipped) :]
    lines = (line[0].decode().rstrip("\r\n") for line in _LINE.finditer(data))
    separator, width = find_separator(
        lines,
        options.separator or (hint[1].decode() if hint else None),
        lambda mark, head: Dialect(mark, has_quotes).widths(head.encode()),
    )
    dialect = Dialect(separator, has_quotes)
    data = dialect.unpadded(data)
    if width == 1:  # Here an empty line is a missing value.
        data = data.replace(b"\r\r\n", b"\n").rstrip().removesuffix(b"```")
    grid = _read_grid(data, dialect, width, n_skipped + 1, reader)
    body = grid.body()
    heading = find_heading(body, reader)
    # Titles and names may use quotes freely, unless one stays open and takes in the next line.
    is_open = any("\n" in name or "\r" in name for name in heading.names)
    line = int(grid.numbers[min(heading.top if is_open else heading.end, len(grid.numbers) - 1)])
    start = _end_of(data, line - n_skipped - 1)
    if has_quotes and data.find(b'"', start) >= 0:
        dialect.check_quotes(memoryview(data)[start:], line)
    # A comma too many may also lie within a bare cell, as in `1,5` or `Smith, Ann`.
    is_certain = separator != "," or data.startswith(b'"', start)
    has_row_names = is_certain and lacks_row_names(body, heading)
    del data
    if has_row_names:
        heading.names.insert(0, "")
    cells = cut_table(grid, body, heading, reader)[0]
    if has_row_names:
        cells.warn(
            "row_names",
            "The header is one cell short, so each row's first cell is taken as its name, as R "
            "writes it. If another name is lacking, add it to the header.",
        )
    cells.parsing = {"format": "csv", "separator": separator} | cells.parsing
    return cells


def _read_grid(data: bytes, dialect: Dialect, width: int, line: int, reader: ReadContext) -> Grid:
    """As wide as the widest row, and one more: only an empty line reaches that spare column."""
    n_ends = data.count(b"\n") + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)
    block = min(max(width, 100) << 14, 1 << 26)  # Every block costs each column a chunk.
    while True:
        reader.check_shape(width, n_ends - len(data) // width)  # The rows that padding may add.
        try:
            table, longer = dialect.split(data, width + 1, block)
        except pa.ArrowInvalid as error:  # A row may be longer than a block.
            if block == _LARGEST_BLOCK:
                raise InvalidInput("bad_line", f"The file cannot be read: {error}.") from None
            block = _LARGEST_BLOCK
            continue
        if not longer:
            break
        width = max(longer.values())
    n_lines = np.ones(table.num_rows, np.int64)
    if n_ends + (not data.endswith((b"\n", b"\r"))) > table.num_rows:  # Some cell holds a line end.
        for column in table.columns:
            n_lines += np.asarray(pc.count_substring_regex(column, r"\r\n?|\n").fill_null(0))
    grid = Grid(table.columns, np.cumsum(n_lines) - n_lines + line, "line")
    is_spaces = (grid.widths == 1) & np.asarray(pc.not_equal(grid.columns[0], ""))
    grid.widths[grid.is_blank & (is_spaces | (grid.widths > width))] = 0
    return grid
