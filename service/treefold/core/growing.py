"""The one growth loop."""

import numpy as np

from treefold.core.compiling import inlined, kernel, signed, unsigned
from treefold.core.nodes import FACTS, LEAF, NODE, Tree, make_leaf, n_branches
from treefold.core.partitioning import partition
from treefold.core.randomness import derive
from treefold.core.ranks import RankedColumns
from treefold.core.sampling import Population, draw_sample
from treefold.core.splitting import choose_split
from treefold.core.summarising import summarise
from treefold.core.tallying import gather_keys
from treefold.core.targets import Targets
from treefold.core.workspace import Rules, Workspace, allocate

# A cut works its gains out anew, to within this share of the root's impurity.
_ROUNDING = 1e-9


class Grower:
    """Grows trees one after another in the same memory: a tree is valid until the next is grown."""

    def __init__(
        self, columns: RankedColumns, targets: Targets, rules: Rules, population: Population
    ) -> None:
        self._columns, self._targets, self._rules = columns, targets, rules
        self._population = population
        self._draws = np.empty(len(population.rows), np.uint32)
        self._allocate(room=1)

    def _allocate(self, room: int) -> None:
        columns, targets = self._columns, self._targets
        n_sampled = min(len(self._population.rows), self._population.n_draws)
        self._room = room
        self._work = allocate(
            columns.n_rows, n_sampled, len(columns.info), targets.n_outputs, targets.n_slots, room
        )
        n_nodes = (2 * n_sampled + 1) * room
        n_values = n_nodes * min(targets.n_slots, 4 * targets.n_outputs) + targets.n_slots + 1
        self._table = Tree(
            np.empty(n_nodes, NODE),
            np.empty(n_nodes, FACTS),
            np.empty(n_values, np.uint16),
            np.empty(n_values),
        )

    def grow(self, seed: int) -> Tree:
        while True:
            work, table = self._work, self._table
            size = draw_sample(self._population, seed, self._draws, work.rows, work.weights)
            n_nodes, n_values = _grow(
                self._columns, self._targets, self._rules, work, table, size, seed
            )
            if n_nodes:
                nodes, facts, slots, values = table
                return Tree(nodes[:n_nodes], facts[:n_nodes], slots[:n_values], values[:n_values])
            self._allocate(4 * self._room)


@inlined
def _insert(leaders: np.ndarray, priority: float) -> None:
    """Best-first growth makes splits in falling order of priority, so only the leaders count."""
    place = len(leaders) - 1
    while place and leaders[place - 1] < priority:
        leaders[place] = leaders[place - 1]
        place -= 1
    leaders[place] = priority


@kernel
def _grow(
    columns: RankedColumns,
    targets: Targets,
    rules: Rules,
    work: Workspace,
    tree: Tree,
    n_rows: int,
    seed: int,
) -> tuple[int, int]:
    """Give the numbers of nodes and values, or zeros if a table or a stack has run out of room."""
    root = work.pending[0]
    root.node = root.parent = root.start = root.constant = 0
    root.stop = root.top = n_rows
    root.seed, root.priority = seed, np.inf
    leaders, cutoff = work.leaders[: rules.n_leaders], -np.inf
    leaders[:] = -np.inf
    tree.facts[0].depth = 0
    n_pending, n_nodes, n_values = 1, 1, 0
    fewest_to_split = max(rules.min_samples_split, 2 * rules.min_samples_leaf)
    while n_pending:
        n_pending -= 1
        visit = work.pending[unsigned(n_pending)]
        position, start, stop, top = visit.node, visit.start, visit.stop, visit.top
        node, facts, seed = (
            tree.nodes[unsigned(position)],
            tree.facts[unsigned(position)],
            visit.seed,
        )
        make_leaf(node, position)
        if start == stop:  # A category that no row brings here predicts what its parent would.
            parent = tree.facts[visit.parent]
            facts.weight = facts.impurity = facts.n_rows = 0
            facts.value_start, facts.value_stop = parent.value_start, parent.value_stop
            continue
        if n_values + len(work.totals) >= len(tree.values):
            return 0, 0
        rows = work.rows[unsigned(start) : unsigned(stop)]
        facts.value_start = n_values
        summary = summarise(
            targets, rules, work, rows, work.weights[unsigned(start) :], tree, facts
        )
        n_values = signed(facts.value_stop)
        is_too_small = len(rows) < fewest_to_split or summary.weight < 2 * summary.min_side
        if summary.impurity <= 0 or is_too_small or facts.depth >= rules.max_depth:
            continue
        if min(visit.priority, summary.impurity) + summary.tolerance < cutoff:
            continue

        constant = choose_split(columns, rules, work, summary, rows, seed, visit.constant)
        split = work.splits[0]
        # The cut that follows growth applies this limit exactly; here it only saves work.
        needed = rules.min_impurity_decrease * tree.facts[0].weight * (1 - 1e-6)
        if split.kind == LEAF or split.gain + summary.tolerance < needed:
            continue
        priority = min(visit.priority, split.gain)
        if len(leaders) and priority > leaders[-1]:
            _insert(leaders, priority)
            cutoff = leaders[-1] - _ROUNDING * tree.facts[0].weight * tree.facts[0].impurity
        node.kind, node.column, node.operand = split.kind, split.column, split.operand
        node.child = n_nodes
        width = n_branches(node)
        info = columns.info[unsigned(split.column)]
        gather_keys(columns, info, rows, work.keys)
        has_room = n_nodes + width <= len(tree.nodes) and n_pending + width <= len(work.pending)
        if not (has_room and partition(work, split, info.n_values, start, stop, top)):
            return 0, 0

        bounds = work.level_order[0]
        largest = most_rows = 0
        for branch in range(width - 1, -1, -1):
            visit = work.pending[unsigned(n_pending)]
            visit.node, visit.parent = n_nodes + branch, position
            visit.start, visit.stop = bounds[branch], bounds[branch + 1]
            visit.top, visit.priority = max(top, bounds[width]), priority
            visit.seed, visit.constant = derive(seed, branch), constant
            tree.facts[unsigned(visit.node)].depth = facts.depth + 1
            if visit.stop - visit.start > most_rows:
                largest, most_rows = branch, visit.stop - visit.start
            n_pending += 1
        node.missing = largest if split.missing < 0 else split.missing
        n_nodes += width
    return n_nodes, n_values
