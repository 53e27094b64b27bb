"""Lay out charts, for templates to draw as SVG.

Positions are percentages of the plotting area, so a chart fits any width while its text keeps its size.
"""

import math
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple

from treefold.dashboard.formats import cell, number, score, setting
from treefold.schemas.explanations import Effect
from treefold.schemas.monitoring import Monitoring
from treefold.schemas.reports import ParameterCurve, Residuals, TargetDetails, ThresholdPoint

N_COLOURS = 8
N_SHADES = 10
_MOST_TICKS = 8
_MOST_DOTS = 40

Point = tuple[float, float]


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def place(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


class Series(NamedTuple):
    label: str
    points: list[Point]
    style: str = "line"  # Or `dashed`, `apart` (dots with no line), `area` or `cloud`.
    notes: Sequence[str] = ()  # With these, each point gets a dot that shows its note.


class Plot(NamedTuple):
    title: str
    hint: str
    x: Axis
    y: Axis
    series: list[Series]
    has_diagonal: bool = False
    legend_title: str = ""

    def placed(self, series: Series) -> list[Point]:
        return [(self.x.place(x), round(100 - self.y.place(y), 2)) for x, y in series.points]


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
    ticks = [(n * step, _tick(n * step, max(-low, high))) for n in range(first, last + 1)]
    return Axis(title, first * step, last * step, ticks)


def _tick(value: float, largest: float) -> str:
    for suffix, unit, least in (("G", 1e9, 1e9), ("M", 1e6, 1e6), ("k", 1e3, 1e4)):
        if value and least <= largest < 1e12:
            return f"{value / unit:g}{suffix}"
    return f"{value:g}"


def shade(share: float) -> int:
    return min(N_SHADES - 1, max(0, math.ceil(share * (N_SHADES - 1))))


def lengths(values: Sequence[float | None], full: float = 0) -> list[float]:
    """Bars from zero, as percentages of the longest or of `full`. What is below zero has none."""
    longest = max([full, *(value or 0 for value in values)]) or 1
    return [round(100 * max(value or 0, 0) / longest, 2) for value in values]


def validation_plot(curve: ParameterCurve, metric: str) -> Plot:
    """Values stand evenly apart, since grids are rarely linear and may hold words."""
    labels = [setting(point.value) for point in curve.points]
    are_words = all(isinstance(point.value, str) for point in curve.points)
    series = []
    for name, style, scores in (
        ("Validation", "line", [point.validation for point in curve.points]),
        ("Training", "dashed", [point.train for point in curve.points]),
    ):
        points: list[Point] = [(n, each) for n, each in enumerate(scores) if each is not None]
        notes = [f"{name} at {labels[int(n)]}: {score(each)}" for n, each in points]
        series.append(
            Series(
                name,
                points,
                "apart" if are_words else style,
                notes if len(notes) <= _MOST_DOTS else (),
            )
        )
    ticks: list[tuple[float, str]] = list(enumerate(labels))
    x = Axis("", -0.4, len(labels) - 0.6, ticks[:: math.ceil(len(labels) / _MOST_TICKS)])
    y = axis(metric, (value for each in series for _, value in each.points))
    return Plot(curve.parameter, "", x, y, series)


def effect_plot(effect: Effect) -> Plot:
    """Numbers lie on their own scale. Categories, dates and times stand evenly apart."""
    labels = [cell(value) for value in effect.values]
    places: list[float] = list(range(len(labels)))
    ticks = list(zip(places, labels, strict=True))[:: math.ceil(len(labels) / _MOST_TICKS)]
    x = Axis("", -0.4, len(labels) - 0.6, ticks)
    if effect.type == "number" and not isinstance(effect.values[0], str):
        x = axis("", places := [float(value) for value in effect.values])
    style = "line" if effect.type in ("number", "datetime") else "apart"
    series = [
        Series(
            name,
            _points(places, line),
            style,
            [f"{label}: {number(each)}" for label, each in zip(labels, line, strict=True)],
        )
        for name, line in effect.lines().items()
    ]
    if len(series) > N_COLOURS:  # A crowd is drawn without dots.
        series = [each._replace(style="line") for each in series]
    y = axis(effect.measure, (value for each in series for _, value in each.points))
    return Plot(effect.feature, "", x, y, series)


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
            axis("Actual less predicted", edges),
            axis("Rows", [0, *counts]),
            [_outline(edges, counts)],
        ),
    ]
