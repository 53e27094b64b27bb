"""Learn an encoding from a DataFrame whose columns are not all numbers."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treefold.schemas.datasets import Column, ColumnType
from treefold.tables.encoding import Encoding
from treefold.tables.table import Table


def has_labels(frame: object) -> bool:
    """Whether this is a DataFrame with text, categories or dates."""
    return isinstance(frame, pd.DataFrame) and any(
        dtype.kind not in "biuf" for dtype in set(frame.dtypes)
    )


def learn_frame(frame: pd.DataFrame, categorical: Collection[str]) -> tuple[Encoding, np.ndarray]:
    """The frame's own types decide: text that looks like a number stays a category."""
    names = [str(label) for label in frame.columns]
    typed = [_typed(series) for _, series in frame.items()]
    columns = [
        Column(name=name, type=kind, n_missing=0, n_distinct=0, conventions={"missing": []})
        for name, (_, kind) in zip(names, typed, strict=True)
    ]
    table = Table(pa.table([values for values, _ in typed], names), columns)
    for name in categorical:
        table.column(name)
    encoding = Encoding.learn(table, names, categorical, np.arange(len(frame)))
    return encoding, encoding.encode_table(table).matrix


def _typed(series: pd.Series) -> tuple[pa.Array, ColumnType]:
    is_declared_category = isinstance(series.dtype, pd.CategoricalDtype)
    try:
        values = pa.array(series)
    except pa.ArrowException:  # Mixed types.
        values = pa.array(series.astype("str"))
    if is_declared_category and pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_temporal(values.type) and not pa.types.is_duration(values.type):
        return values.cast(pa.timestamp("us"), safe=False), "datetime"
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        values = pc.utf8_trim_whitespace(values)
        return pc.if_else(pc.equal(values, ""), None, values), "category"
    if is_declared_category:
        return values, "category"
    return values.cast(pa.float64(), safe=False), "number"
