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
# Hours east of UTC. Names that several zones share, such as IST, are left out; CST is America's.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2}
_ZONES |= {"EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}
_ZONES |= {"NZST": 12, "NZDT": 13, "HST": -10, "AKST": -9, "AKDT": -8, "PST": -8, "PDT": -7}
_ZONES |= {"MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4}
_TIME = (
    r"(?:(?:[T:_]|,? +|,? at )(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?P<part>[.,]\d+)?)? ?(?P<half>[AP]M)?"
    rf" ?(?P<zone>{'|'.join(_ZONES)})?"
    r"(?: ?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>[0-5]\d)?)?(?: \([a-z ]+\))?)?"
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
        rf"(?P<year>\d{{4}})[ /-]{_NAMED_MONTH}(?:[ /-]{_DAY})?",
        r"(?P<year>(?:19|20)\d\d)[-M](?P<month>\d\d)",
        r"(?P<month>\d\d)/(?P<year>(?:19|20)\d\d)",
        rf"{_NAMED_MONTH}(?:[ -]?(?=\d{{4}})|-| '){_YEAR}",
    )
)
# As C's `ctime` and the `date` command write it, with the year last.
_YEAR_LAST = re.compile(r"(\w{3} \w{3}) +(\d\d?) (\d\d:.*) (\d{4})")
_YEARS_AHEAD = 10  # That a two-digit year may lie in the future, unless its column shows otherwise.


def parse_date(
    text: str, day_first: bool | None = None, last_year: int | None = None
) -> datetime | None:
    """Without `day_first`, a date that could be read either way gives None.

    A year of two digits falls in the century that ends with `last_year`.
    """
    try:
        if _ISO.fullmatch(text):
            return in_utc(datetime.fromisoformat(text))
        if (found := _match(text)) is None:
            return None
        if found.re is not _EITHER_ORDER:
            month = _MONTHS.get(found["month"].lower()) or int(found["month"])
            return _moment(found, month, int(found.groupdict().get("day") or 1), last_year)
        first, second = int(found["a"]), int(found["b"])
        if day_first is None and (day_first := _evident_order(found)) is None and first != second:
            return None
        return _moment(found, *((second, first) if day_first else (first, second)), last_year)
    except (ValueError, OverflowError):
        return None


def _match(text: str) -> re.Match[str] | None:
    text = text.replace("\u202f", " ").replace("\u00a0", " ")
    if found := _YEAR_LAST.fullmatch(text):
        text = found.expand(r"\1 \2 \4 \3")
    for form in (_EITHER_ORDER, *_ONE_ORDER):
        if found := form.fullmatch(text):
            return found
    return None


def usual_last_year() -> int:
    return datetime.now(UTC).year + _YEARS_AHEAD


def choose_last_year(texts: Iterable[str]) -> int | None:
    """The century, ending near today, in which the two-digit years lie closest together."""
    matches = (_match(text) for text in texts if not _ISO.fullmatch(text))
    years = {int(found["year"]) for found in matches if found and len(found["year"]) == 2}
    if not years:
        return None
    usual = usual_last_year()

    def badness(last: int) -> tuple[int, int]:
        ages = [(last - year) % 100 for year in years]
        span = max(ages) - min(ages)
        # Dates that span a lifetime are births, and none of those lies ahead.
        return span * (3 if last > usual else 1), last if span > 75 else abs(last - usual)

    return min(range(usual - _YEARS_AHEAD, usual + 2 * _YEARS_AHEAD), key=badness)


def _evident_order(found: re.Match[str]) -> bool | None:
    if int(found["b"]) > 12:
        return False
    # No country writes the month first with dots.
    return True if int(found["a"]) > 12 or found["mark"] == "." else None


def _moment(found: re.Match[str], month: int, day: int, last_year: int | None) -> datetime:
    year, hour = int(found["year"]), int(found["hour"] or 0)
    if len(found["year"]) == 2:
        last_year = last_year or usual_last_year()
        year = last_year - (last_year - year) % 100
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].upper() == "PM")
    minute, second = int(found["minute"] or 0), int(found["second"] or 0)
    fraction = int((found["part"] or ".")[1:7].ljust(6, "0"))
    moment = datetime(year, month, day, hour, minute, second, fraction, UTC)
    offset = timedelta(hours=int(found["hours"] or 0), minutes=int(found["minutes"] or 0))
    if found["zone"] and not found["sign"]:
        offset = timedelta(hours=_ZONES[found["zone"].upper()])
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
