"""The shapes of the portable file's JSON. These names are a stored format."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator

from treefold.core.predict.ensemble import Link
from treefold.schemas.common import AlgorithmName, Name, Notice
from treefold.schemas.datasets import ColumnType
from treefold.schemas.registry import MOST_TAGS, Description, TagValue
from treefold.schemas.results import TrainingResult
from treefold.schemas.training import Plan
from treefold.tables.types.dates import FIRST_SECOND, LAST_SECOND

FORMAT, FORMAT_VERSION = "treefold-portable", 1

_Label = bool | Annotated[int, Field(ge=-(2**63), lt=2**63)] | float | str
_Count = Annotated[int, Field(ge=0, le=2**40)]


class _Exact(BaseModel):
    """A field that this release does not know might change the answers, so it is refused."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Conventions(BaseModel):
    """Those whose values are used. The others only need to be there."""

    model_config = ConfigDict(strict=True)

    decimal: Literal[".", ","] = "."
    unit: str = ""
    day_first: bool = False
    missing: list[str] = []
    labels: Annotated[list[str], Field(min_length=2, max_length=2)] = []
    last_year: int = Field(2000, ge=100, le=9999)


class StoredFeature(_Exact):
    name: str = Field(min_length=1)
    type: ColumnType
    categories: list[_Label] | None
    low: float | None
    high: float | None
    conventions: dict[str, Any]
    parts: list[Literal["month", "weekday", "hour"]]

    @model_validator(mode="after")
    def _agrees_with_its_type(self) -> Self:
        _Conventions.model_validate(self.conventions)
        labels, ends = self.categories, [self.low, self.high]
        if (labels is None) != (self.type in ("number", "datetime")):
            raise ValueError("Only numbers and dates have no categories")
        if labels and (len(set(labels)) < len(labels) or len(set(map(type, labels))) > 1):
            raise ValueError("Categories must be distinct, and of one type")
        if len(set(self.parts)) < len(self.parts) or (self.parts and self.type != "datetime"):
            raise ValueError("Only a date has calendar parts, each once")
        if self.low is not None and self.high is not None:
            is_a_time = FIRST_SECOND <= self.low <= self.high < LAST_SECOND + 1
            if not (is_a_time if self.type == "datetime" else self.low <= self.high):
                raise ValueError("`low` and `high` are no range")
        elif ends != [None, None]:
            raise ValueError("`low` and `high` go together")
        return self


class _EnsembleScalars(_Exact):
    hard_voting: StrictBool
    link: Link = "identity"


class StoredModel(_Exact):
    """`model_to_plain`, without its arrays."""

    format_version: int
    features: list[StoredFeature] = Field(min_length=1)
    targets: list[StoredFeature] = Field(min_length=1)
    forest: _EnsembleScalars
    algorithm: AlgorithmName
    positive_class: _Label | None
    threshold: float | None = Field(ge=0)
    error_models: list[_EnsembleScalars] = []  # Of each one's spread.


class Origin(BaseModel):
    """What the registry knows of the model."""

    name: Name
    version: int
    description: Description
    tags: dict[Name, TagValue] = Field(max_length=MOST_TAGS)
    job_kind: Literal["search", "training"]
    request: dict[str, Any]
    plan: Plan
    result: TrainingResult
    warnings: list[Notice]
    data_sha256: str
    versions: dict[str, str]


class Manifest(_Exact):
    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    model: StoredModel
    origin: Origin
    bins: dict[
        Literal["features", "predictions"], list[tuple[str, bool, list[float], list[_Count]]]
    ]
