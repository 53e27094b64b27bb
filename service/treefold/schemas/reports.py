"""How good a stored model is: on its held-out rows, and on another dataset."""

from typing import Any, Literal

from pydantic import ConfigDict, Field

from treefold.schemas.common import AlgorithmName, Label, Notice, Request, Response, TaskType
from treefold.schemas.results import (
    ClassScores,
    ConfusionMatrix,
    CrossValidation,
    IntervalCoverage,
    NestedScores,
    OtherScore,
)
from treefold.schemas.training import Costs, Metric, Scores


class Interval(Response):
    value: float | None
    low: float | None = Field(None, description="Of the 95% interval.")
    high: float | None = None


class Estimate(Interval):
    baseline: float | None = None


class RocCurve(Response):
    label: Label
    auc: float
    false_positive_rate: list[float]
    true_positive_rate: list[float]
    thresholds: list[float | None] = Field(description="Null at the origin.")


class PrecisionRecallCurve(Response):
    label: Label
    average_precision: float
    precision: list[float]
    recall: list[float]
    thresholds: list[float]


class CalibrationCurve(Response):
    """One point for each tenth of the range of probabilities that holds a row."""

    label: Label
    predicted: list[float]
    observed: list[float]
    n_rows: list[int]


class ThresholdPoint(Response):
    """The outcome of predicting the positive class from `threshold` up. Rows count by their weight."""

    threshold: float
    cost: float = Field(description="Of all mistakes, by `costs`.")
    precision: float | None = Field(description="Null where no row is predicted positive.")
    recall: float | None
    false_positives: float
    false_negatives: float


class Histogram(Response):
    edges: list[float]
    counts: list[int]


class Residuals(Response):
    """A residual is the actual value less the predicted one."""

    mean: float
    std: float
    quantiles: dict[str, float]
    histogram: Histogram
    actual: list[float] = Field(description="Of a sample of the rows, to plot.")
    predicted: list[float]


class TargetDetails(Response):
    """Curves are for the positive class, or else for each class against the rest."""

    confusion_matrix: ConfusionMatrix | None = None
    per_class: list[ClassScores] | None = None
    roc: list[RocCurve] | None = None
    precision_recall: list[PrecisionRecallCurve] | None = None
    calibration: list[CalibrationCurve] | None = None
    thresholds: list[ThresholdPoint] | None = Field(
        None, description="The model's own is among them."
    )
    costs: Costs | None = Field(None, description="Behind `thresholds`: the job's, or else 1 each.")
    residuals: Residuals | None = None


class TargetReport(TargetDetails):
    metrics: Scores


class Assessment(TargetDetails):
    metrics: dict[str, Estimate] = {}
    per_target: dict[str, TargetReport] | None = Field(None, description="With several targets.")


class Importance(Response):
    feature: str
    impurity: float = Field(description="Its share of the impurity that the splits removed.")
    permutation: float | None = Field(
        None, description="How much `scoring` worsens on held-out rows when it is shuffled."
    )
    permutation_std: float | None = None


class ParameterPoint(Response):
    """The best candidate that has this value."""

    value: Any
    validation: float | None
    validation_std: float | None
    train: float | None


class ParameterCurve(Response):
    parameter: str
    algorithm: AlgorithmName | None = Field(
        None, description="Of its candidates, where the search compared several."
    )
    points: list[ParameterPoint]


class Report(Assessment):
    model_id: str
    task: TaskType
    algorithm: AlgorithmName
    scoring: Metric
    positive_class: Label | None
    threshold: float | None
    scored_on: Literal["holdout", "validation"] | None = Field(
        description="The rows behind `metrics` and the curves; null where none was held out."
    )
    n_rows: int = Field(description="How many those rows are.")
    train: Scores
    cv: CrossValidation | None
    nested: NestedScores | None
    other_scores: list[OtherScore] = []
    intervals: list[IntervalCoverage] = []
    importances: list[Importance] = Field(description="By impurity, the largest first.")
    validation_curves: list[ParameterCurve] = Field(description="For each parameter searched.")
    warnings: list[Notice]


class EvaluationRequest(Request):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"dataset_id": "ds_0123456789abcdef"}]}
    )

    dataset_id: str = Field(description="Holds the model's features and its target, by name.")
    compare_to: str | None = Field(None, description="Another model to score on the same rows.")
    weight: str | None = Field(None, description="A column of row weights.")
    scoring: Metric | None = Field(None, description="Decides `better`. Default: the model's.")


class EvaluationPlan(Response):
    dataset_id: str
    model_id: str
    compare_to: str | None = Field(description="A model's id.")
    weight: str | None
    scoring: Metric
    costs: Costs | None = None


class Comparison(Response):
    model_id: str
    metrics: dict[str, Estimate]
    difference: dict[str, Interval] = Field(description="The evaluated model's less this one's.")
    better: str | None = Field(
        description="The better model's id; null if the interval for `scoring` includes 0."
    )


class EvaluationResult(Assessment):
    model_id: str
    scoring: Metric
    positive_class: Label | None
    threshold: float | None
    n_rows: int = Field(description="The rows scored.")
    n_seen: int = Field(description="Rows left out because a model was trained on them.")
    comparison: Comparison | None = None
