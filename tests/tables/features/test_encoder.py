import json
import math

import numpy as np
import pandas as pd
import pytest

from tests.tables.read.forms import FORMS, read
from treefold.errors import InvalidInput
from treefold.operations.context import Context
from treefold.operations.datasets import datasets
from treefold.schemas.datasets import UploadOptions
from treefold.settings import Settings
from treefold.store.migrating import migrate
from treefold.tables.features.encoder import Encoder

TRAINING = """price;rate;day;zip;land;member;rooms
1.200,50 €;12,5%;31/01/2024;08123;DE;Yes;3
900 €;7%;29/02/2024;90210;NA;No;4
-;9%;;90210;FR;No;3
"""
ROW = {"price": 1000, "rate": 0.08, "day": "2024-02-01", "zip": "08123", "land": "NA"}
ROW |= {"member": "Yes", "rooms": 3}
ENCODED = [1000, 0.08, 1706745600, 2, 3, 0, 2, 1, 0]


def learn(content, categorical=(), rows=None, **options):
    table = read(content, **options).table
    rows = np.arange(table.n_rows) if rows is None else np.array(rows)
    learnt = Encoder.learn(table, table.data.column_names, categorical, rows)
    return Encoder.from_plain(json.loads(json.dumps(learnt.to_plain())))


@pytest.fixture(scope="module")
def encoder():
    return learn(TRAINING, ["rooms"])


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    context = Context(Settings(data_dir=tmp_path_factory.mktemp("tables")))
    migrate(context.database)
    return context


def store(context, content, **options):
    path = context.scratch_dir / "upload"
    path.write_text(content, encoding="utf-8")
    return datasets.create_dataset(context, path, None, UploadOptions(**options))


def every_way(encoder, row):
    yield lambda: encoder.encode_rows([ROW, row], first_row=10)
    yield lambda: encoder.encode_columns({name: [ROW[name], row[name]] for name in ROW}, 10)
    yield lambda: encoder.encode_frame(pd.DataFrame([ROW, row], dtype=object), 10)


def test_a_date_gives_the_parts_that_vary_and_labels_keep_their_spelling(encoder):
    parts = [part for feature, part in encoder.columns if feature.name == "day"]
    assert parts == ["value", "month", "weekday"]
    assert [feature.categories for feature in encoder.features[3:]] == [
        ["08123", "90210"],
        ["DE", "FR", "NA"],
        ["No", "Yes"],
        [3, 4],
    ]
    assert learn(TRAINING, rows=[1, 2]).features[4].categories == ["FR", "NA"]


@pytest.mark.parametrize(
    "change",
    [
        {"unused": [1, 2]},
        {"price": "1.000,00 €", "rate": "8 %", "day": "01/02/2024"},
        {"price": "1.000", "day": "1 Feb 2024", "land": " na "},
        {"member": True, "rooms": 3.0},
        {"member": "YES", "rooms": "3"},
        {"member": 1, "rooms": np.int8(3), "day": np.datetime64("2024-02-01")},
    ],
)
def test_the_model_reads_by_its_own_conventions(encoder, change):
    for encode in every_way(encoder, ROW | change):
        matrix, warnings = encode()
        assert (matrix.tolist(), warnings) == ([ENCODED] * 2, [])


@pytest.mark.parametrize("missing", [None, math.nan, "", "?"])
def test_every_feature_may_be_missing(encoder, missing):
    for encode in every_way(encoder, dict.fromkeys(ROW, missing)):
        matrix, warnings = encode()
        assert np.isnan(matrix[1]).all() and not warnings


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("price", bad) for bad in ("cheap", "5 $", "5%", "1e999", math.inf, True, [1], {"a": 1})],
        pytest.param("price", 10**5000, id="huge"),
        ("land", {"a": 1}),
        ("rooms", 10**30),
        ("day", "soon"),
        ("day", 20240201),
        ("day", "01/31/2024"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_by_row_and_column(encoder, name, value):
    for encode in every_way(encoder, ROW | {name: value}):
        with pytest.raises(InvalidInput, match=f"Row 11, column '{name}'"):
            encode()


def test_surprises_are_named_in_warnings(encoder):
    for encode in every_way(encoder, ROW | {"price": 100_000, "zip": 8123}):
        matrix, (far, unseen) = encode()
        assert (far.code, unseen.code) == ("out_of_range", "unseen_category")
        assert "100000 (row 11)" in far.message and "8123 (row 11)" in unseen.message
        assert matrix[1, 0] == 100_000 and np.isnan(matrix[1, 5])


def test_an_absent_feature_is_named(encoder):
    row = {name.replace("zip", "ZIP"): value for name, value in ROW.items()}
    with pytest.raises(InvalidInput, match=r"Row 1 lacks 'zip'\. It has 'ZIP'"):
        encoder.encode_rows([ROW, row])
    with pytest.raises(InvalidInput, match="lacks 'rate'"):
        encoder.encode_csv(b"price,day,zip,land,member,rooms\n1,,,,,\n")


@pytest.mark.parametrize("form", FORMS)
def test_a_file_in_any_form_is_read_with_the_models_types(encoder, form):
    content = FORMS[form]({name.upper(): [value] for name, value in reversed(ROW.items())})
    matrix, _ = encoder.encode_csv(content.encode() if isinstance(content, str) else content)
    assert matrix.tolist() == [ENCODED]


def test_typed_frames_and_arrays(encoder):
    frame = pd.DataFrame([ROW, dict.fromkeys(ROW)]).astype({"land": "category", "rooms": "Int64"})
    frame["day"] = pd.to_datetime(frame.day).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    np.testing.assert_array_equal(encoder.encode_frame(frame).matrix, [ENCODED, [np.nan] * 9])
    arrays = {name: np.array([value]) for name, value in ROW.items()}
    assert encoder.encode_columns(arrays).matrix.tolist() == [ENCODED]
    assert encoder.encode_rows([]).matrix.shape == (0, 9)


def test_a_number_that_marks_a_gap_does_so_in_requests_too():
    encoder = learn("x\n-1\n0\n5\n", missing="0")
    assert np.isnan(encoder.encode_rows([{"x": 0}, {"x": "0.0"}]).matrix).all()
    assert np.isnan(encoder.encode_columns({"x": np.zeros(1)}).matrix).all()


def test_true_is_not_the_missing_mark_1():
    assert learn("x\ntrue\nfalse\n", missing="1").encode_rows([{"x": True}]).matrix.tolist() == [
        [1]
    ]


def test_the_first_model_files_keep_opening():
    plain = {"name": "x", "type": "category", "low": None, "high": None, "conventions": {}}
    encoder = Encoder.from_plain([plain | {"categories": ["No", "Yes"]}])
    assert encoder.encode_table(read("x\nYes\nNo\n").table).matrix.tolist() == [[1], [0]]


def test_a_dataset_is_read_again_where_its_own_guess_would_differ(context, encoder):
    row = '"1,000",8%,01/02/2024,90210,NA,yes,3\n'
    dataset = store(context, "Price,rate,day,zip,land,member,rooms\n" + row * 5)
    own = datasets.load_table(context, dataset).data.to_pylist()[0]
    assert (own["Price"], own["day"].month, own["zip"], own["land"]) == (1000, 1, 90210, None)
    batches = list(datasets.iter_tables_for(context, dataset, encoder.features, encoder.names, 2))
    assert [batch.n_rows for batch in batches] == [2, 2, 1]
    for batch in batches:
        assert encoder.encode_table(batch).matrix[0].tolist() == [
            1,
            0.08,
            1706745600,
            2,
            3,
            1,
            2,
            1,
            0,
        ]


def test_what_a_dataset_proves_or_was_told_outranks_the_model(context, encoder):
    day = encoder.features[2:3]
    for dataset in (
        store(context, "day\n01/02/2024\n01/31/2024\n"),
        store(context, "day\n01/02/2024\n", day_first=False),
    ):
        assert datasets.load_table_for(context, dataset, day).values("day")[0].as_py().month == 1
    dirty = store(context, "rate\n1\n2\n3\nlow\n")
    with pytest.raises(InvalidInput, match="Row 3, column 'rate'"):
        list(datasets.iter_tables_for(context, dirty, encoder.features, None, 2))


def test_files_go_if_the_row_cannot_be_written(context, monkeypatch):
    def refuse():
        raise OSError("The database is away")

    before = context.artifacts.files("datasets").keys()
    monkeypatch.setattr(context.database, "begin", refuse)
    with pytest.raises(OSError, match="away"):
        store(context, "a\n1\n")
    assert context.artifacts.files("datasets").keys() == before


@pytest.mark.parametrize(
    ("labels", "codes"),
    [("Y N", [0, 1]), ("t f", [0, 1]), ("N U Y", [0, 2]), ("on off", [0, 1])]
    + [("M F", None), ("N S E W", None), ("A N Y K", None)],
)
def test_true_and_false_find_their_short_spellings(labels, codes):
    encoder = learn("flag,n\n" + "".join(f"{each},1\n" for each in labels.split() * 3), header=True)
    for values in ([False, True], ["no", "TRUE"]):
        matrix, warnings = encoder.encode_rows([{"flag": each, "n": 1} for each in values])
        if codes:
            assert (matrix[:, 0].tolist(), warnings) == (codes, [])
        else:
            assert np.isnan(matrix[:, 0]).all() and warnings[0].code == "unseen_category"
