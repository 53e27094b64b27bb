"""Pack grown trees into a node table."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treefold.core.jit.kernel import kernel, signed
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import LEAF, NODE, Tree, impurity_decrease, make_leaf, n_branches


class _Packed(NamedTuple):
    """One tree's part of each of these fields of a NodeTable."""

    nodes: np.ndarray
    weight: np.ndarray
    impurity: np.ndarray
    value_start: np.ndarray
    slots: np.ndarray
    values: np.ndarray
    decreases: np.ndarray


_JOINED = ("roots", *_Packed._fields, "depths")


def pack(
    tree: Tree,
    leaf_map: np.ndarray,
    slot_start: np.ndarray,
    is_category: np.ndarray,
    hard_voting: bool,
) -> NodeTable:
    """Keep what a leaf map leaves of a grown tree."""
    sources = np.empty(len(tree.nodes), np.uint32)
    size, n_values = _list_kept(tree, leaf_map, sources)
    arrays = _Packed(
        nodes=np.empty(size, NODE),
        weight=np.empty(size, np.float32),
        impurity=np.empty(size, np.float32),
        value_start=np.empty(size + 1, np.uint32),
        slots=np.empty(n_values, np.uint16),
        values=np.empty(n_values),
        decreases=np.zeros((1, len(is_category))),
    )
    depth = _pack(tree, leaf_map, sources, arrays)
    roots, depths = np.zeros(1, np.uint32), np.array([depth], np.uint32)
    return NodeTable(roots, *arrays, depths, slot_start, is_category, hard_voting)


def join(parts: Iterable[NodeTable], n_parts: int) -> NodeTable:
    """Join tables as they arrive, into arrays that are sized ahead, so that none is held twice."""
    arrays: dict[str, np.ndarray] = {}
    ends = dict.fromkeys(_JOINED, 0)
    for part in parts:
        n_trees, n_nodes, n_values = ends["roots"], ends["nodes"], ends["values"]
        if max(n_nodes + len(part.nodes), n_values + len(part.values)) >= 2**32:
            raise ValueError("A model holds at most 2^32 nodes; use fewer or smaller trees.")
        for name in _JOINED:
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
def _pack(tree: Tree, leaf_map: np.ndarray, sources: np.ndarray, packed: _Packed) -> int:
    """Give the tree's depth."""
    nodes, weight, impurity, value_start, slots, values, decreases = packed
    next_child, n_values = 1, 0
    depth, level_stop = 0, 1
    for position in range(len(nodes)):
        if position == level_stop:
            depth, level_stop = depth + 1, next_child
        source = sources[position]
        node, stats = tree.nodes[source], tree.stats[source]
        weight[position], impurity[position] = stats.weight, stats.impurity
        value_start[position] = n_values
        if node.kind != LEAF and leaf_map[node.child] == node.child:
            nodes[position] = node
            nodes[position].child = next_child
            next_child += n_branches(node)
            decreases[0, node.column] += impurity_decrease(tree, signed(source))
        else:
            make_leaf(nodes[position], position)
            for entry in range(stats.value_start, stats.value_stop):
                slots[n_values], values[n_values] = tree.slots[entry], tree.values[entry]
                n_values += 1
    value_start[len(nodes)] = n_values
    return depth
