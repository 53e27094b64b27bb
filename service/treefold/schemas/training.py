"""What a search or a training is asked to do, what it settles on, and what it finds."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from treefold.schemas.common import Label, Name, Request, Response
from treefold.schemas.parameters import Algorithm, Task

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
    "r2",
    "rmse",
    "neg_root_mean_squared_error",
    "mae",
    "neg_mean_absolute_error",
]
Scores = dict[str, float | None]
RowNumbers = list[Annotated[int, Field(ge=0, le=2**40, strict=True)]]


class Range(Request):
    """Evenly spaced values; `stop` is excluded."""

    start: int | float
    stop: int | float
    step: Annotated[int, Field(gt=0)] | Annotated[float, Field(gt=0)] = 1


Grid = dict[str, list[Any] | Range]


class Folds(Request):
    kind: Literal["stratified", "kfold", "column"] | None = Field(
        None, description="Default: `stratified` for classes and `kfold` for numbers."
    )
    folds: int = Field(5, ge=2, le=100_000)
    column: str | None = Field(None, description="For `column`: each value marks one fold.")


class HeldOutRows(Request):
    validation: RowNumbers = []
    test: RowNumbers = []


class Holdout(Request):
    fraction: float | None = Field(None, gt=0, lt=1)
    column: str | None = Field(None, description="A column of `train`, `validation` and `test`.")
    rows: HeldOutRows | None = Field(None, description="Row numbers, counted from 0.")

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if [self.fraction, self.column, self.rows].count(None) != 2:
            raise ValueError("Give one of fraction, column and rows, or null for no holdout")
        return self


class TrainingRequest(Request):
    dataset_id: str
    target: str | Annotated[list[str], Field(min_length=1)]
    features: Annotated[list[str], Field(min_length=1)] | None = None
    exclude: list[str] = []
    categorical: list[str] = Field([], description="Number columns to treat as categories.")
    task: Task | None = None
    algorithm: Algorithm = "random_forest"
    params: dict[str, Any] = {}
    params_from_job: str | None = Field(None, description="Start from this search's winner.")
    cv: Folds | None = None
    holdout: Holdout | None = Holdout(fraction=0.2)
    refit_on_all: bool | None = Field(None, description="Serve a model fitted on every row.")
    scoring: Metric | None = None
    positive_class: Label | None = None
    seed: int = Field(0, ge=0, lt=2**32)
    model_name: Name | None = None


class SearchRequest(TrainingRequest):
    grid: Grid | None = None


class Plan(Response):
    """A request with every default filled in. The same plan and data give the same model."""

    dataset_id: str
    targets: list[str]
    features: list[str]
    categorical: list[str]
    task: Task
    algorithm: Algorithm
    params: dict[str, Any]
    grid: Grid
    n_candidates: int
    cv: Folds | None
    holdout: Holdout | None
    refit_on_all: bool
    scoring: Metric
    positive_class: Label | None
    seed: int
    model_name: str


class Candidate(Response):
    params: dict[str, Any]
    rank: int
    mean: float | None
    std: float | None
    fold_scores: list[float | None]
    train_mean: float | None


class CrossValidation(Response):
    metric: str
    mean: float
    std: float


class ConfusionMatrix(Response):
    labels: list[Label]
    counts: list[list[int | float]] = Field(description="A line per true label.")


class ClassScores(Response):
    label: Label
    precision: float
    recall: float
    f1: float
    support: int | float


class TargetScores(Response):
    metrics: Scores
    confusion_matrix: ConfusionMatrix | None = None
    per_class: list[ClassScores] | None = None


class ForestSize(Response):
    n_trees: int
    n_nodes: int
    n_leaves: int
    depth: int


class PruningStage(Response):
    size: ForestSize
    error: Scores = Field(description="By rows: the share wrong, or the mean squared error.")


class Pruning(Response):
    before: PruningStage
    after: PruningStage


class TrainingResult(Response):
    task: Task
    algorithm: Algorithm
    scoring: Metric
    positive_class: Label | None
    best_params: dict[str, Any] = Field(description="The winner's values from the grid.")
    params: dict[str, Any] = Field(description="All of the model's parameters.")
    n_rows: dict[str, int] = Field(description="Of `train`, `validation` and `test`.")
    size: ForestSize
    cv: CrossValidation | None = None
    train: Scores
    validation: Scores | None = None
    holdout: Scores | None = None
    baseline: Scores = Field(description="Of always answering with the training rows' average.")
    out_of_bag: Scores | None = None
    members: Scores | None = Field(None, description="A voting forest's trees' mean score.")
    pruning: Pruning | None = Field(None, description="For a single tree that was pruned.")
    confusion_matrix: ConfusionMatrix | None = Field(None, description="On the held-out rows.")
    per_class: list[ClassScores] | None = None
    per_target: dict[str, TargetScores] | None = Field(None, description="With several targets.")
