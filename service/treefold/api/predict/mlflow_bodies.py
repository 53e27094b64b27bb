"""The bodies that an MLflow scoring server takes."""

from itertools import product
from typing import Any

from treefold.api.predict.native_bodies import are_rows, parse_object, validate
from treefold.errors import InvalidInput
from treefold.schemas.protocols import Invocation, SplitFrame
from treefold.tables.features.encoder import Encoded, Encoder

_ROW_FIELDS = ("dataframe_records", "instances", "inputs")
_NO_DATE = "NaT"  # How MLflow's client writes a missing value among timestamps.


def read_invocation(body: bytes, encoder: Encoder) -> tuple[Encoded, None]:
    request = validate(Invocation, parse_object(body))
    field = next((key for key in _ROW_FIELDS if getattr(request, key) is not None), "inputs")
    given: Any = getattr(request, field)
    if request.dataframe_split is not None:
        given = _columns_of(request.dataframe_split, encoder)
    dates = [feature.name for feature in encoder.features if feature.type == "datetime"]
    if isinstance(given, dict):
        columns = {name: each if isinstance(each, list) else [each] for name, each in given.items()}
        for name in columns.keys() & dates:
            columns[name] = [None if value == _NO_DATE else value for value in columns[name]]
        return encoder.encode_columns(columns), None
    if not are_rows(given):
        raise InvalidInput(
            "unnamed_columns",
            "Features are matched by name, never by place. Send a list of objects, an object of "
            "lists, or dataframe_split.",
        )
    for name, row in product(dates, given):
        if row.get(name) == _NO_DATE:
            row[name] = None
    return encoder.encode_rows(given, field=field), None


def _columns_of(frame: SplitFrame, encoder: Encoder) -> dict[str, list[Any]]:
    for number, line in enumerate(frame.data):
        if len(line) != len(frame.columns):
            raise InvalidInput(
                "invalid_request",
                f"Row {number} has {len(line)} values, and `columns` has {len(frame.columns)} names.",
            )
    wanted, columns = set(encoder.names), {}
    for place, name in enumerate(frame.columns):
        if name in columns:
            raise InvalidInput("repeated_column", f"`columns` names {name!r} twice.")
        if name in wanted:
            columns[name] = [line[place] for line in frame.data]
    return columns
