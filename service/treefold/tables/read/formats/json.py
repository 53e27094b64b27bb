"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from treefold.errors import InvalidInput, listed
from treefold.schemas.datasets import UploadOptions
from treefold.tables.read.cells import Cells, ReadContext, from_values
from treefold.tables.read.grid import table_of_values

# White space, and the comment or code fence that comes along with copied JSON.
_SPACE = re.compile(r"(?:\s+|(?://|```)[^\r\n]*)*+")
_OPENING = re.compile(r"""\{\s*["'}]|\[\s*(?:[\[{\]"]|-?\d+\s*[,.]|$)""")
_LINK = re.compile(r"[a-z][a-z0-9+]*://", re.IGNORECASE)
_OPTIONS = UploadOptions.model_fields.keys()


def is_json(text: str) -> bool:
    return _OPENING.match(text, _after_space(text, 0)) is not None


def read_json(text: str, reader: ReadContext) -> Cells:
    try:
        documents = list(_documents(text))
        cells = _table(documents[0] if len(documents) == 1 else documents, reader)
        "".join(cells.names).encode()
    except json.JSONDecodeError as error:
        raise InvalidInput(
            "bad_json",
            f"Line {error.lineno}, character {error.colno} is not valid JSON: {error.msg}.",
        ) from None
    except InvalidInput:
        raise
    except (RecursionError, ValueError) as error:
        raise InvalidInput("bad_json", f"The JSON cannot be read: {error}.") from None
    kind = "json" if len(documents) == 1 else "jsonl"
    cells.parsing = {"format": kind, "header": True} | cells.parsing
    return cells


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _documents(text: str) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(), 0
    while (position := _after_space(text, position)) < len(text):
        document, position = decoder.raw_decode(text, position)
        yield document


def _table(document: Any, reader: ReadContext) -> Cells:
    if isinstance(document, dict):
        return _from_object(document, reader)
    if document and isinstance(document[0], list):
        _check_rows(document, list, len(document[0]))
        reader.check_shape(len(document[0]))
        return table_of_values(document, reader)
    _check_rows(document, dict)
    rows = [_flat(row) if dict in map(type, row.values()) else row for row in document]
    names = list(dict.fromkeys(name for row in rows for name in row))
    reader.check_shape(len(names), len(rows))
    return _from_columns({name: [row.get(name) for row in rows] for name in names}, reader)


def _from_object(document: dict[str, Any], reader: ReadContext) -> Cells:
    """Rows in a wrapper, columns by name, what pandas writes, or else a single row."""
    names, data = document.get("columns"), document.get("data", document.get("rows"))
    if isinstance(names, list) and isinstance(data, list) and data and isinstance(data[0], list):
        _check_rows(data, list, len(names))
        reader.check_shape(len(names))
        cells = Cells([*map(str, names)], [*map(from_values, zip(*data, strict=True))])
        cells.place_of = _record
        return cells
    members = list(document.values())
    lists = {name: each for name, each in document.items() if isinstance(each, list)}
    wrapped = [name for name, each in lists.items() if each and isinstance(each[0], dict)]
    if len(wrapped) == 1 or (wrapped and isinstance(data, list)):
        return _table(lists[wrapped[0]] if len(wrapped) == 1 else data, reader)
    if wrapped:
        raise InvalidInput("not_a_table", f"The JSON holds several tables: {listed(wrapped)}.")
    if members and len(lists) == len(members):
        if len({len(each) for each in members}) > 1:
            raise InvalidInput("not_a_table", "The JSON's columns are not all of one length.")
        return _from_columns(document, reader)
    if members and all(isinstance(each, dict) for each in members):
        labels = list(dict.fromkeys(label for each in members for label in each))
        if not all(label.isdecimal() for label in labels):
            return _table(members, reader)
        reader.check_shape(len(members), len(labels))
        by_name = {name: [each.get(label) for label in labels] for name, each in document.items()}
        return _from_columns(by_name, reader)
    links = {name for name, each in document.items() if _LINK.match(str(each)[:100])}
    if links and not reader.expected and len(document.keys() - links - _OPTIONS) < 2:
        raise InvalidInput(
            "not_a_file",
            "Treefold fetches no URLs. Download the file, and send its bytes as the body: "
            "`curl --data-binary @FILE`.",
        )
    return _table([document], reader)


def _from_columns(columns: Mapping[str, list[Any]], reader: ReadContext) -> Cells:
    reader.check_shape(len(columns))
    return Cells(list(columns), [*map(from_values, columns.values())], _record)


def _record(row: int) -> str:
    return f"record {row + 1}"


def _check_rows(rows: list[Any], kind: type, width: int | None = None) -> None:
    for number, row in enumerate(rows):
        if not isinstance(row, kind) or (width is not None and len(row) != width):  # type: ignore[arg-type]
            wanted = (
                "an object of names and values" if width is None else f"a list of {width} values"
            )
            raise InvalidInput("not_a_table", f"In the JSON, {_record(number)} is not {wanted}.")


def _flat(row: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{"a": {"b": 1}}` has the column `a.b`."""
    flat = {}
    for name, value in row.items():
        is_nested = isinstance(value, dict)
        flat.update(_flat(value, f"{prefix}{name}.") if is_nested else {prefix + name: value})
    return flat
