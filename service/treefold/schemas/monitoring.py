"""What a model has been asked, and whether it is still right."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, StrictInt, model_validator

from treefold.schemas.batches import FeatureDrift
from treefold.schemas.common import Request, Response
from treefold.schemas.training import Metric, Scores

MOST_ID_CHARACTERS = 200
# `7` and `"7"` are the same id.
RowId = (
    Annotated[str, Field(min_length=1, max_length=MOST_ID_CHARACTERS)]
    | Annotated[StrictInt, Field(ge=-(2**63), lt=2**64)]
)

MOST_OUTCOMES = 1_000_000


class Period(Request):
    """Both ends are widened to whole hours. A time without a zone is in UTC."""

    since: datetime | None = Field(None, description="Default: `days` before `until`.")
    until: datetime | None = Field(None, description="Default: now.")
    days: float = Field(30, gt=0, le=36_500, description="The length, where `since` is not given.")


class HourlyVolume(Response):
    hour: datetime
    n_rows: int


class LiveScores(Response):
    n_answers: int = Field(description="Answers of the period that are kept under an id.")
    n_rows: int = Field(description="Those that are scored: the latest that have an outcome.")
    scoring: Metric
    metrics: Scores
    holdout: Scores | None = Field(description="The same metrics, as training measured them.")


class Monitoring(Response):
    model_id: str
    since: datetime
    until: datetime
    n_rows: int = Field(description="Rows predicted in the period.")
    volume: list[HourlyVolume] = Field(description="Each hour that had rows, earliest first.")
    drift: list[FeatureDrift] = Field(description="Against the training rows, greatest first.")
    prediction_drift: list[FeatureDrift] = Field(
        description="Against the answers for the held-out rows. Empty if none was held out."
    )
    outcomes: LiveScores


class OutcomesRequest(Request):
    """Give `ids` and `values`, or a dataset that has them."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"ids": ["flower-17"], "values": ["setosa"]}]}
    )

    ids: list[RowId] = Field([], max_length=MOST_OUTCOMES, description="As sent to `predict`.")
    values: list[Any] = Field(
        [],
        description="What really happened. With several targets, each is an object keyed by target. "
        "`null` withdraws an outcome.",
    )
    dataset_id: str | None = Field(None, description="Has `id_column`, and the targets by name.")
    id_column: str = "id"
    new_classes: bool = Field(
        False, description="Accept labels that the model does not know, and count them as errors."
    )

    @model_validator(mode="after")
    def _a_value_for_each_id(self) -> Self:
        if (self.dataset_id is None) != ("ids" in self.model_fields_set):
            raise ValueError("Give either `ids` and `values`, or `dataset_id`")
        if len(self.ids) != len(self.values):
            raise ValueError(f"There are {len(self.ids):,} `ids` and {len(self.values):,} `values`")
        return self


class RecordedOutcomes(Response):
    n_rows: int = Field(description="The distinct ids that were sent.")
    n_matched: int = Field(description="Those that some version of the model has an answer for.")
    unmatched_ids: list[str] = Field(description="The first 20 of the others.")
