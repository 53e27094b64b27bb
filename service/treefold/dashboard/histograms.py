"""A column's small histogram, with each bar parted by the target's groups."""

from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from treefold.dashboard.formats import counted, labelled, number
from treefold.schemas.profiles import ColumnProfile, Histograms, SplitHistogram

_MOST_NAMED_BARS = 5


class Bar(NamedTuple):
    label: str
    n_rows: int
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
    def written(value: Any) -> str:
        return number(labelled(round(value) if "clock" in conventions else value, conventions))

    histogram = column.histogram
    by_bar = list(zip(*(split.counts if split else [histogram.counts]), strict=True))
    marks = [written(each) for each in histogram.edges or histogram.values or ()]
    labels = [f"{low} to {high}" for low, high in pairwise(marks)] if histogram.edges else marks
    ends = None
    if histogram.edges or (column.type in ("number", "datetime") and len(marks) > _MOST_NAMED_BARS):
        ends = (marks[0], marks[-1])
        if column.type == "datetime" and ends[0][:10] != ends[1][:10]:
            ends = (ends[0][:10], ends[1][:10])
    else:
        by_bar = by_bar[:_MOST_NAMED_BARS]
    scale = 100 / (max(map(sum, by_bar), default=0) or 1)
    bars = []
    for label, counts in zip(labels, by_bar, strict=False):
        parts = [
            (group, round((end - count) * scale, 2), round(count * scale, 2))
            for group, (count, end) in enumerate(zip(counts, accumulate(counts), strict=True))
            if count
        ]
        bars.append(Bar(label, sum(counts), parts))
    median = written(column.quantiles["50%"]) if column.quantiles else None
    return Sketch(column, bars, ends, median)
