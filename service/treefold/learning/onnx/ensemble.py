"""An ensemble as a `TreeEnsemble`, followed by the sum of its votes.

An ONNX leaf holds one number, and a runtime may add trees up in any order, which can turn a tie.
So each tree gives the number of a line in a table of votes, and a `Scan` adds those lines up in
the order of the trees, as the service does.
"""

import numpy as np
from onnx import AttributeProto, NodeProto, TensorProto, helper, numpy_helper

from treefold.core.predict.ensemble import Ensemble
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import LEAF, MISSING_BIT, MULTIWAY, SUBSET
from treefold.core.tree.trace import count_branches
from treefold.errors import InvalidInput
from treefold.learning.onnx.graph import ML_DOMAIN, Graph

# Protobuf holds under 2 GiB in a message. The rest is left for the inputs and the labels.
MAX_BYTES = 2_000_000_000
# Upper bounds, with each whole number as a tag and a varint.
_BYTES_PER_TEST, _BYTES_PER_LEAF = 31, 12
_BRANCH_LEQ, _BRANCH_MEMBER = 0, 6
_CHUNK = 1 << 18


def add_ensemble(graph: Graph, matrix: str, model: Ensemble, n_levels: np.ndarray) -> str:
    """Give what `model.predict` does. `n_levels` counts each column's categories."""
    trees = model.trees
    nodes, n_trees = trees.nodes, trees.n_trees
    is_leaf = nodes["kind"] == LEAF
    # A node of n branches becomes a chain of n - 1 tests. A tree needs one even if it is a leaf.
    n_tests = np.maximum(count_branches(nodes) - 1, 0)
    n_tests[trees.roots] = np.maximum(n_tests[trees.roots], 1)
    members = _member_masks(nodes[nodes["kind"] == SUBSET], n_levels)
    lines, n_lines = _number_lines(trees, is_leaf)
    _check_size(
        _BYTES_PER_TEST * int(n_tests.sum())
        + _BYTES_PER_LEAF * len(lines)
        + 8 * (int(np.bitwise_count(members).sum()) + len(members))
        + 8 * n_lines * int(trees.slot_start[-1])
    )

    ensemble = graph.add("TreeEnsemble", matrix, domain=ML_DOMAIN, n_targets=n_trees)
    _set_tests(ensemble, trees, is_leaf, n_tests)
    if len(members):
        _set_tensor(ensemble, "membership_values", _list_members(members))
    n_leaves = np.add.reduceat(is_leaf, trees.roots.astype(np.int64), dtype=np.int64)
    _set_numbers(ensemble, "leaf_targetids", np.repeat(np.arange(n_trees), n_leaves))
    _set_tensor(ensemble, "leaf_weights", lines.astype(np.float64))
    table = _table_of_votes(trees, is_leaf, lines, n_lines)
    values = graph.apply("Div", _add_up(graph, ensemble.output[0], table), float(model.divisor))
    if model.base is not None:
        values = graph.apply("Add", values, model.base)
    if model.link == "softmax":
        return graph.apply("Softmax", values, axis=1)
    return graph.apply("Exp", values) if model.link == "exp" else values


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise InvalidInput(
            "not_exportable",
            f"This model would take about {n_bytes / 1e9:.1f} GB as ONNX, and an ONNX file holds "
            "2 GB at most. Train fewer or smaller trees, or download format=joblib.",
        )


def _set_tests(
    ensemble: NodeProto, trees: NodeTable, is_leaf: np.ndarray, n_tests: np.ndarray
) -> None:
    """A chain's test `i` sends a row down branch `i`, or else on to the next test or last branch."""
    first_test = np.cumsum(n_tests, dtype=np.int32) - n_tests
    place = np.where(is_leaf, np.cumsum(is_leaf, dtype=np.int32) - 1, first_test)
    owner = np.repeat(np.arange(len(is_leaf), dtype=np.int32), n_tests)
    tests = np.arange(len(owner), dtype=np.int32)
    nodes, step = trees.nodes[owner], tests - first_test[owner]
    is_subset, is_last = nodes["kind"] == SUBSET, step == n_tests[owner] - 1
    # A subset lists the categories of branch 1, so its sides are the other way round.
    true_branch = step + is_subset
    false_branch = np.where(is_subset | is_leaf[owner], 0, step + 1)
    true_child, false_child = nodes["child"] + true_branch, nodes["child"] + false_branch

    _set_numbers(ensemble, "tree_roots", first_test[trees.roots])
    _set_numbers(ensemble, "nodes_featureids", nodes["column"])
    _set_numbers(ensemble, "nodes_truenodeids", place[true_child])
    _set_numbers(ensemble, "nodes_trueleafs", is_leaf[true_child])
    _set_numbers(ensemble, "nodes_falsenodeids", np.where(is_last, place[false_child], tests + 1))
    _set_numbers(ensemble, "nodes_falseleafs", is_last & is_leaf[false_child])
    _set_numbers(ensemble, "nodes_missing_value_tracks_true", nodes["missing"] == true_branch)
    modes = np.where(is_subset, np.uint8(_BRANCH_MEMBER), np.uint8(_BRANCH_LEQ))
    _set_tensor(ensemble, "nodes_modes", modes)
    splits = np.where(nodes["kind"] == MULTIWAY, step, nodes["operand"])
    _set_tensor(ensemble, "nodes_splits", splits)


def _member_masks(subsets: np.ndarray, n_levels: np.ndarray) -> np.ndarray:
    """MISSING_BIT matches no code, but it stays for the sake of ONNX Runtime.

    That fails on an empty set, and unrolls a set of small codes into a chain of tests.
    """
    known = (1 << n_levels[subsets["column"]]) - 1
    return subsets["operand"].astype(np.int64) & (known | 1 << MISSING_BIT)


def _list_members(masks: np.ndarray) -> np.ndarray:
    """Each mask's codes, and then a NaN."""
    end = MISSING_BIT + 1
    mask_bytes = (masks | 1 << end).astype("<i8").view(np.uint8)
    codes = np.flatnonzero(np.unpackbits(mask_bytes, bitorder="little")) & 63
    return np.where(codes == end, np.nan, codes)


def _number_lines(trees: NodeTable, is_leaf: np.ndarray) -> tuple[np.ndarray, int]:
    """Each leaf's line in the table. Leaves that give one slot a whole vote share that slot's."""
    starts, n_slots = trees.value_start[:-1][is_leaf].astype(np.int64), int(trees.slot_start[-1])
    is_cast = trees.votes != 0
    is_whole = np.add.reduceat(is_cast, starts, dtype=np.int32) == 1
    is_whole &= np.add.reduceat(trees.votes, starts) == 1
    slot = np.maximum.reduceat(trees.slots * is_cast, starts)
    n_own = np.cumsum(~is_whole)
    return np.where(is_whole, slot, n_slots + n_own - 1), n_slots + int(n_own[-1])


def _table_of_votes(
    trees: NodeTable, is_leaf: np.ndarray, lines: np.ndarray, n_lines: int
) -> np.ndarray:
    table = np.zeros((n_lines, trees.slot_start[-1]))
    table[np.repeat(lines, np.diff(trees.value_start)[is_leaf]), trees.slots] = trees.votes
    return table


def _add_up(graph: Graph, lines_by_tree: str, table: np.ndarray) -> str:
    before, lines, votes, after = map(graph.name, ("before", "lines", "votes", "after"))
    shape = ["N", table.shape[1]]
    add_one_tree = helper.make_graph(
        [
            helper.make_node("Gather", [graph.constant(table), lines], [votes]),
            helper.make_node("Add", [before, votes], [after]),
        ],
        "add_one_tree",
        [
            helper.make_tensor_value_info(before, TensorProto.DOUBLE, shape),
            helper.make_tensor_value_info(lines, TensorProto.INT32, ["N"]),
        ],
        [helper.make_tensor_value_info(after, TensorProto.DOUBLE, shape)],
    )
    n_rows = graph.apply("Shape", lines_by_tree, end=1)
    zeros = graph.apply(
        "ConstantOfShape",
        graph.apply("Concat", n_rows, [table.shape[1]], axis=0),
        value=numpy_helper.from_array(np.zeros(1)),
    )
    by_row = graph.apply("Transpose", graph.apply("Cast", lines_by_tree, to=TensorProto.INT32))
    return graph.apply("Scan", zeros, by_row, body=add_one_tree, num_scan_inputs=1)


def _set_numbers(node: NodeProto, name: str, numbers: np.ndarray) -> None:
    """In chunks, between which other threads get their turn."""
    attribute = node.attribute.add(name=name, type=AttributeProto.INTS)
    for start in range(0, len(numbers), _CHUNK):
        attribute.ints.extend(numbers[start : start + _CHUNK].astype(np.int64))


def _set_tensor(node: NodeProto, name: str, array: np.ndarray) -> None:
    attribute = node.attribute.add(name=name, type=AttributeProto.TENSOR)
    attribute.t.CopyFrom(numpy_helper.from_array(array))
