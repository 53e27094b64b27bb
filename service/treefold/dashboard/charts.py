"""Lay out charts, for templates to draw as SVG.

Positions are percentages of the plotting area, so a chart fits any width while its text keeps its size.
"""

import math
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from treefold.dashboard import wording
from treefold.dashboard.formats import cell, date_ends, numbers, scores, setting
from treefold.schemas.common import Label
from treefold.schemas.explanations import Effect
from treefold.schemas.monitoring import Monitoring
from treefold.schemas.reports import ParameterCurve, Residuals, TargetDetails, ThresholdPoint
from treefold.tables.types.dates import parse_date
from treefold.tables.types.durations import parse_duration
from treefold.tables.types.rounding import write_apart

N_COLOURS = 8
N_SHADES = 10
_TICK_LETTERS = 42  # As many as fit below the narrowest chart.
_MOST_NAMES, _MOST_CLASSES = 10, 4
_MOST_DOTS = 40

Point = tuple[float, float]


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def place(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    @property
    def fitting_ticks(self) -> list[tuple[float, str]]:
        """Whole labels are left out, since those that are cut may read alike."""
        longest = max(len(label) for _, label in self.ticks)
        return self.ticks[:: math.ceil(len(self.ticks) * (longest + 2) / _TICK_LETTERS)]


class Series(NamedTuple):
    label: str
    points: list[Point]
    style: str = "line"  # Or `dashed`, `area` or `cloud`.
    notes: Sequence[str] = ()  # With these, each point gets a dot that shows its note.


class Plot(NamedTuple):
    title: str
    hint: str
    x: Axis
    y: Axis
    series: list[Series]
    has_diagonal: bool = False
    legend_title: str = ""
    is_named: bool = False  # Then x has names, not a scale, and each gets a row of its own.

    def placed(self, series: Series) -> list[Point]:
        return [(self.x.place(x), round(100 - self.y.place(y), 2)) for x, y in series.points]

    def dots_at(self, x: float) -> list[tuple[int, float, str]]:
        """In a name's row: each series' number, its place along the row and its note."""
        return [
            (n, self.y.place(point[1]), note)
            for n, series in enumerate(self.series)
            for point, note in zip(series.points, series.notes, strict=True)
            if point[0] == x
        ]


def axis(title: str, values: Iterable[float]) -> Axis:
    """Spans the values, from one round number to another."""
    known = list(values) or [0]
    low, high = min(known), max(known)
    if high - low <= 1e-9 * abs(high):
        margin = abs(high) / 20 or 1
        low, high = low - margin, high + margin
    power = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(each * power for each in (1, 2, 5, 10, 20) if each * power * 5 >= high - low)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    marks = [n * step for n in range(first, last + 1)]
    labels = write_apart(marks, lambda mark, digits: _tick(mark, max(-low, high), digits), 6)
    return Axis(title, marks[0], marks[-1], list(zip(marks, labels, strict=True)))


def _tick(value: float, largest: float, digits: int) -> str:
    for suffix, unit, least in (("G", 1e9, 1e9), ("M", 1e6, 1e6), ("k", 1e3, 1e4)):
        if value and least <= largest < 1e12:
            return f"{value / unit:.{digits}g}{suffix}"
    return f"{value:.{digits}g}"


def _evenly(labels: Sequence[str]) -> Axis:
    return Axis("", -0.4, len(labels) - 0.6, list(enumerate(labels)))


def position(value: Label) -> float:
    """Of a number, or in seconds of a date or a time as the API writes them."""
    if not isinstance(value, str):
        return float(value)
    moment = parse_date(value)
    return moment.timestamp() if moment else parse_duration(value) or 0


def _on_one_scale(plots: Sequence[Plot]) -> list[Plot]:
    """On a scale of its own, the least change would fill a chart as the greatest does."""
    values = [y for plot in plots for series in plot.series for _, y in series.points]
    return [plot._replace(y=axis(plot.y.title, values)) for plot in plots]


def shade(share: float) -> int:
    return min(N_SHADES - 1, max(0, math.ceil(share * (N_SHADES - 1))))


def lengths(values: Sequence[float | None], full: float = 0) -> list[float]:
    """Bars from zero, as percentages of the longest or of `full`. What is below zero has none."""
    longest = max([full, *(value or 0 for value in values)]) or 1
    return [round(100 * max(value or 0, 0) / longest, 2) for value in values]


def validation_plots(curves: Sequence[ParameterCurve], metric: str) -> list[Plot]:
    return _on_one_scale([_validation_plot(curve, metric) for curve in curves])


def _validation_plot(curve: ParameterCurve, metric: str) -> Plot:
    """Values stand evenly apart, since grids are rarely linear. No line joins words."""
    labels = [setting(point.value) for point in curve.points]
    is_named = not all(type(point.value) in (int, float, type(None)) for point in curve.points)
    series = []
    for name, style, found in (
        ("Validation", "line", [point.validation for point in curve.points]),
        ("Training", "dashed", [point.train for point in curve.points]),
    ):
        points: list[Point] = [(n, each) for n, each in enumerate(found) if each is not None]
        texts = scores(found, metric)
        notes = [f"{name} at {labels[int(n)]}: {texts[int(n)]}" for n, _ in points]
        has_dots = is_named or len(notes) <= _MOST_DOTS
        series.append(Series(name, points, style, notes if has_dots else ()))
    hint = wording.ALGORITHM_TERMS[curve.algorithm].name if curve.algorithm else ""
    y = axis(wording.metric(metric).name, ())
    return Plot(curve.parameter, hint, _evenly(labels), y, series, is_named=is_named)


def effect_plots(effects: Sequence[Effect]) -> list[Plot]:
    return _on_one_scale([_effect_plot(effect) for effect in effects])


def _effect_plot(effect: Effect) -> Plot:
    """Numbers, dates and times lie to scale."""
    labels, lines, hints = [cell(value) for value in effect.values], effect.lines(), []
    if len(lines) > N_COLOURS:
        hints.append(f"The {_MOST_CLASSES} that it moves most, of {len(lines)} classes.")
        moved = sorted(lines, key=lambda name: min(lines[name]) - max(lines[name]))
        lines = {name: lines[name] for name in moved[:_MOST_CLASSES]}
    is_named = effect.type not in ("number", "datetime")
    if is_named:
        places: Sequence[float] = range(len(labels))
        x = _evenly(labels)
        if len(labels) > _MOST_NAMES:
            x = x._replace(ticks=[x.ticks[n] for n in _furthest_from_the_mean(lines.values())])
            hints.append(f"The {_MOST_NAMES} that stand out most, of {len(labels)} values.")
    else:
        places = [position(value) for value in effect.values]
        x = axis("", places)
        if isinstance(effect.values[0], str):
            ends = (labels[0], labels[-1])
            first, last = date_ends(*ends) if effect.type == "datetime" else ends
            margin = (x.high - x.low) / 6  # For the outer half of a date's label.
            ticks = [(places[0], first), (places[-1], last)]
            x = Axis("", places[0] - margin, places[-1] + margin, ticks)
    series = []
    for name, line in lines.items():
        notes = [
            ": ".join(filter(None, (label, name, text)))
            for label, text in zip(labels, numbers(line), strict=True)
        ]
        series.append(Series(name, _points(places, line), notes=notes))
    return Plot(effect.feature, " ".join(hints), x, axis("", ()), series, is_named=is_named)


def _furthest_from_the_mean(lines: Iterable[Sequence[float]]) -> list[int]:
    table = np.array(list(lines))
    distances = np.abs(table - table.mean(axis=1, keepdims=True)).max(axis=0)
    return sorted(np.argsort(-distances, kind="stable")[:_MOST_NAMES].tolist())


def volume_plot(monitoring: Monitoring) -> Plot:
    """From the first hour that had rows, or a day before the end if that is earlier."""
    start = min(monitoring.volume[0].hour, monitoring.until - timedelta(days=1))
    is_hourly = monitoring.until - start <= timedelta(days=3)
    step, unit, form = (
        (timedelta(hours=1), "hour", "%H:%M") if is_hourly else (timedelta(days=1), "day", "%d %b")
    )
    start = start if is_hourly else start.replace(hour=0)
    counts = [0] * math.ceil((monitoring.until - start) / step)
    for each in monitoring.volume:
        counts[(each.hour - start) // step] += each.n_rows
    marked = range(0, len(counts), math.ceil(len(counts) / 6))
    x = Axis("", 0, len(counts), [(n, format(start + n * step, form)) for n in marked])
    outline = _outline(range(len(counts) + 1), counts)
    return Plot(f"Rows each {unit}", "In UTC.", x, axis("", [0, *counts]), [outline])


def _outline(edges: Sequence[float], counts: Sequence[int]) -> Series:
    steps = [(edges[n + side], float(each)) for n, each in enumerate(counts) for side in (0, 1)]
    return Series("", [(edges[0], 0), *steps, (edges[-1], 0)], "area")


def target_plots(details: TargetDetails) -> list[Plot]:
    return _residual_plots(details.residuals) if details.residuals else _class_plots(details)


def _points(xs: Iterable[float], ys: Iterable[float]) -> list[Point]:
    return list(zip(xs, ys, strict=True))


def _class_plots(details: TargetDetails) -> list[Plot]:
    roc = [
        Series(f"{each.label}", _points(each.false_positive_rate, each.true_positive_rate))
        for each in details.roc or ()
    ]
    precision = [
        Series(f"{each.label}", _points(each.recall, each.precision))
        for each in details.precision_recall or ()
    ]
    calibration = [
        Series(
            f"{each.label}",
            _points(each.predicted, each.observed),
            notes=[f"{each.label}: {n_rows:,} rows" for n_rows in each.n_rows],
        )
        for each in details.calibration or ()
    ]

    def plot(title: str, hint: str, x: str, y: str, series: list[Series]) -> Plot:
        axes = axis(x, (0, 1)), axis(y, (0, 1))
        return Plot(title, hint, *axes, series, series is not precision, "Class")

    plots = [
        plot(
            "ROC curve", "Best at the top left.", "False positive rate", "True positive rate", roc
        ),
        plot("Precision and recall", "Best at the top right.", "Recall", "Precision", precision),
        plot("Calibration", "Best on the diagonal.", "Predicted", "Observed", calibration),
    ]
    return [each for each in plots if each.series]


def cost_plot(points: Sequence[ThresholdPoint]) -> Plot:
    line = Series("", [(each.threshold, each.cost) for each in points])
    y = axis("Cost", [0, *(each.cost for each in points)])
    return Plot(
        "Cost at each threshold", "Best at the lowest.", axis("Threshold", (0, 1)), y, [line]
    )


def _residual_plots(residuals: Residuals) -> list[Plot]:
    both = [*residuals.actual, *residuals.predicted]
    cloud = Series("", _points(residuals.actual, residuals.predicted), "cloud")
    edges, counts = residuals.histogram.edges, residuals.histogram.counts
    return [
        Plot(
            "Predicted against actual",
            "Best on the diagonal.",
            axis("Actual", both),
            axis("Predicted", both),
            [cloud],
            has_diagonal=True,
        ),
        Plot(
            "Errors",
            "Best narrow, and centred on 0.",
            axis("Actual minus predicted", edges),
            axis("Rows", [0, *counts]),
            [_outline(edges, counts)],
        ),
    ]
