"""Learn an encoder from a DataFrame whose columns are not all numbers."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype

from treefold.schemas.datasets import Column, ColumnType
from treefold.tables.features.encoder import Encoder
from treefold.tables.features.feature import Feature
from treefold.tables.table import Table, in_one_piece
from treefold.tables.types.dates import calendar_column


def has_labels(frame: object) -> bool:
    """Whether this is a DataFrame with text, categories or dates."""
    return isinstance(frame, pd.DataFrame) and any(
        dtype.kind not in "biuf" for dtype in set(frame.dtypes)
    )


def in_order(frame: Any, labels: list[Any] | None) -> Any:
    """A DataFrame that has these columns in another order is put in theirs."""
    if labels is None or not isinstance(frame, pd.DataFrame) or frame.columns.tolist() == labels:
        return frame
    is_shuffled = len(labels) == frame.shape[1] and set(labels) == set(frame.columns)
    return frame[labels] if is_shuffled else frame


def simplified(frame: pd.DataFrame) -> pd.DataFrame:
    """Durations and times of day become seconds, periods their starts, and intervals text."""
    frame = frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        if not _is_simple(dtype) and (series := _simpler(frame.iloc[:, place])) is not None:
            frame.isetitem(place, series)
    return frame


def _is_simple(dtype: Any) -> bool:
    return dtype.kind in "biuf" or isinstance(dtype, pd.StringDtype)


def _simpler(series: pd.Series) -> Any:
    is_declared_category = isinstance(series.dtype, pd.CategoricalDtype)
    kind = infer_dtype(series.cat.categories if is_declared_category else series)
    if is_declared_category:
        is_odd = kind in ("interval", "period", "time", "timedelta", "timedelta64", "bytes")
        return series.cat.rename_categories(str) if is_odd else None
    if kind in ("interval", "bytes"):
        return series.map(str, na_action="ignore")
    if kind == "period":
        return pd.PeriodIndex(series).to_timestamp().to_numpy()
    if kind == "time":
        series = series.map(lambda time: time.replace(tzinfo=None).isoformat(), na_action="ignore")
    is_duration = kind in ("time", "timedelta", "timedelta64")
    return pd.to_timedelta(series).dt.total_seconds() if is_duration else None


def learn_frame(frame: Any, categorical: Collection[object]) -> tuple[Encoder, np.ndarray]:
    """The frame's own types decide: text that looks like a number stays a category."""
    if not isinstance(frame, pd.DataFrame):
        raise ValueError("`categorical` names the columns of a pandas DataFrame, and X is none.")
    names = [str(label) for label in frame.columns]
    wanted = [categorical] if isinstance(categorical, str) else list(map(str, categorical))
    for name in set(wanted).difference(names):
        schema = [Column(name=name, type="number", n_missing=0, n_distinct=0) for name in names]
        Table(pa.table({}), schema).column(name)
    learnt = [
        _learn_column(name, series, name in wanted)
        for name, (_, series) in zip(names, simplified(frame).items(), strict=True)
    ]
    encoder = Encoder([feature for feature, _ in learnt])
    return encoder, np.array([line for _, lines in learnt for line in lines]).T


def _learn_column(
    name: str, series: pd.Series, as_category: bool
) -> tuple[Feature, list[np.ndarray]]:
    """Also gives its lines of the matrix. Categories are worked on once for each distinct value."""
    places: Any = slice(None)
    cells: Any = series
    if isinstance(series.dtype, pd.StringDtype):
        coded = pc.dictionary_encode(in_one_piece(pa.array(series.array)), null_encoding="encode")
        places, cells = coded.indices.to_numpy(), coded.dictionary
    elif isinstance(series.dtype, pd.CategoricalDtype):
        places, distinct = series.array.factorize(use_na_sentinel=False)
        cells = pd.Series(distinct)
    values, kind = _typed(cells)
    column = Column(name=name, type=kind, n_missing=0, n_distinct=0, conventions={"missing": []})
    table = Table(pa.table([values], [name]), [column])
    feature = Feature.learn(table, name, np.arange(len(values)), as_category)
    line = feature.encode_column(values)[places]
    return feature, [line, *(calendar_column(line, part) for part in feature.parts)]


def _typed(series: pd.Series | pa.Array) -> tuple[pa.Array, ColumnType]:
    is_declared_category = isinstance(getattr(series, "dtype", None), pd.CategoricalDtype)
    try:
        values = series if isinstance(series, pa.Array) else pa.array(series)
    except pa.ArrowException:  # Mixed types.
        values = pa.array(series.astype("str"))
    if is_declared_category and pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_temporal(values.type):
        return values.cast(pa.timestamp("us"), safe=False), "datetime"
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        values = pc.utf8_trim_whitespace(values)
        empty, missing = pa.scalar("", values.type), pa.scalar(None, values.type)
        return pc.if_else(pc.equal(values, empty), missing, values), "category"
    if is_declared_category:
        return values, "category"
    return values.cast(pa.float64(), safe=False), "number"
