"""Excel workbooks."""

import io
import re
import zipfile
from functools import reduce
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from treefold.errors import InvalidInput, TreefoldError, listed, suggest
from treefold.tables.read.cells import Cells, ReadContext
from treefold.tables.read.formats.archive import ARCHIVE_ERRORS, ZIP
from treefold.tables.read.trailing_rows import table_of_values

_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^>]*(?<!/)>""")

_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_SHARED_CELL = re.compile(rb"""\st=["']s["'][^>]*>\s*<(?:\w+:)?v>\s*(\d{1,9})""")


def read_workbook(data: bytes, reader: ReadContext) -> Cells:
    try:
        if data.startswith(ZIP):
            _check_size(zipfile.ZipFile(io.BytesIO(data)), reader)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheet, others = _choose_sheet(book, reader.options.sheet)
        reader.check_shape(sheet.width, sheet.height)
        rows = sheet.to_python(preserve_errors=True, empty_as_none=True)
    except TreefoldError:
        raise
    except BaseException as error:
        # Rust's panic is a BaseException, of a class that cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not is_panic and not isinstance(error, (CalamineError, *ARCHIVE_ERRORS)):
            raise
        raise InvalidInput("bad_workbook", f"The workbook cannot be read: {error}.") from None
    values = [[cell.value if type(cell) is CellError else cell for cell in row] for row in rows]
    cells = table_of_values(values, reader, first_row=(sheet.start or (0, 0))[0] + 1)
    kind = "xlsx" if data.startswith(ZIP) else "xls"
    cells.parsing = {
        "format": kind,
        "sheet": sheet.name,
        "sheets": book.sheet_names,
    } | cells.parsing
    if others:
        cells.warn(
            "other_sheets",
            f"Read the sheet {sheet.name!r}. There is also a table in {listed(others)}; "
            "`sheet` chooses.",
        )
    return cells


def _check_size(archive: zipfile.ZipFile, reader: ReadContext) -> None:
    """Calamine allocates a sheet's whole rectangle, which one stray cell can make vast."""
    reader.check_bytes(sum(member.file_size for member in archive.infolist()))
    shared = [archive.read(name) for name in archive.namelist() if "sharedstrings" in name.lower()]
    lengths = [len(text) for text in _SHARED_TEXT.split(b"".join(shared))[1:]]
    for member in archive.infolist():
        size = 0
        for found in _SHARED_CELL.finditer(archive.read(member)):
            size += lengths[int(found[1])] if int(found[1]) < len(lengths) else 0
            reader.check_bytes(size)
        letters, last_row = {b"A"}, 0
        for found in _CELL.finditer(archive.read(member)):
            letters.add(found[1])
            last_row = max(last_row, int(found[2]))
        width = max(reduce(lambda n, letter: n * 26 + letter - 64, each, 0) for each in letters)
        reader.check_bytes(width * last_row * 32)  # Its size of a cell.


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> tuple[Any, list[str]]:
    """The first visible sheet with a table, and the names of other such sheets."""
    names = book.sheet_names
    if wanted is not None:
        by_place = {str(place): name for place, name in enumerate(names, 1)}
        if (name := wanted if wanted in names else by_place.get(wanted)) is None:
            raise InvalidInput(
                "unknown_sheet", f"The workbook has no sheet {wanted!r}. {suggest(wanted, names)}"
            )
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    best, best_rank, tables = None, (False, False, False), []
    for each in book.sheets_metadata:
        if (
            each.typ == SheetTypeEnum.WorkSheet
            and (sheet := book.get_sheet_by_name(each.name, load_merged_cells=False)).height
        ):
            # A cover sheet is a few lines in one column.
            is_table = sheet.height > 1 and (sheet.width > 1 or sheet.height > 20)
            rank = (True, each.visible == SheetVisibleEnum.Visible, is_table)
            tables += [each.name] if all(rank) else []
            if rank > best_rank:
                best, best_rank = sheet, rank
    if best is None:
        raise InvalidInput("empty_file", "Every sheet of the workbook is empty.")
    return best, tables[1:]
