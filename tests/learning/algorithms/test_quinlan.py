"""ID3 and C4.5."""

import gzip
import io
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.io import arff

from tests.support.samples import fit, mixed_matrix, training_data
from treefold.core.tree.nodes import LEAF, MULTIWAY

WEKA_EXAMPLES = Path("/usr/share/doc/weka/examples")


def read_arff(path):
    """Training data with the categories that occur, read by SciPy rather than by Treefold."""
    packed = path.with_suffix(".arff.gz")
    text = (gzip.decompress(packed.read_bytes()) if packed.exists() else path.read_bytes()).decode()
    records, meta = arff.loadarff(io.StringIO(re.sub(r"[ \t]*,[ \t]*", ",", text).replace("'", "")))
    columns = []
    for name in meta.names():
        kind, declared = meta[name]
        cells = records[name]
        if kind == "nominal":
            present = [label.encode() for label in declared if label.encode() in cells]
            cells = [present.index(cell) if cell in present else np.nan for cell in cells]
        columns.append(cells)
    is_category = np.array(meta.types()[:-1]) == "nominal"
    return training_data(np.array(columns[:-1], float).T, np.array(columns[-1]), is_category)


def test_id3_gives_the_textbook_weather_tree(data):
    forest = fit(read_arff(data / "real/weather.nominal.arff"), "id3")
    outlook, humidity, windy = 0, 2, 3
    splits = forest.trees.nodes[forest.trees.nodes["kind"] != LEAF]
    assert splits["column"].tolist() == [outlook, humidity, windy]
    assert forest.trees.n_leaves == 5
    gain = forest.trees.impurity[0] - forest.trees.weight[1:4] @ forest.trees.impurity[1:4] / 14
    assert round(float(gain), 3) == 0.247


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "j48"),
    [
        ("weather.numeric", (5, 8, 14)),
        ("contact-lenses", (4, 7, 22)),
        ("iris", (5, 9, 147)),
        ("vote", (6, 11, 423)),
        ("labor", (3, 5, 50)),
        # J48 has one more leaf, with no rows, for a value that the file declares and never uses.
        ("soybean", (61 - 1, 93 - 1, 658)),
        ("diabetes", (20, 39, 646)),
    ],
)
def test_c45_matches_j48_in_leaves_nodes_and_rows_right(name, j48):
    training = read_arff(WEKA_EXAMPLES / f"{name}.arff")
    forest = fit(training, "c45")
    right = (forest.predict(training.matrix).argmax(axis=1) == training.targets.classes()).sum()
    assert (forest.trees.n_leaves, len(forest.trees.nodes), right) == j48


def test_c45_prefers_gain_ratio_where_id3_takes_the_many_valued_column():
    answers = np.repeat([0, 1], 20)
    nearly = np.where(np.arange(40) == 0, 1, answers)
    noise = np.arange(40) % 2
    training = training_data(
        np.column_stack([np.arange(40) // 2, nearly, noise]) * 1.0, answers, np.ones(3, bool)
    )
    assert [fit(training, name).trees.nodes["column"][0] for name in ("id3", "c45")] == [0, 1]


def test_c45_shares_a_missing_value_between_branches():
    cells = np.repeat([0, 1, np.nan], [30, 10, 4])[:, None]
    forest = fit(training_data(cells, np.repeat([0, 1, 1], [30, 10, 4]), np.array([True])), "c45")
    assert forest.trees.weight.tolist() == [44, 33, 11]
    expected = [[30 / 33, 3 / 33], [30 / 44, 14 / 44]]
    assert forest.predict(np.array([[0], [np.nan]])) == pytest.approx(np.array(expected))


def test_c45_cuts_no_gap_narrower_than_its_tolerance():
    answers = np.repeat([0, 1], 20)
    assert [
        fit(training_data(answers[:, None] * gap, answers), "c45").trees.n_leaves
        for gap in (9e-6, 2e-5)
    ] == [1, 2]


def test_lower_confidence_prunes_more_and_no_row_is_lost():
    random = np.random.default_rng(0)
    matrix, is_category = mixed_matrix(random, 4000)
    matrix[:, 1:3] %= 4
    is_category[1:3] = True
    answers = (np.nansum(matrix, axis=1) + random.normal(0, 2, 4000) > 4.5).astype(int)
    training = training_data(matrix, answers, is_category)
    settings = [
        {"pruning": None},
        {"confidence": 0.4},
        {"confidence": 0.01},
        {"subtree_raising": False},
    ]
    forests = [fit(training, "c45", **params) for params in settings]
    assert forests[0].trees.n_leaves > forests[1].trees.n_leaves > forests[2].trees.n_leaves > 1
    for forest in forests:
        assert forest.trees.weight[forest.trees.nodes["kind"] == LEAF].sum() == pytest.approx(
            4000, rel=1e-5
        )
        assert forest.predict(matrix).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("answers", [[0, 1, 2, 1], [0.5, 7.0, -2.0, 7.0]])
def test_multiway_sends_missing_values_to_the_branch_that_suits_them(answers):
    cells = np.tile([0, 1, 2, np.nan], 5)[:, None]
    training = training_data(cells, np.tile(answers, 5), np.array([True]))
    forest = fit(training, categorical_split="multiway")
    assert (
        forest.trees.nodes["kind"][0],
        forest.trees.nodes["missing"][0],
        forest.trees.n_leaves,
    ) == (
        MULTIWAY,
        1,
        3,
    )
    predictions = forest.predict(cells[:4])
    assert (
        predictions[:, 0] if training.targets.is_regression else predictions.argmax(1)
    ).tolist() == answers
