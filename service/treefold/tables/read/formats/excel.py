"""Workbooks: xlsx, xls and ods."""

import io
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from treefold.errors import InvalidInput, TreefoldError, listed, suggest
from treefold.tables.read.cells import Cells, Percentage, ReadContext
from treefold.tables.read.formats.archive import ARCHIVE_ERRORS, ZIP
from treefold.tables.read.formats.sheet_xml import PERCENT, Prepared, prepare
from treefold.tables.read.grid import table_of_values
from treefold.tables.types.numbers import parse_plain
from treefold.tables.types.spellings import NO_RESULT


def read_workbook(data: bytes, reader: ReadContext) -> Cells:
    try:
        file = prepare(data, reader) if data.startswith(ZIP) else Prepared("xls", io.BytesIO(data))
        book = CalamineWorkbook.from_filelike(file.content)
        sheet, others = _choose_sheet(book, reader.options.sheet, file.format != "ods")
        reader.check_shape(sheet.width, sheet.height)
        rows = sheet.to_python(preserve_errors=True, empty_as_none=True)
        if file.format == "ods":
            merged = file.merged[book.sheet_names.index(sheet.name)]
        else:
            merged = sheet.merged_cell_ranges
    except TreefoldError:
        raise
    except BaseException as error:
        # Rust's panic is a BaseException, of a class that cannot be imported.
        is_panic = type(error).__name__ == "PanicException"
        if not is_panic and not isinstance(error, (CalamineError, LookupError, *ARCHIVE_ERRORS)):
            raise
        raise InvalidInput("bad_workbook", f"The workbook cannot be read: {error}.") from None
    values = [[cell if type(cell) is float else _value(cell) for cell in row] for row in rows]
    (top, left), size = sheet.start or (0, 0), 0
    for (first, column), (last, _) in merged:  # A merged cell's value holds for each of its rows.
        if 0 <= first - top < len(values) and 0 <= column - left < sheet.width:
            spanned = values[first - top : last - top + 1]
            size += len(spanned) * (8 + len(str(spanned[0][column - left]))) if spanned else 0
            reader.check_bytes(size)
            for row in spanned:
                row[column - left] = spanned[0][column - left]
    cells = table_of_values(values, reader, first_row=top + 1)
    about = {"format": file.format, "sheet": sheet.name, "sheets": book.sheet_names}
    cells.parsing = about | cells.parsing
    if others:
        cells.warn(
            "other_sheets",
            f"Read the sheet {sheet.name!r}. There is also a table in {listed(others)}; "
            "`sheet` chooses.",
        )
    if unsaved := [
        name
        for name, array in zip(cells.names, cells.arrays, strict=True)
        if array.type == pa.string() and array.index(NO_RESULT).as_py() >= 0
    ]:
        cells.warn(
            "formulas_not_calculated",
            f"The formulas in {listed(unsaved)} have no saved results, and are read as missing. "
            "Open the workbook in a spreadsheet program and save it again.",
        )
    return cells


def _value(cell: object) -> object:
    if isinstance(cell, str) and cell.startswith(PERCENT):
        return cell if (number := parse_plain(cell[1:])) is None else Percentage(number)
    return cell.value if isinstance(cell, CellError) else cell


def _choose_sheet(
    book: CalamineWorkbook, wanted: str | None, merges: bool
) -> tuple[Any, list[str]]:
    """The first visible sheet with a table, and the names of other such sheets."""
    names = book.sheet_names
    if wanted is not None:
        by_place = {str(place): name for place, name in enumerate(names, 1)}
        if (name := wanted if wanted in names else by_place.get(wanted)) is None:
            raise InvalidInput(
                "unknown_sheet", f"The workbook has no sheet {wanted!r}. {suggest(wanted, names)}"
            )
        return book.get_sheet_by_name(name, load_merged_cells=merges), []
    best, best_rank, tables = None, (False, False, False), []
    for each in book.sheets_metadata:
        if (
            each.typ == SheetTypeEnum.WorkSheet
            and (sheet := book.get_sheet_by_name(each.name, load_merged_cells=merges)).height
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
