"""What a search or training found: its candidates, scores and model size."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from treefold.errors import listed
from treefold.schemas.common import (
    AlgorithmName,
    Label,
    Response,
    TaskType,
)
from treefold.schemas.training import Condition, Metric, Scores


class Candidate(Response):
    params: dict[str, Any]
    rank: int
    mean: float | None
    std: float | None
    fold_scores: list[float | None]
    train_mean: float | None

    def why_unranked(self, algorithm: str) -> str | None:
        """What a leaderboard shows for a candidate without a mean, whose `rank` only puts it last."""
        if self.mean is not None:
            return None
        return "Dropped" if algorithm == "auto" else "No score"


def varied_parameters(candidates: Sequence[Candidate]) -> list[str]:
    """Those with the most values first. An algorithm's default, where it is left, is one more."""
    values: dict[str, set[str]] = {}
    names_of: dict[str | None, set[str]] = {}
    for candidate in candidates:
        names_of.setdefault(candidate.params.get("algorithm"), set()).update(candidate.params)
        for name, value in candidate.params.items():
            values.setdefault(name, set()).add(repr(value))
    for candidate in candidates:
        for name in names_of[candidate.params.get("algorithm")] - candidate.params.keys():
            values[name].add("")
    return sorted(
        (name for name in values if len(values[name]) > 1), key=lambda name: -len(values[name])
    )


class CrossValidation(Response):
    metric: str
    mean: float
    std: float


class NestedScores(CrossValidation):
    fold_scores: list[float]
    best_params: list[dict[str, Any]] = Field(description="Each outer fold's own winner.")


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


class OtherScore(Response):
    """The winner's score, fitted again under a condition that only the user can judge."""

    condition: Condition
    columns: list[str] = Field(description="Those left out, or those that the real split went by.")
    metric: Metric
    value: float

    @property
    def label(self) -> str:
        if self.condition == "without_columns":
            return f"Without {listed(self.columns)}"
        return "On a random split" if self.condition == "random_split" else "On the last rows"


class Challenge(Response):
    """A retrained model against the current one, by `scoring`."""

    model_id: str = Field(description="Of the current one.")
    n_rows: int = Field(0, description="Held-out rows that neither has trained on.")
    score: float | None = None
    current_score: float | None = None
    difference_low: float | None = Field(
        None, description="Of the 95% interval of new less current."
    )
    difference_high: float | None = None
    is_no_worse: bool | None = Field(None, description="Null where they cannot be compared.")
    promoted: bool = False
    reason: str


class IntervalCoverage(Response):
    """How often the held-out rows lay within their prediction intervals. Each row counts once."""

    target: str
    level: float
    coverage: float
    by_fifth: list[float | None] = Field(description="From the lowest predictions to the highest.")
    mean_width: float

    @property
    def worst_fifth(self) -> float | None:
        return min((each for each in self.by_fifth if each is not None), default=None)


class TrainingResult(Response):
    task: TaskType
    algorithm: AlgorithmName
    scoring: Metric
    positive_class: Label | None
    best_params: dict[str, Any] = Field(description="The winner's values from the grid.")
    params: dict[str, Any] = Field(description="All of the model's parameters.")
    n_rows: dict[str, int] = Field(description="Of `train`, `validation` and `test`.")
    size: ForestSize
    threshold: float | None = Field(None, description="The decision threshold, as given or tuned.")
    cv: CrossValidation | None = None
    nested: NestedScores | None = None
    train: Scores
    validation: Scores | None = None
    holdout: Scores | None = None
    comparison: Challenge | None = Field(None, description="Where a retraining asked for one.")
    baseline: Scores = Field(description="Of always answering with the training rows' average.")
    other_scores: list[OtherScore] = []
    intervals: list[IntervalCoverage] = []
    out_of_bag: Scores | None = None
    members: Scores | None = Field(None, description="A voting forest's trees' mean score.")
    pruning: Pruning | None = Field(None, description="For a single tree that was pruned.")
    confusion_matrix: ConfusionMatrix | None = Field(None, description="On the held-out rows.")
    per_class: list[ClassScores] | None = None
    per_target: dict[str, TargetScores] | None = Field(None, description="With several targets.")

    @property
    def held_out_part(self) -> Literal["holdout", "validation"] | None:
        """Validation rows count as held out unless they pruned the tree."""
        if self.n_rows["test"]:
            return "holdout"
        return "validation" if self.n_rows["validation"] and not self.pruned_on_validation else None

    @property
    def n_held_out(self) -> int:
        part = self.held_out_part
        return self.n_rows["test" if part == "holdout" else part] if part else 0

    @property
    def headline(self) -> float | None:
        """The score on the held-out rows, or else on the folds."""
        if part := self.held_out_part:
            return getattr(self, part)[self.scoring]
        return self.cv.mean if self.cv else None

    @property
    def pruned_on_validation(self) -> bool:
        return self.params.get("pruning") == "reduced_error"
