"""Exact path-dependent TreeSHAP, as an integral that Gauss-Legendre points settle exactly.

A *player* is a set of columns. Along the path to a leaf, let `z` be the product of the weight
shares at a player's splits, and `o` be 1 if the row follows them all and 0 if not. With

    f(t) = z (1 - t) + o t

the leaf gives the player `value * (o - z) / f(t) * (the product of every player's f(t))`,
integrated over t from 0 to 1. That is a polynomial of a degree below the number of players on the
path, so half as many points suffice. Every factor lies between 0 and 1, so depth costs no precision.

One walk serves all leaves. On the way down it keeps the product; on the way up it sums value
times product over a subtree, and credits that sum with the change that the branch above the
subtree made to `(o - z) / f(t)`. Along a path those changes add up to the leaf's own term.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from treefold.core.data.category_means import look_up_categories
from treefold.core.jit.kernel import inlined, kernel, signed, unsigned
from treefold.core.jit.simd_float import WIDTH, load, repeat, store, total
from treefold.core.jit.threads import blocks, ordered_map
from treefold.core.predict.ensemble import Ensemble
from treefold.core.tree.nodes import LEAF, n_branches
from treefold.core.tree.trace import EVERY_BRANCH, branch_taken, weight_of_branches

# How a row stands to a branch. One that has strayed before at this player's splits, or that is
# shared between the branches, fares the same with the player as without.
_INDIFFERENT, _STRAYS, _FOLLOWS = range(3)
# Rows that share one walk, and the most memory that their sums may take.
_MAX_ROWS, _MAX_SUM_BYTES = 32, 1 << 26
_TREE_BLOCKS = 8

_LEVEL = np.dtype(
    [
        ("node", np.int64),
        ("next_branch", np.int64),
        ("n_slots", np.int64),  # How many slots have a sum so far.
        ("weight", np.float64),  # Of all the node's branches.
        ("reach", np.float64),  # The product of all shares down to the node.
        ("z_above", np.float64),  # The `z` of the node's player before its split.
    ]
)


class Contributions(NamedTuple):
    base: np.ndarray  # (n_slots,): the prediction when nothing is known of a row
    values: np.ndarray  # (n_rows, n_players, n_slots)


class _Game(NamedTuple):
    nodes: np.ndarray
    weight: np.ndarray
    value_start: np.ndarray
    slots: np.ndarray
    votes: np.ndarray
    players: np.ndarray  # int64 (n_columns,)
    is_wanted: np.ndarray  # bool (n_slots,)


class _Walk(NamedTuple):
    """The state of one walk. Tables of Vec8s hold a value at each of WIDTH points."""

    levels: np.ndarray  # _LEVEL (n_levels,)
    z: np.ndarray  # float64 (n_players,)
    follows: np.ndarray  # uint8 (n_players, n_rows): `o`
    branches: np.ndarray  # int8 (n_levels, n_rows): each row's branch; EVERY_BRANCH if indifferent
    factors: np.ndarray  # Vec8s (3,), by stance: what the branch multiplies the product by
    credits: np.ndarray  # Vec8s (n_levels * 3,), by stance
    products: np.ndarray  # Vec8s (n_levels * n_rows,)
    sums: np.ndarray  # Vec8s (n_levels * n_slots * n_rows,), by a slot's place at its level
    slot_at: np.ndarray  # int64 (n_levels, n_slots)
    place_of: np.ndarray  # int64 (n_levels, n_slots); valid only where `slot_at` agrees


def contributions(
    ensemble: Ensemble,
    players: np.ndarray,
    matrix: np.ndarray,
    are_shares: bool,
    n_threads: int = 1,
) -> Contributions:
    """Shapley values of the predictions before the link. `players` numbers each column's from 0.

    Where each target's slots `are_shares` of 1, its first slot is worked out from the others.
    """
    trees, n_players = ensemble.trees, int(players.max()) + 1
    n_slots, n_trees = trees.n_slots, trees.n_trees
    matrix = look_up_categories(matrix, ensemble.category_values)
    firsts = trees.slot_start[:-1]
    is_wanted = np.ones(n_slots, np.bool_)
    is_wanted[firsts] = not are_shares
    game = _Game(trees.nodes, trees.weight, *trees.leaf_values, players.astype(np.int64), is_wanted)
    n_levels = int(trees.depths.max()) + 1

    def explain_block(task: tuple[range, range]) -> Contributions:
        rows, numbers = task
        cells = np.array(matrix[rows.start : rows.stop].T, np.float64, order="C")
        walk = _allocate(n_levels, n_players, n_slots, len(rows))
        found = Contributions(np.zeros(n_slots), np.zeros((n_players, n_slots, len(rows))))
        for tree in numbers:
            for points in _points(min(int(trees.depths[tree]), n_players)):
                _walk_tree(game, int(trees.roots[tree]), points, cells, walk, found)
        return found

    n_rows = int(np.clip(_MAX_SUM_BYTES // (n_levels * n_slots * WIDTH * 8), 1, _MAX_ROWS))
    tree_blocks = blocks(n_trees, -(-n_trees // _TREE_BLOCKS))
    tasks = [(rows, some) for rows in blocks(len(matrix), n_rows) for some in tree_blocks]
    base, values = np.zeros(n_slots), np.zeros((len(matrix), n_players, n_slots))
    for (rows, _), part in zip(tasks, ordered_map(explain_block, tasks, n_threads), strict=True):
        if rows.start == 0:
            base += part[0]
        values[rows.start : rows.stop] += part[1].transpose(2, 0, 1)
    if are_shares:
        values[..., firsts] -= np.add.reduceat(values, firsts, axis=2)
    base = base / ensemble.divisor + (0 if ensemble.base is None else ensemble.base)
    return Contributions(base, values / ensemble.divisor)


@cache
def _points(n_players: int) -> np.ndarray:
    """For each walk that a tree needs, a Vec8 of points and a Vec8 of their weights."""
    n_walks = max(1, -(-n_players // (2 * WIDTH)))
    points, weights = np.polynomial.legendre.leggauss(n_walks * WIDTH)
    return np.stack([(points + 1).reshape(-1, WIDTH), weights.reshape(-1, WIDTH)], axis=1) / 2


def _allocate(n_levels: int, n_players: int, n_slots: int, n_rows: int) -> _Walk:
    return _Walk(
        levels=np.empty(n_levels, _LEVEL),
        z=np.ones(n_players),
        follows=np.ones((n_players, n_rows), np.uint8),
        branches=np.empty((n_levels, n_rows), np.int8),
        factors=np.empty((3, WIDTH)),
        credits=np.zeros((n_levels * 3, WIDTH)),
        products=np.ones((n_levels * n_rows, WIDTH)),
        sums=np.empty((n_levels * n_slots * n_rows, WIDTH)),
        slot_at=np.zeros((n_levels, n_slots), np.int64),
        place_of=np.zeros((n_levels, n_slots), np.int64),
    )


@kernel
def _walk_tree(
    game: _Game,
    root: int,
    points: np.ndarray,
    cells: np.ndarray,
    walk: _Walk,
    found: Contributions,
) -> None:
    """Add these points' part of one tree's integrals to `found`, whose last axis is the rows."""
    base, values = found
    walk.levels[0].reach = total(load(points, 1))
    if game.nodes[root].kind == LEAF:
        _add_to_base(game, root, walk.levels[0].reach, base)
        return
    depth = 0
    _enter(game, root, cells, walk, depth)
    while True:
        level = walk.levels[unsigned(depth)]
        node = game.nodes[unsigned(level.node)]
        player = game.players[node.column]
        if level.next_branch < n_branches(node):
            branch = level.next_branch
            level.next_branch += 1
            child = node.child + branch
            share = game.weight[unsigned(child)] / level.weight
            if game.nodes[unsigned(child)].kind != LEAF:
                _weigh_branch(walk, depth, share, points)
                _descend(walk, depth, player, branch, share)
                depth += 1
                _enter(game, child, cells, walk, depth)
            elif _add_to_base(game, child, level.reach * share, base):
                _weigh_branch(walk, depth, share, points)
                _credit_leaf(game, child, walk, depth, branch, values[unsigned(player)])
        else:
            _restore_player(walk, depth, player)
            if depth == 0:
                return
            depth -= 1
            parent = game.nodes[unsigned(walk.levels[unsigned(depth)].node)]
            _credit_subtree(walk, depth, values[unsigned(game.players[parent.column])])


@inlined
def _add_to_base(game: _Game, leaf: int, reach: float, base: np.ndarray) -> bool:
    """True if the leaf votes for a wanted slot."""
    matters = False
    for entry in range(game.value_start[unsigned(leaf)], game.value_start[unsigned(leaf + 1)]):
        base[game.slots[entry]] += reach * game.votes[entry]
        matters |= game.is_wanted[game.slots[entry]] and game.votes[entry] != 0
    return matters


@inlined
def _enter(game: _Game, position: int, cells: np.ndarray, walk: _Walk, depth: int) -> None:
    level, node = walk.levels[unsigned(depth)], game.nodes[unsigned(position)]
    player = unsigned(game.players[node.column])
    level.node, level.next_branch, level.n_slots = position, 0, 0
    level.weight, level.z_above = weight_of_branches(node, game.weight), walk.z[player]
    column, follows, branches = cells[node.column], walk.follows[player], walk.branches[depth]
    for row in range(len(column)):
        branch = branch_taken(node, column[row])
        branches[row] = branch if follows[row] else EVERY_BRANCH


@inlined
def _stance(taken: int, branch: int) -> int:
    return signed(taken != EVERY_BRANCH) + signed(taken == branch)


@inlined
def _weigh_branch(walk: _Walk, depth: int, share: float, points: np.ndarray) -> None:
    """Fill in the branch's factors and credits."""
    t, one, kept = load(points, 0), repeat(1.0), repeat(share)
    z = repeat(walk.levels[unsigned(depth)].z_above)
    absent = z * (one - t)
    above, below = absent + t, kept * absent + t
    store(walk.factors, _INDIFFERENT, kept)
    store(walk.factors, _STRAYS, kept * absent / above)
    store(walk.factors, _FOLLOWS, below / above)
    # The changes in (o - z) / f(t), each over one denominator so that nothing cancels.
    weights = load(points, 1) / above
    store(walk.credits, 3 * depth + _STRAYS, weights / (t - one))
    store(walk.credits, 3 * depth + _FOLLOWS, weights * z * (one - kept) / below)


@inlined
def _descend(walk: _Walk, depth: int, player: int, branch: int, share: float) -> None:
    level, branches, follows = walk.levels[depth], walk.branches[depth], walk.follows[player]
    walk.z[unsigned(player)] = level.z_above * share
    walk.levels[unsigned(depth + 1)].reach = level.reach * share
    n_rows = len(branches)
    for row in range(n_rows):
        follows[row] = branches[row] == branch
        factor = load(walk.factors, _stance(branches[row], branch))
        line = depth * n_rows + row
        store(walk.products, line + n_rows, load(walk.products, line) * factor)


@inlined
def _restore_player(walk: _Walk, depth: int, player: int) -> None:
    """A row that was shared stays indifferent, as every split on a missing value shares it."""
    walk.z[unsigned(player)] = walk.levels[unsigned(depth)].z_above
    branches, follows = walk.branches[depth], walk.follows[player]
    for row in range(len(branches)):
        follows[row] = branches[row] != EVERY_BRANCH


@inlined
def _first_line_of_sums(walk: _Walk, depth: int, slot: int) -> int:
    """Where a slot's sums start at this level. Only slots that the subtree votes for have any."""
    level, slot_at = walk.levels[unsigned(depth)], walk.slot_at[depth]
    n_rows, place = walk.branches.shape[1], walk.place_of[depth, slot]
    is_new = place >= level.n_slots or slot_at[unsigned(place)] != slot
    if is_new:
        place = walk.place_of[depth, slot] = level.n_slots
        slot_at[unsigned(place)] = slot
        level.n_slots += 1
    first = (depth * len(slot_at) + place) * n_rows
    for row in range(n_rows if is_new else 0):
        store(walk.sums, first + row, repeat(0.0))
    return first


@inlined
def _credit_leaf(
    game: _Game, leaf: int, walk: _Walk, depth: int, branch: int, values: np.ndarray
) -> None:
    branches = walk.branches[depth]
    for entry in range(game.value_start[unsigned(leaf)], game.value_start[unsigned(leaf + 1)]):
        slot, vote = game.slots[entry], game.votes[entry]
        if not game.is_wanted[slot] or vote == 0:
            continue
        first, credited = _first_line_of_sums(walk, depth, signed(slot)), values[slot]
        for row in range(len(branches)):
            stance = _stance(branches[row], branch)
            product = load(walk.products, depth * len(branches) + row) * load(walk.factors, stance)
            credited[row] += _credit(walk, depth, stance, first + row, product * repeat(vote))


@inlined
def _credit_subtree(walk: _Walk, depth: int, values: np.ndarray) -> None:
    """Pass the sums of the level below up the branch that has just been walked."""
    branches, branch = walk.branches[depth], walk.levels[unsigned(depth)].next_branch - 1
    slot_at = walk.slot_at[depth + 1]
    for place in range(walk.levels[unsigned(depth + 1)].n_slots):
        source = ((depth + 1) * len(slot_at) + place) * len(branches)
        first, credited = _first_line_of_sums(walk, depth, slot_at[place]), values[slot_at[place]]
        for row in range(len(branches)):
            stance = _stance(branches[row], branch)
            credited[row] += _credit(
                walk, depth, stance, first + row, load(walk.sums, source + row)
            )


@inlined
def _credit(walk: _Walk, depth: int, stance: int, line: int, amount: Any) -> float:
    """Add a branch's amount to its node's sum, and give what the node's player earns by it."""
    store(walk.sums, line, load(walk.sums, line) + amount)
    return total(amount * load(walk.credits, 3 * depth + stance))
