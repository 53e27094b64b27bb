"""Gradient boosting: fitting, early stopping, and scoring every number of rounds from one run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np

from treefold.core.boost.booster import Booster, BoostInput
from treefold.core.boost.losses import BINOMIAL, GAMMA, HALF_SQUARED, MULTINOMIAL, POISSON, QUANTILE
from treefold.core.boost.state import BoostParams
from treefold.core.data.folds import Fold, sample_of
from treefold.core.grow.params import UNLIMITED
from treefold.core.jit.random import tree_seed
from treefold.core.jit.threads import blocks
from treefold.core.predict.ensemble import Ensemble
from treefold.errors import InvalidInput, suggest
from treefold.learning.algorithms.base import (
    BEST_ROUNDS,
    TRAINING_SAMPLE,
    Algorithm,
    FittedBlock,
    FoldScoring,
    TableSize,
    join_blocks,
)
from treefold.learning.algorithms.boosting.parameters import MOST_LEAVES, BoostingParameters
from treefold.learning.algorithms.training_data import TrainingData
from treefold.schemas.common import TaskType
from treefold.schemas.training import Grid

_LOSSES = {
    "squared_error": HALF_SQUARED,
    "absolute_error": QUANTILE,
    "quantile": QUANTILE,
    "poisson": POISSON,
    "gamma": GAMMA,
}
_FEWEST_ROWS_TO_STOP_EARLY = 10_001  # With early_stopping "auto", as in scikit-learn.
# More rows support more rounds: 14% more for all the rows than for four fifths of them.
_ROUNDS_GROWTH = 0.6
_VALUES_PER_BLOCK = 1_000_000_000  # About a second's work.
_BYTES_PER_LEAF, _BYTES_PER_ROW_AND_CLASS, _BYTES_PER_HISTOGRAM_CELL = 66, 16, 16


class GradientBoosting(Algorithm[BoostingParameters]):
    name, title = "gradient_boosting", "Gradient boosting"
    summary = "Each tree corrects those before it. Usually the most accurate."
    parameter_type = BoostingParameters
    accepted = tuple(BoostingParameters.model_fields)
    several_targets_refusal = "For several use random_forest, or train a model for each."
    is_sequential = True

    @classmethod
    def defaults(cls, task: TaskType) -> dict[str, Any]:
        return {"loss": "squared_error"} if task == "regression" else {}

    def unfit_parameters(self, task: TaskType) -> Iterator[str]:
        if (self.parameters.loss == "log_loss") == (task == "regression"):
            yield "loss"
        if (self.parameters.loss == "quantile") != (self.parameters.quantile is not None):
            yield "quantile"

    def check_data(self, features: Mapping[str, bool], n_classes: int, lowest: float) -> None:
        loss, constraints = self.parameters.loss, self.parameters.monotonic_cst or {}
        if (loss == "poisson" and lowest < 0) or (loss == "gamma" and lowest <= 0):
            allowed = "from 0 up" if loss == "poisson" else "above 0"
            detail = f"The loss {loss!r} takes a target {allowed}, and this one reaches {lowest:g}."
            raise InvalidInput("invalid_parameter", detail, field="params.loss")
        for name, direction in constraints.items():
            if name not in features:
                fault = f"is not a feature. {suggest(name, features)}"
            elif direction and not features[name]:
                fault = "holds categories, which have no order. Only numbers and dates do."
            elif direction and n_classes > 2:
                fault = f"cannot be constrained for {n_classes} classes; only for two, or a number."
            else:
                continue
            raise InvalidInput(
                "invalid_parameter",
                f"monotonic_cst: {name!r:.80} {fault}",
                field="params.monotonic_cst",
            )

    @classmethod
    def default_grid(
        cls, task: TaskType, n_rows: int, n_features: int, fixed: dict[str, Any]
    ) -> Grid:
        grid: Grid = {
            "max_leaf_nodes": [4, 16, 64],
            "learning_rate": [0.05],
            "n_estimators": [1_000],
        }
        return grid | {
            "subsample": [0.8],
            "max_features": [0.5],
            "early_stopping": [True],
            "n_iter_no_change": [30],
        }

    @classmethod
    def estimate_model_bytes(cls, values: Callable[[str], list[Any]], size: TableSize) -> float:
        n_leaves = max(each or MOST_LEAVES for each in values("max_leaf_nodes"))
        n_leaves = min(n_leaves, size.n_rows / min(values("min_samples_leaf")))
        n_trees = max(values("n_estimators")) * _trees_per_round(size.n_slots)
        histogram = (
            size.n_features * min(max(values("max_bins")), size.n_rows) * _BYTES_PER_HISTOGRAM_CELL
        )
        per_row = size.n_slots * _BYTES_PER_ROW_AND_CLASS
        return n_leaves * (n_trees * _BYTES_PER_LEAF + histogram) + size.n_rows * per_row

    @property
    def n_trees(self) -> int:
        return self.parameters.n_estimators

    @property
    def growth_key(self) -> str:
        return f"{self.name}{self.parameters.model_dump(exclude={'n_estimators'})}"

    def data_for_fold(self, data: TrainingData, rows: np.ndarray) -> TrainingData:
        """Bins come from a fit's own rows, so the others cannot shape a tree."""
        return data

    def _stops_early(self, n_rows: int) -> bool:
        wanted = self.parameters.early_stopping
        return n_rows >= _FEWEST_ROWS_TO_STOP_EARLY if wanted == "auto" else bool(wanted)

    def _start(self, data: TrainingData, fold: Fold, seed: int, n_threads: int) -> "_Run":
        """Early stopping, if it is on, watches `fold.test`."""
        given, targets = self.parameters, data.targets
        self.check_n_targets(targets.n_outputs)
        n_classes = 0 if targets.is_regression else targets.n_slots
        ordered = dict(zip(data.names, (~data.is_category).tolist(), strict=False))
        self.check_data(ordered, n_classes, targets.numbers[:, fold.train].min(initial=np.inf))
        rows = np.concatenate(fold)
        means = data.category_means(fold.train, seed, only=rows)
        matrix, is_category, category_values = means or (data.matrix, data.is_category, {})
        weights = data.weights[rows] * self.class_factors(data, fold.train, targets.labels[:, rows])
        if not 0 < weights[: len(fold.train)].max() < np.inf:
            raise InvalidInput(
                "invalid_weight", "The training rows' weights are all zero, or too large."
            )
        target = (targets.labels if n_classes else targets.numbers)[0, rows]
        inputs = BoostInput(
            matrix,
            is_category,
            np.arange(len(rows)) if means else rows,
            len(fold.train),
            target,
            n_classes,
            weights,
            self._directions(data),
        )
        params = BoostParams(
            loss=_LOSSES.get(given.loss, BINOMIAL if n_classes == 2 else MULTINOMIAL),
            quantile=given.quantile or 0.5,
            learning_rate=given.learning_rate,
            max_leaves=given.max_leaf_nodes or MOST_LEAVES,
            max_depth=given.max_depth or UNLIMITED,
            min_samples_leaf=given.min_samples_leaf,
            l2=given.l2_regularization,
            subsample=given.subsample,
            max_features=given.max_features,
            random_thresholds=given.splitter == "random",
            seed=tree_seed(seed, 0),
        )
        is_watched = self._stops_early(len(data.matrix)) and weights[len(fold.train) :].any()
        patience = given.n_iter_no_change if is_watched else 0
        booster = Booster(inputs, params, given.max_bins, patience, n_threads)
        return _Run(booster, category_values, _trees_per_round(targets.n_slots))

    def _directions(self, data: TrainingData) -> np.ndarray:
        constraints, directions = (
            self.parameters.monotonic_cst or {},
            np.zeros(len(data.is_category)),
        )
        for column, name in enumerate(data.names if constraints else ()):
            if direction := constraints.get(name):
                # A date's month, weekday and hour go up and down as it rises, so they are left out.
                is_part = column > 0 and data.names[column - 1] == name
                directions[column] = np.nan if is_part else direction
        return -directions if data.positive == 0 else directions

    def _start_alone(
        self, data: TrainingData, rows: np.ndarray, seed: int, n_threads: int
    ) -> "_Run":
        rows = rows[data.weights[rows] > 0]
        if not len(rows):
            raise InvalidInput("invalid_weight", "Every training row has a weight of zero.")
        fold = Fold(rows, rows[:0])
        if self._stops_early(len(data.matrix)) and len(rows) > 1:
            fold = data.set_aside(rows, self.parameters.validation_fraction, seed)
        return self._start(data, fold, seed, n_threads)

    def fit(
        self,
        data: TrainingData,
        rows: np.ndarray,
        seed: int,
        n_threads: int,
        trees: range | None = None,
    ) -> Ensemble:
        run = self._start_alone(data, rows, seed, n_threads)
        return join_blocks([run.fit_up_to(self.n_trees, is_last=True)], 1)

    def tree_blocks(self, n_rows: int, n_features: int, n_slots: int) -> list[range]:
        per_round = (n_rows + 50 * (self.parameters.max_leaf_nodes or MOST_LEAVES)) * (
            n_features + 8
        )
        return blocks(
            self.n_trees, max(1, _VALUES_PER_BLOCK // per_round // _trees_per_round(n_slots))
        )

    def fit_block(
        self, data: TrainingData, seed: int, trees: range, earlier: Sequence[Ensemble]
    ) -> FittedBlock:
        run = data.kept.pop((self.growth_key, seed), None)
        if run is None or run.booster.n_rounds > trees.start:
            run = self._start_alone(data, data.all_rows, seed, data.n_threads)
        starts = accumulate(
            (each.trees.n_trees // run.trees_per_round for each in earlier), initial=0
        )
        for start, ensemble in zip(starts, earlier, strict=False):
            if start == run.booster.n_rounds:  # It was fitted by another process.
                run.booster.replay(ensemble)
        block = run.fit_up_to(trees.stop, is_last=trees.stop == self.n_trees)
        if block.n_kept is None:
            data.kept[self.growth_key, seed] = run
        return block

    @classmethod
    def score_fold(cls, learners: Sequence[Self], scoring: FoldScoring) -> np.ndarray:
        """Here the fold's test rows are the ones that early stopping watches."""
        (train, test), first = scoring.fold, learners[0]
        booster = first._start(scoring.data, scoring.fold, scoring.seed, scoring.n_threads).booster
        seen = sample_of(len(train), TRAINING_SAMPLE, scoring.seed)
        places = np.concatenate([len(train) + np.arange(len(test)), seen])
        sides, lines = [scoring.truth.take(test), scoring.truth.take(train[seen])], {}
        stops_early = first._stops_early(len(scoring.data.matrix))
        for n_rounds in sorted({learner.n_trees for learner in learners}):
            booster.advance(n_rounds)
            [scores] = scoring.score(booster.predictions(places)[None], sides)
            lines[n_rounds] = line = np.full(BEST_ROUNDS + 1, np.nan)
            line[: len(scores)] = scores
            line[BEST_ROUNDS] = booster.best_rounds if stops_early else np.nan
        return np.array([lines[learner.n_trees] for learner in learners])

    def rounds_params(self, best_rounds: np.ndarray, shares: np.ndarray) -> dict[str, Any]:
        if np.isnan(best_rounds).any():
            return {}
        n_rounds = min(round((best_rounds / shares**_ROUNDS_GROWTH).mean()), self.n_trees)
        return {"n_estimators": n_rounds, "early_stopping": False}

    def refit_params(self, fitted: Ensemble, share: float) -> dict[str, Any]:
        """Stopping early again would set aside the latest rows, which a refit is there to learn."""
        n_rounds = fitted.trees.n_trees // _trees_per_round(fitted.trees.n_slots)
        return self.rounds_params(np.array([n_rounds]), np.array([share]))

    @classmethod
    def count_leaves(
        cls, learners: Sequence[Self], data: TrainingData, rows: np.ndarray, seed: int
    ) -> list[int]:
        """Later trees differ from the first, so this counts the most that each may have."""
        given = learners[0].parameters
        n_leaves = min(given.max_leaf_nodes or MOST_LEAVES, 2 ** min(given.max_depth or 30, 30))
        return [
            n_leaves * each.n_trees * _trees_per_round(data.targets.n_slots) for each in learners
        ]


class _Run(NamedTuple):
    booster: Booster
    category_values: dict[int, np.ndarray]
    trees_per_round: int

    def fit_up_to(self, n_rounds: int, is_last: bool) -> FittedBlock:
        ensemble = replace(self.booster.run(n_rounds), category_values=self.category_values)
        n_kept = self.booster.best_rounds * self.trees_per_round
        return FittedBlock(ensemble, n_kept if is_last or self.booster.has_stopped else None)


def _trees_per_round(n_slots: int) -> int:
    return n_slots if n_slots > 2 else 1
