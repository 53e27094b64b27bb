"""The bodies of `predict`: JSON by rows, JSON by columns, and CSV."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from treefold.errors import InvalidInput
from treefold.schemas.common import explain_invalid
from treefold.schemas.models import PredictionRequest
from treefold.settings import Settings
from treefold.tables.features.encoder import Encoded, Encoder

Shape = TypeVar("Shape", bound=BaseModel)


def parse_object(body: bytes) -> dict[str, Any]:
    """Takes bare NaN too, which is what Python's `json` makes of a missing value in a DataFrame."""
    try:
        given = from_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise InvalidInput(
            "invalid_json",
            f"The body is not valid JSON: {error}. CSV needs the header Content-Type: text/csv.",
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


def read_json(body: bytes, encoder: Encoder) -> tuple[Encoded, None]:
    given = parse_object(body)
    # ValidationRows copies every row, and has nothing to say about the usual request.
    if len(given) == 1 and are_rows(given.get("rows")):
        return encoder.encode_rows(given["rows"]), None
    request = validate(PredictionRequest, given)
    if request.columns is not None:
        return encoder.encode_columns(request.columns), None
    return encoder.encode_rows(request.rows or []), None


def read_csv(settings: Settings, body: bytes, encoder: Encoder) -> tuple[Encoded, None]:
    limits = settings.model_copy(update={"max_unpacked_bytes": settings.max_request_bytes})
    return encoder.encode_csv(body, settings=limits), None


def is_table_file(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower() in (
        "text/csv",
        "application/csv",
        "text/tab-separated-values",
        "application/vnd.apache.parquet",
    )
