"""What every algorithm provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from treefold.core.data.folds import Fold
from treefold.core.predict.ensemble import Ensemble
from treefold.errors import InvalidInput
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.scores.metrics import GroundTruth
from treefold.schemas.common import AlgorithmName, TaskType
from treefold.schemas.training import Grid

LARGEST_COUNT = 2**31 - 2
Count = Annotated[int, Field(ge=1, le=LARGEST_COUNT)]
Share = Annotated[float, Field(gt=0, le=1)]
NonNegative = Annotated[float, Field(ge=0)]
COUNT_OR_SHARE = "a whole number from 1, or a share above 0 and up to 1.0"


class Parameters(BaseModel):
    """A field's description completes the sentence "It must be ..."."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False)


P = TypeVar("P", bound=Parameters)


class FoldScoring(NamedTuple):
    """How to score learners on one fold."""

    data: TrainingData
    fold: Fold
    truth: GroundTruth
    metric: str
    seed: int
    n_threads: int


class TableSize(NamedTuple):
    task: TaskType
    n_rows: int
    n_targets: int
    n_slots: int


@dataclass(frozen=True)
class Algorithm(ABC, Generic[P]):
    """A subclass is an algorithm. An instance, called a learner, adds one candidate's parameters."""

    name: ClassVar[AlgorithmName]
    title: ClassVar[str]
    summary: ClassVar[str]
    parameter_type: ClassVar[type[Parameters]]
    accepted: ClassVar[tuple[str, ...]]  # Those of its parameters that a user may set.
    tasks: ClassVar[tuple[TaskType, ...]] = ("classification", "regression")
    several_targets_refusal: ClassVar[str | None] = None  # If it takes one target: what to use.
    is_single_tree: ClassVar[bool] = False
    reports_members: ClassVar[bool] = False  # Whether results give its trees' mean score.

    parameters: P
    slot_weights: tuple[float, ...] | None = None  # An explicit `class_weight`, by slot.

    @classmethod
    def configure(cls, task: TaskType, given: dict[str, Any]) -> Self:
        """Check the values that were given, and fill in the rest."""
        if task not in cls.tasks:
            raise InvalidInput(
                "invalid_algorithm", f"{cls.name} predicts classes. For numbers use cart."
            )
        try:
            parameters = cls.parameter_type.model_validate(cls.defaults(task) | given)
        except ValidationError as error:
            raise cls.out_of_range(str(error.errors()[0]["loc"][0]), given) from None
        learner = cls(cast(P, parameters))
        if task == "regression" and learner.class_weight is not None:
            raise InvalidInput("invalid_parameter", "class_weight applies to classification only.")
        for name in learner.unfit_parameters(task):
            raise cls.out_of_range(name, given)
        return learner

    @classmethod
    def out_of_range(cls, name: str, given: dict[str, Any]) -> InvalidInput:
        allowed = cls.parameter_type.model_fields[name].description
        return InvalidInput(
            "invalid_parameter", f"{name} must be {allowed}, not {given[name]!r:.80}."
        )

    @classmethod
    def check_n_targets(cls, n_targets: int) -> None:
        if n_targets > 1 and cls.several_targets_refusal:
            detail = f"{cls.name} takes one target. {cls.several_targets_refusal}"
            raise InvalidInput("invalid_algorithm", detail)

    @classmethod
    @abstractmethod
    def defaults(cls, task: TaskType) -> dict[str, Any]:
        """Where they differ from those of `parameter_type`."""

    @abstractmethod
    def unfit_parameters(self, task: TaskType) -> Iterator[str]:
        """The names of those whose value is valid, but not for this algorithm and task."""

    @classmethod
    @abstractmethod
    def default_grid(
        cls, task: TaskType, n_rows: int, n_features: int, fixed: dict[str, Any]
    ) -> Grid: ...

    @classmethod
    @abstractmethod
    def estimate_model_bytes(cls, values: Callable[[str], list[Any]], size: TableSize) -> float:
        """For the largest of the candidates. `values` gives what a parameter takes among them."""

    @property
    @abstractmethod
    def n_trees(self) -> int: ...

    @property
    @abstractmethod
    def growth_key(self) -> str:
        """Equal for learners that can be scored from the same trees."""

    @abstractmethod
    def fit(
        self,
        data: TrainingData,
        rows: np.ndarray,
        seed: int,
        n_threads: int,
        trees: range | None = None,
    ) -> Ensemble:
        """Fit on `rows`: all trees, or one of `tree_blocks`."""

    @classmethod
    @abstractmethod
    def score_fold(cls, learners: Sequence[Self], scoring: FoldScoring) -> np.ndarray:
        """For learners with one growth key, the scores on the test and training rows: (n, 2)."""

    @classmethod
    @abstractmethod
    def count_leaves(
        cls, learners: Sequence[Self], data: TrainingData, rows: np.ndarray, seed: int
    ) -> list[int]:
        """About how many leaves each of these learners with one growth key would have."""

    def tree_blocks(self, n_rows: int, n_features: int) -> list[range]:
        """Runs of trees that can be fitted apart from each other."""
        return [range(self.n_trees)]

    def predict_out_of_bag(
        self, data: TrainingData, ensemble: Ensemble, seed: int, n_threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows that some tree left out, and the vote of those trees on each."""
        return data.all_rows[:0], np.empty((0, data.targets.n_slots))

    def unpruned(self) -> Self | None:
        """For a single tree that is pruned: the learner of that tree before any pruning."""
        return None

    def describe(self) -> dict[str, Any]:
        return {name: getattr(self.parameters, name) for name in self.accepted}

    @property
    def class_weight(self) -> str | dict[str, float] | None:
        return getattr(self.parameters, "class_weight", None)

    def class_factors(self, data: TrainingData, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The class weight of each row of `labels`. What is `balanced` is judged from `rows`."""
        factors = np.ones(labels.shape[1])
        if self.class_weight is None:
            return factors
        for known, wanted in zip(data.targets.labels[:, rows], labels, strict=True):
            totals = np.bincount(known, data.weights[rows], data.targets.n_slots)
            even_share = totals.sum() / max(np.count_nonzero(totals), 1)
            balanced = even_share / np.where(totals > 0, totals, even_share or 1)
            factors *= np.array(self.slot_weights or balanced)[wanted]
        return factors
