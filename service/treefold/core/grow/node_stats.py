"""Turn a node's rows into items, and record its value and impurity."""

from typing import Any

import numpy as np

from treefold.core.data.targets import Targets
from treefold.core.grow.params import ENTROPY, GINI, SQUARED_ERROR, GrowthParams
from treefold.core.grow.scratch import CurrentNode, Scratch
from treefold.core.jit.kernel import inlined, signed, unsigned
from treefold.core.tree.nodes import Tree

_TIE = 1e-10


@inlined
def compute_node_stats(
    targets: Targets, params: GrowthParams, scratch: Scratch, tree: Tree, visit: Any
) -> CurrentNode:
    """Write the node's value from `stats.value_start` on, and fill in the rest of `stats`."""
    rows = scratch.rows[unsigned(visit.start) : unsigned(visit.stop)]
    weights, stats = (
        scratch.weights[unsigned(visit.start) :],
        tree.stats[unsigned(visit.node)],
    )
    slots, values = tree.slots[stats.value_start :], tree.values[stats.value_start :]
    n_outputs, criterion = len(targets.slot_start) - 1, params.criterion
    if criterion == SQUARED_ERROR:
        weight, impurity = _centre_numbers(targets.numbers, scratch, rows, weights, slots, values)
        n_values = width = n_outputs
        tolerance = _TIE * impurity
    else:
        if criterion == GINI and n_outputs == 1 and targets.slot_start[1] == 2:
            n_values = _weigh_two_classes(targets.labels[0], scratch, rows, weights, slots, values)
            width = 1
        else:
            parent = tree.stats[unsigned(visit.parent)]
            among = (
                tree.slots[parent.value_start : parent.value_stop]
                if visit.node
                else scratch.all_slots
            )
            n_values = weigh_classes(targets.labels, among, scratch, rows, weights, slots, values)
            # Two classes' Gini impurity is twice the variance of either one's indicator.
            width = 1 if criterion == GINI and n_outputs == 1 and n_values == 2 else n_values
            if n_values > n_outputs:
                _itemise_classes(targets.labels, scratch, rows, weights, width)
        for slot in range(width):
            scratch.totals[slot] = values[slot + n_values - width]
        weight, impurity = to_shares(values[:n_values], n_outputs, criterion)
        tolerance = _TIE * weight
    stats.weight = weight
    stats.impurity = impurity / weight
    stats.n_rows = len(rows)
    stats.value_stop = stats.value_start + n_values
    min_side = params.min_weight_fraction_leaf * tree.stats[0].weight * n_outputs * (1 - _TIE)
    return CurrentNode(
        visit.seed,
        len(rows),
        n_outputs,
        width,
        weight * n_outputs,
        impurity,
        tolerance,
        min_side,
    )


@inlined
def _centre_numbers(
    numbers: np.ndarray,
    scratch: Scratch,
    rows: np.ndarray,
    weights: np.ndarray,
    slots: np.ndarray,
    means: np.ndarray,
) -> tuple[float, float]:
    n_rows = len(rows)
    weight = squares = 0.0
    for output in range(len(numbers)):
        target, items = numbers[output], scratch.items[output * n_rows :]
        # Summing around a member keeps large targets precise, and equal ones exactly equal.
        anchor = target[rows[0]]
        weight = offset = 0.0
        for place in range(n_rows):
            items[place].amount = target[rows[place]] - anchor
            weight += weights[place]
            offset += weights[place] * items[place].amount
        offset /= weight
        total = 0.0
        for place in range(n_rows):
            deviation = items[place].amount - offset
            amount = weights[place] * deviation
            items[place].weight = weights[place]
            items[place].amount = amount
            total += amount
            squares += amount * deviation
        if len(numbers) > 1:
            scratch.item_slot[output * n_rows : (output + 1) * n_rows] = output
            for place in range(n_rows):
                scratch.row_amounts[place, output] = items[place].amount
        scratch.totals[output] = total
        slots[output] = output
        means[output] = anchor + offset
    return weight, squares / len(numbers)


@inlined
def _weigh_two_classes(
    labels: np.ndarray,
    scratch: Scratch,
    rows: np.ndarray,
    weights: np.ndarray,
    slots: np.ndarray,
    sums: np.ndarray,
) -> int:
    items = scratch.items
    first = second = 0.0
    for place in range(len(rows)):
        weight = weights[place]
        amount = weight * labels[rows[place]]
        items[place].weight = weight
        items[place].amount = amount
        first += weight - amount
        second += amount
    slots[0], sums[0] = 0, first
    last = int(first > 0)
    slots[last], sums[last] = 1, second
    return last + int(second > 0)


@inlined
def weigh_classes(
    labels: np.ndarray,
    among: np.ndarray,
    scratch: Scratch,
    rows: np.ndarray,
    weights: np.ndarray,
    slots: np.ndarray,
    sums: np.ndarray,
) -> int:
    """List the classes that the rows have, all of which must be `among` those slots."""
    # Rows take turns among four sums, so that one need not wait for the last.
    turns = scratch.class_weight
    for output in range(len(labels)):
        target = labels[output]
        for place in range(len(rows)):
            turns[unsigned(4 * signed(target[rows[place]]) + (place & 3))] += weights[place]
    n_present = 0
    for position in range(len(among)):
        slot, total = among[position], 0.0
        for turn in range(4):
            total += turns[unsigned(4 * signed(slot) + turn)]
            turns[unsigned(4 * signed(slot) + turn)] = 0.0
        slots[unsigned(n_present)], sums[unsigned(n_present)] = slot, total
        scratch.local_slot[slot] = n_present
        n_present += total > 0
    return n_present


@inlined
def _itemise_classes(
    labels: np.ndarray, scratch: Scratch, rows: np.ndarray, weights: np.ndarray, width: int
) -> None:
    for output in range(len(labels)):
        target = labels[output]
        items, item_slot = (
            scratch.items[output * len(rows) :],
            scratch.item_slot[output * len(rows) :],
        )
        for place in range(len(rows)):
            local = scratch.local_slot[target[rows[place]]]
            item_slot[place] = local
            items[place].weight = weights[place]
            items[place].amount = weights[place] * (local if width == 1 else 1)


@inlined
def to_shares(sums: np.ndarray, n_outputs: int, criterion: int) -> tuple[float, float]:
    weight = 0.0
    for slot in range(len(sums)):
        weight += sums[slot]
    weight /= n_outputs
    if len(sums) == n_outputs:
        sums[:] = 1.0
        return weight, 0.0
    impurity = 0.0
    for slot in range(len(sums)):
        share = sums[slot] / weight
        impurity += sums[slot] * (-np.log2(share) if criterion == ENTROPY else 1 - share)
        sums[slot] = share
    return weight, impurity / n_outputs
