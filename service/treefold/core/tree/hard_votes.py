"""Hard voting: a node gives its whole vote to its commonest class."""

import numpy as np

from treefold.core.jit.kernel import inlined, kernel, signed


@inlined
def commonest(
    slots: np.ndarray,
    values: np.ndarray,
    start: int,
    stop: int,
    slot_start: np.ndarray,
    output: int,
) -> int:
    """The entry of a target's commonest class, the first class in a tie; -1 if there is none."""
    winner = -1
    for entry in range(signed(start), signed(stop)):
        if slot_start[output] <= slots[entry] < slot_start[output + 1] and (
            winner < 0
            or values[entry] > values[winner]
            or (values[entry] == values[winner] and slots[entry] < slots[winner])
        ):
            winner = entry
    return winner


@kernel
def to_hard_votes(
    starts: np.ndarray,
    leaf_map: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    slot_start: np.ndarray,
    votes: np.ndarray,
) -> None:
    """Give each node's whole vote to its commonest class."""
    votes[:] = 0.0
    for node in range(len(starts)):
        for output in range(len(slot_start) - 1):
            winner = commonest(slots, values, starts[node], leaf_map[node], slot_start, output)
            if winner >= 0:
                votes[winner] = 1.0
