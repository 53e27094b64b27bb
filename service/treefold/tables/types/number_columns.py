"""Read a column's distinct texts as numbers, durations or dates, by one convention for all of them.

A type must keep values apart, so a reading that would merge them comes with an objection.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from math import isfinite
from typing import Any, NamedTuple

import pyarrow as pa

from treefold.schemas.datasets import ColumnType, ReadOptions
from treefold.tables.types import dates, durations, numbers

PLAIN_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?"
# These two are matched against all of a column's texts at once, each ended by a NUL.
_ALL_PLAIN = re.compile(rf"(?:{PLAIN_NUMBER}\0)++")
_PADDED = re.compile(r"[.,]\d*[1-9]0+\0")
ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DECIMAL = re.compile(r"[+-]?\d{1,400}(?:[.,](\d{1,400}))?", re.ASCII)
_VERSION = re.compile(r"\d+(?:[.,](?:\d|[1-3]\d))?")  # Amounts would have `.05` or `.50` too.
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
    type: ColumnType
    storage: pa.DataType
    values: dict[str, Any] = field(default_factory=dict)  # Of the texts that could be read.
    conventions: dict[str, Any] = field(default_factory=dict)
    proves: dict[str, Any] = field(default_factory=dict)
    is_plain: bool = False  # The values say all that the texts do.
    doubt: str | None = None  # How an ambiguous column was read, and what settles it.
    objection: str | None = None  # Why the column cannot have this type after all.
    merged: str | None = None  # Two texts that became one value, and are likely one amount.


def parse_numbers(texts: list[str], hints: TypingHints, is_forced: bool) -> Parsed | None:
    """None where the digits are codes."""
    parsed, joined = Parsed("number", pa.float64()), "\0".join(texts) + "\0"
    decimal: str | None = hints.options.decimal
    if not decimal and ("." in joined or "," in joined):
        decimal = _choose_decimal(parsed, texts, hints, is_forced)
    if decimal == "," or (decimal and "," in joined):
        parsed.conventions["decimal"] = decimal
    if decimal != "," and _ALL_PLAIN.fullmatch(joined) and joined.count("\0") == len(texts):
        parsed.values = dict(zip(texts, map(float if "." in joined else int, texts), strict=True))
        parsed.is_plain = "guessed" not in parsed.conventions
    else:
        _read_amounts(parsed, texts, decimal, hints.options)
        is_whole = float not in map(type, parsed.values.values())
        if not is_forced and any(numbers.is_code(t) and (is_whole or len(t) > 18) for t in texts):
            return None
    values = parsed.values.values()
    if all(v % 1 == 0 and abs(v) < (2**63 if type(v) is int else 2**53) for v in values):
        parsed.storage = pa.int64()
    elif not parsed.is_plain:
        parsed.values = {text: float(value) for text, value in parsed.values.items()}
    if "percent" in parsed.conventions or (not is_forced and _has_labels(parsed, texts, joined)):
        parsed.conventions["n_spellings"], parsed.is_plain = len(texts), False
    return parsed


def _choose_decimal(
    parsed: Parsed, texts: list[str], hints: TypingHints, is_forced: bool
) -> str | None:
    decimal = numbers.evident_decimal(texts)
    if decimal == "," and hints.has_rival_points:
        # Beside columns with decimal points, `1,2` is more likely two choices than a fraction.
        example = next(text for text in texts if "," in text)
        reason = f"{example!r} needs a decimal comma, and other columns have decimal points"
        if all(map(_LIST.fullmatch, texts)):
            lists = [[*map(int, text.split(","))] for text in texts]
            if not hints.is_continental or all(each == sorted(set(each)) for each in lists):
                parsed.objection = reason
        if not is_forced and not hints.is_continental:
            parsed.doubt = f"{reason}. It is read as a number; `types` can make it a category."
    elif decimal:
        parsed.proves["decimal"] = decimal
    elif marked := next((t for t in texts if {*t} & {*".,"} and numbers.parse_number(t)), None):
        return _guess_decimal(parsed, marked, texts, hints)
    return decimal


def _guess_decimal(parsed: Parsed, example: str, texts: list[str], hints: TypingHints) -> str:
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


def _read_amounts(
    parsed: Parsed, texts: list[str], decimal: str | None, given: ReadOptions
) -> None:
    amounts = {text: each for text in texts if (each := numbers.parse_number(text, decimal or "."))}
    if decimal and not given.decimal and len(amounts) < len(texts):
        # A column may mix `1.5` and `2,5`, as long as none of its values can be read in two ways.
        other = "." if decimal == "," else ","
        others = {text: each for text in texts if (each := numbers.parse_number(text, other))}
        if all(amounts.get(text, each) == each for text, each in others.items()):
            amounts |= others
    units = Counter(each.unit for each in amounts.values() if each.unit)
    unit = max(units, key=units.__getitem__, default=None)
    # Bare numbers can stand among dollars. Among percentages they may be fractions.
    fitting = (unit,) if unit == "%" else (unit, None)
    is_fraction = unit == "%" and given.percent != "points"
    parsed.values = {
        text: numbers.as_fraction(each.value) if is_fraction else each.value
        for text, each in amounts.items()
        if (each.unit in fitting or each.value == 0) and isfinite(each.value)
    }
    if unit:
        parsed.conventions |= {"unit": unit} | ({"percent": "fraction"} if is_fraction else {})


def _has_labels(parsed: Parsed, texts: list[str], joined: str) -> bool:
    """Whether a person may tell apart what the numbers do not, as with `1.1` and `1.10`."""
    first: dict[object, tuple[str, Decimal, object]] = {}
    is_merging = len(set(parsed.values.values())) < len(parsed.values)
    are_versions = is_merging and all(map(_VERSION.fullmatch, texts))
    for text, value in parsed.values.items() if is_merging else ():
        if not (found := _DECIMAL.fullmatch(text)):
            continue
        exact, fraction = Decimal(text.replace(",", ".")), found[1] or ""
        if len(fraction) == 3 and float(exact) != value:
            continue  # The mark groups thousands.
        # Zeros after a whole number are mere formatting.
        form = len(fraction) * bool(fraction.strip("0")), numbers.is_code(text) and text
        other, its_exact, its_form = first.setdefault(value, (text, exact, form))
        if (exact, form) != (its_exact, its_form):
            parsed.merged = f"As numbers, {other!r} and {text!r} are one value"
            # Versions and sections, or more digits than a float holds.
            if are_versions if exact == its_exact else exact == exact.to_integral_value():
                parsed.objection = parsed.merged
    if parsed.merged or not _PADDED.search(joined):
        return bool(parsed.merged)
    # `1.10` beside `1.9`: a fixed number of decimals does not explain the zero.
    return len(set(map(len, re.findall(r"[.,](\d+)\0", joined)))) > 1


def parse_dates(texts: list[str], hints: TypingHints, is_forced: bool) -> Parsed | None:
    """None for seasons and financial years, where every value is like `2010-11`."""
    spans = map(_YEAR_SPAN.fullmatch, texts)
    if not is_forced and all(span and (int(span[1]) + 1) % 100 == int(span[2]) for span in spans):
        return None
    parsed, day_first = Parsed("datetime", dates.TIMESTAMP), hints.options.day_first
    ordered = list(filter(dates.has_day_order, texts))
    if day_first is None and ordered:
        day_first = _choose_order(parsed, ordered, hints)
    if day_first is not None:
        parsed.conventions["day_first"] = day_first
    if last_year := dates.choose_last_year(texts):
        parsed.conventions["last_year"] = last_year
    for text in texts:
        moment = dates.parse_date(text, day_first, last_year)
        if is_forced and not moment and (number := numbers.parse_plain(text)) is not None:
            moment, parsed.conventions["from_numbers"] = dates.date_from_number(number), True
        if moment:
            parsed.values[text] = moment
    pairs = [found.groups() for found in map(_MONTH_AND_NUMBER.fullmatch, texts) if found]
    ends = {int(end) for _, end in pairs}
    # A series of months has few years and many months in each.
    is_scattered = len(ends) > 27 or (len(ends) > 2 and len(pairs) < 3 * len(ends))
    if is_scattered and min(ends) + 12 < max(ends) <= 31 and len({month for month, _ in pairs}) > 1:
        parsed.objection = f"In {texts[0]!r} the number may be a day as well as a year"
    parsed.is_plain = not parsed.conventions and all(map(ISO_DAY.fullmatch, texts))
    return parsed


def _choose_order(parsed: Parsed, texts: list[str], hints: TypingHints) -> bool:
    """Whether the day comes first."""
    examples = {dates.evident_day_first([text]): text for text in texts}
    if True in examples and False in examples:
        parsed.objection = (
            f"The orders of day and month are mixed: {examples[True]!r} has the day first and "
            f"{examples[False]!r} the month"
        )
    if (day_first := dates.evident_day_first(texts)) is not None:
        parsed.proves["day_first"] = day_first
    elif (day_first := hints.elsewhere.get("day_first")) is None:
        day_first = hints.is_continental or hints.elsewhere.get("decimal") == ","
        parsed.conventions["guessed"] = True
        if example := next((text for text in texts if not dates.parse_date(text)), None):
            parsed.doubt = (
                f"{example!r} can be read in two ways, and is read with the "
                f"{'day' if day_first else 'month'} first. "
                f"If that is wrong, set `day_first={str(not day_first).lower()}`."
            )
    return day_first


def parse_durations(texts: list[str], hints: TypingHints, is_forced: bool) -> Parsed | None:
    """Seconds. `45:30` is hours and minutes, unless it stands beside the likes of `1:02:03`."""
    if all(durations.parse_duration(text) is None for text in texts):
        return None
    short = [text for text in texts if text.count(":") == 1 and text[-1].isdigit()]
    has_seconds = any(text.count(":") == 2 for text in texts) or "." in "".join(short)
    in_minutes = has_seconds and any(
        "." in text or (durations.parse_duration(text) or 0) > dates.DAY for text in short
    )
    seconds = {text: durations.parse_duration(text, in_minutes, True) for text in texts}
    values = {text: value for text, value in seconds.items() if value is not None}
    storage = pa.float64() if any(value % 1 for value in values.values()) else pa.int64()
    conventions = {"clock": "m:ss" if in_minutes else "h:mm", "n_spellings": len(texts)}
    parsed = Parsed("number", storage, values, conventions)
    if has_seconds and short and not in_minutes:
        parsed.doubt = (
            f"{short[0]!r} is read as hours and minutes. If it is minutes and seconds, write it "
            f"as 0:{short[0]:0>5}."
        )
    return parsed


READERS = {"number": parse_numbers, "duration": parse_durations, "date": parse_dates}
