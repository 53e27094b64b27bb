from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from treefold.dashboard import formats
from treefold.dashboard.charts import axis


@pytest.mark.parametrize(
    ("write", "value", "expected"),
    [
        (formats.number, 2013, "2013"),
        (formats.number, 336_776.2, "336,776"),
        (formats.number, 0.000123456, "0.0001235"),
        (formats.score, -0.00001, "0.000"),
        (formats.score, 48_211.7, "48,212"),
        (partial(formats.score, metric="rmse"), 0.00001, "1e-05"),
        (formats.score, None, "–"),
        (formats.percent, 0.99999, ">99.9%"),
        (formats.percent, 0.5, "50%"),
        (formats.setting, 1.0, "1.0"),
        (formats.size, 999_900, "1 MB"),
        (formats.message, "Set `<b>`.", "Set <code>&lt;b&gt;</code>."),
    ],
)
def test_formats(write, value, expected):
    assert write(value) == expected


@given(st.lists(st.floats(-(2.0**100), 2.0**100, width=32), min_size=1, max_size=3))
def test_an_axis_holds_its_values_with_a_few_ticks(values):
    scale = axis("", values)
    assert all(0 <= scale.place(value) <= 100 for value in values)
    assert 2 <= len(scale.ticks) <= 8
