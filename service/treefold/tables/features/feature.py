"""A column as a model knows it, and the one set of rules that turns its values into numbers."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, time, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treefold.errors import InvalidInput
from treefold.schemas.common import Label
from treefold.schemas.datasets import ColumnType
from treefold.tables.features.scalars import Unreadable, as_scalar, row_number, shown
from treefold.tables.table import Table, as_floats, in_one_piece
from treefold.tables.types import dates, durations, numbers
from treefold.tables.types.spellings import (
    MISSING_MARKS,
    SHORT_TRUTHS,
    TRUTHS,
    fold,
    is_no_quantity,
    trim,
)

UNSEEN = -1.0
_MOST_FLAG_LABELS = 3  # Such as `Y`, `N` and `U`. Among more, `Y` and `N` are just letters.


@dataclass(frozen=True, eq=False)
class Feature:
    """An input or a target. A category becomes its place in `categories`; a date, epoch seconds."""

    name: str
    type: ColumnType
    categories: list[Label] | None = None  # Sorted, in the file's type and spelling.
    low: float | None = None
    high: float | None = None
    conventions: dict[str, Any] = field(default_factory=dict)  # See schemas.datasets.Column.
    parts: Sequence[dates.Part] = ()  # Of a date: the calendar parts that varied in training.

    @classmethod
    def learn(cls, table: Table, name: str, rows: np.ndarray, as_category: bool) -> "Feature":
        """Know a column by `rows` alone."""
        column, values = table.column(name), table.values(name)
        conventions = column.conventions
        if as_category or column.type not in ("number", "datetime"):
            labels = pc.unique(values.take(rows)).drop_null().to_pylist()
            if column.type == "datetime":
                labels, conventions = map(dates.write_date, labels), conventions | {"dates": True}
            elif "labels" in conventions:
                labels = [conventions["labels"][label] for label in labels]
            kind: ColumnType = "boolean" if column.type == "boolean" else "category"
            return cls(name, kind, sorted(labels), conventions=conventions)
        known = as_floats(values)[rows]
        if values.null_count:
            known = known[~np.isnan(known)]
        if not len(known):
            return cls(name, column.type, conventions=conventions)
        parts = [
            part
            for part in (dates.CALENDAR_PARTS if column.type == "datetime" else ())
            if np.ptp(dates.calendar_column(known, part))
        ]
        low, high = float(known.min()), float(known.max())
        return cls(name, column.type, None, low, high, conventions, parts)

    def to_plain(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def reading(self, **conventions: Any) -> "Feature":
        """This feature, for a file that is known to spell its values in another way."""
        return replace(self, conventions=self.conventions | conventions)

    def for_file(self, parsing: Mapping[str, Any]) -> "Feature":
        """A model that learnt bare numbers takes a sheet's own 0.05 for a cell that shows 5%."""
        is_bare = "sheet" in parsing and "unit" not in self.conventions
        return self.reading(percent="fraction") if is_bare else self

    @property
    def plausible(self) -> tuple[float, float]:
        """The training range, widened on each side by its own width."""
        if self.low is None or self.high is None:
            return -float(numbers.LARGEST_INTEGER), float(numbers.LARGEST_INTEGER)
        if self.type == "datetime":
            margin = max(self.high - self.low, 366 * dates.DAY)
        else:
            margin = self.high - self.low or max(abs(self.high), 1)
        return self.low - margin, self.high + margin

    @cached_property
    def missing_marks(self) -> frozenset[str]:
        marks = self.conventions.get("missing")
        return MISSING_MARKS if marks is None else frozenset(["", *marks])

    @cached_property
    def missing_numbers(self) -> list[float]:
        """Marks such as -999, which also arrive as numbers."""
        marks = map(numbers.parse_plain, self.conventions.get("missing", ()))
        return [mark for mark in marks if mark is not None]

    @cached_property
    def codes(self) -> dict[object, float]:
        """By the exact label."""
        return {label: float(code) for code, label in enumerate(self.categories or ())}

    @cached_property
    def _codes_by_meaning(self) -> dict[object, float]:
        codes: dict[object, float] = {}
        for code, label in enumerate(self.categories or ()):
            meaning = self._meaning(label)
            # A third spelling could be either of two labels such as `1.1` and `1.10`.
            codes[meaning] = UNSEEN if meaning in codes else float(code)
        return self._codes_of_short_truths() | codes

    def _codes_of_short_truths(self) -> dict[object, float]:
        """True and false, for a category whose labels spell them as `Y` and `N` or the like."""
        labels = self.categories or []
        if len(labels) > _MOST_FLAG_LABELS:
            return {}
        truths = [SHORT_TRUTHS.get(fold(str(label))) for label in labels]
        if not truths.count(True) == truths.count(False) == 1:
            return {}
        return {("truth", truth): float(truths.index(truth)) for truth in (False, True)}

    def _meaning(self, value: Label | date) -> object:
        """What the spellings of one category share: `3`, `3.0` and `"3"`, or `Yes` and `true`."""
        if "dates" in self.conventions:
            with suppress(Unreadable):
                return dates.date_at(self._read_date(value))
        if isinstance(value, date):
            return dates.in_utc(value)
        if not isinstance(value, str):
            return value
        folded = fold(value)
        truth = (SHORT_TRUTHS if self.type == "boolean" else TRUTHS).get(folded)
        if truth is not None:
            return truth if self.type == "boolean" else ("truth", truth)
        if self._labels_are_numbers:
            try:
                return self._read_number(value)
            except Unreadable:
                return folded
        if not numbers.is_code(folded) and (number := numbers.parse_plain(folded)) is not None:
            return number
        moment = dates.parse_date(value, self.conventions.get("day_first"))
        return moment or (fold(value, True) if self.conventions.get("case_sensitive") else folded)

    @cached_property
    def _labels_are_numbers(self) -> bool:
        return bool(self.categories) and not isinstance((self.categories or [""])[0], str)

    def encode_value(self, value: object, row: int = 0) -> float:
        """NaN where it is missing, and UNSEEN for an unknown category."""
        try:
            return self._encode(value)
        except Unreadable as reason:
            raise InvalidInput(
                "invalid_value", f"Row {row}, column {self.name!r}: {shown(value)} {reason}."
            ) from None

    def _encode(self, value: object) -> float:
        if value is None:
            return math.nan
        if isinstance(value, str | time | timedelta):
            value = trim(str(value))
            if value in self.missing_marks and value not in self.codes:
                return math.nan
        else:
            value = as_scalar(value)
            if value is None or (value in self.missing_numbers and not isinstance(value, bool)):
                return math.nan
        if self.categories is not None:
            return self._read_category(value)
        if self.type == "datetime":
            return self._read_date(value)
        if isinstance(value, str):
            number = self._read_number(value)
            return math.nan if number in self.missing_numbers else float(number)
        is_flag = (self.low or 0) >= 0 and (self.high or 0) <= 1
        if isinstance(value, date) or (isinstance(value, bool) and not is_flag):
            raise Unreadable("is not a number")
        return float(value)

    def _read_category(self, value: Label | date) -> float:
        if (code := self.codes.get(value)) is not None:
            return code
        if isinstance(value, bool) and self.type != "boolean":
            value = str(value)
        return self._codes_by_meaning.get(self._meaning(value), UNSEEN)

    def _read_number(self, text: str) -> int | float:
        if clock := self.conventions.get("clock"):
            if (seconds := durations.parse_duration(text, clock == "m:ss", True)) is not None:
                return seconds
            if numbers.parse_plain(text) is None:
                raise Unreadable("is not a time. Write it as 09:30:00, or as seconds")
        quantity = numbers.parse_number(text, self.conventions.get("decimal", "."))
        if quantity is None:
            if (plain := numbers.parse_plain(text)) is None:
                raise Unreadable("is not a number")
            quantity = numbers.Quantity(plain)
        unit, known = quantity.unit, self.conventions.get("unit")
        if unit == "%" and self.has_fractions:
            quantity = numbers.Quantity(numbers.as_fraction(quantity.value))
        elif unit and unit != known and (known or not numbers.is_currency(unit)):
            raise Unreadable(f"is in {unit}, and training had {known or 'bare numbers'}")
        as_scalar(quantity.value)
        return quantity.value

    @cached_property
    def has_fractions(self) -> bool:
        """Whether 5% is 0.05. Bare numbers are taken for fractions where they are small."""
        if "unit" in self.conventions or "percent" in self.conventions:
            return "percent" in self.conventions
        ends = self.categories if self._labels_are_numbers else [self.low, self.high]
        return all(isinstance(end, int | float) and abs(end) < 2 for end in ends or ())

    @cached_property
    def _last_year(self) -> int:
        """Of the century for two-digit years, which holds every date of training if it can."""
        if "last_year" in self.conventions:
            return int(self.conventions["last_year"])
        labels = [
            parsed for each in self.categories or () if (parsed := dates.parse_date(str(each)))
        ]
        ends = [dates.date_at(end) for end in (self.low, self.high) if end is not None]
        years, usual = [moment.year for moment in labels + ends], dates.usual_last_year()
        if not years or max(years) - min(years) > 99:
            return usual
        return min(max(usual, *years), min(years) + 99)

    def _read_date(self, value: Label | date) -> float:
        moment = dates.in_utc(value) if isinstance(value, date) else None
        if isinstance(value, str):
            moment = dates.parse_date(value, self.conventions.get("day_first"), self._last_year)
        if moment is None and self.conventions.get("from_numbers"):
            number = numbers.parse_plain(str(value))
            moment = None if number is None else dates.date_from_number(number)
        if moment is not None:
            return moment.timestamp()
        if isinstance(value, str) and any(dates.parse_date(value, way) for way in (True, False)):
            raise Unreadable("leaves the order of day and month in doubt. Write it as 2024-01-31")
        raise Unreadable("is not a date. Write it as 2024-01-31 or 2024-01-31T09:30:00Z")

    def encode_column(
        self, values: pa.Array | pa.ChunkedArray, row_numbers: np.ndarray | int = 0
    ) -> np.ndarray:
        """`row_numbers` serve messages: every row's number, or the first one's."""
        if self.categories is None and (floats := self._as_they_are(values)) is not None:
            return floats
        values = in_one_piece(values)
        if pa.types.is_dictionary(values.type) and values.null_count:
            values = values.dictionary_decode()
        if pa.types.is_nested(values.type) or pa.types.is_null(values.type):
            return self.encode_list(values.to_pylist(), row_numbers)
        coded = pc.dictionary_encode(values, null_encoding="encode")
        places = coded.indices.to_numpy()
        is_text = (
            pa.types.is_string(coded.dictionary.type) or coded.dictionary.type == "large_string"
        )
        if is_text and (floats := self._as_plain_numbers(coded.dictionary)) is not None:
            return floats[places]
        distinct = coded.dictionary.to_pylist()
        reader = self._reading_of(distinct) if is_text else self
        encoded = np.empty(len(distinct))
        for place, value in enumerate(distinct):
            try:
                encoded[place] = reader._encode(value)
            except Unreadable:
                # A dictionary can hold values that no row uses.
                for row in np.flatnonzero(places == place)[:1]:
                    reader.encode_value(value, row_number(row_numbers, row))
        return encoded[places]

    def encode_list(
        self, values: Sequence[object], row_numbers: np.ndarray | int = 0
    ) -> np.ndarray:
        """Every value on its own, as in a JSON row."""
        encoded, seen = np.empty(len(values)), dict[str, float]()
        for row, value in enumerate(values):
            if type(value) is not str:
                encoded[row] = self.encode_value(value, row_number(row_numbers, row))
                continue
            if value not in seen:
                seen[value] = self.encode_value(value, row_number(row_numbers, row))
            encoded[row] = seen[value]
        return encoded

    def _as_they_are(self, values: pa.Array | pa.ChunkedArray) -> np.ndarray | None:
        """Numbers or dates that need no reading."""
        kind = values.type
        if self.type == "datetime":
            return as_floats(values) if pa.types.is_timestamp(kind) else None
        if not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
            return None
        return self.encode_numbers(as_floats(values), may_be_infinite=pa.types.is_floating(kind))

    def encode_numbers(self, floats: np.ndarray, may_be_infinite: bool = True) -> np.ndarray | None:
        """For a number feature. None where some value must be refused."""
        if may_be_infinite and np.isinf(floats).any():
            return None
        if "missing" in self.conventions and self.missing_numbers:
            return np.where(np.isin(floats, self.missing_numbers), np.nan, floats)
        return floats

    def _as_plain_numbers(self, texts: pa.Array) -> np.ndarray | None:
        if self.type != "number" or self.conventions.get("decimal") == ",":
            return None
        missing = pc.is_in(texts, pa.array(self.missing_marks, texts.type))
        plain = numbers.cast_plain(pc.if_else(missing, None, texts))
        return None if plain is None else self._as_they_are(plain)

    def _reading_of(self, distinct: list[str | None]) -> "Feature":
        """A whole column can prove that its file has another decimal mark or order of dates."""
        texts = list(map(trim, filter(None, distinct)))
        is_quantity = self.categories is None or self._labels_are_numbers
        if is_quantity and (marks := set(filter(is_no_quantity, texts)) - self.missing_marks):
            return self.reading(missing=[*self.missing_marks, *marks])._reading_of(distinct)
        if self.type == "datetime" or "dates" in self.conventions:
            day_first = dates.evident_day_first(texts)
            return self if day_first is None else self.reading(day_first=day_first)
        if self.type == "number" or self._labels_are_numbers:
            decimal = numbers.evident_decimal(texts)
            return self if decimal is None else self.reading(decimal=decimal)
        return self
