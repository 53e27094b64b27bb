"""The one growth loop."""

from collections.abc import Iterator, Sequence

import numpy as np

from treefold.core.data.ranks import RankedColumns
from treefold.core.data.samples import Population, draw_sample
from treefold.core.data.targets import Targets
from treefold.core.grow.best_split import choose_split
from treefold.core.grow.column_counts import gather_keys
from treefold.core.grow.guide import NO_GUIDE, copy_node, keeps_split, restore_row_order
from treefold.core.grow.node_stats import compute_node_stats
from treefold.core.grow.params import GrowthParams
from treefold.core.grow.partition import partition
from treefold.core.grow.scratch import Scratch, allocate
from treefold.core.jit.kernel import inlined, kernel, signed, unsigned
from treefold.core.jit.random import derive
from treefold.core.jit.references import by_reference
from treefold.core.tree.nodes import LEAF, NODE, NODE_STATS, Tree, copy_tree, make_leaf, n_branches

# Truncation works its gains out anew, to within this share of the root's impurity.
_ROUNDING = 1e-9


class Grower:
    """Grows trees one after another in the same memory: a tree is valid until the next is grown."""

    def __init__(
        self, columns: RankedColumns, targets: Targets, params: GrowthParams, population: Population
    ) -> None:
        self._columns, self._targets, self._params = columns, targets, params
        self._population = population
        self._draws = np.empty(len(population.rows), np.uint32)
        self._allocate(room=1)

    def _allocate(self, room: int) -> None:
        columns, targets = self._columns, self._targets
        n_sampled = min(len(self._population.rows), self._population.n_draws)
        self._room = room
        self._scratch = allocate(
            columns.n_rows, n_sampled, len(columns.info), targets.n_outputs, targets.n_slots, room
        )
        n_nodes = (2 * n_sampled + 1) * room
        n_values = n_nodes * min(targets.n_slots, 4 * targets.n_outputs) + targets.n_slots + 1
        self._table = Tree(
            np.empty(n_nodes, NODE),
            np.empty(n_nodes, NODE_STATS),
            np.empty(n_values, np.uint16),
            np.empty(n_values),
        )

    def grow(self, seed: int) -> Tree:
        return self._grow_anew(seed, self._params)

    def grow_each(self, seed: int, leaf_sizes: Sequence[int]) -> Iterator[Tree]:
        """The tree for each `min_samples_leaf`, in rising order. See guide.py for which trees."""
        tree, sample = None, None
        for leaf_size in leaf_sizes:
            params = self._params._replace(min_samples_leaf=leaf_size)
            if tree:
                guide, sample = copy_tree(tree), sample or self._sample(seed)
                starts = np.full(len(guide.nodes), -1)
                restore_row_order(guide, leaf_size, self._scratch, *sample, starts)
                tree = self._try_to_grow(seed, params, len(sample[0]), guide)
            tree = tree or self._grow_anew(seed, params)
            yield tree

    def _sample(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        rows, weights = np.empty(len(self._draws) + 1, np.uint32), np.empty(len(self._draws) + 1)
        size = draw_sample(self._population, seed, self._draws, rows, weights)
        return rows[:size], weights[:size]

    def _grow_anew(self, seed: int, params: GrowthParams) -> Tree:
        while True:
            scratch = self._scratch
            size = draw_sample(self._population, seed, self._draws, scratch.rows, scratch.weights)
            if tree := self._try_to_grow(seed, params, size, NO_GUIDE):
                return tree
            self._allocate(4 * self._room)

    def _try_to_grow(self, seed: int, params: GrowthParams, size: int, guide: Tree) -> Tree | None:
        n_nodes, n_values = _grow(
            self._columns, self._targets, params, self._scratch, self._table, guide, size, seed
        )
        if not n_nodes:
            return None
        nodes, stats, slots, values = self._table
        return Tree(nodes[:n_nodes], stats[:n_nodes], slots[:n_values], values[:n_values])


@inlined
def _insert(top_gains: np.ndarray, priority: float) -> None:
    """Best-first growth makes splits in falling order of priority, so only the highest count."""
    place = len(top_gains) - 1
    while place and top_gains[place - 1] < priority:
        top_gains[place] = top_gains[place - 1]
        place -= 1
    top_gains[place] = priority


@kernel
def _grow(
    columns: RankedColumns,
    targets: Targets,
    params: GrowthParams,
    scratch: Scratch,
    tree: Tree,
    guide: Tree,
    n_rows: int,
    seed: int,
) -> tuple[int, int]:
    """Give the numbers of nodes and values, or zeros if a table or a stack has run out of room."""
    columns, params = by_reference(columns), by_reference(params)
    scratch, tree, guide = by_reference(scratch), by_reference(tree), by_reference(guide)
    root = scratch.pending[0]
    root.node = root.parent = root.start = root.constant = root.guide = 0
    root.stop = root.top = n_rows
    root.seed, root.priority = seed, np.inf
    top_gains, cutoff = scratch.top_gains[: params.n_top_gains], -np.inf
    top_gains[:] = -np.inf
    tree.stats[0].depth = 0
    n_pending, n_nodes, n_values = 1, 1, 0
    fewest_to_split = max(params.min_samples_split, 2 * params.min_samples_leaf)
    while n_pending:
        n_pending -= 1
        visit = scratch.pending[unsigned(n_pending)]
        position, start, stop, top = visit.node, visit.start, visit.stop, visit.top
        node, stats = tree.nodes[unsigned(position)], tree.stats[unsigned(position)]
        make_leaf(node, position)
        if start == stop:  # A category that no row brings here predicts what its parent would.
            parent = tree.stats[visit.parent]
            stats.weight = stats.impurity = stats.n_rows = 0
            stats.value_start, stats.value_stop = parent.value_start, parent.value_stop
            continue
        if n_values + len(scratch.totals) >= len(tree.values):
            return 0, 0
        stats.value_start = n_values
        rows = scratch.rows[unsigned(start) : unsigned(stop)]
        split, node_seed, constant = scratch.splits[0], visit.seed, visit.constant
        is_copied = keeps_split(guide, visit.guide, params.min_samples_leaf)
        in_guide = len(guide.nodes)
        if is_copied:
            in_guide = copy_node(guide, visit, scratch, tree)
            n_values = signed(stats.value_stop)
        else:
            current = compute_node_stats(targets, params, scratch, tree, visit)
            n_values = signed(stats.value_stop)
            is_too_small = current.n_rows < fewest_to_split or current.weight < 2 * current.min_side
            if current.impurity <= 0 or is_too_small or stats.depth >= params.max_depth:
                continue
            if min(visit.priority, current.impurity) + current.tolerance < cutoff:
                continue

            constant = choose_split(columns, params, scratch, current, rows, visit.constant)
            # The truncation that follows growth applies this limit exactly; here it only saves work.
            needed = params.min_impurity_decrease * tree.stats[0].weight * (1 - 1e-6)
            if split.kind == LEAF or split.gain + current.tolerance < needed:
                continue
        priority = min(visit.priority, split.gain)
        if len(top_gains) and priority > top_gains[-1]:
            _insert(top_gains, priority)
            cutoff = top_gains[-1] - _ROUNDING * tree.stats[0].weight * tree.stats[0].impurity
        node.kind, node.column, node.operand = split.kind, split.column, split.operand
        node.child = n_nodes
        width = n_branches(node)
        if n_nodes + width > len(tree.nodes) or n_pending + width > len(scratch.pending):
            return 0, 0
        if not is_copied:
            info = columns.info[unsigned(split.column)]
            gather_keys(columns, info, rows, scratch.keys)
            if not partition(scratch, split, info.n_values, start, stop, top):
                return 0, 0

        bounds = scratch.branch_starts
        largest = most_rows = 0
        for branch in range(width - 1, -1, -1):
            visit = scratch.pending[unsigned(n_pending)]
            visit.node, visit.parent, visit.guide = n_nodes + branch, position, in_guide + branch
            visit.start, visit.stop = bounds[branch], bounds[branch + 1]
            visit.top, visit.priority = max(top, bounds[width]), priority
            visit.seed, visit.constant = derive(node_seed, branch), constant
            tree.stats[unsigned(visit.node)].depth = stats.depth + 1
            if visit.stop - visit.start > most_rows:
                largest, most_rows = branch, visit.stop - visit.start
            n_pending += 1
        node.missing = largest if split.missing < 0 else split.missing
        n_nodes += width
    return n_nodes, n_values
