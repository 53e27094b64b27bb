"""Pack grown trees into a node table."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treefold.core.jit.kernel import inlined, kernel, signed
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
    packed = _Packed(
        roots=np.empty(n_trees, np.uint32),
        nodes=np.empty(0, NODE),
        weight=np.empty(0, np.float32),
        impurity=np.empty(0, np.float32),
        value_start=np.zeros(1, np.uint32),
        slots=np.empty(0, np.uint16),
        values=np.empty(0),
        decreases=np.zeros((n_trees, len(is_category))),
        depths=np.empty(n_trees, np.uint32),
    )
    n_nodes = n_values = 0
    for number, (tree, leaf_map) in enumerate(trees):
        root, sources = n_nodes, np.empty(len(tree.nodes), np.uint32)
        n_nodes, n_values = _pack(tree, leaf_map, sources, packed, number, root)
        if n_nodes > len(packed.nodes) or n_values > len(packed.values):
            n_to_come = n_trees - number - 1
            room = 1 + 1.25 * n_to_come / (number + 1)
            _resize(packed, int(n_nodes * room), int(n_values * room))
            _pack(tree, leaf_map, sources, packed, number, root)
    _resize(packed, n_nodes, n_values)
    return NodeTable(*packed, slot_start, is_category, hard_voting)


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


@inlined
def _list_kept(tree: Tree, leaf_map: np.ndarray, sources: np.ndarray) -> tuple[int, int]:
    sources[0] = 0
    position, size, n_values = 0, 1, 0
    while position < size:
        source = sources[position]
        node = tree.nodes[source]
        if node.kind != LEAF and leaf_map[node.child] == node.child:
            for child in range(node.child, node.child + n_branches(node)):
                sources[size] = child
                size += 1
        else:
            n_values += signed(tree.stats[source].value_stop - tree.stats[source].value_start)
        position += 1
    return size, n_values


@kernel
def _pack(
    tree: Tree, leaf_map: np.ndarray, sources: np.ndarray, packed: _Packed, number: int, root: int
) -> tuple[int, int]:
    """Give the numbers of nodes and values with this tree. It is written only if they fit."""
    roots, nodes, weight, impurity, value_start, slots, values, decreases, depths = packed
    size, n_own_values = _list_kept(tree, leaf_map, sources)
    n_values = signed(value_start[root])
    if root + size > len(nodes) or n_values + n_own_values > len(values):
        return root + size, n_values + n_own_values
    next_child = level_stop = root + 1
    depth = 0
    for position in range(root, root + size):
        if position == level_stop:
            depth, level_stop = depth + 1, next_child
        source = sources[position - root]
        node, stats = tree.nodes[source], tree.stats[source]
        weight[position], impurity[position] = stats.weight, stats.impurity
        value_start[position] = n_values
        if node.kind != LEAF and leaf_map[node.child] == node.child:
            nodes[position] = node
            nodes[position].child = next_child
            next_child += n_branches(node)
            decreases[number, node.column] += impurity_decrease(tree, signed(source))
        else:
            make_leaf(nodes[position], position)
            for entry in range(stats.value_start, stats.value_stop):
                slots[n_values], values[n_values] = tree.slots[entry], tree.values[entry]
                n_values += 1
    roots[number], depths[number], value_start[root + size] = root, depth, n_values
    return root + size, n_values
