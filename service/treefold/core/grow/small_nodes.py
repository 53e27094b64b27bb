"""Score several columns of a small node side by side, one in each lane of a vector.

Most nodes have few rows. Their time would go to starting and ending loops, which lanes share.

`scratch.lane_keys` has a line for each row. A key is a float whose lowest bits are the row's rank and
then its place in the node. Its high bits are constant, or its category's mean, so that sorting the
keys gives the order whose cuts are worth trying.
"""

from typing import Any, NamedTuple

import numpy as np

from treefold.core.data.ranks import RankedColumns, rank_mask, word_of_row
from treefold.core.grow.params import BEST_SPLITS, ENTROPY, GINI, GrowthParams
from treefold.core.grow.scratch import MAX_ROWS_IN_LANES, CurrentNode, Scratch
from treefold.core.grow.threshold_scan import LIGHTEST_SIDE
from treefold.core.jit.kernel import inlined, signed, unsigned
from treefold.core.jit.simd_lanes import (
    LANES,
    all_lanes,
    bits_in,
    in_order,
    load_lanes,
    store_lanes,
    where,
    with_lane,
)
from treefold.core.tree.nodes import MAX_BRANCHES, MAX_SUBSET_LEVELS

_PLACE_BITS = 8
_PLACE = (1 << _PLACE_BITS) - 1
_CATEGORY = MAX_BRANCHES - 1
_CATEGORY_AND_PLACE = _CATEGORY << _PLACE_BITS | _PLACE
# Low bits on their own would make subnormal floats, which a processor may be set to read as zero.
_HIGH_BITS, _NEAR_ZERO = 1 << 62, 1e-300


def _sorting_networks() -> tuple[np.ndarray, np.ndarray]:
    """Knuth's merge exchange for each number of rows: the pairs to order, and where each list ends."""
    pairs, stops = [], [0]
    for size in range(1, MAX_ROWS_IN_LANES + 1):
        steps = [1 << bit for bit in reversed(range((size - 1).bit_length()))]
        for step in steps:
            rounds = [(step, 0), *((far - step, step) for far in steps if far > step)]
            for distance, side in rounds:
                pairs += [(at, at + distance) for at in range(size - distance) if at & step == side]
        stops.append(len(pairs))
    return np.array(pairs, np.uint8), np.array(stops)


_PAIRS, _PAIR_STOPS = _sorting_networks()


class LaneScores(NamedTuple):
    """Each field has a lane for each of `scratch.lane_columns`."""

    varies: Any
    is_scored: Any  # Not where a column has to be tried on its own.
    gain: Any
    last: Any  # The position of the last row on the left of the best cut.


@inlined
def fits_lanes(params: GrowthParams, node: CurrentNode) -> bool:
    is_plain = params.splitter == BEST_SPLITS and params.criterion != ENTROPY
    is_plain &= node.n_outputs == 1 and node.min_side == 0 and not params.multiway
    return is_plain and node.n_rows <= MAX_ROWS_IN_LANES


@inlined
def no_scores() -> LaneScores:
    return LaneScores(all_lanes(-1), all_lanes(0), all_lanes(0), all_lanes(0))


@inlined
def score_lanes(
    columns: RankedColumns,
    params: GrowthParams,
    scratch: Scratch,
    node: CurrentNode,
    rows: np.ndarray,
) -> LaneScores:
    starts = widths = masks = missing = is_subset = all_lanes(0)
    for lane in range(LANES):
        info = columns.info[unsigned(scratch.lane_columns[lane])]
        starts = with_lane(starts, lane, info.rank_start)
        widths = with_lane(widths, lane, info.rank_bytes)
        masks = with_lane(masks, lane, rank_mask(info))
        missing = with_lane(missing, lane, info.n_values)
        has_subsets = info.is_category & (info.n_values <= MAX_SUBSET_LEVELS)
        is_subset = with_lane(is_subset, lane, -signed(has_subsets))
    low, high = all_lanes(np.inf), all_lanes(0)
    for place in range(node.n_rows):
        words = all_lanes(0)
        for lane in range(LANES):
            word = word_of_row(columns, bits_in(starts, lane), bits_in(widths, lane), rows[place])
            words = with_lane(words, lane, word)
        keys = _as_keys(words & masks)
        low, high = where(low > keys, keys, low), where(keys > high, keys, high)
        store_lanes(scratch.lane_keys, place, keys | all_lanes(place))

    varies, is_complete = high > low, _as_keys(missing) > high
    # Two categories need no order. With more, two classes or one number order them by their means.
    is_unordered = is_subset & ((high - low) > _one_rank())
    is_scored = is_subset | is_complete
    if node.width > 1:
        is_scored = where(is_unordered, all_lanes(0), is_scored)
    if not _any(varies & is_scored):
        return LaneScores(varies, is_scored, all_lanes(0), all_lanes(0))
    if node.width == 1 and _any(is_unordered):
        _lead_with_means(scratch, node.n_rows, is_unordered)
    _sort(scratch.lane_keys, node.n_rows)
    gain, last = _scan(scratch, node, params)
    return LaneScores(varies, is_scored, gain, last)


@inlined
def entry_in_lane(scratch: Scratch, lane: int, position: int, is_subset: bool) -> int:
    """A sorted key, as the entry that counting its column would have given."""
    key = scratch.lane_keys[unsigned(position), unsigned(lane)]
    return (key >> _PLACE_BITS & (_CATEGORY if is_subset else 0xFFFFFFFF)) << 32 | key & _PLACE


@inlined
def _as_keys(ranks: Any) -> Any:
    return ranks << all_lanes(_PLACE_BITS) | all_lanes(_HIGH_BITS)


@inlined
def _one_rank() -> Any:
    return _as_keys(all_lanes(1)) - _as_keys(all_lanes(0))


@inlined
def _any(mask: Any) -> bool:
    bits = 0
    for lane in range(LANES):
        bits |= bits_in(mask, lane)
    return bits != 0


@inlined
def _cell(scratch: Scratch, place: int, lane: int) -> Any:
    category = scratch.lane_keys[place, lane] >> _PLACE_BITS & _CATEGORY
    return scratch.lane_cells[unsigned(category * LANES + lane)]


@inlined
def _lead_with_means(scratch: Scratch, n_rows: int, wanted: Any) -> None:
    for place in range(n_rows):
        weight, amount = scratch.items[place].weight, scratch.items[place].amount
        for lane in range(LANES):
            cell = _cell(scratch, place, lane)
            cell.weight, cell.amount = cell.weight + weight, cell.amount + amount
    for place in range(n_rows):
        weights = amounts = all_lanes(0)
        for lane in range(LANES):
            cell = _cell(scratch, place, lane)
            weights = with_lane(weights, lane, cell.weight)
            amounts = with_lane(amounts, lane, cell.amount)
        means = amounts / weights + all_lanes(_NEAR_ZERO)
        keys = load_lanes(scratch.lane_keys, place)
        led = means ^ (means ^ keys) & all_lanes(_CATEGORY_AND_PLACE)
        store_lanes(scratch.lane_keys, place, where(wanted, led, keys))
    for place in range(n_rows):
        for lane in range(LANES):
            cell = _cell(scratch, place, lane)
            cell.weight = cell.amount = 0.0


@inlined
def _sort(keys: np.ndarray, n_rows: int) -> None:
    for pair in range(_PAIR_STOPS[unsigned(n_rows - 1)], _PAIR_STOPS[unsigned(n_rows)]):
        low, high = _PAIRS[unsigned(pair), 0], _PAIRS[unsigned(pair), 1]
        less, greater = in_order(load_lanes(keys, low), load_lanes(keys, high))
        store_lanes(keys, low, less)
        store_lanes(keys, high, greater)


@inlined
def _scan(scratch: Scratch, node: CurrentNode, params: GrowthParams) -> tuple[Any, Any]:
    """As in threshold_scan.py, with each gain from the squared sums of the two sides."""
    keys, items, totals, sums = scratch.lane_keys, scratch.items, scratch.totals, scratch.lane_sums
    weight, all_squares = all_lanes(node.weight), 0.0
    for slot in range(node.width):
        store_lanes(sums, slot, all_lanes(0))
        all_squares += totals[slot] * totals[slot]
    mean, unsplit = all_lanes(totals[0] / node.weight), all_lanes(all_squares / node.weight)
    scale = all_lanes(node.weight * (2 if params.criterion == GINI else 1))
    left = left_amount = left_squares = overlap = last = all_lanes(0)
    best = none = all_lanes(-np.inf)
    for position in range(node.n_rows - params.min_samples_leaf):
        weights = amounts = earlier = whole = all_lanes(0)
        if node.width == 1:
            for lane in range(LANES):
                item = items[unsigned(keys[position, lane] & _PLACE)]
                weights = with_lane(weights, lane, item.weight)
                amounts = with_lane(amounts, lane, item.amount)
            left, left_amount = left + weights, left_amount + amounts
            right, excess = weight - left, left_amount - left * mean
            gain = scale * excess * excess / (left * right)
        else:
            for lane in range(LANES):
                place = unsigned(keys[position, lane] & _PLACE)
                slot, added = scratch.item_slot[place], items[place].weight
                weights = with_lane(weights, lane, added)
                earlier = with_lane(earlier, lane, sums[slot, lane])
                whole = with_lane(whole, lane, totals[slot])
                sums[slot, lane] += added
            left, overlap = left + weights, overlap + weights * whole
            left_squares = left_squares + weights * (earlier + earlier + weights)
            right = weight - left
            right_squares = all_lanes(all_squares) - overlap - overlap + left_squares
            gain = (left_squares * right + right_squares * left) / (left * right) - unsplit
        change = (load_lanes(keys, position) ^ load_lanes(keys, position + 1)) & all_lanes(~_PLACE)
        is_allowed = (right > all_lanes(LIGHTEST_SIDE * node.weight)) & (weight > right)
        is_allowed = is_allowed & all_lanes(-signed(position + 1 >= params.min_samples_leaf))
        gain = where(where(change, is_allowed, all_lanes(0)), gain, none)
        last = where(gain > best + all_lanes(node.tolerance), all_lanes(position), last)
        best = in_order(best, gain)[1]
    return best, last
