"""A column's small histogram, with each bar parted by the target's groups."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from treefold.dashboard.charts import position
from treefold.dashboard.formats import counted, date_ends, labelled, numbers
from treefold.schemas.common import Label
from treefold.schemas.profiles import ColumnProfile, Histograms, SplitHistogram

_MOST_NAMED_BARS = 5
_THINNEST_BAR = 1 / 40  # Of the axis.


class Bar(NamedTuple):
    label: str
    n_rows: int
    place: float  # Along the axis, in widths of a bar.
    parts: list[tuple[int, float, float]]  # The group, and its start and length in percent.

    @property
    def note(self) -> str:
        return f"{self.label}: {counted(self.n_rows, 'row')}"


class Sketch(NamedTuple):
    """Named bars lie, each beside its label. The others stand along an axis between two `ends`."""

    column: ColumnProfile
    bars: list[Bar]
    ends: tuple[str, str] | None
    median: str | None


def in_label_order(found: Histograms) -> Histograms:
    """A model sorts its classes, so this gives each the colour that it has in the drawn tree."""
    order = sorted(range(len(found.groups)), key=lambda place: found.groups[place].label)
    columns = [
        each.model_copy(update={"counts": [each.counts[place] for place in order]})
        for each in found.columns
    ]
    groups = [found.groups[place] for place in order]
    return found.model_copy(update={"groups": groups, "columns": columns})


def sketch(
    column: ColumnProfile, split: SplitHistogram | None, conventions: Mapping[str, Any]
) -> Sketch:
    histogram = column.histogram
    by_bar = list(zip(*(split.counts if split else [histogram.counts]), strict=True))
    values: list[Any] = histogram.edges or histogram.values or []
    marks = _written(values, conventions)
    is_quantity = column.type in ("number", "datetime")
    places: Sequence[float] = range(len(by_bar))
    if histogram.edges:
        labels = [f"{low} to {high}" for low, high in pairwise(marks)]
    elif is_quantity and len(marks) > _MOST_NAMED_BARS:
        runs, places = _runs_to_scale(values)
        labels = [" to ".join(dict.fromkeys((marks[run][0], marks[run][-1]))) for run in runs]
        by_bar = [tuple(map(sum, zip(*by_bar[run], strict=True))) for run in runs]
    else:
        named = _bars(marks, places, by_bar[:_MOST_NAMED_BARS])
        return Sketch(column, named, None, None)
    ends = (marks[0], marks[-1])
    if column.type == "datetime":
        ends = date_ends(*ends)
    # Written beside the ends, the median gets the digits that it needs to differ from them.
    middle = column.quantiles and [column.quantiles["50%"], values[0], values[-1]]
    median = _written(middle, conventions)[0] if middle else None
    return Sketch(column, _bars(labels, places, by_bar), ends, median)


def _written(values: Sequence[Any], conventions: Mapping[str, Any]) -> list[str]:
    is_clock = "clock" in conventions
    return numbers(labelled(round(each) if is_clock else each, conventions) for each in values)


def _runs_to_scale(values: Sequence[Label]) -> tuple[list[slice], list[float]]:
    """The values of each bar, and its place. Those too close to draw apart share a bar."""
    halves = [position(each) / 2 for each in values]  # Their differences cannot overflow.
    shares = [(each - halves[0]) / (halves[-1] - halves[0] or 1) for each in halves]
    starts = [0]
    for n, share in enumerate(shares):
        if share - shares[starts[-1]] >= _THINNEST_BAR:
            starts.append(n)
    runs = [slice(*bounds) for bounds in pairwise([*starts, len(values)])]
    # A bar is no wider than the values that it stands for are apart.
    gaps = [high - low for low, high in pairwise(shares)]
    width = max(min(gaps), _THINNEST_BAR)
    return runs, [round(shares[start] / width, 2) for start in starts]


def _bars(
    labels: Sequence[str], places: Sequence[float], by_bar: Sequence[Sequence[int]]
) -> list[Bar]:
    scale = 100 / (max(map(sum, by_bar), default=0) or 1)
    bars = []
    for label, place, counts in zip(labels, places, by_bar, strict=False):
        parts = [
            (group, round((end - count) * scale, 2), round(count * scale, 2))
            for group, (count, end) in enumerate(zip(counts, accumulate(counts), strict=True))
            if count
        ]
        bars.append(Bar(label, sum(counts), place, parts))
    return bars
