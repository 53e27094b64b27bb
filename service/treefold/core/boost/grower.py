"""Grow one boosted tree, best split first."""

import math

from treefold.core.boost.losses import QUANTILE, f32, largest_step, weighted_quantile
from treefold.core.boost.phases import GRADIENTS, PARTITION, ROOT, SCAN, UPDATE, can_split
from treefold.core.boost.split_search import unsplit_score, value_of
from treefold.core.boost.state import SUM_LIMIT, Fit
from treefold.core.boost.team import run_everywhere
from treefold.core.jit.kernel import inlined, signed
from treefold.core.jit.random import derive
from treefold.core.jit.simd_int import load4, store4, zero4

# Less work than this takes longer to hand to another core than to do.
_FEWEST_SHARED_VALUES, _FEWEST_SHARED_CELLS = 12_000, 4_000
_LEAST_HESSIAN = 1e-3
_ROUNDING = 1e-6  # Of a score in single precision.


@inlined
def grow_boosted_tree(fit: Fit, output: int, seed: int) -> int:
    """Grow it, add it to the rows' scores, and give its number of nodes."""
    params, tree, command = fit.params, fit.tree, fit.tree.command[0]
    nodes, sums = tree.nodes, tree.sums
    command.output, command.seed = output, seed
    root = nodes[0]
    root.child = root.depth = root.histogram = 0
    root.high, root.seed = largest_step(params.loss), derive(seed, output)
    root.low, root.gain = -root.high, 0.0
    command.parent, command.smaller, command.larger, command.n_nodes = -1, 0, -1, 1
    phase, is_shared = GRADIENTS, True
    # One call site, since each is compiled with all of its arguments.
    while True:
        run_everywhere(fit, phase, is_shared)
        if phase == GRADIENTS:
            _choose_scales(fit)
            phase = ROOT
        elif phase == UPDATE:
            return command.n_nodes
        elif phase != SCAN and command.smaller >= 0:
            if phase == ROOT:
                _sum_root(fit)
            phase, is_shared = SCAN, len(tree.gains) >= _FEWEST_SHARED_CELLS
        else:
            for side in range(2 if phase == SCAN else 0):
                _keep_best_split(fit, command.larger if side else command.smaller, side)
            best = 0
            for position in range(command.n_nodes):
                if nodes[position].child == 0 and (
                    nodes[best].child or nodes[position].gain > nodes[best].gain
                ):
                    best = position
            if nodes[best].gain > 0 and command.n_nodes < 2 * params.max_leaves - 1:
                _split(fit, best)
                n_values = sums[best].count * (2 + len(fit.bins.columns) // 4)
                phase, is_shared = PARTITION, n_values >= _FEWEST_SHARED_VALUES + len(tree.gains)
            else:
                _set_steps(fit)
                phase, is_shared = UPDATE, True


@inlined
def _choose_scales(fit: Fit) -> None:
    """Powers of two, which scale without rounding."""
    command, n_rows = fit.tree.command[0], len(fit.rows.gradient)
    gradients = hessians = residuals = 0.0
    for block in fit.rows.block_sums:
        gradients, hessians, residuals = (
            gradients + block[0],
            hessians + block[1],
            residuals + block[2],
        )
    command.gradient_scale = math.ldexp(SUM_LIMIT, -math.frexp(max(gradients, 1e-20))[1])
    command.hessian_scale = math.ldexp(SUM_LIMIT, -math.frexp(max(hessians, _LEAST_HESSIAN))[1])
    command.l2 = min(fit.params.l2 * command.hessian_scale, 1e12) + 1e-9
    command.min_hessian = max(_LEAST_HESSIAN * command.hessian_scale, 1.0)
    # A quantile's gradients have no size, but monotonic bounds need steps in the target's unit.
    command.step_unit = max(residuals / n_rows, 1e-30) if fit.params.loss == QUANTILE else 1.0


@inlined
def _sum_root(fit: Fit) -> None:
    column, total = fit.bins.columns[0], zero4()
    for partial in fit.shards.partials:
        for cell in range(column.n_bins + column.has_missing):
            total = total + load4(partial, cell)
    store4(fit.tree.sums, 0, total)


@inlined
def _keep_best_split(fit: Fit, position: int, side: int) -> None:
    """Take the best of the shards' splits, and work out what goes down each branch."""
    if position < 0:
        return
    tree, best = fit.tree, fit.shards.splits[0, side]
    for shard in range(1, len(fit.shards.splits)):
        if fit.shards.splits[shard, side].gain > best.gain:
            best = fit.shards.splits[shard, side]
    node, sums = tree.nodes[position], tree.sums[position]
    unsplit = unsplit_score(tree.command[0], sums)
    if best.gain <= unsplit * (1 + _ROUNDING):
        return
    node.gain, node.column = best.gain - unsplit, fit.bins.column_of_cell[best.cell]
    column = fit.bins.columns[node.column]
    cells = tree.histograms[node.histogram, column.first_cell :]
    place, n_bins = best.cell - column.first_cell, column.n_bins
    if column.is_category:
        subset, side_sums = best.subset or 1 << place, zero4()
        present = weight = 0
        for category in range(column.n_cells):
            present |= (cells[category].count > 0) << category
            if subset >> category & 1:
                side_sums, weight = (
                    side_sums + load4(cells, category),
                    weight + cells[category].weight,
                )
        # Categories that the node has not seen take branch 0, so the heavier side goes there.
        if 2 * weight > sums.weight:
            subset = present & ~subset
        else:
            side_sums = load4(tree.sums, position) - side_sums
        node.operand, node.missing = subset & (1 << n_bins) - 1, subset >> n_bins & 1
        store4(tree.chosen_sums, position, side_sums)
        return
    store4(tree.chosen_sums, position, load4(cells, place))
    node.missing = place <= n_bins
    if cells[n_bins - 1].count == sums.count:
        node.missing = 2 * cells[place].weight < sums.weight
    low = high = min(place, n_bins - 1) if place <= n_bins else place - n_bins - 1
    # Across bins that are empty here, cut midway, unless the draw of the threshold was the point.
    while high + 1 < n_bins and cells[high + 1].count == cells[low].count:
        high += 1
    node.operand = low if fit.params.random_thresholds else (low + high) >> 1
    if high == n_bins - 1:  # Only the missing values are left for branch 1.
        node.operand = high


@inlined
def _split(fit: Fit, position: int) -> None:
    """Make the node's children, and the command that partitions its rows."""
    tree, command = fit.tree, fit.tree.command[0]
    node, sums, column = (
        tree.nodes[position],
        tree.sums,
        fit.bins.columns[tree.nodes[position].column],
    )
    left = node.child = command.n_nodes
    store4(sums, left, load4(tree.chosen_sums, position))
    store4(sums, left + 1, load4(sums, position) - load4(sums, left))
    for branch in range(2):
        child = tree.nodes[left + branch]
        child.child, child.depth, child.gain = 0, node.depth + 1, 0.0
        child.seed, child.low, child.high = derive(node.seed, branch), node.low, node.high
    if column.direction:
        middle = value_of(command, node, sums[left].gradient, sums[left].hessian) / 2
        middle += value_of(command, node, sums[left + 1].gradient, sums[left + 1].hessian) / 2
        tree.nodes[left + (column.direction < 0)].high = middle
        tree.nodes[left + (column.direction > 0)].low = middle
    for bin_ in range(column.n_bins):
        is_right = node.operand >> bin_ & 1 if column.is_category else signed(bin_ > node.operand)
        tree.branch_of_bin[bin_] = is_right
    tree.branch_of_bin[column.n_bins] = node.missing

    smaller = left + (sums[left + 1].count < sums[left].count)
    larger, command.n_nodes = 2 * left + 1 - smaller, left + 2
    tree.nodes[smaller].histogram, tree.nodes[larger].histogram = (left + 1) >> 1, node.histogram
    is_last = command.n_nodes == 2 * fit.params.max_leaves - 1 or not can_split(fit, larger)
    command.parent, command.smaller, command.larger = position, -1 if is_last else smaller, larger


@inlined
def _set_steps(fit: Fit) -> None:
    tree, command = fit.tree, fit.tree.command[0]
    for position in range(command.n_nodes):
        node, sums = tree.nodes[position], tree.sums[position]
        if node.child == 0:
            value = value_of(command, node, sums.gradient, sums.hessian)
            if fit.params.loss == QUANTILE and sums.count:
                value = min(max(_quantile_of_residuals(fit, position), node.low), node.high)
            node.step = f32(value * fit.params.learning_rate)


@inlined
def _quantile_of_residuals(fit: Fit, position: int) -> float:
    """The gradients have been used by now, so their arrays hold the residuals and weights."""
    rows, size = fit.rows, 0
    for shard in range(len(fit.shards.rows)):
        span = fit.shards.spans[shard, position]
        for row in fit.shards.rows[shard, span[0] : span[1]]:
            rows.gradient[size] = rows.target[row] - rows.scores[0, row]
            rows.hessian[size], size = rows.weight[row], size + 1
    return weighted_quantile(rows.gradient[:size], rows.hessian[:size], fit.params.quantile)
