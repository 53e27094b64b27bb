from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tables.read.forms import FORMS, codes_of, columns_of, read
from treefold.errors import TreefoldError
from treefold.tables.profile import profile_column

VALUES = [
    st.integers(-(10**14), 10**14),
    # Sixteenths need four decimals, so `1,125` never leaves the decimal mark open.
    st.integers(-(10**6), 10**6).map(lambda n: n / 8 + 1 / 16),
    st.booleans(),
    st.datetimes(datetime(1950, 1, 1), datetime(2090, 1, 1)).map(
        lambda moment: moment.replace(microsecond=0, tzinfo=UTC)
    ),
    st.sampled_from(["New York", "O'Neil, Pat", 'a "b" c', "two\nlines", "café", "None", "x;y|z"]),
    st.integers(0, 9999).map("{:05}".format),
]


@st.composite
def tables(draw):
    """The first column is always filled, since a row of nothing is a blank row."""
    n_rows = draw(st.integers(1, 8))
    columns = {"n": list(range(10, 10 + n_rows))}
    for number, values in enumerate(
        draw(st.lists(st.sampled_from(VALUES), min_size=1, max_size=5))
    ):
        rest = draw(st.lists(st.none() | values, min_size=n_rows - 1, max_size=n_rows - 1))
        columns[f"{draw(st.sampled_from(['größe', 'a, b', 'x (kg)']))} {number}"] = [
            draw(values),
            *rest,
        ]
    return columns


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=25)
@given(tables())
def test_any_table_reads_back_equal(form, table):
    content = FORMS[form](table)
    reading = read(content)
    if reading.parsing.get("encoding") not in (None, "cp1252") and form == "German Excel":
        # A word or two cannot prove an encoding. The guess is shown, and the option mends it.
        assert "encoding_guessed" in codes_of(reading) or content.isascii()
        reading = read(content, encoding="cp1252")
    assert reading.table.data.to_pydict() == table


@pytest.mark.parametrize("form", FORMS)
def test_a_long_table_reads_back_equal(form):
    """Many distinct values are read in bulk, by other code than a few."""
    numbers = range(300)
    table = {
        "whole": [n * 7 - 50 for n in numbers],
        "share": [None if n == 9 else n + 0.25 for n in numbers],
        "zip": [f"{n * 331:05}" for n in reversed(numbers)],
        "when": [datetime.fromtimestamp(1.7e9 + n * 90_001, UTC) for n in numbers],
    }
    assert columns_of(FORMS[form](table)) == table


@settings(max_examples=200)
@given(tables(), st.sampled_from(list(FORMS)), st.data())
def test_a_damaged_file_is_read_or_refused(table, form, data):
    content = FORMS[form](table)
    content = content.encode() if isinstance(content, str) else content
    start = len(content) * data.draw(st.integers(0, 1000)) // 1000
    junk = data.draw(st.sampled_from([b"", b'"', b"\n", b",", b"\0", b"\xff", b"{", b"1e999"]))
    with suppress(TreefoldError):
        read_back = read(
            content[:start] + junk + content[start + data.draw(st.integers(0, 99)) :]
        ).table
        for column in read_back.columns:
            profile = profile_column(column, read_back.values(column.name))
            assert sum(profile.histogram.counts) + profile.histogram.other == profile.count
