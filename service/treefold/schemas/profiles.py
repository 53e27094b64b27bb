"""What a dataset's columns hold. Dates come as ISO text."""

from pydantic import Field

from treefold.schemas.common import Label, Request, Response
from treefold.schemas.datasets import ColumnType


class ColumnChoice(Request):
    column: list[str] | None = Field(None, description="Repeat it for several. Default: all.")
    offset: int = Field(0, ge=0, le=2**31, description="Columns to pass over.")
    limit: int | None = Field(None, ge=1, le=2**31, description="Columns to give. Default: all.")


class HistogramChoice(ColumnChoice):
    target: str = Field(description="The column to split by.", examples=["species"])


class TopValue(Response):
    value: Label
    count: int


class Bars(Response):
    """Either `values` or `edges` is set."""

    values: list[Label] | None = Field(None, description="One for each bar.")
    edges: list[Label] | None = Field(
        None, description="One more than bars. A bar holds its lower edge; the last holds both."
    )


class Histogram(Bars):
    counts: list[int]
    other: int = Field(0, description="Rows whose value is too rare for a bar.")


class ColumnProfile(Response):
    name: str
    type: ColumnType
    count: int = Field(description="Rows that have a value.")
    n_missing: int
    n_distinct: int
    min: Label | None = None
    max: Label | None = None
    mean: float | None = None
    std: float | None = None
    quantiles: dict[str, Label] | None = Field(None, description="At 5%, 25%, 50%, 75% and 95%.")
    top_values: list[TopValue]
    histogram: Histogram


class Profile(Response):
    dataset_id: str
    n_rows: int
    total: int = Field(description="Chosen columns, before `offset` and `limit`.")
    columns: list[ColumnProfile]


class TargetGroup(Response):
    label: Label
    count: int


class SplitHistogram(Bars):
    name: str
    type: ColumnType
    counts: list[list[int]] = Field(description="For each group, the count in each bar.")
    other: list[int] = Field(description="For each group, rows whose value has no bar.")
    missing: list[int] = Field(description="For each group, rows without a value.")


class Histograms(Response):
    dataset_id: str
    target: str
    groups: list[TargetGroup] = Field(
        description="The target's 10 commonest values and `(other)`, or a quantity's quartiles. "
        "Rows without a target are in none."
    )
    total: int = Field(description="Chosen columns, before `offset` and `limit`.")
    columns: list[SplitHistogram]
