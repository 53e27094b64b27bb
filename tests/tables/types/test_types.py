from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from tests.tables.read.forms import as_csv, as_workbook, codes_of, columns_of, read
from treefold.errors import InvalidInput
from treefold.tables.types.dates import calendar_part

LAST_OF_JANUARY = datetime(2024, 1, 31, tzinfo=UTC)


def read_column(cells, separator=",", **options):
    reading = read(as_csv({"n": range(len(cells)), "x": cells}, separator), **options)
    return reading.table.column("x").type, reading.table.values("x").to_pylist(), codes_of(reading)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1"] * 5000 + ["1.6"], [1] * 5000 + [1.6]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234.5", "2,000", "12,34,567"], [1234.5, 2000, 1234567]),
        (["1\u00a0234,5", "1'000"], [1234.5, 1000]),
        (["$1,200.50", "-$3", "($4.00)", "5"], [1200.5, -3, -4, 5]),
        (["12,5 €", "3 €", "-   €", "#NV"], [12.5, 3, 0, None]),
        ([" $1,200.00 ", " $-   "], [1200, 0]),
        (["12%", "0.5 %"], [0.12, 0.005]),
        (["70 kg", "8kg"], [70, 8]),
        (["−5", "6-", "１２", "1E+03", "+.5"], [-5, -6, 12, 1000, 0.5]),
        (["1", " ", "?", "NA", "n/a", "NaN", "null", "None", "-"], [1] + [None] * 8),
        (["1.5", "2,25"], [1.5, 2.25]),
        ([f"{10**17 + n}" for n in range(300)], [10**17 + n for n in range(300)]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
    ],
)
def test_numbers(cells, numbers):
    assert read_column(cells) == ("number", numbers, [])


@pytest.mark.parametrize(
    "cells",
    [
        ["08123", "90210"],
        ["t", "f", "t"],
        ["DE", "NA", "FR"],
        ["None", "Low", "High"],
        ["Yes", "No", "No phone"],
        ["0x1A", "0x2B"],
        [f"0x{n:X}" for n in range(300)] * 2,
        ["1.2.10", "2.0.11"],
        ["+4915112345678", "+4915112345679"],
        ["123456789012345678901", "123456789012345678902"],
        ["a", "A", "b", "B", "a", "A"],
    ],
)
def test_codes_and_words_stay_as_they_are(cells):
    assert read_column(cells) == ("category", cells, [])


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-24"),
        *("31st January 2024", "Jan 31, 2024", "Wed, 31 Jan 2024 00:00:00 GMT"),
        *("2024-01-31T05:30:00+05:30", "2024-01-30 19:00 -0500", "1/31/2024 12:00 AM"),
    ],
)
def test_dates(text):
    assert read_column([text, ""]) == ("datetime", [LAST_OF_JANUARY, None], [])


def test_calendar_parts_agree_with_pandas():
    seconds = np.arange(-(10**10), 10**10, 259_207)
    moments = pd.DatetimeIndex(seconds.astype("M8[s]"))
    for part, name in {"month": "month", "weekday": "day_of_week", "hour": "hour"}.items():
        assert (calendar_part(seconds, part) == getattr(moments, name)).all()


def test_truths_keep_their_spelling_beside_them():
    assert read_column(["TRUE", "false", ""]) == ("boolean", [True, False, None], [])
    column = read("x\nYes\nNo\nYES\nYes\nNA\n").table.column("x")
    assert (column.type, column.n_missing) == ("boolean", 1)
    assert column.conventions["labels"] == ["No", "Yes"]


def test_what_is_ambiguous_is_named_with_the_option_that_settles_it():
    assert read_column(["1,234"]) == ("number", [1234], ["ambiguous_number"])
    assert read_column(["1,234"], ";") == ("number", [1.234], ["ambiguous_number"])
    assert read_column(["1,234"], decimal=",") == ("number", [1.234], [])
    assert read_column(["1.234"]) == ("number", [1.234], [])
    [warning] = read("n,day\n1,01/02/2024\n").warnings
    assert "'01/02/2024'" in warning.message and "day_first=true" in warning.message


def test_one_column_settles_another():
    reading = read("a,b\n01/02/2024,13/02/2024\n")
    assert (reading.table.values("a")[0].as_py().month, reading.warnings) == (2, [])
    assert columns_of("a;b\n1.234;2,5\n") == {"a": [1234], "b": [2.5]}
    book = as_workbook(a=[["a", "b"], [1.234, "2,5"], [2, 1.234]])
    assert columns_of(book) == {"a": [1.234, 2], "b": [2.5, 1.234]}


def test_a_stray_word_among_numbers_is_named_and_never_lost():
    content = 'x,note\n1,"two\nlines"\n\n2,a\nabout 3,b\n4,c\n5,d\n'
    reading = read(content)
    assert reading.table.values("x").to_pylist() == ["1", "2", "about 3", "4", "5"]
    assert "'about 3' in line 6" in reading.warnings[0].message
    for option in ({"types": "x:number"}, {"missing": "about 3"}):
        assert columns_of(content, **option)["x"] == [1, 2, None, 4, 5]
    with pytest.raises(InvalidInput, match="'note'"):
        read(content, types="note:number")
    assert read_column(["$1", "€2"]) == ("category", ["$1", "€2"], ["mixed_types"])
    assert read_column(["1", "inf", "#DIV/0!"]) == ("number", [1, None, None], ["values_dropped"])


def test_spellings_of_one_word_are_one_category():
    cells = ["Café", "CAFÉ", " café ", "Cafe\u0301", "Tea"]
    assert read_column(cells) == ("category", ["Café"] * 4 + ["Tea"], ["categories_merged"])
    assert read_column(["M", "m", "F", "f"])[1] == ["M", "M", "F", "F"]
    assert read_column(["Tea", "TEA"], types="x:text")[1] == ["Tea", "TEA"]


def test_identifiers_are_text_and_repeating_codes_are_categories():
    assert read_column([f"N{n}X" for n in range(3000)])[0] == "text"
    assert read_column([f"N{n % 2000}X" for n in range(3000)])[0] == "category"
    assert read_column([f"it was fine on day {n % 70}" for n in range(100)])[0] == "text"


def test_missing_marks_and_types_can_be_overridden():
    assert read_column(["?", "NA", "x"], missing="x")[1] == ["?", "NA", None]
    assert read_column(["-999.0", "3"], missing="-999")[1] == [None, 3]
    assert read_column(["Y", "N"], types="x:boolean")[:2] == ("boolean", [True, False])
    assert read_column(["007"], types="x:number")[1] == [7]
    counts = ["45322", "20240131", "1706659200", "1706659200000"]
    assert read_column(counts, types="x:datetime")[1] == [LAST_OF_JANUARY] * 4
    for name in ("order_date", "Day", "startDate"):
        assert codes_of(read(f"{name}\n45322\n")) == ["dates_as_numbers"]
    assert (columns_of("salary\n45322\n"), read("salary\n45322\n").warnings) == (
        {"salary": [45322]},
        [],
    )
