"""DataFrames travel as Parquet, which keeps their types and every bit of their floats."""

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from treefold.errors import InvalidInput, listed
from treefold.schemas.datasets import Column
from treefold.schemas.results import Candidate

# Beside a missing value, pandas would make floats of whole numbers, and objects of booleans.
_NULLABLE: dict[frozenset[type], Any] = {frozenset([int]): "Int64", frozenset([bool]): "boolean"}


def to_table(frame: pd.DataFrame) -> pa.Table:
    """A level of the index that has a name of its own counts as a column."""
    if not isinstance(frame, pd.DataFrame):
        raise InvalidInput(
            "unnamed_columns",
            f"Columns are matched by name, so pass a DataFrame, not a {type(frame).__name__}.",
        )
    names = [str(label) for label in frame.columns]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InvalidInput("repeated_column", f"The frame has several columns {listed(repeated)}.")
    levels = {
        str(name): _to_array(frame.index.get_level_values(place).to_series())
        for place, name in enumerate(frame.index.names)
        if name is not None and str(name) not in names
    }
    return pa.table(levels | {str(label): _to_array(series) for label, series in frame.items()})


def _to_array(series: "pd.Series[Any]") -> pa.Array | pa.ChunkedArray:
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    try:
        values = pa.array(series, from_pandas=True)
        kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
        if not isinstance(kind, pa.BaseExtensionType) and not pa.types.is_nested(kind):
            return values
    except (pa.ArrowException, OverflowError):
        pass
    # Mixed values, intervals and periods go as they print.
    return pa.array(series.map(str, na_action="ignore"), from_pandas=True)


def declared_types(table: pa.Table) -> dict[str, str]:
    """Parquet remembers that a column is categorical only if it holds text."""
    return {
        field.name: "category"
        for field in table.schema
        if pa.types.is_dictionary(field.type) and _is_number(field.type.value_type)
    }


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def to_parquet(table: pa.Table) -> bytes:
    file = pa.BufferOutputStream()
    # A dictionary of floats that hardly repeat would take most of the time.
    repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    pq.write_table(table, file, use_dictionary=repeating, write_statistics=False)
    return file.getvalue().to_pybytes()


def to_rows(frame: pd.DataFrame) -> list[dict[str, Any]]:
    table = to_table(frame)
    # By way of text, as the service reads a float32 in Parquet.
    columns = [
        each.cast(pa.string()).cast(pa.float64()) if each.type == pa.float32() else each
        for each in table.columns
    ]
    return pa.table(columns, table.column_names).to_pylist()


def from_answer(answer: Mapping[str, Any]) -> pd.DataFrame:
    """Predictions under the names that a batch gives them."""
    predictions, shares = answer["predictions"], answer.get("probabilities")
    bounds = answer.get("intervals")
    if not predictions or not isinstance(predictions[0], dict):
        labelled = _by_label("probability_", shares)
        return pd.DataFrame({"prediction": predictions} | labelled | _by_end("", bounds))
    targets = list(predictions[0])
    columns = {f"prediction_{name}": [row[name] for row in predictions] for name in targets}
    for name in targets if shares else ():
        columns |= _by_label(f"probability_{name}=", [row[name] for row in shares or ()])
    for name in targets if bounds else ():
        columns |= _by_end(f"_{name}", [row[name] for row in bounds or ()])
    return pd.DataFrame(columns)


def _by_end(suffix: str, bounds: Sequence[Sequence[float]] | None) -> dict[str, Any]:
    if bounds is None:
        return {}
    low, high = np.array(bounds, np.float64).reshape(-1, 2).T
    return {f"interval_low{suffix}": low, f"interval_high{suffix}": high}


def _by_label(prefix: str, rows: Sequence[Mapping[str, float]] | None) -> dict[str, Any]:
    if not rows:
        return {}
    return {
        prefix + label: np.fromiter(map(itemgetter(label), rows), np.float64, len(rows))
        for label in rows[0]
    }


def joined(pieces: list[pd.DataFrame], index: "pd.Index[Any]") -> pd.DataFrame:
    return pd.concat(pieces).set_axis(index)


def from_rows(rows: list[dict[str, Any]], columns: Sequence[Column], first: int) -> pd.DataFrame:
    names = [column.name for column in columns]
    frame = pd.DataFrame(rows, pd.RangeIndex(first, first + len(rows)), names)
    for column in columns:
        if column.type == "datetime":
            moments = pd.to_datetime(frame[column.name], format="ISO8601", utc=True)
            frame[column.name] = moments.dt.tz_localize(None)
        elif column.n_missing and (kind := _NULLABLE.get(_kind_in(rows, column.name))):
            frame[column.name] = pd.array([row[column.name] for row in rows], kind)
        if column.type == "category":
            frame[column.name] = frame[column.name].astype("category")
    return frame


def _kind_in(rows: list[dict[str, Any]], name: str) -> frozenset[type]:
    return frozenset(type(row[name]) for row in rows) - {type(None)}


def from_candidates(candidates: Sequence[Candidate]) -> pd.DataFrame:
    """A parameter that is sometimes None keeps its values as they are, to be passed on."""
    scores = pd.DataFrame([each.model_dump(exclude={"params"}) for each in candidates])
    params = pd.DataFrame([each.params for each in candidates], dtype=object)
    for name, values in params.items():
        if len(set(map(type, values))) == 1:
            params[name] = values.infer_objects()
    return pd.concat([scores.iloc[:, :1], params, scores.iloc[:, 1:]], axis=1)
