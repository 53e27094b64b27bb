"""What a search or training is asked to do, and the plan that fills in its defaults."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from treefold.schemas import examples
from treefold.schemas.common import (
    AlgorithmName,
    Label,
    Name,
    Request,
    Response,
    TaskType,
    Threshold,
)

Metric = Literal[
    "accuracy",
    "balanced_accuracy",
    "precision",
    "precision_macro",
    "precision_weighted",
    "recall",
    "recall_macro",
    "recall_weighted",
    "f1",
    "f1_macro",
    "f1_weighted",
    "roc_auc",
    "roc_auc_ovr",
    "average_precision",
    "log_loss",
    "neg_log_loss",
    "brier",
    "neg_brier_score",
    "r2",
    "rmse",
    "neg_root_mean_squared_error",
    "mse",
    "neg_mean_squared_error",
    "mae",
    "neg_mean_absolute_error",
    "mape",
    "neg_mean_absolute_percentage_error",
]
Scores = dict[str, float | None]
RowNumbers = list[Annotated[int, Field(ge=0, le=2**40, strict=True)]]


class Range(Request):
    """Evenly spaced values; `stop` is excluded."""

    start: int | float
    stop: int | float
    step: Annotated[int, Field(gt=0)] | Annotated[float, Field(gt=0)] = 1

    @model_validator(mode="after")
    def _countable(self) -> Self:
        if max(abs(self.start), abs(self.stop), self.step) > 1e15 or self.step < 1e-15:
            raise ValueError("A range lies within 1e15 of zero, and its step is 1e-15 to 1e15")
        return self


Grid = dict[str, list[Any] | Range]


FoldKind = Literal["stratified", "kfold", "group", "stratified_group", "time", "column"]
Condition = Literal["random_split", "last_rows", "without_columns"]
AlgorithmChoice = Literal["auto", AlgorithmName]
Selection = Literal["best", "one_standard_error"]
ThresholdMetric = Literal["f1", "accuracy", "balanced_accuracy", "f1_macro", "f1_weighted"]


class Folds(Request):
    kind: FoldKind | None = Field(
        None,
        description="Default: by group or time where rows are related, else `stratified` for "
        "classes and `kfold` for numbers.",
    )
    folds: int = Field(5, ge=2, le=100_000)
    column: str | None = Field(
        None,
        description="Holds each row's group, time or fold. `time` without it is file order. "
        "With no `kind`, a date means `time`, a name like `fold` means `column`, and any other `group`.",
    )
    repeats: int = Field(1, ge=1, le=100, description="Shuffle and fold this many times.")


class HeldOutRows(Request):
    validation: RowNumbers = []
    test: RowNumbers = []


class Holdout(Request):
    fraction: float | None = Field(None, gt=0, lt=1)
    kind: Literal["random", "group", "time"] | None = Field(
        None, description="How a `fraction` is drawn. Default: as the folds are."
    )
    by: str | None = Field(None, description="The column of groups or times for `kind`.")
    column: str | None = Field(None, description="A column of `train`, `validation` and `test`.")
    rows: HeldOutRows | None = Field(None, description="Row numbers, counted from 0.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if [self.fraction, self.column, self.rows].count(None) != 2:
            raise ValueError("Give one of fraction, column and rows, or null for no holdout")
        if self.kind and self.fraction is None:
            raise ValueError("kind goes with fraction")
        if self.by is not None and self.kind not in ("group", "time"):
            raise ValueError("by goes with kind 'group' or 'time'")
        return self


class Costs(Request):
    """Of each kind of mistake, in any one unit."""

    false_negative: float = Field(1, ge=1e-12, le=1e12, description="Of missing a positive row.")
    false_positive: float = Field(1, ge=1e-12, le=1e12, description="Of a false alarm.")

    @property
    def break_even(self) -> float:
        """The probability at which both answers cost the same."""
        return self.false_positive / (self.false_positive + self.false_negative)


def _example(**fields: Any) -> ConfigDict:
    iris = {"dataset_id": examples.DATASET_ID, "target": "species", "model_name": examples.NAME}
    return ConfigDict(json_schema_extra={"examples": [iris | fields]})


class LearningRequest(Request):
    """What searches and trainings share."""

    dataset_id: str
    target: str | Annotated[list[str], Field(min_length=1)]
    features: Annotated[list[str], Field(min_length=1)] | None = Field(
        None,
        description="Default: all but identifiers, free text, constants and columns with another role.",
    )
    exclude: list[str] = []
    categorical: list[str] = Field([], description="Number columns to treat as categories.")
    weight: str | None = Field(None, description="A column of row weights, to fit and to score.")
    task: TaskType | None = None
    algorithm: AlgorithmChoice | Annotated[list[AlgorithmName], Field(min_length=1)] | None = Field(
        None,
        description="A search compares a list of them on the same folds. Default: `auto` for a search "
        "with none of `grid`, `params` and `params_from_job`, and else `random_forest`.",
    )
    params: dict[str, Any] = {}
    params_from_job: str | None = Field(None, description="Start from this search's winner.")
    cv: Folds | None = Field(None, description="Default: 5 folds in a search, none in a training.")
    holdout: Holdout | None = Holdout(fraction=0.2)
    refit_on_all: bool | None = Field(
        None, description="Serve a model fitted on every row. Default: after a holdout by time."
    )
    scoring: Metric | None = None
    positive_class: Label | None = None
    tune_threshold: bool | ThresholdMetric = Field(
        False, description="Tune the decision threshold out of fold, for `scoring` or this metric."
    )
    threshold: Threshold | None = Field(
        None, description="Predict the positive class from this probability up."
    )
    costs: Costs | None = Field(None, description="Choose the threshold that costs least.")
    intervals: bool = Field(
        True, description="For numbers: record errors for prediction intervals."
    )
    seed: int = Field(0, ge=0, lt=2**32)
    model_name: Name | None = None

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if bool(self.tune_threshold) + (self.threshold is not None) + (self.costs is not None) > 1:
            raise ValueError("Give only one of threshold, costs and tune_threshold")
        return self


class TrainingRequest(LearningRequest):
    model_config = _example(algorithm="cart", params={"max_depth": 3})


class SearchRequest(LearningRequest):
    model_config = _example(algorithm="cart", grid={"max_depth": {"start": 1, "stop": 6}})

    grid: Grid | Annotated[list[Grid], Field(min_length=1, max_length=1000)] | None = Field(
        None, description="One grid or several. `algorithm` may be among a grid's keys."
    )
    max_candidates: int | None = Field(None, ge=1, description="Try a random sample of the grid.")
    select: Selection = Field(
        "best", description="`one_standard_error` takes the smallest model near the best."
    )
    nested: bool = Field(False, description="Also score the search itself, on outer folds.")


class RelatedRows(Response):
    """What a split that the request left open keeps together."""

    by: Literal["copies", "identifier", "date"]
    columns: list[str] = Field([], description="The identifier, or the date's columns.")


class Plan(Response):
    """A request with every default filled in. The same plan and data give the same model."""

    dataset_id: str
    targets: list[str]
    features: list[str]
    categorical: list[str]
    weight: str | None = None
    identifier: str | None = Field(None, description="A column that tells equal rows apart.")
    task: TaskType
    algorithm: AlgorithmChoice = Field(description="Of every candidate whose grid names no other.")
    params: dict[str, Any]
    grid: Grid | list[Grid]
    max_candidates: int | None = None
    n_candidates: int
    select: Selection = "best"
    cv: Folds | None
    cv_rows: int | None = Field(
        None, description="On a very large table, the folds of `auto` share about this many rows."
    )
    nested: bool = False
    holdout: Holdout | None
    split_choice: Literal["stated", "measured", "kept"] = Field(
        "stated",
        description="Unless `stated`, the job settles the split, and the plan shows it once the job "
        "has succeeded. Retraining starts from the earlier model's, which is `kept`.",
    )
    related_rows: RelatedRows | None = None
    refit_on_all: bool
    scoring: Metric
    positive_class: Label | None
    ranked_by: Metric | None = Field(None, description="The candidates' metric, if not `scoring`.")
    tune_threshold: ThresholdMetric | None = None
    threshold: Threshold | None = None
    costs: Costs | None = None
    intervals: bool = False
    seed: int
    model_name: str
    compare_to: str | None = Field(None, description="In a retraining, the current model's id.")
    promote: str | None = Field(
        None, description="The alias that moves if the new one is no worse."
    )

    @property
    def ranking_metric(self) -> Metric:
        return self.ranked_by or self.scoring

    @property
    def grids(self) -> list[Grid]:
        return self.grid if isinstance(self.grid, list) else [self.grid]

    @property
    def split_kinds(self) -> set[str | None]:
        return {split.kind for split in (self.cv, self.holdout) if split}
