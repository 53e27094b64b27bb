"""What calamine does not tell of a zipped workbook: its size, unsaved formulas and percentages.

Calamine allocates a sheet's whole rectangle, which one stray cell can make vast, and copies a shared
or repeated text into each of its cells. So both are measured first.
"""

import io
import re
import zipfile
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from treefold.tables.read.cells import ReadContext
from treefold.tables.types.spellings import NO_RESULT

Range = tuple[tuple[int, int], tuple[int, int]]  # The first and the last row and column.

PERCENT = "\ue025"  # Starts the text that stands for a number shown as a percentage.

_CELL_BYTES = 32  # In calamine.
_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,3})(\d{1,9})["'][^<>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_SHARED_CELL = re.compile(rb"""t=["']s["'][^<>]*>\s*<(?:\w+:)?v>\s*(\d{1,9})""")
# The cell's place, and its saved result if it has one.
_FORMULA = re.compile(
    rb'<c( r="\w+")[^<>]*><f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v>([^<]*)</v>)?</c>'
)
_NUMBER_FORMAT = re.compile(rb"<numFmt\b[^<>]*>")
_FORMAT_ID = re.compile(rb'numFmtId="(\d+)"')
_LITERAL = re.compile(rb"&quot;.*?&quot;|\\.")  # A `%` in one does not scale the number.
_STYLED_NUMBER = (
    rb'<c( r="\w+") s="(?:%s)"(?: t="n")?>(?:<f\b[^<>]*(?:/>|>[^<]*</f>))?<v>([-\d.eE]+)</v></c>'
)
_ODS_PERCENTAGE = re.compile(rb'office:value-type="percentage" office:value="(?=[-\d.eE]+")')
_ODS_TAG = re.compile(rb"<(?:table:(table|table-row|(?:covered-)?table-cell))(\s[^<>]*)?/?>")
_ODS_COUNT = re.compile(rb"""(repeated|rows-spanned|text:c)=["'](\d{1,12})""")


class Prepared(NamedTuple):
    format: str
    content: io.BytesIO
    merged: Sequence[list[Range]] = ()  # For each sheet of an ods.


def prepare(data: bytes, reader: ReadContext) -> Prepared:
    """Zipped afresh, since calamine refuses small flaws in a zip that other programs pass over."""
    archive, content = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO()
    reader.check_bytes(sum(member.file_size for member in archive.infolist()))
    members = {name: archive.read(name) for name in archive.namelist() if "media/" not in name}
    if "xl/workbook.xml" in members:
        prepared = Prepared("xlsx", content)
        _measure_xlsx(members, reader)
        is_stale = b'fullCalcOnLoad="1"' in members["xl/workbook.xml"]
        styles = _percent_styles(members.get("xl/styles.xml", b""))
        for name, xml in members.items():
            members[name] = _mark_unsaved(xml, is_stale)
            if styles:
                marked = _as_string(rb"\1", PERCENT.encode() + rb"\2")
                members[name] = re.sub(_STYLED_NUMBER % styles, marked, members[name])
    else:
        prepared = Prepared("ods", content, _measure_ods(members["content.xml"], reader))
        marked = f'office:value-type="string" office:string-value="{PERCENT}'.encode()
        members["content.xml"] = _ODS_PERCENTAGE.sub(marked, members["content.xml"])
    with zipfile.ZipFile(content, "w") as fresh:
        for name, xml in members.items():
            fresh.writestr(name, xml)
    content.seek(0)
    return prepared


def _measure_xlsx(members: dict[str, bytes], reader: ReadContext) -> None:
    shared = b"".join(xml for name, xml in members.items() if "sharedstrings" in name.lower())
    lengths, size = [len(text) for text in _SHARED_TEXT.split(shared)[1:]], 0
    for xml in members.values():
        for number in map(int, _SHARED_CELL.findall(xml)):
            size += lengths[number] if number < len(lengths) else 0
        reader.check_bytes(size)
        letters, last_row = {b"A"}, 0
        for found in _CELL.finditer(xml):
            letters.add(found[1])
            last_row = max(last_row, int(found[2]))
        width = max(reduce(lambda n, letter: n * 26 + letter - 64, each, 0) for each in letters)
        reader.check_bytes(width * last_row * _CELL_BYTES)


def _as_string(place: bytes, text: bytes) -> bytes:
    return b'<c%s t="inlineStr"><is><t>%s</t></is></c>' % (place, text)


def _percent_styles(xml: bytes) -> bytes:
    """The numbers of the cell styles that show a percentage, as a regular expression."""
    own = b"".join(tag for tag in _NUMBER_FORMAT.findall(xml) if b"%" in _LITERAL.sub(b"", tag))
    formats = {b"9", b"10", *_FORMAT_ID.findall(own)}  # The first two are built in.
    styles = xml.partition(b"<cellXfs")[2].partition(b"</cellXfs")[0].split(b"<xf")[1:]
    return b"|".join(
        b"%d" % n for n, xf in enumerate(styles) if formats & {*_FORMAT_ID.findall(xf)}
    )


def _mark_unsaved(xml: bytes, is_stale: bool) -> bytes:
    """A library that writes formulas saves no results, or zeros for Excel to replace on opening."""
    if b"</f>" not in xml:
        return xml
    has_results = not is_stale or any(
        each[2] not in (None, b"", b"0") for each in _FORMULA.finditer(xml)
    )

    def marked(cell: re.Match[bytes]) -> bytes:
        if has_results and (cell[2] or b't="str"' in cell[0]):
            return cell[0]
        return _as_string(cell[1], NO_RESULT.encode())

    return _FORMULA.sub(marked, xml)


def _measure_ods(xml: bytes, reader: ReadContext) -> list[list[Range]]:
    """Rows, cells and spaces each say how often they repeat. Gives the merged cells."""
    merged: list[list[Range]] = []
    size = row = n_rows = column = width = height = 0
    parts = _ODS_TAG.split(xml)
    for tag, attributes, inner in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        counts = {name: int(n) for name, n in _ODS_COUNT.findall(attributes or b"")}
        n_times = counts.get(b"repeated", 1)
        if tag == b"table":
            merged.append([])
            size, row, n_rows, width, height = size + width * height * _CELL_BYTES, 0, 0, 0, 0
        elif tag == b"table-row":
            row, n_rows, column = row + n_rows, n_times, 0
        else:
            if counts.get(b"rows-spanned", 1) > 1:
                merged[-1].append(((row, column), (row + counts[b"rows-spanned"] - 1, column)))
            column += n_times
            if b"value" in (attributes or b"") or b"<text:" in inner:
                n_spaces = sum(int(n) for _, n in _ODS_COUNT.findall(inner))
                size += (len(attributes or b"") + len(inner) + n_spaces) * n_times * n_rows
                width, height = max(width, column), row + n_rows
        reader.check_bytes(size + width * height * _CELL_BYTES)
    return merged
