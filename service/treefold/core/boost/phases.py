"""The steps of growing a tree that are done shard by shard, on any thread."""

from typing import Any

import numpy as np

from treefold.core.boost.histogram import add_rows, clear, finish_histogram, subtract
from treefold.core.boost.losses import MULTINOMIAL, f32, fill_gradients, fill_probabilities
from treefold.core.boost.split_search import search_columns
from treefold.core.boost.state import BLOCK_ROWS, Fit
from treefold.core.jit.bits import bits_of, from_bits
from treefold.core.jit.kernel import called, inlined, low_half, unsigned

GRADIENTS, ROOT, PARTITION, SCAN, UPDATE = range(5)

# Up to this many rows, the average row's gradient is rounded to one of some 500 values or more.
_MOST_ROWS_ROUNDED_TO_NEAREST = 1 << 20


@called
def run_phase(fit: Fit, shard: int, partial: int) -> None:
    """Do what `fit.tree.command` says. Rows go to histogram `partial`, which the first shard clears."""
    command, shards = fit.tree.command[0], fit.shards
    if command.phase == GRADIENTS:
        stop = shards.training_bounds[shard + 1]
        for start in range(shards.training_bounds[shard], stop, BLOCK_ROWS):
            end = min(start + BLOCK_ROWS, stop)
            if fit.params.loss == MULTINOMIAL and command.output == 0:
                fill_probabilities(fit.rows, start, end)
            fill_gradients(fit.params, fit.rows, command.output, start, end)
    elif command.phase == SCAN:
        _scan(fit, shard)
    elif command.phase == UPDATE:
        _add_steps(fit, shard)
    else:
        if command.phase == ROOT:
            _round_gradients(fit, shard)
            _sample_rows(fit, shard)
        else:
            _partition(fit, shard)
        if command.smaller >= 0:
            span = shards.spans[shard, command.smaller]
            if partial == shard:
                clear(shards.partials[partial])
            rows = shards.rows[shard, span[0] : span[1]]
            add_rows(fit.bins, fit.rows.rounded, rows, shards.partials[partial])


@inlined
def _hash(row: int, seed: int) -> Any:
    """32 random bits, by arithmetic that vectorises."""
    bits = low_half(low_half(row) * low_half(0x9E3779B1) + low_half(seed))
    bits = low_half((bits ^ low_half(bits >> low_half(16))) * low_half(0x7FEB352D))
    bits = low_half((bits ^ low_half(bits >> low_half(15))) * low_half(0x846CA68B))
    return low_half(bits ^ low_half(bits >> low_half(16)))


@inlined
def _round_gradients(fit: Fit, shard: int) -> None:
    command, rows = fit.tree.command[0], fit.rows
    start, stop = fit.shards.training_bounds[shard], fit.shards.training_bounds[shard + 1]
    gradient, hessian, rounded = (
        rows.gradient[start:stop],
        rows.hessian[start:stop],
        rows.rounded[start:stop],
    )
    gradient_scale, hessian_scale = f32(command.gradient_scale), f32(command.hessian_scale)
    # Coarse rounding would lose small gradients, unless it is up or down at random.
    spread, seed = (
        f32((len(rows.gradient) > _MOST_ROWS_ROUNDED_TO_NEAREST) * 2.0**-32),
        command.seed >> 32,
    )
    for row in range(len(gradient)):
        half = f32(0.5) + spread * f32(np.int32(_hash(start + row, seed)))
        gradient[row] = from_bits(np.int32(np.floor(gradient[row] * gradient_scale + half)))
        hessian[row] = from_bits(np.int32(hessian[row] * hessian_scale + half))
    # A loop of its own, since writing to records would keep the first from being vectorised.
    for row in range(len(gradient)):
        rounded[row].gradient = bits_of(gradient[row])
        rounded[row].hessian = bits_of(hessian[row])


@inlined
def _sample_rows(fit: Fit, shard: int) -> None:
    shards, subsample, seed = fit.shards, fit.params.subsample, fit.tree.command[0].seed
    rows, spare = shards.rows[shard], shards.spare[shard]
    start = shards.training_bounds[shard]
    size = n_active = shards.training_bounds[shard + 1] - start
    if subsample == 1:
        for place in range(size):
            rows[place] = start + place
    else:
        for place in range(size):
            spare[place] = _hash(start + place, seed) < low_half(subsample * 0xFFFFFFFF)
        n_active = 0
        for place in range(size):
            is_active = spare[place]
            rows[unsigned(n_active)] = spare[unsigned(place - n_active)] = start + place
            n_active += is_active
        for place in range(size - n_active):
            rows[unsigned(n_active + place)] = spare[place]
    start, scored = shards.scored_bounds[shard], rows[size:]
    n_scored = shards.scored_bounds[shard + 1] - start
    for place in range(n_scored):
        scored[place] = start + place
    span = shards.spans[shard, 0]
    span[0], span[1], span[2], span[3] = 0, n_active, n_active, size + n_scored


@inlined
def _partition(fit: Fit, shard: int) -> None:
    """Rows keep their order, so that memory is read forwards."""
    tree, spans, spare = fit.tree, fit.shards.spans[shard], fit.shards.spare[shard]
    parent = tree.command[0].parent
    child, bins = tree.nodes[parent].child, fit.bins.by_column[tree.nodes[parent].column]
    branch_of_bin = tree.branch_of_bin
    for field in (0, 2):
        start, stop = spans[parent, field], spans[parent, field + 1]
        rows, n_right = fit.shards.rows[shard, start:stop], 0
        for place in range(len(rows)):
            row = rows[place]
            rows[unsigned(place - n_right)] = spare[unsigned(n_right)] = row
            n_right += branch_of_bin[bins[row]]
        right = rows[len(rows) - n_right :]
        for place in range(n_right):
            right[place] = spare[place]
        spans[child, field], spans[child, field + 1] = start, stop - n_right
        spans[child + 1, field], spans[child + 1, field + 1] = stop - n_right, stop


@inlined
def can_split(fit: Fit, position: int) -> bool:
    is_large = fit.tree.sums[position].count >= 2 * fit.params.min_samples_leaf
    return is_large and fit.tree.nodes[position].depth < fit.params.max_depth


@inlined
def _scan(fit: Fit, shard: int) -> None:
    tree, shards, command = fit.tree, fit.shards, fit.tree.command[0]
    columns = fit.bins.columns[shards.column_bounds[shard] : shards.column_bounds[shard + 1]]
    for side in range(2):
        shards.splits[shard, side].gain, shards.splits[shard, side].cell = 0.0, -1
    if len(columns) == 0:
        return
    smaller = tree.histograms[tree.nodes[command.smaller].histogram]
    finish_histogram(columns, shards.partials[: command.n_partials], smaller)
    if command.larger >= 0:
        first, last = columns[0].first_cell, columns[-1].first_cell + columns[-1].n_cells
        larger = tree.histograms[tree.nodes[command.larger].histogram]
        subtract(larger[first:last], smaller[first:last])
    for side in range(2):
        position = command.larger if side else command.smaller
        if position >= 0 and can_split(fit, position):
            search_columns(fit, position, shard, shards.splits[shard, side])


@inlined
def _add_steps(fit: Fit, shard: int) -> None:
    command, rows, spans = fit.tree.command[0], fit.shards.rows[shard], fit.shards.spans[shard]
    scores = fit.rows.scores[command.output]
    for position in range(command.n_nodes):
        if fit.tree.nodes[position].child == 0:
            step = f32(fit.tree.nodes[position].step)
            for field in (0, 2):
                for row in rows[spans[position, field] : spans[position, field + 1]]:
                    scores[row] += step
