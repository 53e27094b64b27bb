"""Everything that follows from a table and a plan, worked out on first use and then shared."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treefold.core.data.folds import Fold, hold_out
from treefold.core.data.targets import Targets, class_targets, number_targets
from treefold.core.jit.threads import shared_property
from treefold.core.prune.reduced_error import ValidationRows
from treefold.errors import InvalidInput
from treefold.learning.algorithms.registry import Learner
from treefold.learning.algorithms.training_data import TrainingData
from treefold.learning.related.keys import relate_rows
from treefold.learning.scores.metrics import GroundTruth
from treefold.learning.search.expand_grid import class_number, expand, learner_for
from treefold.learning.search.row_splits import GROUPED, RowKeys, Split, make_folds, split_rows
from treefold.schemas.training import Folds, Plan
from treefold.tables.features.encoder import Encoder
from treefold.tables.features.feature import Feature
from treefold.tables.table import Table

# A forest keeps its nodes' total weights in single precision.
_HEAVIEST = 1e15
_FEWEST_OF_A_CLASS = 1_000  # A sample for the folds grows until it has this many of each class.


def labelled_rows(table: Table, targets: Sequence[str]) -> np.ndarray:
    incomplete = [name for name in targets if table.values(name).null_count]
    known = [table.values(name).is_valid().to_numpy() for name in incomplete]
    return np.flatnonzero(np.all(known, axis=0)) if known else np.arange(table.n_rows)


def usable_rows(
    table: Table, targets: Sequence[str], weight: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that have every target and some weight, and the weight of each row of the table."""
    rows = labelled_rows(table, targets)
    if weight is None:
        return rows, np.ones(table.n_rows)
    if (kind := table.column(weight).type) != "number":
        raise InvalidInput(
            "invalid_weight", f"Weights are numbers; {weight!r} is a {kind} column.", field="weight"
        )
    weights = np.asarray(table.values(weight).to_numpy(), np.float64)
    if len(wrong := rows[~((weights[rows] >= 0) & (weights[rows] <= _HEAVIEST))]):
        value = weights[wrong[0]]
        fault = (
            "missing" if np.isnan(value) else f"{'negative' if value < 0 else 'huge'}, {value:g},"
        )
        raise InvalidInput(
            "invalid_weight",
            f"Weight {weight!r} is {fault} in row {wrong[0]}. Every row needs a weight from 0 to "
            f"{_HEAVIEST:g}; 0 leaves it out.",
            field="weight",
        )
    if len(rows) and not weights[rows].any():
        raise InvalidInput(
            "invalid_weight", f"Weight {weight!r} is zero in every row.", field="weight"
        )
    return rows[weights[rows] > 0], weights


class EncodedSplit:
    """Some of a table's rows, ready to fit on. Validation rows serve only to prune.

    `blanked` features keep their columns, but hold one value throughout.
    """

    def __init__(
        self,
        job_data: "JobData",
        rows: np.ndarray,
        validation_rows: np.ndarray,
        blanked: Collection[str] = (),
    ) -> None:
        plan = job_data.plan
        self.truth = job_data.truth.take(rows)
        self.encoder = Encoder.learn(job_data.table, plan.features, set(plan.categorical), rows)
        validation = None
        if len(validation_rows):
            matrix = self.encoder.encode_table(job_data.table, validation_rows).matrix
            truth = job_data.truth.take(validation_rows)
            validation = ValidationRows(matrix, truth.targets, truth.weights)
        matrix = self.encoder.encode_table(job_data.table, rows).matrix
        matrix[:, [column.feature.name in blanked for column in self.encoder.columns]] = 0
        data = TrainingData.of(
            matrix,
            self.encoder.is_category,
            self.truth.targets,
            self.truth.weights,
            job_data.n_threads,
            validation,
        )
        self.data = replace(
            data,
            groups=job_data.groups_of(rows),
            times=job_data.times_of(rows),
            names=[column.feature.name for column in self.encoder.columns],
            positive=self.truth.positive,
        )


class JobData:
    def __init__(self, table: Table, plan: Plan, n_threads: int) -> None:
        self.table, self.plan, self.n_threads = table, plan, n_threads
        self.rows, self._weights = usable_rows(table, plan.targets, plan.weight)
        as_category = plan.task == "classification"
        self.outputs = [Feature.learn(table, name, self.rows, as_category) for name in plan.targets]
        self._inner_folds: dict[int, list[Fold]] = {}

    def with_cv(self, cv: Folds) -> "JobData":
        """With other folds of the same kind, so that related rows need not be found again."""
        other = JobData(self.table, self.plan.model_copy(update={"cv": cv}), self.n_threads)
        other.keys = self.keys
        return other

    @shared_property
    def truth(self) -> GroundTruth:
        """For every row of the table. Rows without a target hold zeros, and are never used."""
        positive = self.plan.positive_class
        return GroundTruth(
            self._targets(),
            self._weights,
            None if positive is None else class_number(self.outputs[0], positive, "positive_class"),
        )

    def _targets(self) -> Targets:
        values = np.zeros((len(self.outputs), self.table.n_rows))
        for line, output in zip(values, self.outputs, strict=True):
            line[self.rows] = output.encode_column(self.table.values(output.name))[self.rows]
        if self.plan.task == "regression":
            return number_targets(values)
        return class_targets(values, [len(output.categories or ()) for output in self.outputs])

    @shared_property
    def strata(self) -> np.ndarray | None:
        """Several targets are stratified by the first."""
        return None if self.plan.task == "regression" else self.truth.targets.classes()

    @shared_property
    def keys(self) -> RowKeys:
        related = self.plan.related_rows
        if related is None or not self.plan.split_kinds & {*GROUPED, "time"}:
            return RowKeys(self.table)
        return RowKeys(self.table, relate_rows(self.table, self.plan, related, self.n_threads))

    def groups_of(self, rows: np.ndarray) -> np.ndarray | None:
        """Numbered from 0, if the folds or the holdout go by group."""
        return self._keys_of(rows, GROUPED)

    def times_of(self, rows: np.ndarray) -> np.ndarray | None:
        return self._keys_of(rows, ("time",))

    def _keys_of(self, rows: np.ndarray, kinds: tuple[str, ...]) -> np.ndarray | None:
        cv, holdout = self.plan.cv, self.plan.holdout
        if cv and cv.kind in kinds:
            return self.keys.number(cv.column, rows, cv.kind == "time")
        if holdout and holdout.kind in kinds:
            return self.keys.number(holdout.by, rows, holdout.kind == "time")
        return None

    @shared_property
    def split(self) -> Split:
        return split_rows(self.keys, self.rows, self.strata, self.plan.holdout, self.plan.seed)

    @shared_property
    def folds(self) -> list[Fold]:
        if self.plan.cv is None:
            return []
        return self._folds_of(self._positions_to_fold(), self.plan.cv)

    def _positions_to_fold(self) -> np.ndarray:
        train = self.split.train
        share = (self.plan.cv_rows or len(train)) / len(train)
        classes = None if self.strata is None or share >= 1 else self.strata[train]
        if classes is not None:
            counts = np.bincount(classes)
            share = max(share, _FEWEST_OF_A_CLASS / counts[counts > 0].min())
        if share >= 1:
            return np.arange(len(train))
        return hold_out(len(train), share, self.plan.seed, classes).test

    def _folds_of(self, positions: np.ndarray, cv: Folds, is_inner: bool = False) -> list[Fold]:
        rows = self.split.train[positions]
        folds = make_folds(self.keys, rows, self.strata, cv, self.plan.seed, is_inner)
        return [Fold(positions[fold.train], positions[fold.test]) for fold in folds]

    def folds_within(self, outer: int | None) -> list[Fold]:
        """The inner folds of an outer one, or else the plan's own; as positions in `training`."""
        if outer is None or self.plan.cv is None:
            return self.folds
        if outer not in self._inner_folds:
            positions = self.folds[outer].train
            self._inner_folds[outer] = self._folds_of(positions, self.plan.cv, is_inner=True)
        return self._inner_folds[outer]

    @shared_property
    def levels(self) -> list[int | None]:
        """One search on the plan's folds, and if nested another within each of them."""
        return [None, *range(len(self.folds) if self.plan.nested else 0)]

    @shared_property
    def candidates(self) -> list[dict[str, Any]]:
        return expand(self.plan.grid, self.plan.max_candidates, self.plan.seed)

    @shared_property
    def learners(self) -> list[Learner]:
        return [learner_for(self.plan, candidate, self.outputs) for candidate in self.candidates]

    @property
    def is_refitted(self) -> bool:
        """Whether the model served is another than the one that was scored."""
        return self.plan.refit_on_all and len(self.split.train) < len(self.rows)

    @shared_property
    def training(self) -> EncodedSplit:
        return EncodedSplit(self, self.split.train, self.split.validation)

    @shared_property
    def everything(self) -> EncodedSplit:
        return EncodedSplit(self, self.rows, self.rows[:0])

    @property
    def served(self) -> EncodedSplit:
        """The rows that the served model is fitted on."""
        return self.everything if self.is_refitted else self.training
