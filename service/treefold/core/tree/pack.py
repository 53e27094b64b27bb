"""Pack grown trees into a node table."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treefold.core.jit.kernel import kernel, signed, unsigned
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import LEAF, NODE, Tree, impurity_decrease, make_leaf, n_branches


class _Packed(NamedTuple):
    """These fields of a NodeTable."""

    roots: np.ndarray
    nodes: np.ndarray
    weight: np.ndarray
    impurity: np.ndarray
    value_start: np.ndarray
    slots: np.ndarray
    values: np.ndarray
    decreases: np.ndarray
    depths: np.ndarray


class Truncated(NamedTuple):
    tree: Tree
    leaf_map: np.ndarray


def pack(
    trees: Iterable[Truncated],
    n_trees: int,
    slot_start: np.ndarray,
    is_category: np.ndarray,
    hard_voting: bool,
) -> NodeTable:
    """Keep what each leaf map leaves of its grown tree, before the next tree is asked for."""
    n_nodes = n_values = 0
    for number, (tree, leaf_map) in enumerate(trees):
        most_nodes, most_values = n_nodes + len(tree.nodes), n_values + _most_values(tree)
        room = 1 + 1.25 * (n_trees - number - 1) / (number + 1)
        sizes = int(most_nodes * room), int(most_values * room)
        if number == 0:
            packed = _allocate(n_trees, len(is_category), *sizes)
        elif most_nodes > len(packed.nodes) or most_values > len(packed.values):
            _resize(packed, *sizes)
        sources = np.empty(len(tree.nodes), np.uint32)
        n_nodes, n_values = _pack(tree, leaf_map, sources, packed, number, n_nodes, n_values)
    _resize(packed, n_nodes, n_values)
    return NodeTable(*packed, slot_start, is_category, hard_voting)


def _most_values(tree: Tree) -> int:
    """Empty branches share their parent's values, which are then packed once for each."""
    return int(
        tree.stats["value_stop"].sum(dtype=np.int64) - tree.stats["value_start"].sum(dtype=np.int64)
    )


def _allocate(n_trees: int, n_columns: int, n_nodes: int, n_values: int) -> _Packed:
    """Pages that are never written take no memory."""
    return _Packed(
        roots=np.empty(n_trees, np.uint32),
        nodes=np.empty(n_nodes, NODE),
        weight=np.empty(n_nodes, np.float32),
        impurity=np.empty(n_nodes, np.float32),
        value_start=np.empty(n_nodes + 1, np.uint32),
        slots=np.empty(n_values, np.uint16),
        values=np.empty(n_values),
        decreases=np.zeros((n_trees, n_columns)),
        depths=np.empty(n_trees, np.uint32),
    )


def _resize(packed: _Packed, n_nodes: int, n_values: int) -> None:
    for array in (packed.nodes, packed.weight, packed.impurity):
        array.resize(n_nodes, refcheck=False)
    packed.value_start.resize(n_nodes + 1, refcheck=False)
    packed.slots.resize(n_values, refcheck=False)
    packed.values.resize(n_values, refcheck=False)


def join(parts: Iterable[NodeTable], n_parts: int) -> NodeTable:
    """Join tables as they arrive, into arrays that are sized ahead, so that none is held twice."""
    arrays: dict[str, np.ndarray] = {}
    ends = dict.fromkeys(_Packed._fields, 0)
    for part in parts:
        n_trees, n_nodes, n_values = ends["roots"], ends["nodes"], ends["values"]
        if max(n_nodes + len(part.nodes), n_values + len(part.values)) >= 2**32:
            raise ValueError("A model holds at most 2^32 nodes; use fewer or smaller trees.")
        for name in _Packed._fields:
            added = getattr(part, name)
            start = n_nodes if name == "value_start" else ends[name]
            stop = ends[name] = start + len(added)
            if name not in arrays:  # Pages that are never written take no memory.
                arrays[name] = np.empty((stop * n_parts * 5 // 4, *added.shape[1:]), added.dtype)
            if stop > len(arrays[name]):
                arrays[name].resize((stop, *added.shape[1:]), refcheck=False)
            # NumPy copies records field by field, and plain bytes many times faster.
            arrays[name][start:stop].view(np.uint8)[...] = added.view(np.uint8)
        arrays["roots"][n_trees : ends["roots"]] += n_nodes
        arrays["nodes"]["child"][n_nodes : ends["nodes"]] += n_nodes
        arrays["value_start"][n_nodes : ends["value_start"]] += n_values
    for name, array in arrays.items():
        array.resize((ends[name], *array.shape[1:]), refcheck=False)
    return replace(part, **arrays)  # type: ignore[arg-type]


@kernel
def _pack(
    tree: Tree,
    leaf_map: np.ndarray,
    sources: np.ndarray,
    packed: _Packed,
    number: int,
    root: int,
    n_values: int,
) -> tuple[int, int]:
    """Write the tree level by level, and give the numbers of nodes and values with it."""
    roots, nodes, weight, impurity, value_start, slots, values, decreases, depths = packed
    sources[0] = 0
    position, depth = root, 0
    next_child = level_stop = root + 1
    while position < next_child:
        if position == level_stop:
            depth, level_stop = depth + 1, next_child
        source, at = sources[unsigned(position - root)], unsigned(position)
        node, stats = tree.nodes[source], tree.stats[source]
        weight[at], impurity[at], value_start[at] = stats.weight, stats.impurity, n_values
        if node.kind != LEAF and leaf_map[node.child] == node.child:
            nodes[at] = node
            nodes[at].child = next_child
            for branch in range(n_branches(node)):
                sources[unsigned(next_child - root)] = node.child + branch
                next_child += 1
            decreases[number, node.column] += impurity_decrease(tree, signed(source))
        else:
            make_leaf(nodes[at], position)
            for entry in range(stats.value_start, stats.value_stop):
                slots[unsigned(n_values)] = tree.slots[entry]
                values[unsigned(n_values)] = tree.values[entry]
                n_values += 1
        position += 1
    roots[number], depths[number], value_start[position] = root, depth, n_values
    return position, n_values
