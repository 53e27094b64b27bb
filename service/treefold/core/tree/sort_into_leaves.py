"""Find the leaves of many rows in one tree, by dividing the rows among each node's branches.

Where a tree has about as many rows as leaves, or more, this takes a third of the time of a walk: a
node's test is read once, and then runs along one column.
"""

import numpy as np

from treefold.core.jit.kernel import inlined, kernel, low_half, signed, unsigned
from treefold.core.tree.nodes import LEAF, MISSING_BIT, MULTIWAY, SUBSET, THRESHOLD

# So few cells are worth a copy without the other rows, which then stays in the processor's cache.
_CACHED_CELLS = 1 << 18
# The rows that have reached a node lie from `start` to `stop`, and take `branch` or a later one.
_VISIT = np.dtype([(name, np.uint64) for name in ("node", "branch", "start", "stop")], align=True)


class LeafFinder:
    """For the same rows in any number of trees, on any thread."""

    def __init__(self, matrix: np.ndarray, rows: np.ndarray) -> None:
        if len(rows) * matrix.shape[1] <= _CACHED_CELLS:
            matrix, rows = matrix.T.take(rows, axis=1).T, np.arange(len(rows))
        self._columns = np.require(matrix.T, np.float64, ["C", "W"])
        # A row's place among `rows` in the high half, and its number in the low half.
        self._entries = np.arange(len(rows), dtype=np.uint64) << unsigned(32) | unsigned(rows)

    def leaves_in(self, nodes: np.ndarray) -> np.ndarray:
        """The tree must not share rows between branches."""
        leaves, pending = np.empty(len(self._entries), np.uint32), np.empty(len(nodes) + 1, _VISIT)
        pending[0] = 0, 0, 0, len(leaves)
        _sort_into_leaves(nodes, self._columns, self._entries.copy(), pending, leaves)
        return leaves


@kernel
def _sort_into_leaves(
    nodes: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
    pending: np.ndarray,
    leaves: np.ndarray,
) -> None:
    n_pending = 1
    while n_pending:
        n_pending -= 1
        visit = pending[unsigned(n_pending)]
        position, branch, start, stop = visit.node, visit.branch, visit.start, visit.stop
        node = nodes[position]
        if node.kind == LEAF:
            for place in range(start, stop):
                leaves[entries[place] >> unsigned(32)] = position
            continue
        column, operand, middle = columns[node.column], node.operand, start
        takes_missing = node.missing == branch
        # Each loop tests without a jump, since the rows of a node go either way at random.
        if node.kind == THRESHOLD and takes_missing:
            for place in range(start, stop):
                value = column[low_half(entries[place])]
                middle = _move_ahead(entries, place, middle, not value > operand)
        elif node.kind == THRESHOLD:
            for place in range(start, stop):
                value = column[low_half(entries[place])]
                middle = _move_ahead(entries, place, middle, value <= operand)
        elif node.kind == SUBSET:
            taken, missing_code = ~signed(operand), np.float64(MISSING_BIT + takes_missing)
            for place in range(start, stop):
                value = column[low_half(entries[place])]
                code = signed(value if value < missing_code else missing_code)
                middle = _move_ahead(entries, place, middle, taken >> code & 1)
        else:
            for place in range(start, stop):
                value = column[low_half(entries[place])]
                is_taken = (value == branch) | (takes_missing & np.isnan(value))
                middle = _move_ahead(entries, place, middle, is_taken)
        if node.kind == MULTIWAY and branch + 2 < operand:
            visit.branch = branch + unsigned(1)
        else:
            visit.node, visit.branch = node.child + branch + unsigned(1), 0
        visit.start = middle
        n_pending += middle < stop
        visit = pending[unsigned(n_pending)]
        visit.node, visit.branch, visit.start, visit.stop = node.child + branch, 0, start, middle
        n_pending += start < middle


@inlined
def _move_ahead(entries: np.ndarray, place: int, middle: int, is_taken: int) -> int:
    """The entries before `middle` take the branch. Gives the new middle."""
    entries[place], entries[middle] = entries[middle], entries[place]
    return middle + unsigned(is_taken)
