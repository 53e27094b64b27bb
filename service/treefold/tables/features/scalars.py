"""Single input values: which can be read at all, and how messages show them."""

import math
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np

from treefold.schemas.common import Label
from treefold.tables.types import dates, numbers


class Unreadable(Exception):
    """Why a value does not fit its column, as the end of a sentence."""


def row_number(row_numbers: np.ndarray | int, place: int | np.integer[Any]) -> int:
    return int(row_numbers + place if isinstance(row_numbers, int) else row_numbers[place])


def shown(value: object) -> str:
    """For a message."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, int) and abs(value) > numbers.LARGEST_INTEGER:
        return "the whole number"
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return dates.write_date(value) if isinstance(value, date) else f"{value!r:.80}"


def as_scalar(value: object) -> Label | date | None:
    """A value that is no text, in Python's own types. None for NaN."""
    if isinstance(value, np.generic):
        value = (value.astype("M8[us]") if isinstance(value, np.datetime64) else value).item()
    elif isinstance(value, Decimal):
        value = float(value)
    if isinstance(value, int):
        if abs(value) > numbers.LARGEST_INTEGER:
            raise Unreadable("does not fit in 64 bits")
        return value
    if value is not None and not isinstance(value, float | date):
        raise Unreadable("is no single value. Send a number, a text, true, false or null")
    if isinstance(value, float) and math.isinf(value):
        raise Unreadable("is infinite. Send null for a missing value")
    return value if value == value else None
