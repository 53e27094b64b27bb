"""Dates as people write them, and the calendar parts that trees split on. All in UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Literal, TypeVar

import numpy as np
import pyarrow as pa

# A date gives several columns: `value` in epoch seconds, month 1-12, weekday 0-6 from Monday, hour.
Part = Literal["value", "month", "weekday", "hour"]
CALENDAR_PARTS: tuple[Part, ...] = ("month", "weekday", "hour")
TIMESTAMP = pa.timestamp("us", "UTC")
DAY = 86_400
FIRST_SECOND, LAST_SECOND = -62_135_596_800, 253_402_300_799  # The years 1 to 9999.

Seconds = TypeVar("Seconds", int, np.ndarray)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, len(name))
} | {"sept": 9}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.+Z-]*)?", re.ASCII)
_TIME = (
    r"(?:(?:T|,? +|,? at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?P<part>[.,]\d+)?)?"
    r" ?(?P<half>[AP]M)? ?(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>[0-5]\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_NAMED_MONTH = r"(?P<month>[a-z]{3,9})\.?"
_EITHER_ORDER, *_ONE_ORDER = (
    re.compile(form + _TIME, re.ASCII | re.IGNORECASE)
    for form in (
        # `1.2.10` is a version, so a short year after dots needs the other parts in full.
        rf"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)(?P<a>\d\d?)(?P<mark>[/.-])(?P<b>\d\d?)(?P=mark){_YEAR}",
        r"(?P<year>\d{4})(?P<mark>[/.-])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"{_WEEKDAY}{_DAY}\.?[ /-]?{_NAMED_MONTH},?[ /-]?{_YEAR}",
        rf"{_WEEKDAY}{_NAMED_MONTH}[ /-]{_DAY},?[ /-]{_YEAR}",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
        rf"{_NAMED_MONTH}[ -](?P<year>\d{{4}})",
    )
)


def parse_date(text: str, day_first: bool | None = None) -> datetime | None:
    """Without `day_first`, a date that could be read either way gives None."""
    try:
        if _ISO.fullmatch(text):
            return in_utc(datetime.fromisoformat(text))
        text = text.replace("\u202f", " ").replace("\u00a0", " ")
        if found := _EITHER_ORDER.fullmatch(text):
            first, second = int(found["a"]), int(found["b"])
            if day_first is None and (day_first := _evident_order(found)) is None:
                return _moment(found, first, second) if first == second else None
            return _moment(found, second, first) if day_first else _moment(found, first, second)
        for form in _ONE_ORDER:
            if found := form.fullmatch(text):
                month = _MONTHS.get(found["month"].lower()) or int(found["month"])
                return _moment(found, month, int(found.groupdict().get("day", 1)))
    except (ValueError, OverflowError):
        pass
    return None


def _evident_order(found: re.Match[str]) -> bool | None:
    if int(found["b"]) > 12:
        return False
    # No country writes the month first with dots.
    return True if int(found["a"]) > 12 or found["mark"] == "." else None


def _moment(found: re.Match[str], month: int, day: int) -> datetime:
    year, hour = int(found["year"]), int(found["hour"] or 0)
    if len(found["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # As POSIX has it.
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].upper() == "PM")
    minute, second = int(found["minute"] or 0), int(found["second"] or 0)
    fraction = int((found["part"] or ".")[1:7].ljust(6, "0"))
    moment = datetime(year, month, day, hour, minute, second, fraction, UTC)
    offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    return moment + offset if found["sign"] == "-" else moment - offset


def has_day_order(text: str) -> bool:
    """Whether day and month stand before the year, as bare numbers."""
    return _EITHER_ORDER.fullmatch(text) is not None


def evident_day_first(texts: Iterable[str]) -> bool | None:
    """The order of day and month, by the first date that can be read in only one way."""
    for text in texts:
        if (found := _EITHER_ORDER.fullmatch(text)) and (
            order := _evident_order(found)
        ) is not None:
            return order
    return None


def date_from_number(number: float) -> datetime | None:
    """By its size: a year, spreadsheet days, YYYYMMDD, or epoch seconds or milliseconds."""
    try:
        if 1000 <= number < 3000 and number % 1 == 0:
            return datetime(int(number), 1, 1, tzinfo=UTC)
        if 0 < number < 1e6:
            return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * DAY))
        if 1e7 <= number < 1e8:
            return in_utc(date.fromisoformat(str(int(number))))
        return _EPOCH + timedelta(seconds=number if abs(number) < 1e11 else number / 1000)
    except (ValueError, OverflowError):
        return None


def in_utc(moment: date) -> datetime:
    """A time without a zone is taken as it stands."""
    if not isinstance(moment, datetime):
        return datetime(moment.year, moment.month, moment.day, tzinfo=UTC)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def write_date(moment: date, with_time: bool = False) -> str:
    """ISO 8601, which sorts by time. Midnight is left off unless `with_time`."""
    text = in_utc(moment).isoformat().removesuffix("+00:00") + "Z"
    return text if with_time else text.removesuffix("T00:00:00Z")


def date_at(seconds: float) -> datetime:
    # As a float, the last microsecond of 9999 rounds up to a year that does not exist.
    return _EPOCH + timedelta(seconds=min(seconds, LAST_SECOND))


def calendar_part(seconds: Seconds, part: Part) -> Seconds:
    """Whole-number arithmetic, so that one value and an array follow the same rule."""
    if part == "hour":
        return seconds // 3600 % 24
    days = seconds // DAY
    if part == "weekday":
        return (days + 3) % 7  # The epoch was a Thursday.
    # Count from 1 March of the year 0, so that a leap day ends its year, century and 400 years.
    in_century = (4 * (days + 719_468) + 3) % 146_097 // 4
    in_year = (4 * in_century + 3) % 1461 // 4
    return ((5 * in_year + 2) // 153 + 2) % 12 + 1


def calendar_column(seconds: np.ndarray, part: Part) -> np.ndarray:
    """`calendar_part` for floats, where NaN stays NaN."""
    missing = np.isnan(seconds)
    whole = np.floor(np.where(missing, 0, seconds)).astype(np.int64)
    return np.where(missing, np.nan, calendar_part(whole, part))
