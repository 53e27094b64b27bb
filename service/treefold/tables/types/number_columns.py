"""Read a column's distinct texts as numbers, durations or dates, by one convention for all of them."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from treefold.schemas.datasets import ReadOptions
from treefold.tables.types import dates, durations, numbers

_ISO_DAY = r"^[12]\d{3}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?$"
_PROBED = 200
_LIST = re.compile(r"[1-9]\d?(?:,[1-9]\d?)*|0")
_YEAR_SPAN = re.compile(r"\d\d(\d\d)-(\d\d)")
_MONTH_AND_NUMBER = re.compile(r"([A-Za-z]+)-(\d\d)")


class TypingHints(NamedTuple):
    options: ReadOptions
    place_of: Callable[[int], str]
    is_continental: bool = False  # Semicolons go with decimal commas and with the day first.
    elsewhere: Mapping[str, Any] = {}  # What the file's other columns prove.
    has_rival_points: bool = False  # No fewer columns have decimal points than decimal commas.


@dataclass
class Parsed:
    """`values` has a null for every missing value, and for every text that could not be read."""

    values: pa.Array
    conventions: dict[str, Any] = field(default_factory=dict)
    proves: dict[str, Any] = field(default_factory=dict)
    doubt: str | None = None  # How an ambiguous column was read, and what settles it.
    objection: str | None = None  # Why the column cannot have this type after all.


def parse_numbers(
    texts: Sequence[str | None], hints: TypingHints, is_forced: bool
) -> Parsed | None:
    """None where the digits are codes."""
    known = list(filter(None, texts))
    parsed = Parsed(pa.nulls(0))
    decimal = hints.options.decimal or numbers.evident_decimal(known)
    if decimal == "," and hints.has_rival_points and not hints.options.decimal:
        _weigh_commas(parsed, known, hints, is_forced)
    elif decimal:
        parsed.proves["decimal"] = decimal
    elif example := next(
        (t for t in known if ("," in t or "." in t) and numbers.parse_number(t)), None
    ):
        decimal = _settle_decimal(parsed, example, known, hints)
    quantities = [numbers.parse_number(text, decimal or ".") if text else None for text in texts]
    if decimal and not hints.options.decimal and quantities.count(None) > texts.count(None):
        quantities = _with_either_mark(texts) or quantities
    units = Counter(each.unit for each in quantities if each)
    unit = next((name for name, _ in units.most_common() if name), None)
    # Bare numbers can stand among dollars. Among percentages they may be fractions.
    fitting = (unit,) if unit == "%" else (unit, None)
    values = [
        each.value
        if each and (each.unit in fitting or each.value == 0) and isfinite(each.value)
        else None
        for each in quantities
    ]
    if unit == "%" and hints.options.percent != "points":
        values = [None if value is None else numbers.as_fraction(value) for value in values]
        parsed.conventions["percent"] = "fraction"
    is_whole = float not in map(type, values)
    if not is_forced and any(numbers.is_code(t) and (is_whole or len(t) > 18) for t in known):
        return None
    if (
        is_whole
        and max((abs(value) for value in values if value), default=0) <= numbers.LARGEST_INTEGER
    ):
        parsed.values = pa.array(values, pa.int64())
    else:
        parsed.values = pa.array([None if v is None else float(v) for v in values], pa.float64())
    if decimal == "," or (decimal and any("," in text for text in known)):
        parsed.conventions["decimal"] = decimal
    if unit:
        parsed.conventions["unit"] = unit
    return parsed


def _weigh_commas(parsed: Parsed, texts: list[str], hints: TypingHints, is_forced: bool) -> None:
    """Beside columns with decimal points, `1,2` is more likely two choices than a fraction."""
    example = next(text for text in texts if "," in text)
    reason = f"{example!r} needs a decimal comma, and other columns have decimal points"
    if not is_forced and all(map(_LIST.fullmatch, texts)):
        lists = [[*map(int, text.split(","))] for text in texts]
        if not hints.is_continental or all(each == sorted(set(each)) for each in lists):
            parsed.objection = reason
    if not is_forced and not hints.is_continental:
        parsed.doubt = f"{reason}. It is read as a number; `types` can make it a category."


def _with_either_mark(texts: Sequence[str | None]) -> list[numbers.Quantity | None] | None:
    """A column may mix `1.5` and `2,5`, as long as none of its values can be read in two ways."""
    quantities = []
    for text in texts:
        readings = {numbers.parse_number(text, mark) for mark in ".,"} - {None} if text else set()
        if len(readings) > 1:
            return None
        quantities.append(readings.pop() if readings else None)
    return quantities


def _settle_decimal(parsed: Parsed, example: str, texts: list[str], hints: TypingHints) -> str:
    """For a column in which every mark has three digits after it."""
    has_comma = "," in example
    decimal: str | None = hints.elsewhere.get("decimal")
    if decimal is None:
        # Whoever pads 12.5 to `12.500` would not write `980` bare: that point groups thousands.
        bare = [len(text) for text in texts if text.isdecimal() and int(text[:9])]
        is_padded = any("." in text and text.endswith("0") for text in texts)
        has_commas = hints.is_continental if has_comma else bool(bare) and is_padded
        decimal = "," if has_commas else "."
        parsed.conventions["guessed"] = True
        is_doubtful = has_comma or has_commas or hints.is_continental or max(bare, default=0) > 1
    else:
        parsed.conventions["decimal"] = decimal
        is_doubtful = has_comma == (decimal == ".")  # A thousandfold error must never be silent.
    if is_doubtful and (read := numbers.parse_number(example, decimal)):
        other = "." if decimal == "," else ","
        parsed.doubt = (
            f"{example!r} can be read in two ways, and is read as {read.value}. "
            f"If {other!r} is the decimal mark, set `decimal={other}`."
        )
    return decimal


def parse_dates(texts: Sequence[str | None], hints: TypingHints, is_forced: bool) -> Parsed:
    ordered = [text for text in texts if text and dates.has_day_order(text)]
    parsed = Parsed(pa.nulls(0))
    day_first = hints.options.day_first
    if day_first is None and (day_first := dates.evident_day_first(ordered)) is not None:
        parsed.proves["day_first"] = day_first
    if day_first is None and ordered and (day_first := hints.elsewhere.get("day_first")) is None:
        day_first = hints.is_continental or hints.elsewhere.get("decimal") == ","
        parsed.conventions["guessed"] = True
        if example := next((text for text in ordered if not dates.parse_date(text)), None):
            parsed.doubt = (
                f"{example!r} can be read in two ways, and is read with the "
                f"{'day' if day_first else 'month'} first. "
                f"If that is wrong, set `day_first={str(not day_first).lower()}`."
            )
    if day_first is not None:
        parsed.conventions["day_first"] = day_first
    known = list(filter(None, texts))
    if last_year := dates.choose_last_year(known):
        parsed.conventions["last_year"] = last_year
    moments = [dates.parse_date(text, day_first, last_year) if text else None for text in texts]
    if not is_forced:
        parsed.objection = _against_dates(known, ordered, hints)
    for place, text in enumerate(texts if is_forced else ()):
        if text and not moments[place] and (number := numbers.parse_plain(text)) is not None:
            moments[place] = dates.date_from_number(number)
            parsed.conventions["from_numbers"] = True
    parsed.values = pa.array(moments, dates.TIMESTAMP)
    return parsed


def _against_dates(texts: list[str], ordered: list[str], hints: TypingHints) -> str | None:
    examples = {dates.evident_day_first([text]): text for text in ordered}
    if True in examples and False in examples and hints.options.day_first is None:
        return (
            f"The orders of day and month are mixed: {examples[True]!r} has the day first and "
            f"{examples[False]!r} the month"
        )
    pairs = [found.groups() for found in map(_MONTH_AND_NUMBER.fullmatch, texts) if found]
    ends = {int(end) for _, end in pairs}
    # A series of months has few years and many months in each.
    is_scattered = len(ends) > 27 or (len(ends) > 2 and len(pairs) < 3 * len(ends))
    if is_scattered and min(ends) + 12 < max(ends) <= 31 and len({month for month, _ in pairs}) > 1:
        return f"In {texts[0]!r} the number may be a day as well as a year"
    return None


def are_spans_of_years(texts: Sequence[str | None]) -> bool:
    """`2010-11` is a season or a financial year where every value names two years in a row."""
    spans = map(_YEAR_SPAN.fullmatch, filter(None, texts))
    return all(found and (int(found[1]) + 1) % 100 == int(found[2]) for found in spans)


def parse_durations(texts: Sequence[str | None]) -> Parsed:
    """Seconds. `45:30` is hours and minutes, unless it stands beside the likes of `1:02:03`."""
    short = [text for text in texts if text and text.count(":") == 1 and text[-1].isdigit()]
    has_seconds = any(text and text.count(":") == 2 for text in texts) or "." in "".join(short)
    in_minutes = has_seconds and any(
        "." in text or (durations.parse_duration(text) or 0) > dates.DAY for text in short
    )
    values = [durations.parse_duration(t, in_minutes, True) if t else None for t in texts]
    parsed = Parsed(pa.array(values, pa.float64()), {"clock": "m:ss" if in_minutes else "h:mm"})
    if has_seconds and short and not in_minutes:
        parsed.doubt = (
            f"{short[0]!r} is read as hours and minutes. If it is minutes and seconds, write it "
            f"as 0:{short[0]:0>5}."
        )
    return parsed


def may_be_durations(texts: Sequence[str | None]) -> bool:
    return any(durations.parse_duration(t) is not None for t in filter(None, texts[:_PROBED]))


def may_be_numbers(texts: Sequence[str | None]) -> bool:
    """A cheap look, which spares a column of words the full reading."""
    probed = filter(None, texts[:_PROBED])
    return any(numbers.parse_number(text) or numbers.parse_number(text, ",") for text in probed)


def may_be_dates(texts: Sequence[str | None]) -> bool:
    probed = (text for text in texts[:_PROBED] if text and len(text) > 5)
    return any(dates.parse_date(text, True) or dates.parse_date(text, False) for text in probed)


def parse_in_bulk(texts: pa.Array, hints: TypingHints) -> Parsed | None:
    """Many plain numbers or ISO dates at once. None leaves the column to the readers above."""
    probed = list(filter(None, texts[:_PROBED].to_pylist()))
    if not probed:
        return None
    if numbers.parse_plain(probed[0].replace(",", ".")) is not None:
        decimal = hints.options.decimal or numbers.evident_decimal(probed)
        values = numbers.cast_plain(texts, decimal or ".")
        if values is None or not (decimal or pa.types.is_integer(values.type)):
            return None
        proves = {"decimal": decimal} if decimal else {}
        return Parsed(values, dict(proves) if decimal == "," else {}, proves)
    if (
        not dates.parse_date(probed[0])
        or not pc.all(pc.match_substring_regex(texts, _ISO_DAY)).as_py()
    ):
        return None
    for kind in (dates.TIMESTAMP, pa.timestamp("us")):
        try:
            return Parsed(texts.cast(kind).cast(dates.TIMESTAMP))
        except pa.ArrowInvalid:
            continue
    return None
