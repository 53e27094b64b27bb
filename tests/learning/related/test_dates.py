import numpy as np
import pytest

from treefold.learning.related.dates import date_columns, is_nearly_sorted, number_times
from treefold.schemas.datasets import Column


@pytest.mark.parametrize(
    ("names", "dates"),
    [
        ("day month year", [["year", "month", "day"]]),
        ("MoSold YrSold YearBuilt", [["YrSold", "MoSold"], ["YearBuilt"]]),
        ("Year DayofMonth DayOfWeek Month", [["Year", "Month", "DayofMonth"]]),
        ("sale_date_year sale_date_week month", [["sale_date_year", "sale_date_week"]]),
        ("day month years timestamp", [["timestamp"]]),
    ],
)
def test_a_dates_parts_are_matched_by_name(names, dates):
    columns = [
        Column(name=each, type="number", n_missing=0, n_distinct=9) for each in names.split()
    ]
    assert date_columns(columns, taken=()) == dates


def test_a_few_rows_out_of_place_leave_dates_sorted():
    days = np.repeat(np.arange(100.0), 5)
    jittered = days + np.random.default_rng(0).normal(0, 3, 500)
    assert all(map(is_nearly_sorted, (np.roll(days, -1), days[::-1], jittered)))
    assert not any(map(is_nearly_sorted, (np.tile(days, 2), days % 7, days * 0)))


def test_an_undated_row_is_never_the_latest_by_accident():
    assert number_times(np.array([np.nan, 3, 5, np.nan, 8])).tolist() == [0, 0, 1, 1, 2]
    assert number_times(np.array([5, 8, np.nan, 3, 5])).tolist() == [2, 3, 0, 1, 2]
