import numpy as np
import pytest

from treefold.core.predict.rank_coded import GROUP, code_nodes, code_rows
from treefold.core.tree.node_table import NodeTable
from treefold.core.tree.nodes import ABOVE_ALL, LEAF, NODE, THRESHOLD

RANDOM = np.random.default_rng(0)
THRESHOLDS = {
    "one": [0.0],
    "only for the missing": [ABOVE_ALL],
    "even": np.arange(50) / 10,
    "bell": [*RANDOM.normal(size=300), ABOVE_ALL],
    "long tail": np.exp(RANDOM.normal(size=300) * 20),
    "crowded at the top": -np.exp(RANDOM.normal(size=300) * 3),
    "too far apart to subtract": [-1.7e308, -1.0, 1.0, 1.6e308, 1.7e308],
    "too close to divide by": np.arange(5) * 5e-324,
}


def stumps(thresholds):
    n_trees = len(thresholds)
    nodes = np.array([(np.inf, place, 0, LEAF, 0) for place in range(3 * n_trees)], NODE)
    nodes[::3] = [(each, 3 * tree + 1, 0, THRESHOLD, 0) for tree, each in enumerate(thresholds)]
    return NodeTable(
        roots=np.arange(0, len(nodes), 3, dtype=np.uint32),
        nodes=nodes,
        weight=np.ones(len(nodes), np.float32),
        impurity=np.zeros(len(nodes), np.float32),
        value_start=np.append(0, np.cumsum(nodes["kind"] == LEAF)).astype(np.uint32),
        slots=np.zeros(2 * n_trees, np.uint16),
        values=np.ones(2 * n_trees),
        decreases=np.zeros((n_trees, 1)),
        depths=np.ones(n_trees, np.uint32),
        slot_start=np.arange(2),
        is_category=np.zeros(1, np.bool_),
        hard_voting=False,
    )


@pytest.mark.parametrize("name", THRESHOLDS)
def test_a_value_s_rank_is_the_number_of_thresholds_below_it(name):
    thresholds = np.sort(THRESHOLDS[name])
    beside = [np.nextafter(thresholds, end) for end in (-ABOVE_ALL, ABOVE_ALL)]
    values = np.concatenate([thresholds, *beside, [-ABOVE_ALL, -0.0, ABOVE_ALL]])
    rows = code_rows(code_nodes(stumps(thresholds), 1), values[:, None])
    cells = rows.cells.reshape(-1, 2, GROUP)[:, 0].ravel()[: len(values)]
    assert (cells == 64 * np.searchsorted(thresholds, values)).all()
