import io
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

from tests.core.predict.test_shap import answers_for
from tests.support.samples import fit, mixed_matrix, training_data
from treefold.errors import InvalidInput
from treefold.learning.model.file import load_model, save_model
from treefold.learning.model.model import Model
from treefold.learning.onnx import ensemble
from treefold.learning.onnx.export import to_onnx
from treefold.learning.onnx.graph import Graph
from treefold.learning.onnx.inputs import add_matrix
from treefold.tables.features.encoder import Encoder, MatrixColumn
from treefold.tables.features.feature import Feature

# Some of these are what the graph would like to call its own values.
NAMES = ["prediction", "constant_0", "before", "größe <1>", "Concat_1"]


def model_of(kind, algorithm, n_levels=5, **params):
    random = np.random.default_rng(3)
    matrix, is_category = mixed_matrix(random, 600)
    matrix[:, 4] = np.where(np.isnan(matrix[:, 4]), np.nan, random.integers(0, n_levels, 600))
    training = training_data(matrix, answers_for(kind, matrix, random), is_category)
    labels = [f"c{code:03}" for code in range(n_levels)]
    features = [Feature(name, "number") for name in NAMES[:4]]
    outputs = [
        Feature(f"y{number}", "number")
        if training.targets.is_regression
        else Feature(f"y{number}", "category", list("abcd"[:size]))
        for number, size in enumerate(np.diff(training.targets.slot_start))
    ]
    encoder = Encoder([*features, Feature(NAMES[4], "category", labels)])
    model = Model(encoder, outputs, fit(training, algorithm, **params), algorithm, None)

    rows = random.permuted(matrix, axis=0)
    for column in range(4):  # Some values lie on a threshold, and some one float above it.
        nodes = model.ensemble.trees.nodes
        edges = nodes["operand"][(nodes["column"] == column) & (nodes["operand"] < 1e300)][:50]
        rows[: 2 * len(edges), column] = np.append(edges, np.nextafter(edges, np.inf))
    return model, rows


def check_equal(model, rows):
    content = to_onnx(model)
    onnx.checker.check_model(content, full_check=True)
    labels = model.encoder.features[4].categories
    texts = [
        ("", "new")[row % 2] if np.isnan(code) else labels[int(code)]
        for row, code in enumerate(rows[:, 4])
    ]
    feed = {name: rows[:, [place]] for place, name in enumerate(NAMES)}
    feed[NAMES[4]] = np.array(texts, object)[:, None]
    results = onnxruntime.InferenceSession(content).run(None, feed)
    values = model.predict_values(rows)
    answers = results if model.is_regression else results[::2]
    assert [each.tolist() for each in answers] == model.answers(values)
    if not model.is_regression:
        assert np.array_equal(np.hstack(results[1::2]), values)
    return values


def test_a_stored_tree_whose_leaves_lack_their_zeros_is_exported_whole():
    model, rows = model_of("numbers", "cart", max_depth=2)
    trees = model.ensemble.trees
    n_gone = trees.n_slots + 1  # All of the first leaf's values, and one of the next.
    sparse = replace(
        trees,
        value_start=np.maximum(trees.value_start, n_gone) - n_gone,
        slots=trees.slots[n_gone:],
        values=trees.values[n_gone:],
    )
    stored = replace(model, ensemble=replace(model.ensemble, trees=sparse))
    save_model(stored, file := io.BytesIO())
    loaded = load_model(io.BytesIO(file.getvalue()))
    assert len(loaded.ensemble.trees.values) == len(trees.values)
    assert np.array_equal(check_equal(loaded, rows), stored.predict_values(rows))


@pytest.mark.parametrize(
    ("kind", "algorithm", "n_levels", "params"),
    [
        ("four", "cart", 32, {"max_depth": 6}),
        ("four", "id3", 40, {}),
        ("two", "id3", 70, {"pruning": "reduced_error"}),
        ("number", "cart", 5, {"categorical_split": "multiway"}),
        ("numbers", "extra_trees", 32, {"n_estimators": 10}),
        ("number", "random_forest", 40, {"n_estimators": 90, "max_depth": 4}),
        ("labels", "random_forest", 5, {"n_estimators": 90, "min_samples_leaf": 5}),
        ("labels", "voting_forest", 5, {"n_estimators": 6, "max_depth": 3}),
        ("four", "random_forest", 5, {"n_estimators": 20, "min_samples_split": 380}),
        ("four", "cart", 5, {"min_samples_split": 1000}),
    ],
)
def test_onnx_runtime_gives_the_same_bits(kind, algorithm, n_levels, params):
    check_equal(*model_of(kind, algorithm, n_levels, **params))


@pytest.mark.parametrize(("positive", "threshold"), [("b", None), ("b", 0.5), ("a", 0.25)])
def test_ties_and_thresholds_fall_as_in_the_service(positive, threshold):
    model, rows = model_of("two", "voting_forest", n_estimators=4)
    values = check_equal(replace(model, positive_class=positive, threshold=threshold), rows)
    assert (values[:, 0] == (threshold or 0.5)).any()


@pytest.mark.parametrize("labels", [[False, True], [3, 7], [0.5, 2.0], ["é", "ü"]])
def test_labels_keep_their_type(labels):
    model, rows = model_of("two", "cart", max_depth=3)
    check_equal(replace(model, outputs=[Feature("y", "category", labels)]), rows)


def test_the_parts_of_a_date_follow_the_calendar():
    days = np.arange("1599-12-01", "2401-03-01", dtype="datetime64[D]").astype("datetime64[ms]")
    moments = pd.DatetimeIndex(np.concatenate([days, days - 1, days + 3_600_000 * 13]))
    feature = Feature("when", "datetime")
    encoder = Encoder([feature])
    vars(encoder)["columns"] = [
        MatrixColumn(feature, part) for part in ("month", "weekday", "hour")
    ]
    proto = onnx.helper.make_model(
        onnx.GraphProto(name="dates"),
        ir_version=10,
        opset_imports=[onnx.helper.make_opsetid("", 21)],
    )
    graph = Graph(proto.graph, ["when"])
    graph.give(add_matrix(graph, encoder), "parts", onnx.TensorProto.DOUBLE, 3)
    seconds = np.append(moments.asi8 / 1000, np.nan)[:, None]
    [parts] = onnxruntime.InferenceSession(proto.SerializeToString()).run(None, {"when": seconds})
    assert np.array_equal(parts[:-1].T, [moments.month, moments.day_of_week, moments.hour])
    assert np.isnan(parts[-1]).all()


def test_a_model_too_large_for_protobuf_is_refused(monkeypatch):
    model, _ = model_of("four", "random_forest", n_estimators=30, min_samples_leaf=3)
    size = len(to_onnx(model))
    monkeypatch.setattr(ensemble, "MAX_BYTES", size)
    with pytest.raises(InvalidInput, match="2 GB at most"):
        to_onnx(model)
    monkeypatch.setattr(ensemble, "MAX_BYTES", size * 3 // 2)
    assert len(to_onnx(model)) == size
