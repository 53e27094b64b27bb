"""What every algorithm provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Generic, NamedTuple, Self, TypeVar, cast

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from treefold.core.data.folds import Fold
from treefold.core.predict.ensemble import Ensemble
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.pack import join
from treefold.errors import InvalidInput
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.scores.metrics import GroundTruth, score, score_many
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
    reported: str | None = None  # Another metric to give for the test rows.

    def score(self, predictions: np.ndarray, sides: Sequence[GroundTruth]) -> np.ndarray:
        """For (n_learners, test rows then training rows, n_slots): the first columns of scores."""
        test, train = np.split(predictions, [len(sides[0].weights)], axis=1)
        on_test = score_many({self.metric, self.reported or self.metric}, test, sides[0])
        columns = [on_test[self.metric], score(self.metric, train, sides[1])]
        return np.column_stack(columns + ([on_test[self.reported]] if self.reported else []))


# The columns of a fold's scores. Only learners that have them give the last two.
TEST_SCORE, TRAIN_SCORE, REPORTED_SCORE, BEST_ROUNDS = range(4)
TRAINING_SAMPLE = 2_000  # An ensemble's training score on a fold is from this many rows.


class FittedBlock(NamedTuple):
    ensemble: Ensemble
    n_kept: int | None = None  # If early stopping ends the fit here: how many of all trees to keep.


class TableSize(NamedTuple):
    task: TaskType
    n_rows: int
    n_features: int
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
    is_sequential: ClassVar[bool] = False  # Whether a block of trees needs the ones before it.
    reports_members: ClassVar[bool] = False  # Whether results give its trees' mean score.

    parameters: P
    slot_weights: tuple[float, ...] | None = None  # An explicit `class_weight`, by slot.

    @classmethod
    def configure(cls, task: TaskType, given: dict[str, Any]) -> Self:
        """Check the values that were given, and fill in the rest."""
        if task not in cls.tasks:
            raise InvalidInput(
                "invalid_algorithm",
                f"{cls.name} predicts classes. For numbers use cart.",
                field="algorithm",
            )
        try:
            parameters = cls.parameter_type.model_validate(cls.defaults(task) | given)
        except ValidationError as error:
            raise cls.out_of_range(str(error.errors()[0]["loc"][0]), given) from None
        learner = cls(cast(P, parameters))
        if task == "regression" and learner.class_weight is not None:
            raise InvalidInput(
                "invalid_parameter",
                "class_weight applies to classification only.",
                field="params.class_weight",
            )
        for name in learner.unfit_parameters(task):
            raise cls.out_of_range(name, given)
        return learner

    @classmethod
    def out_of_range(cls, name: str, given: dict[str, Any]) -> InvalidInput:
        allowed = cls.parameter_type.model_fields[name].description
        return InvalidInput(
            "invalid_parameter",
            f"{name} must be {allowed}, not {given.get(name)!r:.80}.",
            field=f"params.{name}",
        )

    @classmethod
    def check_n_targets(cls, n_targets: int) -> None:
        if n_targets > 1 and cls.several_targets_refusal:
            detail = f"{cls.name} takes one target. {cls.several_targets_refusal}"
            raise InvalidInput("invalid_algorithm", detail, field="algorithm")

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
        """For learners with one growth key, a line of scores each."""

    @classmethod
    @abstractmethod
    def count_leaves(
        cls, learners: Sequence[Self], data: TrainingData, rows: np.ndarray, seed: int
    ) -> list[int]:
        """About how many leaves each of these learners with one growth key would have."""

    @abstractmethod
    def tree_blocks(self, n_rows: int, n_features: int, n_slots: int) -> list[range]:
        """Runs of trees that are each worth a checkpoint."""

    def fit_block(
        self, data: TrainingData, seed: int, trees: range, earlier: Sequence[Ensemble]
    ) -> FittedBlock:
        """Fit one of `tree_blocks` on all rows. Only a sequential algorithm is given `earlier`."""
        return FittedBlock(self.fit(data, data.all_rows, seed, data.n_threads, trees))

    def data_for_fold(self, data: TrainingData, rows: np.ndarray) -> TrainingData:
        """What a fit on only these rows should see."""
        return data.known_from(rows)

    @property
    def leaves_rows_out(self) -> bool:
        """Whether its trees learn from bootstrap samples, and so give out-of-bag votes."""
        return False

    def for_fewer_rows(self, n_rows: int) -> Self:
        """With any parameter that counts rows brought within that many."""
        return self

    def check_data(self, features: Mapping[str, bool], n_classes: int, lowest: float) -> None:
        """Given whether each feature has an order, and a target's classes or its lowest number."""
        return

    def rounds_params(self, best_rounds: np.ndarray, shares: np.ndarray) -> dict[str, Any]:
        """Parameters from where early stopping ended on folds with these shares of rows."""
        return {}

    def refit_params(self, fitted: Ensemble, share: float) -> dict[str, Any]:
        """Parameters for a fit on all rows, given the fit on that share of them."""
        return {}

    def with_params(self, params: Mapping[str, Any]) -> Self:
        return replace(self, parameters=self.parameters.model_copy(update=params))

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


def join_blocks(blocks: Iterable[FittedBlock], n_blocks: int) -> Ensemble:
    last: FittedBlock

    def tables() -> Iterator[NodeTable]:
        nonlocal last
        for last in blocks:
            yield last.ensemble.trees

    # Joining copies, which a lone block does not need.
    trees = join(tables(), n_blocks) if n_blocks > 1 else list(tables()).pop()
    return replace(last.ensemble, trees=trees.prefix(last.n_kept or trees.n_trees))
