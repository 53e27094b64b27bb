"""Shapes that every route shares."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, model_validator
from pydantic_core import CoreSchema, PydanticCustomError

from treefold.errors import InvalidInput, suggest

Item = TypeVar("Item")
TaskType = Literal["classification", "regression"]
AlgorithmName = Literal[
    "cart", "id3", "c45", "random_forest", "extra_trees", "voting_forest", "gradient_boosting"
]
Label = bool | int | float | str
Threshold = Annotated[float, Field(ge=0, le=1)]
# A name stands in URLs and file names, and `@` parts it from a version or an alias.
_NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$"
Name = Annotated[str, Field(pattern=_NAME_PATTERN)]
# Where a field takes several types, pydantic adds the name of each to an error's path.
_TYPE_NAME = re.compile(r"\[|^(constrained-\w+|str|int|float|bool|[A-Z]\w+)$")


def _fail_fast(schema: object) -> None:
    """Stop each list and mapping at its first bad item. An error takes a kilobyte to describe."""
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "dict"):
            schema["fail_fast"] = True
        schema = [part for name, part in schema.items() if name != "default"]
    for part in schema if isinstance(schema, list | tuple) else ():
        _fail_fast(part)


class Request(BaseModel):
    """Refuses unknown fields, and offers the nearest known one."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                message = f"There is no field {name!r}. {suggest(name, cls.model_fields)}"
                context = {"field": ascii(name)[1:-1][:200], "message": message}
                raise PydanticCustomError("unknown_field", "{message}", context)
        return given

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        schema = handler(source)
        _fail_fast(handler.resolve_ref_schema(schema))
        return schema


class Response(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Notice(Response):
    """A warning."""

    code: str
    message: str


class ColumnNotice(Notice):
    """One about a column's values. Those from several pieces of a table are merged by `column`."""

    column: str = Field(exclude=True)
    n_unseen: int = Field(0, exclude=True)  # Rows whose category the matrix holds as missing.


class Problem(Response):
    """An error, as in RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    field: str | None = Field(
        None, description="The request's field to change, such as `cv.folds`, if there is one."
    )


class Page(Response, Generic[Item]):
    items: list[Item]
    total: int


class Paging(Request):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=2**31)


class PredictionOptions(Request):
    probabilities: bool = Field(True, description="Whether to give each class's probability.")
    threshold: Threshold | None = Field(
        None,
        description="Predict the positive class from this probability up. Default: the model's.",
    )
    interval: float | None = Field(
        None, gt=0, lt=1, description="For numbers: add intervals that hold this share of outcomes."
    )


def explain_invalid(errors: Iterable[Mapping[str, Any]]) -> InvalidInput:
    """Turn pydantic's errors into one that names each field and what it takes."""
    reasons: dict[str, None] = {}
    fields: list[str] = []
    code = "invalid_request"
    for error in errors:
        steps = [str(step) for step in error["loc"] if step not in ("body", "query")]
        path = ".".join(step for step in steps if not _TYPE_NAME.search(step))
        reason = error["msg"].removeprefix("Value error, ").rstrip(".")
        if error["type"] == "unknown_field":
            code = "unknown_field"
            fields.append(f"{path}.{error['ctx']['field']}".removeprefix("."))
        elif error["type"] == "json_invalid":
            code, path = "invalid_json", ""
            reason = f"The body is not valid JSON: {error['ctx']['error']}"
        elif error["type"] in ("model_attributes_type", "model_type", "dict_type"):
            reason = f"{'Input' if path else 'The body'} should be a JSON object"
        elif error["type"] == "literal_error":
            choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
            reason = f"{error['input']!r:.80} is not valid. {suggest(error['input'], choices)}"
        elif error["type"] == "string_pattern_mismatch" and _NAME_PATTERN in reason:
            reason = (
                f"{error['input']!r:.80} is not a valid name. Use up to 100 ASCII letters, digits, "
                "'.', '_' and '-', starting with a letter or digit"
            )
        reason += "" if reason.endswith((".", "?")) else "."
        reasons[f"{path}: {reason}" if path else reason] = None
        fields.append(path)
    return InvalidInput(code, " ".join(list(reasons)[:5]), next(filter(None, fields), None))
