"""The portable file: real models arrive whole, and a changed file is refused or still works."""

import io
import json
import os
import zipfile
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

from tests.support.jobs import add_dataset, claim
from tests.support.orders import FEATURES, orders, records
from tests.support.service import open_context
from treefold.core.tree.nodes import ABOVE_ALL, NODE
from treefold.errors import InvalidInput, TooLarge
from treefold.learning.checks.drift import DriftMeter
from treefold.learning.explain.predictions import explain_rows
from treefold.learning.explain.svg import to_svg
from treefold.learning.explain.tree_view import view_tree
from treefold.learning.model.file import model_to_plain
from treefold.learning.model.outputs import answers, keyed_values
from treefold.learning.onnx.export import to_onnx
from treefold.learning.portable.archive import Archive
from treefold.learning.portable.file import _TREE_ARRAYS, read_portable
from treefold.operations.jobs.jobs import get_job
from treefold.operations.jobs.kinds.training import submit_training
from treefold.operations.jobs.run import run_job
from treefold.operations.models import exports, portable
from treefold.operations.models.exports import export_model
from treefold.operations.models.registry import open_model
from treefold.operations.models.reports import get_report
from treefold.schemas.explanations import TreeOptions
from treefold.schemas.training import TrainingRequest

N_CASES = int(os.environ.get("TEST_FUZZ_CASES", 150))
FOREST, BOOSTER = (
    {"n_estimators": 14, "max_depth": 3},
    {"n_estimators": 14, "early_stopping": False},
)
KINDS = {
    "cart": {
        "algorithm": "cart",
        "target": ["churn", "plan"],
        "features": ["age", "region", "town"],
    },
    "id3": {"algorithm": "id3", "features": FEATURES},
    "c45": {"algorithm": "c45", "features": FEATURES},
    "forest": {"algorithm": "random_forest", "params": FOREST, "target": "spend"},
    "votes": {"algorithm": "voting_forest", "params": FOREST, "holdout": None},
    "binary": {"algorithm": "gradient_boosting", "params": BOOSTER},
    "classes": {
        "algorithm": "gradient_boosting",
        "params": BOOSTER,
        "target": "plan",
        "features": ["spend", "town"],
    },
    "counts": {
        "algorithm": "gradient_boosting",
        "params": BOOSTER | {"loss": "poisson"},
        "target": "visits",
        "task": "regression",
    },
}


def table(n_rows, seed):
    frame, town = orders(n_rows, seed), np.random.default_rng(seed).integers(0, 40, n_rows)
    return frame.assign(
        town=[f"t{n}" for n in town],
        visits=town % 7 + frame["floor"],
        spend=frame["spend"] + town % 5 * 9,
    )


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    with open_context(tmp_path_factory.mktemp("source")) as context:
        dataset_id = add_dataset(context, table(400, 0))
        for name, fields in KINDS.items():
            usual = {
                "target": "churn",
                "features": [*FEATURES, "town"],
                "holdout": {"fraction": 0.2},
            }
            request = TrainingRequest(dataset_id=dataset_id, model_name=name, **usual | fields)
            job = submit_training(context, request)
            run_job(context, claim(context, job_id=job.id))
            assert get_job(context, job.id).error is None
        yield context


@pytest.fixture(scope="module")
def files(source):
    return {name: export_model(source, name, "portable").file.read() for name in KINDS}


def import_bytes(context, content, name=None):
    (path := context.scratch_dir / "file").write_bytes(content)
    return portable.import_file(context, path, name)


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_every_kind_arrives_whole(source, files, context):
    for name, content in files.items():
        imported = import_bytes(context, content)
        assert (imported.name, imported.aliases, imported.job_id) == (name, ["current"], None)
        before, after = (model_to_plain(open_model(each, name)[1]) for each in (source, context))
        np.testing.assert_equal(after.pop("error_models"), before.pop("error_models"))
        for part, array in before.pop("forest").items():
            np.testing.assert_array_equal(after["forest"].pop(part), array, strict=True)
        assert after.pop("forest") == {} and json.dumps(after) == json.dumps(before)
        report = get_report(source, name).model_copy(update={"model_id": imported.id})
        assert get_report(context, name) == report
        again = members_of(export_model(context, name, "portable").file.read())
        assert again.keys() == members_of(content).keys()
    assert any(name.startswith("trees/category_values") for name in members_of(files["counts"]))


def test_a_small_model_with_many_votes_becomes_onnx_in_a_child(source, monkeypatch):
    def write_in_child(name, function, arguments, *rest):
        arguments[-1].write_bytes(b"from a child")

    monkeypatch.setattr(exports, "call_in_child", write_in_child)
    n_leaves = open_model(source, "classes")[1].ensemble.trees.n_leaves
    monkeypatch.setattr(exports, "_MOST_ONNX_VOTES", n_leaves)
    for file_format in ("onnx", "portable"):
        with export_model(source, "classes", file_format).file as file:
            assert (file.read() == b"from a child") == (file_format == "onnx")


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["_SMALL_BYTES", "_SMALL_JSON_BYTES"])
def test_a_large_model_is_moved_by_child_processes(source, files, context, monkeypatch, limit):
    monkeypatch.setattr(exports, "_SMALL_MODEL_BYTES", 0)
    monkeypatch.setattr(exports, "_WRITERS", {})  # Only a child now has these two.
    monkeypatch.setattr(portable, "read_portable", None)
    monkeypatch.setattr(portable, limit, 0)
    with export_model(source, "binary", "portable").file as file:
        assert file.read() == files["binary"]
    assert import_bytes(context, files["binary"]).name == "binary"


@pytest.mark.parametrize(
    "setting",
    ["max_unpacked_bytes", "max_request_bytes", "max_trees", "max_columns", "max_classes"],
)
def test_the_limits_hold(files, context, setting):
    setattr(context.settings, setting, 2)
    with pytest.raises(TooLarge, match=setting.upper()):
        import_bytes(context, files["classes"])
    assert context.artifacts.files("models") == {}


def test_a_joblib_file_and_a_later_format_are_refused(source, files, context):
    with (
        export_model(source, "cart", "joblib").file as file,
        pytest.raises(InvalidInput, match="never"),
    ):
        import_bytes(context, file.read())
    members = members_of(files["cart"])
    members["model.json"] = json.dumps(json.loads(members["model.json"]) | {"format_version": 2})
    with pytest.raises(InvalidInput, match="Upgrade"):
        import_bytes(context, zipped(members))


ODD_NUMBERS = [0, 1, 2, 3, 31, 32, 33, 64, 254, 255, 65_535, 2**31, 2**32 - 1, 2**32, 2**33 - 1, -1]
ODD_FLOATS = [*ODD_NUMBERS, 0.5, 800.0, 1e299, ABOVE_ALL, -ABOVE_ALL, np.inf, -np.inf, np.nan]
ODD_JSON = [None, True, 0, -1, 1.5, 2**63, 1e308, "", "x", "number", "category", "datetime", "exp"]
ODD_JSON += [
    "softmax",
    "cart",
    "gradient_boosting",
    [],
    [1],
    ["x"],
    ["month"],
    {},
    {"labels": 1},
    {"missing": 1},
]


def pick(random, choices):
    return choices[random.integers(len(choices))]


def change_array(random, name, content):
    folder, _, part = name.partition("/")
    dtype = _TREE_ARRAYS.get(part, np.float64) if folder == "trees" else np.uint8
    array = np.frombuffer(content, dtype).copy()
    if random.random() < 0.1 or not len(array):
        return pick(random, [b"", content[:-1], array[1:].tobytes(), content * 2])
    line = array[pick(random, NODE.names)] if array.dtype == NODE else array
    place, way = random.integers(len(line)), random.random()
    with np.errstate(all="ignore"):
        if way < 0.3:
            line[place] = pick(random, line)
        elif way < 0.5:
            line[place] = np.array(float(line[place]) + pick(random, [-1, 1])).astype(line.dtype)
        else:
            odd = pick(random, ODD_FLOATS if line.dtype.kind == "f" else ODD_NUMBERS)
            line[place] = np.array(odd).astype(line.dtype)
    return array.tobytes()


def change_json(random, value):
    if not (isinstance(value, dict | list) and value) or random.random() < 0.05:
        return pick(random, ODD_JSON)
    key = pick(random, list(value) if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.08:
        del value[key]
    elif isinstance(value, list) and random.random() < 0.08:
        value.append(value[key])
    else:
        value[key] = change_json(random, value[key])
    return value


def change(random, content):
    if random.random() < 0.1:
        damaged = bytearray(content)
        damaged[-random.integers(1, pick(random, [1200, len(content)]))] = random.integers(256)
        return bytes(damaged[: pick(random, [None, None, None, random.integers(len(content))])])
    members = members_of(content)
    names = [*members, *["trees/nodes", "model.json"] * 8]
    for name in dict.fromkeys(pick(random, names) for _ in range(pick(random, [1, 1, 2]))):
        if random.random() < 0.02:
            members[pick(random, ["other", "trees/base", "trees/category_values_0"])] = members.pop(
                name
            )
            break
        if name.endswith(".json"):
            given = json.loads(members[name])
            if name == "model.json" and random.random() < 0.6:
                given["model"] = change_json(random, given["model"])
            else:
                given = change_json(random, given)
            members[name] = json.dumps(given).encode()
        else:
            members[name] = change_array(random, name, members[name])
    return zipped(members)


def work(found, rows):
    """Every way in which the service walks a model, on every category and on missing values."""
    model, random = found.model, np.random.default_rng(0)
    lines = [
        random.uniform(-1, 2, 1100) * (each.feature.high or 12) / 2
        if each.feature.categories is None
        else np.resize([*range(len(each.feature.categories)), np.nan], 1100)
        for each in model.encoder.columns
    ]
    matrix = random.permuted(np.column_stack(lines), axis=0)
    matrix[random.random(matrix.shape) < 0.1] = np.nan
    few, values = model.predict_values(matrix[:40]), model.predict_values(matrix)
    np.testing.assert_allclose(values[:40], few, 1e-9)  # Large batches take other kernels.
    json.dumps([answers(model, few), keyed_values(model, few)], allow_nan=False)
    meter = DriftMeter(found.bins)
    meter.compare(meter.count(model, matrix, values, []))
    explain_rows("m", model, [dict.fromkeys(model.encoder.names)], 1)
    to_svg(view_tree("m", model, TreeOptions(max_depth=3)))
    with suppress(InvalidInput):  # The rows may no longer fit a column that was changed.
        explain_rows("m", model, rows, 1)
    with suppress(InvalidInput):
        to_onnx(model)


def test_a_changed_file_is_refused_or_works(source, files):
    """.ci/steps/bounds.sh runs many more cases, with the kernels' bounds checked."""
    rows, seen = records(table(3, 1)), Counter()
    for seed in range(N_CASES):
        random = np.random.default_rng(seed)
        content = change(random, pick(random, list(files.values())))
        try:
            try:
                found = read_portable(
                    Archive(io.BytesIO(content), source.settings), source.settings
                )
            except (InvalidInput, TooLarge) as error:
                seen[error.code] += 1
            else:
                work(found, rows)
                seen["works"] += 1
        except Exception as error:
            error.add_note(f"Seed {seed}")
            raise
    print(seen)
    assert seen["works"] > N_CASES / 10 and seen["invalid_model_file"] > N_CASES / 3
