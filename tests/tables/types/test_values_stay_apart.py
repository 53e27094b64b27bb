import random
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.tables.features.test_encoder import learn
from tests.tables.read.forms import as_csv, as_workbook, codes_of, columns_of, read, shown_as
from tests.tables.types.test_types import read_column
from treefold.errors import InvalidInput
from treefold.tables.features.encoder import Encoder

# Each gives a cell, and what a person takes it to mean.
FAMILIES = {
    "version": lambda draw: (text := f"{draw.randint(1, 2)}.{draw.choice([1, 2, 10, 20])}", text),
    "code": lambda draw: (text := f"{draw.randrange(12):0{draw.randint(1, 3)}}", text),
    "long": lambda draw: (text := str(2**53 + draw.randrange(6)), text),
    "longer": lambda draw: (text := str(10**21 + draw.randrange(6)), text),
    "choices": lambda draw: (text := draw.choice(["1", "1,2", "1,10", "1,1", "2,20", "2,2"]), text),
    "season": lambda draw: (f"20{(n := draw.randint(8, 13)):02}-{n + 1:02}", ("season", n)),
    "rating": lambda draw: (text := draw.choice(["*", "**", "+", "++", "0"]), text),
    "money": lambda draw: (text := draw.choice("$€£") + str(draw.randint(1, 3)), text),
    "percent": lambda draw: (f"{(n := draw.randint(1, 3))}%", Decimal(n) / 100),
    "amount": lambda draw: (f"{(n := draw.randint(4, 9))}{draw.choice(['', '.0', '.00'])}", n),
    "fraction": lambda draw: (f"0.{(n := draw.randrange(1, 999)):03}1", ("fraction", n)),
    "time": lambda draw: (
        f"{(n := draw.randint(10, 12))}:30{draw.choice(['', ':00'])}",
        ("time", n),
    ),
    "day": lambda draw: (text := draw.choice(["13/01/2024", "01/14/2024", "01/02/2024"]), text),
}


@pytest.mark.parametrize("seed", range(6))
def test_no_two_cells_that_differ_beyond_formatting_are_one_value_in_silence(seed):
    draw = random.Random(seed)
    for _ in range(60):
        families = draw.sample(list(FAMILIES), draw.randint(1, 2))
        cells = [FAMILIES[draw.choice(families)](draw) for _ in range(draw.choice([4, 40, 600]))]
        table = {"weight": [n + 0.25 for n in range(len(cells))], "x": [text for text, _ in cells]}
        reading = read(as_csv(table), header=True, skip_footer=0)
        meanings = {}
        for (text, meaning), value in zip(
            cells, reading.table.values("x").to_pylist(), strict=True
        ):
            if value is not None:
                meanings.setdefault(value, {})[meaning] = text
        merged = [each for each in meanings.values() if len(set(each.values())) > 1]
        assert not merged or "values_merged" in codes_of(reading), merged


def test_versions_stay_labels_and_amounts_merge_with_a_message():
    versions = ["2.1", "2.10", "2.9"] * 2
    assert read_column(versions) == ("category", versions, ["mixed_types"])
    assert read_column(["2.5", "2.50", "3.05"]) == ("number", [2.5, 2.5, 3.05], ["values_merged"])
    assert read_column(["2", "2.0", "2.50"]) == ("number", [2, 2, 2.5], [])


def test_commas_beside_decimal_points_are_lists_unless_they_look_like_amounts():
    lists, amounts = ["2", "1,3", "4,12"], ["2,50 €", "1,05 €", "3,00 €"]
    table = {"weight": [0.5, 1.5, 2.5], "lists": lists, "amounts": amounts, "height": [1.5] * 3}
    reading = read(as_csv(table))
    assert reading.table.data.to_pydict() == table | {"amounts": [2.5, 1.05, 3]}
    assert codes_of(reading) == ["mixed_types", "ambiguous_number"]


def test_points_that_group_thousands():
    assert read_column(["3.400", "75", "1.021"]) == (
        "number",
        [3400, 75, 1021],
        ["ambiguous_number"],
    )
    assert read_column(["3.401", "75"]) == ("number", [3.401, 75], ["ambiguous_number"])
    assert read_column(["3.400", "75"], decimal=".") == ("number", [3.4, 75], [])
    assert read_column(["3.400", "1.021", "0"]) == ("number", [3.4, 1.021, 0], [])


def test_seasons_are_categories_and_months_are_dates():
    assert read_column(["2009-10", "2010-11"]) == ("category", ["2009-10", "2010-11"], [])
    assert read_column(["2010-10", "2010-11"])[0] == "datetime"


@pytest.mark.parametrize(
    ("short", "years"),
    [
        ([48, 71, 3], [1948, 1971, 2003]),
        ([50, 1], [1950, 2001]),
        ([20, 33, 44], [2020, 2033, 2044]),
    ],
)
def test_two_digit_years_share_a_century(short, years):
    cells = [f"12/31/{year:02}" for year in short]
    assert [day.year for day in read_column(cells)[1]] == years
    encoder = learn("day\n" + "\n".join(cells))
    [[seconds, *_]] = encoder.encode_rows([{"day": cells[0]}]).matrix
    assert datetime.fromtimestamp(seconds, UTC).year == years[0]


@pytest.mark.parametrize(
    "text",
    [
        *("01MAR2024:00:00:00", "2024/03/01 2:00:00 AM GMT+2", "2024-02-29 16:00:00 PST", "Mar-24"),
        *("Fri Mar  1 01:00:00 CET 2024", "01/Mar/2024:00:00:00 +0000", "2024-Mar-01", "2024M03"),
    ],
)
def test_more_dates(text):
    assert read_column([text]) == ("datetime", [datetime(2024, 3, 1, tzinfo=UTC)], [])


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["0:05", "23:59", "-"], [300, 86_340, None]),
        (["12:15 AM", "9:30:05 pm", "3 PM"], [900, 77_405, 54_000]),
        (["45:30", "1:02:03"], [2730, 3723]),
        (["1:02.5", "0:59"], [62.5, 59]),
        (["1h 30m", "45m", "2 days 00:00:01", "PT1M30S"], [5400, 2700, 172_801, 90]),
    ],
)
def test_times_and_durations_are_seconds(cells, seconds):
    assert read_column(cells) == ("number", seconds, [])
    encoder = learn(as_csv({"n": range(len(cells)), "x": cells}))
    for value in (cells[0], seconds[0]):
        assert encoder.encode_rows([{"n": 0, "x": value}]).matrix.tolist() == [[0, seconds[0]]]


def test_punctuation_among_numbers_is_missing():
    assert read_column(["1", ":", "2", "…", "3"]) == ("number", [1, None, 2, None, 3], [])
    assert read_column(["0", "*", "**"])[0] == "category"


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "2", "3", "few", "many"],
        ["1.5 p", "2.5 e", "3.5 p", "<1", "4"],
        ["3 janv. 2024", "4 févr. 2024"],
        ["31/01/2024", "01/30/2024"],
        ["9:30", "9:30", "9:30", "0", "1"],
        ["Jan-05", "Feb-17", "Mar-29"],
        ["31/02/2024", "31/04/2024"],
    ],
)
def test_a_column_that_only_looks_like_numbers_or_dates_says_so(cells):
    assert read_column(cells) == ("category", cells, ["mixed_types"])


def test_a_percentage_is_one_number_in_text_and_in_a_workbook():
    text, book = "share\n7.3%\n50%\n", shown_as("0.0%", "share", [0.073, 0.5])
    bare = as_workbook(a=[["share"], [0.073], [0.5]])
    assert columns_of(text) == columns_of(book) == {"share": [0.073, 0.5]}
    for content in (text, book):
        assert columns_of(content, percent="points") == {"share": [7.3, 50]}
    for trained in (text, book, bare):
        for asked in (text.encode(), book, bare):
            assert learn(trained).encode_csv(asked).matrix.tolist() == [[0.073], [0.5]]
    with pytest.raises(InvalidInput, match="bare numbers"):
        learn("share\n7\n50\n").encode_csv(text.encode())


def test_models_of_the_first_release_keep_their_scale_and_century():
    share = {"name": "share", "type": "number", "low": 1, "high": 9, "conventions": {"unit": "%"}}
    day = {"name": "day", "type": "datetime", "low": 0, "high": 3e9, "conventions": {}}
    encoder = Encoder.from_plain([share, day])
    expected = [[5, datetime(2050, 1, 14, tzinfo=UTC).timestamp()]]
    assert encoder.encode_rows([{"share": "5%", "day": "1/14/50"}]).matrix.tolist() == expected
    assert encoder.encode_csv(b"share,day\n5%,1/14/50\n").matrix.tolist() == expected


@pytest.mark.parametrize(
    ("number_format", "learnt_as_points"),
    [("0%", [5, 1.234, 250]), ("#,##0.0 %", [5, 1.234, 250]), ('0.0"%"', [0.05, 0.01234, 2.5])],
)
def test_a_sheets_percentage_comes_on_the_scale_that_a_model_learnt(
    number_format, learnt_as_points
):
    cells = [0.05, 0.01234, 2.5]
    book = shown_as(number_format, "share", cells)
    assert (columns_of(book), read(book).warnings) == ({"share": cells}, [])
    share = {"name": "share", "type": "number", "low": 0, "high": 300}
    for conventions, expected in (({"unit": "%"}, learnt_as_points), ({}, cells)):
        encoder = Encoder.from_plain([share | {"conventions": conventions}])
        assert encoder.encode_csv(book).matrix[:, 0].tolist() == expected


def test_a_spreadsheets_error_is_missing_in_a_file_to_predict():
    matrix, [warning] = learn("x,y\n1,2\n3,4\n").encode_csv(b"x,y\n#DIV/0!,:\n")
    assert (str(matrix.tolist()), warning.code) == ("[[nan, nan]]", "values_dropped")
