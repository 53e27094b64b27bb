"""One boosted fit from start to end: its memory, its rounds, and the ensemble that they make."""

import math
from typing import NamedTuple

import numpy as np

from treefold.core.boost.binning import Bins, bin_rows
from treefold.core.boost.losses import BINOMIAL, GAMMA, MULTINOMIAL, POISSON, QUANTILE
from treefold.core.boost.rounds import PROGRESS, Stopping, Written, end_round, run_rounds
from treefold.core.boost.state import (
    BEST_CELL,
    BLOCK_ROWS,
    BOOST_NODE,
    COMMAND,
    SUM_LIMIT,
    SUMS,
    BoostParams,
    BoostRows,
    Fit,
    Growing,
    Shards,
)
from treefold.core.boost.team import WORDS_PER_SIGNAL, helpers
from treefold.core.predict.ensemble import Ensemble, Link, apply_link
from treefold.core.predict.walk import walk_inputs
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import NODE
from treefold.core.tree.pack import join

_MOST_SHARDS, _VALUES_PER_SHARD = 16, 30_000
# About 50 ms of work, after which Python gets to notice Ctrl-C.
_VALUES_PER_CALL, _NODES_PER_CALL = 50_000_000, 1 << 17
_LINKS: dict[int, Link] = {
    POISSON: "exp",
    GAMMA: "exp",
    BINOMIAL: "softmax",
    MULTINOMIAL: "softmax",
}


class BoostInput(NamedTuple):
    """All but `matrix` and `is_category` are given for `rows`."""

    matrix: np.ndarray
    is_category: np.ndarray
    rows: np.ndarray  # The training rows, then those that are only scored.
    n_training: int
    target: np.ndarray  # Numbers, or the numbers of classes.
    n_classes: int  # 0 for numbers.
    weights: np.ndarray
    directions: np.ndarray  # By column: 1 or -1 for a monotonic one, 0 if free, NaN if left out.


class Booster:
    def __init__(
        self, given: BoostInput, params: BoostParams, max_bins: int, patience: int, n_threads: int
    ) -> None:
        self._given, n_training = given, given.n_training
        bins = bin_rows(
            given.matrix, given.is_category, given.rows, n_training, max_bins, n_threads
        )
        bins.columns["direction"] = np.nan_to_num(given.directions)
        bins.columns["is_usable"] = ~np.isnan(given.directions)
        most_leaves = min(n_training // params.min_samples_leaf, 2 ** min(params.max_depth, 30))
        params = params._replace(
            max_leaves=max(min(params.max_leaves, most_leaves), 2),
            is_monotonic=bool(given.directions.any()),
        )
        rows = self._start_rows(params)
        n_shards = min(n_threads, _MOST_SHARDS, bins.by_row.size // _VALUES_PER_SHARD + 1)
        shards = _new_shards(bins, len(given.rows), n_shards, params.max_leaves)
        self._fit = Fit(params, bins, rows, shards, _new_tree(params, len(bins.column_of_cell)))
        best_scores = rows.scores.copy() if patience else rows.scores
        self._stopping = Stopping(patience, np.zeros(1, PROGRESS), best_scores)

    def _start_rows(self, params: BoostParams) -> BoostRows:
        """Numbers are shifted and scaled first, so that single precision serves any unit."""
        given, n_training, loss = self._given, self._given.n_training, params.loss
        heaviest = given.weights[:n_training].max()
        mean_weight = (given.weights[:n_training] / heaviest).mean() * heaviest
        weights, target = np.minimum(given.weights / mean_weight, 1e12), given.target
        own, own_weights = target[:n_training], weights[:n_training]
        self._unit, self._shift, start = 1.0, 0.0, np.zeros(1)
        if given.n_classes:
            # Half a row keeps the score of a class finite where the training rows lack it.
            start = np.log(np.maximum(np.bincount(own, own_weights, given.n_classes), 0.5))
            start = start[1:] - start[0] if loss == BINOMIAL else start - start.mean()
        elif loss in (POISSON, GAMMA):
            mean = float(np.average(own, weights=own_weights)) or 1e-100
            target, self._shift = np.maximum(target / mean, 1e-30 * (loss == GAMMA)), math.log(mean)
        else:
            self._shift = float(np.average(own, weights=own_weights))
            if loss == QUANTILE:
                middle = np.quantile(
                    own, params.quantile, weights=own_weights, method="inverted_cdf"
                )
                self._shift = float(middle)
            self._unit = 2.0 ** math.frexp(np.abs(own - self._shift).max())[1]
            target = (target - self._shift) / self._unit
        self._start = start.astype(np.float32)
        rounded, is_even = np.zeros(n_training, SUMS), np.ptp(own_weights) == 0
        weight_scale = 1 if is_even else SUM_LIMIT / n_training
        rounded["count"], rounded["weight"] = 1, np.ceil(own_weights * weight_scale - 1e-9)
        # Nodes keep their weight in single precision.
        self._weight_unit = min(max(mean_weight, 1e-9), 1e20) / weight_scale
        return BoostRows(
            target=np.clip(target, -1e15, 1e15).astype(np.float32),
            weight=weights.astype(np.float32),
            scores=np.repeat(self._start[:, None], len(target), axis=1),
            probabilities=np.empty((len(start), n_training * (loss == MULTINOMIAL)), np.float32),
            gradient=np.empty(n_training, np.float32),
            hessian=np.empty(n_training, np.float32),
            rounded=rounded,
            block_sums=np.zeros((-(-n_training // BLOCK_ROWS), 3)),
        )

    @property
    def n_rounds(self) -> int:
        return int(self._stopping.progress["n_rounds"][0])

    @property
    def best_rounds(self) -> int:
        """With early stopping, those that gave the lowest loss; else all so far."""
        stopping = self._stopping
        return int(stopping.progress["best_rounds"][0]) if stopping.patience else self.n_rounds

    @property
    def has_stopped(self) -> bool:
        return 0 < self._stopping.patience <= self.n_rounds - self.best_rounds

    def run(self, n_rounds: int) -> Ensemble:
        """Go on to that many rounds in all, unless early stopping ends it, and give the new trees."""
        parts = [self._as_table(*each) for each in self._run(n_rounds, keeps_trees=True)]
        return self._ensemble(join(parts, len(parts)))

    def advance(self, n_rounds: int) -> None:
        """As `run`, for the rows' scores alone."""
        self._run(n_rounds, keeps_trees=False)

    def _run(self, n_rounds: int, keeps_trees: bool) -> list[tuple[Written, tuple[int, int, int]]]:
        fit, n_outputs, written = self._fit, len(self._start), []
        most_nodes = 2 * fit.params.max_leaves - 1
        at_once = min(_VALUES_PER_CALL // fit.bins.by_row.size, _NODES_PER_CALL // most_nodes)
        nothing = _new_written(0, most_nodes)
        with helpers(fit, lambda shard: run_rounds(fit, self._stopping, 0, nothing, shard)[0]):
            while self.n_rounds < n_rounds and not self.has_stopped:
                count = min(max(at_once // n_outputs, 1), n_rounds - self.n_rounds)
                out = _new_written(count * n_outputs * keeps_trees, most_nodes)
                written.append((out, run_rounds(fit, self._stopping, count, out, 0)))
        return written

    def _as_table(self, out: Written, sizes: tuple[int, int, int]) -> NodeTable:
        n_trees, n_nodes, n_values = sizes
        return NodeTable(
            roots=out.roots[:n_trees],
            nodes=out.nodes[:n_nodes],
            weight=(out.weight[:n_nodes] * self._weight_unit).astype(np.float32),
            impurity=out.gain[:n_nodes],
            value_start=out.value_start[: n_nodes + 1],
            slots=out.slots[:n_values],
            values=out.values[:n_values] * self._unit,
            decreases=np.empty((n_trees, 0)),
            depths=out.depths[:n_trees],
            slot_start=np.array([0, max(self._given.n_classes, 1)]),
            is_category=self._given.is_category,
            hard_voting=False,
        )

    def _by_slot(self, scores: np.ndarray) -> np.ndarray:
        """The kernels' scores (..., n_outputs) as an ensemble sums them."""
        sums = scores.astype(np.float64) * self._unit + self._shift
        return np.insert(sums, 0, 0, axis=-1) if self._fit.params.loss == BINOMIAL else sums

    def _ensemble(self, trees: NodeTable) -> Ensemble:
        link = _LINKS.get(self._fit.params.loss, "identity")
        return Ensemble(trees, is_average=False, base=self._by_slot(self._start), link=link)

    def predictions(self, places: np.ndarray) -> np.ndarray:
        """After `best_rounds`, for the rows at these places."""
        sums = np.ascontiguousarray(self._by_slot(self._stopping.best_scores[:, places].T))
        return apply_link(_LINKS.get(self._fit.params.loss, "identity"), sums)

    def replay(self, ensemble: Ensemble) -> None:
        """Catch up with rounds that `run` gave earlier, in another process."""
        fit, trees, inputs = self._fit, ensemble.trees, walk_inputs(self._given.matrix)
        steps, n_outputs = (trees.values / self._unit).astype(np.float32), len(self._start)
        for tree in range(trees.n_trees):
            leaves = ensemble.predictor.leaves(tree, inputs, self._given.rows)
            fit.rows.scores[tree % n_outputs] += steps[trees.value_start[leaves]]
            if tree % n_outputs == n_outputs - 1:
                end_round(fit.params, fit.rows, self._stopping)


def _new_shards(bins: Bins, n_rows: int, n_shards: int, max_leaves: int) -> Shards:
    n_training, n_cells = len(bins.by_row), len(bins.column_of_cell)
    shares = np.arange(n_shards + 1) / n_shards
    training = np.rint(shares * n_training / BLOCK_ROWS).astype(np.int64) * BLOCK_ROWS
    training[-1] = n_training
    scored = np.rint(n_training + shares * (n_rows - n_training)).astype(np.int64)
    room = int((np.diff(training) + np.diff(scored)).max()) + 32
    return Shards(
        training_bounds=np.minimum(training, n_training),
        scored_bounds=scored,
        column_bounds=np.searchsorted(bins.first_cells, shares * n_cells),
        rows=np.empty((n_shards, room), np.uint32),
        spare=np.empty((n_shards, room), np.uint32),
        spans=np.empty((n_shards, 2 * max_leaves + 2, 4), np.int64),
        partials=np.empty((n_shards, n_cells), SUMS),
        splits=np.zeros((n_shards, 2), BEST_CELL),
        order=np.empty((n_shards, 2, 40)),
        signals=np.zeros(n_shards * WORDS_PER_SIGNAL, np.int64),
    )


def _new_tree(params: BoostParams, n_cells: int) -> Growing:
    n_nodes = 2 * params.max_leaves
    return Growing(
        nodes=np.zeros(n_nodes, BOOST_NODE),
        sums=np.zeros(n_nodes, SUMS),
        chosen_sums=np.zeros(n_nodes, SUMS),
        histograms=np.empty((params.max_leaves, n_cells), SUMS),
        gains=np.empty(n_cells, np.float32),
        branch_of_bin=np.zeros(256, np.uint8),
        command=np.zeros(1, COMMAND),
    )


def _new_written(n_trees: int, most_nodes: int) -> Written:
    n_nodes = n_trees * most_nodes
    return Written(
        roots=np.empty(n_trees, np.uint32),
        nodes=np.empty(n_nodes, NODE),
        weight=np.empty(n_nodes),
        gain=np.empty(n_nodes, np.float32),
        value_start=np.empty(n_nodes + 1, np.uint32),
        slots=np.empty(n_nodes, np.uint16),
        values=np.empty(n_nodes),
        depths=np.empty(n_trees, np.uint32),
        sources=np.empty(most_nodes, np.int64),
    )
