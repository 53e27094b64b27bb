"""Put a branch's test in the user's column names and values."""

import calendar
import math
from datetime import datetime, timedelta
from typing import Any

from treefold.schemas.common import Label
from treefold.schemas.explanations import Condition
from treefold.tables.features.encoder import MatrixColumn
from treefold.tables.types.dates import FIRST_SECOND, LAST_SECOND
from treefold.tables.types.durations import write_duration

_EPOCH = datetime(1970, 1, 1)
_ALWAYS_LISTED = 3
_MOST_LISTED = 64  # In a condition's text. Its `categories` has them all.


def missing(column: MatrixColumn, share: float) -> Condition:
    return _condition(column, "missing", "is missing", share)


def known(column: MatrixColumn) -> Condition:
    return _condition(column, "known", "is known", 0.0)


def among(column: MatrixColumn, codes: set[int], missing_share: float) -> Condition:
    labels = column.feature.categories or []
    inside = [labels[code] for code in sorted(codes)]
    outside = [label for code, label in enumerate(labels) if code not in codes]
    if not inside:
        return missing(column, missing_share)
    if len(inside) == 1:
        words = f"= {spell(inside[0])}"
    elif len(inside) > _ALWAYS_LISTED and 0 < len(outside) < len(inside):
        words = f"not in {_as_set(outside)}"
    else:
        words = f"in {_as_set(inside)}"
    return _condition(column, "in", words, missing_share, categories=inside)


def compared(
    column: MatrixColumn, is_above: bool, operand: float, missing_share: float
) -> Condition:
    operator, (threshold, words) = ">" if is_above else "<=", _threshold(column, operand)
    return _condition(column, operator, f"{operator} {words}", missing_share, threshold=threshold)


def spell(label: Label) -> str:
    """Fifteen digits hide the rounding of a midpoint, and nothing that a file is likely to hold."""
    if isinstance(label, bool):
        return str(label).lower()
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def _threshold(column: MatrixColumn, operand: float) -> tuple[Label, str]:
    feature, part = column
    whole = math.floor(operand)
    # An imported model may have a threshold that no value has a name for. It stays a number.
    if feature.categories is not None and 0 <= whole < len(feature.categories):
        return feature.categories[whole], f"{spell(feature.categories[whole])} in sorted order"
    if part == "month" and 1 <= whole <= 12:
        return whole, calendar.month_name[whole]
    if part == "weekday" and 0 <= whole <= 6:
        return whole, calendar.day_name[whole]
    if part != "value":
        return whole, str(whole)
    if feature.type == "datetime" and FIRST_SECOND <= operand <= LAST_SECOND:
        moment = _EPOCH + timedelta(seconds=operand)
        return f"{moment.isoformat()}Z", moment.isoformat(" ").removesuffix(" 00:00:00")
    return operand, write_duration(operand) if "clock" in feature.conventions else spell(operand)


def _as_set(labels: list[Label]) -> str:
    texts = [*map(spell, labels[:_MOST_LISTED])]
    if n_more := len(labels) - len(texts):
        texts.append(f"and {n_more} more")
    return "{" + ", ".join(f"“{text}”" if "," in text else text for text in texts) + "}"


def _condition(
    column: MatrixColumn, operator: Any, words: str, missing_share: float, **operands: Any
) -> Condition:
    name = column.feature.name
    part = "value" if operator in ("known", "missing") else column.part
    subject = name if part == "value" else f"{part} of {name}"
    return Condition(
        feature=name,
        part=part,
        operator=operator,
        missing_share=missing_share,
        text=f"{subject} {words}",
        **operands,
    )
