"""Choose a node's split among its columns."""

from typing import Any

import numpy as np

from treefold.core.data.ranks import RankedColumns
from treefold.core.grow.category_splits import order_by_target, score_branches
from treefold.core.grow.column_counts import (
    count_all_ranks,
    count_column,
    count_sparse_column,
    gather_keys,
    has_few_ranks,
    put_missing_next,
)
from treefold.core.grow.gain_ratio import choose_by_ratio, rate_column
from treefold.core.grow.params import GAIN_RATIO_SPLITS, RANDOM_SPLITS, SQUARED_ERROR, GrowthParams
from treefold.core.grow.scratch import CurrentNode, Scratch
from treefold.core.grow.small_nodes import entry_in_lane, fits_lanes, no_scores, score_lanes
from treefold.core.grow.threshold_scan import scan
from treefold.core.grow.thresholds import draw_sides, last_rank_up_to, midpoint
from treefold.core.jit.kernel import inlined, low_half, signed, unsigned
from treefold.core.jit.random import below, derive
from treefold.core.jit.simd_lanes import LANES, bits_in, float_in
from treefold.core.tree.nodes import (
    ABOVE_ALL,
    LEAF,
    MAX_BRANCHES,
    MAX_SUBSET_LEVELS,
    MISSING_BIT,
    MULTIWAY,
    SUBSET,
    THRESHOLD,
)

# A node's seed gives its children's seeds first, then these streams.
_COLUMN_DRAWS, _THRESHOLD_DRAWS = MAX_BRANCHES, MAX_BRANCHES + 1
# Several numbers are scanned a whole row at a time, unless counting merges this many rows.
_ROWS_PER_KEY_FOR_COUNTING = 8


@inlined
def choose_split(
    columns: RankedColumns,
    params: GrowthParams,
    scratch: Scratch,
    node: CurrentNode,
    rows: np.ndarray,
    constant: int,
) -> int:
    """Write the best split to `scratch.splits[0]`, as a LEAF if there is none.

    `constant` has a bit for each of the first 63 columns that are known not to vary; it is given back
    with any new finds, for the node's children.
    """
    best, order, n_columns = scratch.splits[0], scratch.column_order, len(columns.info)
    best.kind, best.gain = LEAF, -node.impurity - 2 * node.tolerance
    may_look_up = len(columns.sparse) > 0 and node.n_outputs == 1
    may_look_up &= params.splitter != RANDOM_SPLITS
    places_known = False
    if params.splitter == GAIN_RATIO_SPLITS:
        for column in range(n_columns):
            scratch.splits[1 + column].kind = LEAF
    column_seed = derive(node.seed, _COLUMN_DRAWS)
    in_lanes, batch = fits_lanes(params, node), scratch.lane_columns
    n_drawn, any_varies, is_done = 0, False, False
    while n_drawn < n_columns and not is_done:
        # As in scikit-learn, constant columns count as drawn, but one that varies must be found.
        is_extra = n_drawn >= params.max_features
        most = n_columns if is_extra else min(n_columns, params.max_features)
        size = 0
        while n_drawn < most and size < (LANES if in_lanes else 1):
            column = _draw_column(params, scratch, column_seed, n_drawn, n_columns)
            batch[unsigned(size)] = column
            size += constant & _bit_of(column) == 0
            n_drawn += 1
        scores = no_scores()
        if in_lanes and size:
            for lane in range(1, LANES):
                batch[lane] = batch[lane if lane < size else 0]
            scores = score_lanes(columns, params, scratch, node, rows)
        winner = -1
        for lane in range(size):
            column, varies = batch[lane], bits_in(scores.varies, lane) != 0
            if bits_in(scores.is_scored, lane) or not varies:
                gain = float_in(scores.gain, lane)
                wins = varies & (gain > best.gain + node.tolerance)
                best.gain, winner = gain if wins else best.gain, lane if wins else winner
            else:
                look_up = may_look_up and columns.info[unsigned(column)].n_sparse < node.n_rows
                if look_up and not places_known:
                    for place in range(node.n_rows):
                        scratch.place_of_row[rows[place]] = place
                    places_known = True
                gain = best.gain
                varies = _try_column(columns, params, scratch, node, rows, column, look_up)
                winner = winner if best.gain == gain else -1
            any_varies |= varies
            constant |= 0 if varies else _bit_of(column)
            if varies & (is_extra | (best.gain + node.tolerance >= node.impurity)):
                is_done = True
                break
        if winner >= 0:
            _record_lane(columns, params, scratch, node, winner, bits_in(scores.last, winner))
        is_done |= any_varies and n_drawn >= params.max_features
    if params.shuffle_columns:
        for step in range(n_drawn):
            order[scratch.swaps[step]] = scratch.swaps[step]
    if params.splitter == GAIN_RATIO_SPLITS:
        choose_by_ratio(scratch.splits, node)
    if best.kind == THRESHOLD and best.first_right >= 0:
        values = columns.values[unsigned(columns.info[best.column].value_start) :]
        best.operand = midpoint(
            values[unsigned(best.last_left)], values[unsigned(best.first_right)]
        )
    return constant


@inlined
def _bit_of(column: int) -> int:
    return 1 << column if column < 63 else 0


@inlined
def _draw_column(
    params: GrowthParams, scratch: Scratch, seed: int, step: int, n_columns: int
) -> int:
    if not params.shuffle_columns:
        return step
    order, drawn = scratch.column_order, unsigned(step + below(n_columns - step, seed, step))
    column = signed(order[drawn])
    order[drawn] = order[unsigned(step)]
    scratch.swaps[unsigned(step)] = drawn
    return column


@inlined
def _record_lane(
    columns: RankedColumns,
    params: GrowthParams,
    scratch: Scratch,
    node: CurrentNode,
    lane: int,
    last: int,
) -> None:
    best, column = scratch.splits[0], scratch.lane_columns[unsigned(lane)]
    info = columns.info[unsigned(column)]
    best.column, best.kind = column, _kind_of_split(info, params)
    if best.kind == SUBSET:
        run = scratch.spare[: unsigned(node.n_rows)]
        for position in range(node.n_rows):
            run[position] = entry_in_lane(scratch, lane, position, True)
        _record_subset(best, scratch, node, run, last, info.n_values)
    else:
        best.last_left = entry_in_lane(scratch, lane, last, False) >> 32
        best.first_right, best.missing = entry_in_lane(scratch, lane, last + 1, False) >> 32, -1


@inlined
def _kind_of_split(info: Any, params: GrowthParams) -> int:
    if info.is_category and params.multiway and info.n_values <= MAX_BRANCHES:
        return MULTIWAY
    if info.is_category and info.n_values <= MAX_SUBSET_LEVELS:
        return SUBSET
    return THRESHOLD


@inlined
def _try_column(
    columns: RankedColumns,
    params: GrowthParams,
    scratch: Scratch,
    node: CurrentNode,
    rows: np.ndarray,
    column: int,
    look_up: bool,
) -> bool:
    """Replace the best split if this column has a better one. False if the column is constant."""
    info, best = columns.info[unsigned(column)], scratch.splits[0]
    values = columns.values[unsigned(info.value_start) :]
    kind = _kind_of_split(info, params)
    missing_key, drawn, by_row = info.n_values, np.nan, False
    if look_up:
        listing = columns.sparse[unsigned(info.sparse_start) :][: unsigned(info.n_sparse)]
        size = count_sparse_column(listing, scratch, node, rows)
        if size == 0:
            return False
    elif params.splitter != RANDOM_SPLITS and has_few_ranks(info, node):
        size = count_all_ranks(columns, info, scratch, node, rows, params.min_samples_leaf > 1)
        if (scratch.entries[0] ^ scratch.entries[unsigned(size - 1)]) >> 32 == 0:
            return False
    else:
        low, high = gather_keys(columns, info, rows, scratch.keys)
        if low == high:
            return False
        keys = scratch.keys[: unsigned(node.n_rows)]
        has_missing = high == missing_key
        if has_missing:
            high = missing_key = put_missing_next(keys, missing_key)
        if params.splitter == RANDOM_SPLITS and high - has_missing > low:
            draw_seed = derive(derive(node.seed, _THRESHOLD_DRAWS), column)
            drawn = draw_sides(keys, values, kind, low, high - has_missing, draw_seed)
            low, high, missing_key = 0, 1 + has_missing, 2
        if node.n_outputs > 1 and params.criterion == SQUARED_ERROR and kind == THRESHOLD:
            by_row = _ROWS_PER_KEY_FOR_COUNTING * (high - low) > node.n_rows
        size = count_column(scratch, node, low, high, params.min_samples_leaf > 1, by_row)
    entries = scratch.entries[: unsigned(size)]
    n_known = size
    while entries[unsigned(n_known - 1)] >> 32 == missing_key:
        n_known -= 1

    if params.splitter == GAIN_RATIO_SPLITS:
        rated = scratch.splits[1 + column]
        rated.column, rated.kind, rated.first_right = column, kind, -1
        min_weight = max(params.min_samples_leaf, node.min_side)
        rate_column(scratch, node, min_weight, values[: info.n_values], entries[:n_known], rated)
        return True
    if kind == MULTIWAY:
        gain, host = score_branches(
            scratch, node, params.criterion, params.min_samples_leaf, entries, n_known < size
        )
        if gain > best.gain + node.tolerance:
            best.gain, best.column, best.kind = gain, column, kind
            best.operand, best.missing, best.first_right = info.n_values, host, -1
        return True

    # A threshold is tried with the missing values last, then first. To a subset they are a category.
    is_free_subset = kind == SUBSET and np.isnan(drawn)
    for attempt in range(1 if is_free_subset or n_known == size else 2):
        run = scratch.spare[: unsigned(size)]
        if is_free_subset:
            order_by_target(scratch, node, entries)
        elif attempt == 1:
            for position in range(size):
                source = position + n_known
                run[position] = entries[unsigned(source if source < size else source - size)]
        else:
            run = entries
        gain, last = scan(scratch, node, params, run, best.gain, by_row)
        if last < 0:
            continue
        best.gain, best.column, best.kind = gain, column, kind
        best.missing, best.first_right = 1 - attempt if n_known < size else -1, -1
        if is_free_subset:
            _record_subset(best, scratch, node, run, last, missing_key)
        elif max(run[last], run[last + 1]) >> 32 == missing_key:
            best.kind, best.last_left, best.missing = THRESHOLD, info.n_values - 1, 1
            best.operand = info.n_values if info.is_category else ABOVE_ALL
        elif np.isnan(drawn):
            best.last_left, best.first_right = run[last] >> 32, run[last + 1] >> 32
        else:
            best.operand = drawn
            best.last_left = last_rank_up_to(values, 0, info.n_values - 1, drawn)
    return True


@inlined
def _record_subset(
    split: Any, scratch: Scratch, node: CurrentNode, run: np.ndarray, last: int, missing_key: int
) -> None:
    """Categories that the node has not seen take branch 0, so the heavier side goes there."""
    left, seen, on_left = 0.0, 0, 0
    for position in range(len(run)):
        bit, is_left = 1 << (run[position] >> 32), position <= last
        left += scratch.items[low_half(run[position])].weight * is_left
        seen, on_left = seen | bit, on_left | bit * is_left
    on_right = seen ^ on_left
    # A tie is settled by the categories, so that it does not depend on how they were ordered.
    is_lighter = (2 * left < node.weight) | (2 * left == node.weight) & (on_left > on_right)
    lighter = on_left if is_lighter else on_right
    split.missing, split.first_right = lighter >> missing_key & 1, -1
    split.operand = lighter & ~(1 << missing_key) | 1 << MISSING_BIT
