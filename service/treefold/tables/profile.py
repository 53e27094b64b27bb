"""Describe a table's columns, alone and split by a target."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.schemas.common import Label
from treefold.schemas.datasets import Column
from treefold.schemas.profiles import (
    ColumnProfile,
    Histogram,
    SplitHistogram,
    TargetGroup,
    TopValue,
)
from treefold.tables.table import Table, as_floats
from treefold.tables.types.dates import date_at, parse_date, write_date
from treefold.tables.types.rounding import write_apart

_BINS = 20
_TOP_VALUES = 10
_GROUPS = 10
_LONGEST_LABEL = 200
_QUANTILES = {"5%": 0.05, "25%": 0.25, "50%": 0.5, "75%": 0.75, "95%": 0.95}


def profile_column(column: Column, values: pa.ChunkedArray) -> ColumnProfile:
    if column.type in ("number", "datetime") and values.null_count < len(values):
        return _profile_quantities(column, values)
    counted = pc.value_counts(values.drop_null())
    counts = counted.field("counts").to_numpy()
    order = np.argsort(-counts, kind="stable")[:_BINS]
    labels = [_label(column, value) for value in counted.field("values").take(order).to_pylist()]
    return _profile(column, len(values), labels, counts[order].tolist())


def _profile(column: Column, n_rows: int, labels: list[Label], counts: list[int]) -> ColumnProfile:
    """`labels` are the commonest, in order."""
    n_known = n_rows - column.n_missing
    return ColumnProfile(
        name=column.name,
        type=column.type,
        count=n_known,
        n_missing=column.n_missing,
        n_distinct=column.n_distinct,
        top_values=[
            TopValue(value=label, count=count)
            for label, count in zip(labels[:_TOP_VALUES], counts, strict=False)
        ],
        histogram=Histogram(values=labels, counts=counts, other=n_known - sum(counts)),
    )


def _profile_quantities(column: Column, values: pa.ChunkedArray) -> ColumnProfile:
    ordered = np.sort(as_floats(values))[: len(values) - values.null_count]
    bounds = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    counts = bounds[1:] - bounds[:-1]
    distinct = ordered if len(counts) == len(ordered) else ordered[bounds[:-1]]
    may_lead = counts > 1  # Of millions of measurements, few repeat.
    may_lead[:_TOP_VALUES] = True
    top = np.flatnonzero(may_lead)
    top = top[np.argsort(-counts[top], kind="stable")[:_TOP_VALUES]]
    labels = [_label(column, value) for value in distinct[top].tolist()]
    profile = _profile(column, len(values), labels, counts[top].tolist())
    low, high = distinct[0].item(), distinct[-1].item()
    profile.min, profile.max = _label(column, low), _label(column, high)
    profile.quantiles = {
        name: _label(column, _quantile(ordered, share)) for name, share in _QUANTILES.items()
    }
    if column.type == "number" and max(-low, high) < 1e150:  # Squares past this overflow.
        mean = profile.mean = float(ordered.sum()) / len(ordered)
        if len(ordered) > 1:
            apart = distinct - mean
            apart *= apart
            apart *= counts
            profile.std = math.sqrt(apart.sum() / (len(ordered) - 1))
    if len(distinct) <= _BINS:
        bars = [_label(column, value) for value in distinct.tolist()]
        profile.histogram = Histogram(values=bars, counts=counts.tolist())
        return profile
    shares = np.linspace(0, 1, _BINS + 1)
    edges = [
        _label(column, edge) for edge in np.unique(low * (1 - shares) + high * shares).tolist()
    ]
    in_bins = np.diff([0, *np.searchsorted(ordered, _numbers(edges)[1:-1]), len(ordered)])
    profile.histogram = Histogram(edges=edges, counts=in_bins.tolist())
    return profile


def _quantile(ordered: np.ndarray, share: float) -> float:
    """Between neighbours, as NumPy and pandas have it."""
    place, beyond = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered.item(int(place)), ordered.item(min(int(place) + 1, len(ordered) - 1))
    return low if low == high else low * (1 - beyond) + high * beyond


def _label(column: Column, value: Label) -> Label:
    if isinstance(value, str):
        return value[:_LONGEST_LABEL]
    if isinstance(value, bool):
        return column.conventions["labels"][value] if "labels" in column.conventions else value
    if column.type == "datetime":
        return write_date(date_at(value))
    return int(value) if value % 1 == 0 and abs(value) < 2**53 else value


def _numbers(labels: Sequence[Label]) -> np.ndarray:
    moments = [parse_date(each) if isinstance(each, str) else None for each in labels]
    return np.array(
        [m.timestamp() if m else each for m, each in zip(moments, labels, strict=True)], float
    )


def _bins(edges: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """A bin holds its lower edge, and the last also its upper."""
    return np.searchsorted(edges[1:-1], numbers, "right")


def _bars(column: Column, histogram: Histogram, values: pa.ChunkedArray) -> np.ndarray:
    """Each row's bar. After the histogram's own come one for other values and one for missing values."""
    n_bars = len(histogram.counts)
    if column.type in ("number", "datetime"):
        numbers = as_floats(values)
        if histogram.edges:
            bars = _bins(_numbers(histogram.edges), numbers)
        else:
            bars = np.searchsorted(_numbers(histogram.values or ())[:-1], numbers)
    else:
        shown: Sequence[Label] = histogram.values or ()
        if column.type == "boolean":
            shown = [label == _label(column, True) for label in shown]
        else:
            values = pc.utf8_slice_codeunits(values, 0, _LONGEST_LABEL)
        bars = pc.index_in(values, pa.array(shown, values.type)).fill_null(n_bars).to_numpy()
    return np.where(values.is_null().to_numpy(), n_bars + 1, bars) if values.null_count else bars


def _rounded(edge: Label, digits: int) -> str:
    return f"{edge:.{digits}g}" if isinstance(edge, float) else str(edge)


def target_groups(table: Table, target: ColumnProfile) -> tuple[list[TargetGroup], np.ndarray]:
    """The target's values, or its quartiles if it has many, and each row's group (-1 for none)."""
    column, values = table.column(target.name), table.values(target.name)
    if target.quantiles and target.n_distinct > _GROUPS:
        cuts = [target.min, *(target.quantiles[name] for name in ("25%", "50%", "75%")), target.max]
        edges = list(dict.fromkeys(cut for cut in cuts if cut is not None))
        groups = _bins(_numbers(edges), as_floats(values))
        written = write_apart(edges, _rounded, 6)
        labels: list[Label] = [f"{low} to {high}" for low, high in pairwise(written)]
    else:
        labels = list(target.histogram.values or ())
        groups = _bars(column, target.histogram, values)
        if len(labels) > _GROUPS:
            labels, groups = [*labels[:_GROUPS], "(other)"], np.minimum(groups, _GROUPS)
    groups = np.where(values.is_null().to_numpy(), -1, groups)
    counts = np.bincount(groups + 1, minlength=len(labels) + 1)[1:].tolist()
    return [
        TargetGroup(label=label, count=n) for label, n in zip(labels, counts, strict=True)
    ], groups


def split_histogram(
    table: Table, profile: ColumnProfile, groups: np.ndarray, n_groups: int
) -> SplitHistogram:
    """The profile's own bars, counted for each group."""
    histogram = profile.histogram
    width = len(histogram.counts) + 2
    bars = _bars(table.column(profile.name), histogram, table.values(profile.name))
    counts = np.bincount((groups + 1) * width + bars, minlength=(n_groups + 1) * width)
    counts = counts.reshape(-1, width)[1:]
    return SplitHistogram(
        name=profile.name,
        type=profile.type,
        values=histogram.values,
        edges=histogram.edges,
        counts=counts[:, :-2].tolist(),
        other=counts[:, -2].tolist(),
        missing=counts[:, -1].tolist(),
    )
