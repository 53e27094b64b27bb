from collections import Counter
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from treefold.dashboard import formats, wording
from treefold.dashboard.charts import axis, effect_plots
from treefold.dashboard.histograms import sketch
from treefold.dashboard.leaderboard import heat_map
from treefold.learning.explain.rules_and_dot import outcomes
from treefold.schemas.explanations import Effect, TreeNode, TreeView
from treefold.schemas.profiles import ColumnProfile, Histogram
from treefold.schemas.results import Candidate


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
        (formats.breakable, "a_<b>", "a_<wbr>&lt;b&gt;"),
        (formats.numbers, [1.23456, 20_000.4, 1.23456], ["1.235", "20,000", "1.235"]),
        (formats.numbers, [51.5012, 51.5014, 52], ["51.5012", "51.5014", "52"]),
        (formats.numbers, [20_000.4, 20_000.1], ["20,000.4", "20,000.1"]),
        (formats.numbers, [0.3, 0.1 + 0.2], ["0.3", "0.3"]),
        (partial(formats.scores, metric="f1"), [0.9841, 0.9839, None], ["0.9841", "0.9839", "–"]),
    ],
)
def test_formats(write, value, expected):
    assert write(value) == expected


@given(st.lists(st.floats(-(2.0**100), 2.0**100, width=32), min_size=1, max_size=3))
def test_an_axis_holds_its_values_with_a_few_ticks(values):
    scale = axis("", values)
    assert all(0 <= scale.place(value) <= 100 for value in values)
    assert 2 <= len(scale.ticks) <= 8
    assert len({label for _, label in scale.ticks}) == len(scale.ticks)


def test_long_ticks_are_thinned_and_not_cut():
    scale = axis("", [1_700_000_001, 1_700_000_005])
    assert [label for _, label in scale.fitting_ticks] == [
        "1.700000001G",
        "1.700000003G",
        "1.700000005G",
    ]


def sketch_of(values, kind="number"):
    column = ColumnProfile(
        name="x",
        type=kind,
        count=len(values),
        n_missing=0,
        n_distinct=len(values),
        top_values=[],
        histogram=Histogram(values=values, counts=[1] * len(values)),
    )
    return [(bar.label, bar.place, bar.n_rows) for bar in sketch(column, None, {}).bars]


def test_a_few_values_stand_to_scale():
    assert sketch_of([0, 1, 2, 3, 4, 5, 1000]) == [("0 to 5", 0, 6), ("1000", 40, 1)]
    assert [place for _, place, _ in sketch_of([1, 2, 3, 4, 5, 9])] == [0, 1, 2, 3, 4, 8]
    days = [f"2024-01-{day:02}" for day in (1, 2, 3, 4, 5, 21)]
    assert [place for _, place, _ in sketch_of(days, "datetime")] == [0, 1, 2, 3, 4, 20]
    assert sketch_of([-1e308, 0, 1, 2, 3, 1e308])[1] == ("0 to 3", 20, 4)


def test_close_values_get_different_labels():
    assert [label for label, _, _ in sketch_of([1000.1, 1000.2])] == ["1000.1", "1000.2"]
    nodes = [
        TreeNode.model_construct(id=n, prediction=each, probabilities=None)
        for n, each in enumerate([51.500012, 51.500034])
    ]
    view = TreeView.model_construct(targets=["north"], nodes=nodes, adds_to=None)
    assert outcomes(view) == {0: ["north = 51.50001"], 1: ["north = 51.50003"]}


def effect(values, predictions, kind="number"):
    return Effect(
        feature="x",
        type=kind,
        values=values,
        predictions=predictions,
        positive_class=None,
        n_rows=9,
    )


def test_effects_share_a_scale_and_dates_lie_on_theirs():
    days = ["2024-01-01", "2024-01-02", "2024-01-11T00:00:01Z"]
    strong, weak = effect_plots([effect([1, 2], [0, 100]), effect(days, [50, 51, 50], "datetime")])
    assert strong.y == weak.y
    assert [label for _, label in weak.x.fitting_ticks] == ["2024-01-01", "2024-01-11"]
    (first, low), (second, high), (last, _) = weak.placed(weak.series[0])
    assert low - high == 1
    assert (second - first) / (last - first) == pytest.approx(0.1, abs=0.001)


def test_of_many_categories_and_classes_those_that_stand_out_are_drawn():
    shares = [{f"k{n}": n * (value == 29) / 100 for n in range(12)} for value in range(30)]
    [plot] = effect_plots([effect([f"c{n}" for n in range(30)], shares, "category")])
    assert [series.label for series in plot.series] == ["k11", "k10", "k9", "k8"]
    assert len(plot.x.ticks) == 10 and plot.x.ticks[-1] == (29, "c29")


def ranked(*scored):
    return [
        Candidate(params=params, rank=rank, mean=mean, std=0, fold_scores=[], train_mean=1)
        for rank, (mean, params) in enumerate(scored, 1)
    ]


def test_one_poor_score_does_not_leave_the_rest_with_one_shade():
    means = [0.99 - n / 1000 for n in range(19)] + [0.5]
    candidates = ranked(*((mean, {"a": n // 4, "b": n % 4}) for n, mean in enumerate(means)))
    shades = [cell.shade for cell in heat_map(candidates, "a", "b", "accuracy").cells.values()]
    assert shades == sorted(shades, reverse=True)
    assert max(Counter(shades).values()) <= 3


def test_a_heat_map_offers_only_parameters_that_candidates_share():
    candidates = ranked(*((0.9, {"depth": n, name: n}) for name in ("a", "b") for n in (1, 2)))
    heat = heat_map(candidates, "a", "b", "accuracy")
    assert (heat.across, heat.down) == ("a", "depth")
    assert heat.pairs == {"depth": ["a", "b"], "a": ["depth"], "b": ["depth"]}


@pytest.mark.parametrize(
    ("scoring", "expected"),
    [
        ("accuracy", "right 86% of the time. Always predicting the same class gets 80%."),
        ("balanced_accuracy", "right 47.3% of the time, averaged over the classes."),
        ("neg_log_loss", "it scores -0.400. Always predicting the same class scores -0.500."),
        ("rmse", "typically off by 7.000."),
        ("r2", "off by 5.000 on average."),
    ],
)
def test_the_verdict_speaks_of_the_score_that_it_stands_under(scoring, expected):
    held = {"accuracy": 0.86, "balanced_accuracy": 0.473, "log_loss": 0.4, "rmse": 7, "mae": 5}
    baseline = {"accuracy": 0.8, "balanced_accuracy": 0.5, "log_loss": 0.5, "rmse": 9, "mae": 8}
    result = {"holdout": held, "baseline": baseline, "scoring": scoring, "n_rows": {"test": 9}}
    task = "regression" if scoring in ("rmse", "r2") else "classification"
    assert expected in wording.verdict(result | {"task": task})


@pytest.mark.parametrize(
    ("holdout", "related", "expected"),
    [
        (None, None, "no holdout"),
        ({"kind": "random"}, None, "random split"),
        ({"column": "part"}, None, "split by the column part"),
        ({"rows": {"test": [1]}}, None, "split by given rows"),
        ({"kind": "time"}, None, "split in file order"),
        ({"kind": "time"}, {"columns": ["year", "month"]}, "split in time by year, month"),
        ({"kind": "group"}, {"columns": []}, "split grouped by copies of a row"),
    ],
)
def test_each_split_has_its_words(holdout, related, expected):
    assert wording.split({"holdout": holdout, "related_rows": related}) == expected
