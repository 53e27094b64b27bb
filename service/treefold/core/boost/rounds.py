"""Run rounds of boosting, write their trees as a node table, and watch the validation loss."""

from typing import NamedTuple

import numpy as np

from treefold.core.boost.grower import grow_boosted_tree
from treefold.core.boost.losses import BINOMIAL, mean_loss
from treefold.core.boost.state import BoostParams, BoostRows, Fit
from treefold.core.boost.team import help_out
from treefold.core.jit.kernel import inlined, kernel
from treefold.core.jit.random import derive
from treefold.core.jit.references import by_reference
from treefold.core.tree.nodes import ABOVE_ALL, MISSING_BIT, SUBSET, THRESHOLD, make_leaf

PROGRESS = np.dtype([("n_rounds", np.int64), ("best_rounds", np.int64), ("best_loss", np.float64)])


class Stopping(NamedTuple):
    """Early stopping watches the rows that are only scored."""

    patience: int  # 0 for no early stopping.
    progress: np.ndarray  # PROGRESS (1,)
    best_scores: np.ndarray  # The rows' scores after `best_rounds`.


class Written(NamedTuple):
    """Room for the fields of a NodeTable."""

    roots: np.ndarray
    nodes: np.ndarray
    weight: np.ndarray
    gain: np.ndarray
    value_start: np.ndarray
    slots: np.ndarray
    values: np.ndarray
    depths: np.ndarray
    sources: np.ndarray  # int64; one tree's nodes, level by level


@kernel
def run_rounds(
    fit: Fit, stopping: Stopping, n_rounds: int, out: Written, shard: int
) -> tuple[int, int, int]:
    """Give the numbers of trees, nodes and values written.

    On any shard but 0, give first what `help_out` does. One kernel serves both roles, so that the
    phases are compiled once.
    """
    fit, out = by_reference(fit), by_reference(out)
    if shard:
        return help_out(fit, shard), 0, 0
    progress, n_trees, n_nodes, n_values = stopping.progress[0], 0, 0, 0
    for _ in range(n_rounds):
        if stopping.patience and progress.n_rounds - progress.best_rounds >= stopping.patience:
            break
        for output in range(len(fit.rows.scores)):
            size = grow_boosted_tree(fit, output, derive(fit.params.seed, progress.n_rounds))
            if len(out.roots):
                n_values = _write_tree(fit, out, n_trees, n_nodes, n_values)
                n_trees, n_nodes = n_trees + 1, n_nodes + size
        _end_round(fit.params, fit.rows, stopping)
    return n_trees, n_nodes, n_values


@kernel
def end_round(params: BoostParams, rows: BoostRows, stopping: Stopping) -> None:
    _end_round(by_reference(params), by_reference(rows), stopping)


@inlined
def _end_round(params: BoostParams, rows: BoostRows, stopping: Stopping) -> None:
    progress = stopping.progress[0]
    progress.n_rounds += 1
    if stopping.patience:
        loss = mean_loss(params, rows, len(rows.gradient), len(rows.target))
        if loss < progress.best_loss * (1 - 1e-7) or progress.n_rounds == 1:
            progress.best_loss, progress.best_rounds = loss, progress.n_rounds
            for output in range(len(rows.scores)):
                best, scores = stopping.best_scores[output], rows.scores[output]
                for row in range(len(scores)):
                    best[row] = scores[row]


@inlined
def _write_tree(fit: Fit, out: Written, tree: int, root: int, n_values: int) -> int:
    command, size = fit.tree.command[0], 1
    gain_unit = command.hessian_scale / command.gradient_scale**2
    out.roots[tree], out.sources[0] = root, 0
    for place in range(command.n_nodes):
        source, position = fit.tree.nodes[out.sources[place]], root + place
        node, out.depths[tree] = out.nodes[position], source.depth
        out.weight[position] = max(fit.tree.sums[out.sources[place]].weight, 1)
        out.value_start[position], out.gain[position] = n_values, 0.0
        if source.child == 0:
            make_leaf(node, position)
            # With two classes, trees add to the second one's score and the first stays at 0.
            out.slots[n_values] = command.output + (fit.params.loss == BINOMIAL)
            out.values[n_values], n_values = source.step, n_values + 1
            continue
        node.child, node.column, node.missing = root + size, source.column, source.missing
        out.sources[size], out.sources[size + 1], size = source.child, source.child + 1, size + 2
        out.gain[position] = source.gain * gain_unit
        if fit.bins.columns[source.column].is_category:
            node.kind, node.operand = SUBSET, source.operand | 1 << MISSING_BIT
        else:
            threshold = fit.bins.thresholds[source.column, source.operand]
            node.kind, node.operand = THRESHOLD, min(threshold, ABOVE_ALL)
    out.value_start[root + command.n_nodes] = n_values
    return n_values
