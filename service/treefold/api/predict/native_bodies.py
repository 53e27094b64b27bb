"""The bodies of `predict`: JSON by rows, JSON by columns, and a file."""

import re
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from treefold.errors import InvalidInput, TooLarge
from treefold.schemas.common import explain_invalid
from treefold.schemas.datasets import FileOptions, ReadOptions
from treefold.schemas.models import PredictionRequest
from treefold.settings import Settings
from treefold.tables.features.encoder import Encoded, Encoder

Shape = TypeVar("Shape", bound=BaseModel)

_FILE_TYPES = re.compile(r"csv|tab-separated|ndjson|jsonl", re.IGNORECASE)
_BINARY = (b"PK\x03\x04", b"PAR1", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")
# One JSON object; a list, or one object on each of several lines, is a file.
_REQUEST = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{(?![^\n]*\}\s*\n\{)")
_SIGN_OF_ROWS = re.compile(rb"[\r\n]|\A\s*\[\s*\{")
_BYTES_JUDGED = 1 << 20


def parse_object(body: bytes) -> dict[str, Any]:
    """Takes bare NaN too, which is what Python's `json` makes of a missing value in a DataFrame."""
    try:
        given = from_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise InvalidInput(
            "invalid_json",
            f"The body is not valid JSON: {error}. Send a file with `--data-binary @FILE` "
            "and a Content-Type such as text/csv.",
        ) from None
    if not isinstance(given, dict):
        raise InvalidInput(
            "invalid_request", "The body must be a JSON object; /docs has an example of each."
        )
    return given


def validate(shape: type[Shape], given: dict[str, Any]) -> Shape:
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        raise explain_invalid(error.errors(include_url=False)) from None


def are_rows(given: object) -> bool:
    return type(given) is list and set(map(type, given)) <= {dict}


class RowIds(list[str]):
    """The caller's name for each row, to keep its answer under."""


def read_json(body: bytes, encoder: Encoder) -> tuple[Encoded, RowIds | None]:
    given = parse_object(body)
    # Validation copies every row, and has nothing to say about the usual request.
    if len(given) == 1 and are_rows(given.get("rows")):
        return encoder.encode_rows(given["rows"]), None
    request = validate(PredictionRequest, given)
    if request.columns is not None:
        encoded = encoder.encode_columns(request.columns)
    else:
        encoded = encoder.encode_rows(request.rows or [])
    if request.ids is None:
        return encoded, None
    if len(request.ids) != len(encoded.matrix):
        detail = f"There are {len(request.ids):,} `ids` for {len(encoded.matrix):,} rows."
        raise InvalidInput("invalid_request", detail)
    return encoded, RowIds(map(str, request.ids))


@dataclass(frozen=True)
class FileReader:
    """Reads a body in any format that an upload takes."""

    settings: Settings
    options: FileOptions | None = None

    def __call__(self, body: bytes, encoder: Encoder) -> tuple[Encoded, None]:
        most = self.settings.max_request_bytes
        limits = self.settings.model_copy(update={"max_unpacked_bytes": most})
        given = self.options.model_dump(include={*FileOptions.model_fields}) if self.options else {}
        try:
            return encoder.encode_csv(body, options=ReadOptions(**given), settings=limits), None
        except TooLarge as error:
            raise TooLarge(
                error.code,
                f"Unpacked, the table takes more than the {most:,} bytes that "
                "TREEFOLD_MAX_REQUEST_BYTES allows. Send fewer rows, or upload them for a batch.",
            ) from None


def is_table_file(content_type: str, body: bytes) -> bool:
    """Clients often send no Content-Type, or their default, and then the content tells."""
    if body.startswith(_BINARY) or _FILE_TYPES.search(content_type.partition(";")[0]):
        return True
    if content_type.lower().startswith(("application/json", "multipart/")):
        return False
    head = body[:_BYTES_JUDGED]
    return not _REQUEST.match(head) and _SIGN_OF_ROWS.search(head) is not None
