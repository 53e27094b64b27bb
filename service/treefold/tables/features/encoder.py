"""Turn tables, files and JSON rows into a model's matrix, matching columns by name."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.errors import InvalidInput, listed
from treefold.schemas.common import ColumnNotice, Notice
from treefold.tables.features.by_model_schema import readers_of_file
from treefold.tables.features.feature import UNSEEN, Feature
from treefold.tables.features.scalars import row_number, shown
from treefold.tables.table import Table
from treefold.tables.types.dates import Part, calendar_column, calendar_part, date_at
from treefold.tables.types.durations import write_duration
from treefold.tables.types.spellings import FAILED_RESULTS, match_names

if TYPE_CHECKING:
    import pandas as pd

    from treefold.schemas.datasets import ReadOptions
    from treefold.settings import Settings

__all__ = ["Encoded", "Encoder", "MatrixColumn", "Part"]

Values: TypeAlias = Sequence[object] | np.ndarray | pa.Array | pa.ChunkedArray

_EXACT_INTEGERS = 2.0**53
_UNSEEN_SHOWN = 5


class MatrixColumn(NamedTuple):
    feature: Feature
    part: Part


class Encoded(NamedTuple):
    matrix: np.ndarray  # float64; NaN for what is missing, and for categories unseen in training
    warnings: list[Notice]


@dataclass(frozen=True, eq=False)
class Encoder:
    """In every `encode_*`, `first_row` is the number that messages give to the first row."""

    features: list[Feature]

    @classmethod
    def learn(
        cls, table: Table, names: Sequence[str], categorical: Collection[str], rows: np.ndarray
    ) -> "Encoder":
        return cls([Feature.learn(table, name, rows, name in categorical) for name in names])

    @classmethod
    def from_plain(cls, plain: list[dict[str, Any]]) -> "Encoder":
        return cls([Feature(**feature) for feature in plain])

    def to_plain(self) -> list[dict[str, Any]]:
        return [feature.to_plain() for feature in self.features]

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def columns(self) -> list[MatrixColumn]:
        columns = []
        for feature in self.features:
            columns.append(MatrixColumn(feature, "value"))
            columns += [MatrixColumn(feature, part) for part in feature.parts]
        return columns

    @cached_property
    def feature_of_column(self) -> np.ndarray:
        """Each matrix column's place among the features."""
        return np.cumsum([column.part == "value" for column in self.columns]) - 1

    @cached_property
    def is_category(self) -> np.ndarray:
        return np.array([column.feature.categories is not None for column in self.columns])

    @cached_property
    def _bounds(self) -> np.ndarray:
        """Each matrix column's lowest and highest value that needs no warning."""
        bounds = [
            feature.plausible if feature.categories is None and part == "value" else (0, math.inf)
            for feature, part in self.columns
        ]
        return np.array(bounds, np.float64).reshape(-1, 2).T

    @cached_property
    def _shortcuts(self) -> list[tuple[str, dict[object, float] | None, float, float, Feature]]:
        """For each feature, the labels or the range of numbers that need no closer look."""
        shortcuts = []
        for feature in self.features:
            low, high = math.inf, -math.inf
            if feature.type == "number" and not feature.missing_numbers:
                low, high = feature.plausible
            low, high = max(low, -_EXACT_INTEGERS), min(high, _EXACT_INTEGERS)
            codes = None if feature.categories is None else feature.codes
            shortcuts.append((feature.name, codes, low, high, feature))
        return shortcuts

    def encode_rows(
        self, rows: Sequence[Mapping[str, Any]], first_row: int = 0, field: str = "rows"
    ) -> Encoded:
        """A row's numbers never depend on the rows sent with it. Errors call the list `field`."""
        cells: list[float] = []
        add, shortcuts, needs_review = cells.append, self._shortcuts, False
        for number, row in enumerate(rows, first_row):
            for name, codes, low, high, feature in shortcuts:
                try:
                    value = row[name]
                except (KeyError, TypeError, IndexError):
                    if not isinstance(row, Mapping):
                        detail = f"Row {number} is not an object of names and values."
                        raise InvalidInput("invalid_row", detail) from None
                    raise self._absence(row, f"Row {number}") from None
                kind = type(value)
                if codes is None:
                    if (kind is float or kind is int) and low <= value <= high:
                        add(value)
                        continue
                elif (kind is str or kind is int) and value in codes:
                    add(codes[value])
                    continue
                try:
                    add(cell := math.nan if value is None else feature.encode_value(value, number))
                except InvalidInput as error:
                    error.field = f"{field}.{number}.{name}"
                    raise
                if cell != cell:
                    cells += [cell] * len(feature.parts)
                elif codes is not None:
                    needs_review |= cell == UNSEEN
                else:
                    low, high = feature.plausible
                    needs_review |= not low <= cell <= high
                    for part in feature.parts:
                        add(calendar_part(math.floor(cell), part))
        matrix = np.array(cells, np.float64).reshape(len(rows), len(self.columns))
        if not needs_review:
            return Encoded(matrix, [])
        return self._review(matrix, lambda name, row: rows[row][name], first_row)

    def encode_columns(self, columns: Mapping[str, Values], first_row: int = 0) -> Encoded:
        if any(name not in columns for name in self.names):
            raise self._absence(columns, "The input")
        lengths = {len(columns[name]): name for name in self.names}
        if len(lengths) > 1:
            sizes = ", ".join(f"{name!r} has {size:,}" for size, name in list(lengths.items())[:2])
            raise InvalidInput("uneven_columns", f"Every column needs a value per row: {sizes}.")
        return self._encode(columns, next(iter(lengths), 0), None, first_row)

    def encode_frame(self, frame: "pd.DataFrame", first_row: int = 0) -> Encoded:
        wanted, columns = set(self.names), {}
        for label, series in frame.items():
            if (name := str(label)) in columns:
                raise InvalidInput("repeated_column", f"The frame has two columns named {name!r}.")
            if name in wanted:
                columns[name] = _from_series(series)
        if len(columns) < len(wanted):
            raise self._absence([str(label) for label in frame.columns], "The frame")
        return self._encode(columns, len(frame), None, first_row)

    def encode_csv(
        self,
        data: bytes,
        first_row: int = 0,
        options: "ReadOptions | None" = None,
        settings: "Settings | None" = None,
    ) -> Encoded:
        """A file in any form that an upload takes. `settings` give the limits on its size."""
        from treefold.tables.read.read import read_cells

        cells = read_cells(data, options, settings, self.names)
        arrays, found = cells.columns, match_names(self.names, cells.names)
        if len(found) < len(self.names):
            raise self._absence({*arrays, *found}, "The file")
        columns = {name: arrays[theirs] for name, theirs in found.items()}
        features = readers_of_file(self.features, columns, options, cells.parsing)
        encoder = self if features is self.features else Encoder(features)
        try:
            matrix, warnings = encoder._encode(columns, cells.n_rows, None, first_row)
        except InvalidInput as error:
            if "skip_rows" in cells.parsing and error.detail.startswith(f"Row {first_row},"):
                hint = " If that row holds units or belongs to the header, set `header_rows`."
                raise InvalidInput(error.code, error.detail + hint) from None
            raise
        return Encoded(matrix, [*cells.warnings, *_failed_results(features, columns), *warnings])

    def encode_table(
        self, table: Table, rows: np.ndarray | None = None, first_row: int = 0
    ) -> Encoded:
        if any(name not in table.arrays for name in self.names):
            raise self._absence(table.arrays, "The table")
        return self._encode(table.arrays, table.n_rows, rows, first_row)

    def _encode(
        self, columns: Mapping[str, Any], n_rows: int, rows: np.ndarray | None, first_row: int
    ) -> Encoded:
        matrix = np.empty((n_rows if rows is None else len(rows), len(self.columns)), order="F")
        row_numbers = first_row if rows is None else rows + first_row
        lines = iter(matrix.T)
        for feature in self.features:
            values = columns[feature.name]
            if rows is None:
                cells = _encode_values(feature, values, first_row)
            else:
                try:
                    # Picking from the encoded column is several times cheaper than Arrow's `take`.
                    cells = feature.encode_column(values)[rows]
                except InvalidInput:
                    cells = feature.encode_column(values.take(rows), row_numbers)
            next(lines)[:] = cells
            for part in feature.parts:
                next(lines)[:] = calendar_column(cells, part)

        def value_at(name: str, row: int) -> object:
            value = columns[name][row if rows is None else int(rows[row])]
            return value.as_py() if isinstance(value, pa.Scalar) else value

        return self._review(matrix, value_at, row_numbers)

    def _absence(self, present: Iterable[object], subject: str) -> InvalidInput:
        given = {str(name) for name in present}
        absent = [name for name in self.names if name not in given]
        alike = match_names(absent, given - set(self.names))
        hint = "".join(f" It has {theirs!r} for {name!r}." for name, theirs in [*alike.items()][:3])
        return InvalidInput(
            "missing_feature",
            f"{subject} lacks {listed(absent)}.{hint} Send null for a missing value.",
        )

    def _review(
        self,
        matrix: np.ndarray,
        value_at: Callable[[str, int], object],
        row_numbers: np.ndarray | int,
    ) -> Encoded:
        """Warn of numbers far from training, and set unseen categories aside as missing."""
        lows, highs = self._bounds
        suspect = np.fmin.reduce(matrix, axis=0, initial=math.inf) < lows
        suspect |= np.fmax.reduce(matrix, axis=0, initial=-math.inf) > highs
        warnings = []
        for place in np.flatnonzero(suspect):
            feature, cells = self.columns[place].feature, matrix[:, place]
            rows = np.flatnonzero((cells < lows[place]) | (cells > highs[place]))
            values = dict.fromkeys(shown(value_at(feature.name, row)) for row in rows[:50].tolist())
            where = f"row {row_number(row_numbers, rows[0])}"
            where += f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
            if feature.categories is None:
                warnings.append(_far_outside(feature, next(iter(values)), where))
                continue
            cells[rows] = np.nan
            message = (
                f"Column {feature.name!r} holds {', '.join(list(values)[:_UNSEEN_SHOWN])} ({where}), "
                "which training did not see. It is treated as missing."
            )
            warnings.append(
                ColumnNotice(
                    code="unseen_category", message=message, column=feature.name, n_unseen=len(rows)
                )
            )
        return Encoded(matrix, warnings)


def _failed_results(features: list[Feature], columns: Mapping[str, pa.Array]) -> Iterator[Notice]:
    for feature in features:
        values = columns[feature.name]
        if feature.categories is None and pa.types.is_dictionary(values.type):
            failed = pc.is_in(pc.utf8_lower(values.dictionary), pa.array(FAILED_RESULTS))
            if texts := values.dictionary.filter(failed).to_pylist():
                message = f"Column {feature.name!r}: {listed(texts)} is read as missing."
                yield ColumnNotice(code="values_dropped", message=message, column=feature.name)


def _far_outside(feature: Feature, value: str, where: str) -> Notice:
    ends = [end for end in (feature.low, feature.high) if end is not None]
    written = [shown(date_at(end)) if feature.type == "datetime" else f"{end:.12g}" for end in ends]
    if "clock" in feature.conventions:
        written = list(map(write_duration, ends))
    message = (
        f"Column {feature.name!r} holds {value} ({where}), far outside what training saw "
        f"({' to '.join(written) or 'no value'}). Check its unit."
    )
    return ColumnNotice(code="out_of_range", message=message, column=feature.name)


def _encode_values(feature: Feature, values: Values, first_row: int) -> np.ndarray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return feature.encode_column(values, first_row)
    if not isinstance(values, np.ndarray):
        cells = _encode_plain_list(feature, values)
        return feature.encode_list(values, first_row) if cells is None else cells
    if values.ndim == 1 and values.dtype.kind in "iuf":
        if feature.type != "number":
            return feature.encode_column(pa.array(values), first_row)
        if (floats := feature.encode_numbers(values.astype(np.float64))) is not None:
            return floats
    return feature.encode_list(
        list(values) if values.dtype.kind == "M" else values.tolist(), first_row
    )


def _encode_plain_list(feature: Feature, values: Sequence[object]) -> np.ndarray | None:
    """Exact labels or ordinary numbers, at once. None where some value needs a closer look."""
    with suppress(KeyError, TypeError, OverflowError):
        if feature.categories is not None:
            codes = feature.codes | {None: math.nan}
            return np.fromiter(map(codes.__getitem__, values), np.float64, len(values))
        if feature.type == "number" and set(map(type, values)) <= {float, int, type(None)}:
            floats = np.array(values, np.float64)
            if not (np.abs(floats) > _EXACT_INTEGERS).any():
                return feature.encode_numbers(floats)
    return None


def _from_series(series: "pd.Series[Any]") -> Values:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return series.to_numpy()
    if series.dtype == object:
        return [
            None if is_missing else value
            for value, is_missing in zip(series, series.isna(), strict=True)
        ]
    try:
        return pa.array(series)
    except pa.ArrowException:
        return _from_series(series.astype(object))
