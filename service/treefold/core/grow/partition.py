"""Send a node's rows down its branches, keeping their order.

Two branches share their parent's place on the row stack, and borrow the space above `top`:

    before  | a B c D e | ...  top
    after   | a c e | B D | ...  top

More branches, or rows that go down several, are laid out anew from `top` on.
"""

from typing import Any

import numpy as np

from treefold.core.grow.scratch import Scratch
from treefold.core.jit.kernel import inlined, signed, unsigned
from treefold.core.tree.nodes import MULTIWAY, SHARED, SUBSET, THRESHOLD


@inlined
def partition(
    scratch: Scratch, split: Any, missing_rank: int, start: int, stop: int, top: int
) -> bool:
    """Partition the rows by their ranks in `scratch.keys`; False if the stack is too small.

    Branch `b` then owns the stack from `branch_starts[b]` to `branch_starts[b + 1]`.
    """
    keys = scratch.keys[: unsigned(stop - start)]
    if split.kind == MULTIWAY or split.missing == SHARED:
        return _lay_out(scratch, split, keys, missing_rank, start, top)
    if top + len(keys) >= len(scratch.rows):
        return False
    rows, weights = scratch.rows[unsigned(start) :], scratch.weights[unsigned(start) :]
    right_rows, right_weights = scratch.rows[unsigned(top) :], scratch.weights[unsigned(top) :]
    is_subset, last_left = split.kind == SUBSET, split.last_left
    mask = int(split.operand) if is_subset else 0
    missing_branch = max(split.missing, 0)
    n_right = 0
    for place in range(len(keys)):
        key, row, weight = signed(keys[place]), rows[place], weights[place]
        branch = mask >> (key & 63) & 1 if is_subset else int(key > last_left)
        rows[unsigned(place - n_right)] = right_rows[unsigned(n_right)] = row
        weights[unsigned(place - n_right)] = right_weights[unsigned(n_right)] = weight
        n_right += missing_branch if key == missing_rank else branch
    n_left = len(keys) - n_right
    for place in range(n_right):
        rows[unsigned(n_left + place)] = right_rows[place]
        weights[unsigned(n_left + place)] = right_weights[place]
    bounds = scratch.branch_starts
    bounds[0], bounds[1], bounds[2] = start, start + n_left, stop
    return True


@inlined
def _lay_out(
    scratch: Scratch, split: Any, keys: np.ndarray, missing_rank: int, start: int, top: int
) -> bool:
    n_branches = 2 if split.kind == THRESHOLD else int(split.operand)
    bounds, ends, shares = scratch.branch_starts, scratch.branch_ends, scratch.branch_weights
    for branch in range(n_branches + 1):
        ends[branch], shares[branch] = 0, 0.0
    known_weight = 0.0
    for place in range(len(keys)):
        key = signed(keys[place])
        if key == missing_rank:
            key = n_branches if split.missing == SHARED else split.missing
        elif split.kind == THRESHOLD:
            key = int(key > split.last_left)
        keys[place] = key
        ends[key] += 1
        shares[key] += scratch.weights[start + place]
        known_weight += scratch.weights[start + place] * (key < n_branches)
    bounds[0] = top
    for branch in range(n_branches):
        size = ends[branch] + (ends[n_branches] if ends[branch] else 0)
        ends[branch], bounds[branch + 1] = bounds[branch], bounds[branch] + size
    if bounds[n_branches] > len(scratch.rows):
        return False
    for place in range(len(keys)):
        key, row, weight = (
            signed(keys[place]),
            scratch.rows[start + place],
            scratch.weights[start + place],
        )
        is_shared = key == n_branches
        for branch in range(0 if is_shared else key, n_branches if is_shared else key + 1):
            if shares[branch] > 0:
                scratch.rows[ends[branch]] = row
                scratch.weights[ends[branch]] = (
                    weight * shares[branch] / known_weight if is_shared else weight
                )
                ends[branch] += 1
    return True
