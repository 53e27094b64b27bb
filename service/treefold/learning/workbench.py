"""Everything that follows from a table and a plan, worked out on first use and then shared."""

from functools import cached_property

import numpy as np

from treefold.core.folds import Fold
from treefold.core.targets import Targets, class_targets, number_targets
from treefold.core.validation_pruning import Validation
from treefold.learning.grids import class_number, expand, make_recipe
from treefold.learning.metrics import Truth
from treefold.learning.problem import Problem
from treefold.learning.recipes import Recipe
from treefold.learning.splits import Split, make_folds, split_rows
from treefold.schemas.training import Plan
from treefold.tables.encoding import Encoding
from treefold.tables.features import Feature
from treefold.tables.table import Table


def labelled_rows(table: Table, targets: list[str]) -> np.ndarray:
    known = [table.values(name).is_valid().to_numpy() for name in targets]
    return np.flatnonzero(np.all(known, axis=0))


class Fitting:
    """Some of a table's rows, ready to fit on. Validation rows serve only to prune."""

    def __init__(self, bench: "Workbench", rows: np.ndarray, validation_rows: np.ndarray) -> None:
        plan = bench.plan
        self.truth = bench.truth.take(rows)
        self.encoding = Encoding.learn(bench.table, plan.features, set(plan.categorical), rows)
        validation = None
        if len(validation_rows):
            matrix = self.encoding.encode_table(bench.table, validation_rows).matrix
            truth = bench.truth.take(validation_rows)
            validation = Validation(matrix, truth.targets, truth.weights)
        self.problem = Problem.of(
            self.encoding.encode_table(bench.table, rows).matrix,
            self.encoding.is_category,
            self.truth.targets,
            self.truth.weights,
            bench.n_threads,
            validation,
        )


class Workbench:
    def __init__(self, table: Table, plan: Plan, n_threads: int) -> None:
        self.table, self.plan, self.n_threads = table, plan, n_threads
        self.rows = labelled_rows(table, plan.targets)
        as_category = plan.task == "classification"
        self.outputs = [Feature.learn(table, name, self.rows, as_category) for name in plan.targets]

    @cached_property
    def truth(self) -> Truth:
        """For every row of the table. Rows without a target hold zeros, and are never used."""
        positive = self.plan.positive_class
        return Truth(
            self._targets(),
            np.ones(self.table.n_rows),
            None if positive is None else class_number(self.outputs[0], positive, "positive_class"),
        )

    def _targets(self) -> Targets:
        values = np.zeros((len(self.outputs), self.table.n_rows))
        for line, output in zip(values, self.outputs, strict=True):
            line[self.rows] = output.encode_column(self.table.values(output.name))[self.rows]
        if self.plan.task == "regression":
            return number_targets(values)
        return class_targets(values, [len(output.categories or ()) for output in self.outputs])

    @cached_property
    def strata(self) -> np.ndarray | None:
        """Several targets are stratified by the first."""
        return None if self.plan.task == "regression" else self.truth.targets.classes()

    @cached_property
    def split(self) -> Split:
        return split_rows(self.table, self.rows, self.strata, self.plan.holdout, self.plan.seed)

    @cached_property
    def folds(self) -> list[Fold]:
        if self.plan.cv is None:
            return []
        return make_folds(self.table, self.split.train, self.strata, self.plan.cv, self.plan.seed)

    @cached_property
    def candidates(self) -> list[dict[str, object]]:
        return expand(self.plan.grid)

    @cached_property
    def recipes(self) -> list[Recipe]:
        plan = self.plan
        return [
            make_recipe(plan.algorithm, plan.task, plan.params | candidate, self.outputs)
            for candidate in self.candidates
        ]

    @cached_property
    def training(self) -> Fitting:
        return Fitting(self, self.split.train, self.split.validation)

    @cached_property
    def everything(self) -> Fitting:
        return Fitting(self, self.rows, self.rows[:0])
