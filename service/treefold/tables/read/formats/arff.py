"""Weka's ARFF, dense and sparse."""

import io
import re
from typing import NamedTuple

import pyarrow as pa

from treefold.errors import InvalidInput
from treefold.tables.read.cells import Cells, Declared, ReadContext

_OPENING = re.compile(r"(?:\s+|%[^\r\n]*)*+@relation\b", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+).*", re.IGNORECASE)
_VALUE = re.compile(rf"""\s*+((?:\d+\s++(?=['"]))?(?:{_QUOTED})|(?!['"])[^,%]*+)\s*(,|%.*|$)""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_KINDS: dict[str, Declared | None] = {
    "numeric": "number",
    "real": "number",
    "integer": "number",
    "string": "string",
    "date": None,
}


class Attribute(NamedTuple):
    name: str
    kind: Declared | None
    zero: str  # What a sparse row means by leaving it out.


def is_arff(text: str) -> bool:
    return _OPENING.match(text) is not None


def read_arff(text: str, reader: ReadContext) -> Cells:
    attributes: list[Attribute] = []
    rows: list[list[str]] = []
    lines: list[int] = []
    is_data = False
    for number, line in enumerate(map(str.strip, io.StringIO(text, newline=None)), 1):
        if not line or line.startswith("%"):
            continue
        try:
            if is_data:
                rows.append(_row(line, attributes))
                lines.append(number)
            elif line.lower().startswith("@data"):
                is_data = True
            elif not line.lower().startswith("@relation"):
                attributes.append(_attribute(line))
        except ValueError as error:
            raise InvalidInput("bad_line", f"Line {number} {error}.") from None
        reader.check_shape(len(attributes), len(rows))
    return Cells(
        [attribute.name for attribute in attributes],
        [pa.array([row[n] for row in rows], pa.string()) for n in range(len(attributes))],
        lambda row: f"line {lines[row]}",
        {place: each.kind for place, each in enumerate(attributes) if each.kind},
        {"format": "arff", "header": True},
    )


def _attribute(line: str) -> Attribute:
    if (found := _ATTRIBUTE.fullmatch(line)) is None:
        raise ValueError("is no @attribute with a name and a type, and no @data came before it")
    name, kind = _unquoted(found[1]), found[2]
    if kind.startswith("{"):
        return Attribute(name, "nominal", _unquoted(_split(kind[1:-1])[0]))
    if kind.lower() not in _KINDS:
        raise ValueError(f"has the type {kind!r}; a table takes numeric, nominal, string and date")
    return Attribute(name, _KINDS[kind.lower()], "0" if _KINDS[kind.lower()] == "number" else "")


def _row(line: str, attributes: list[Attribute]) -> list[str]:
    if not line.startswith("{"):
        values = _split(line.removesuffix(","))
        if len(values) != len(attributes):
            raise ValueError(f"has {len(values)} values for {len(attributes)} attributes")
        return [_unquoted(value) for value in values]
    if not line.endswith("}"):
        raise ValueError("opens a sparse row and does not close it")
    row = [attribute.zero for attribute in attributes]
    for pair in filter(None, _split(line[1:-1])):
        place, *value = pair.split(maxsplit=1)
        if not (value and place.isdecimal() and int(place) < len(row)):
            raise ValueError(f"has {pair!r:.60}, which is no attribute's number and value")
        row[int(place)] = _unquoted(value[0])
    return row


def _split(text: str) -> list[str]:
    if "'" not in text and '"' not in text:
        text = text.partition("%")[0]
        return [
            value.strip() for value in text.split("," if "," in text or "\t" not in text else "\t")
        ]
    values, position = [], 0
    while found := _VALUE.match(text, position):
        values.append(found[1].strip())
        if found[2] != ",":
            return values
        position = found.end()
    raise ValueError("has a quote that is never closed")


def _unquoted(value: str) -> str:
    if not value.startswith(("'", '"')):
        return "" if value == "?" else value
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value[1:-1])
