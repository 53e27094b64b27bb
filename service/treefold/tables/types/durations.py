"""Times of day and durations, both as seconds: `9:30 PM` is 77,400 and `1h 30m` is 5,400."""

import re

_SECONDS = r"\d\d(?:[.,]\d+)?"
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d{1,9}) days?,? \+?|(?P<minus>-))?"
    rf"(?P<a>\d{{1,6}})[:h](?=[0-5])(?:(?P<b>\d\d):(?=[0-5]))?(?P<c>{_SECONDS})Z?",
    re.ASCII,
)
_HALF_DAY = re.compile(
    rf"(0?[1-9]|1[0-2])(?::([0-5]\d)(?::({_SECONDS}))?)?\s?([ap])\.?m\.?", re.IGNORECASE
)
_AMOUNT = r"(\d{1,9}(?:\.\d+)?)"
_ISO = re.compile(rf"P(?=.*\d)(?:{_AMOUNT}D)?(?:T(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)")
_WORDS = re.compile(
    "".join(
        rf"(?:{_AMOUNT} ?(?:{unit}),? ?)?"
        for unit in ("d|days?", "h|hrs?|hours?", "m|mins?|minutes?", "s|secs?|seconds?")
    ),
    re.ASCII | re.IGNORECASE,
)
_UNIT_SECONDS = (86_400, 3600, 60, 1)


def parse_duration(text: str, in_minutes: bool = False, lone_units: bool = False) -> float | None:
    """`in_minutes` reads `4:30` as minutes and seconds. `lone_units` takes `3m`, often a code."""
    if found := _CLOCK.fullmatch(text):
        first, last = int(found["a"]), float(found["c"].replace(",", "."))
        if found["b"]:
            seconds = first * 3600 + int(found["b"]) * 60 + last
        else:  # Only seconds have fractions.
            seconds = (first * 60 + last) * (1 if in_minutes or len(found["c"]) > 2 else 60)
        return int(found["days"] or 0) * 86_400 + (-seconds if found["minus"] else seconds)
    if found := _HALF_DAY.fullmatch(text):
        hour = int(found[1]) % 12 + 12 * (found[4].lower() == "p")
        return hour * 3600 + int(found[2] or 0) * 60 + float((found[3] or "0").replace(",", "."))
    if found := _ISO.fullmatch(text) or _WORDS.fullmatch(text):
        parts = [float(n) * s for n, s in zip(found.groups(), _UNIT_SECONDS, strict=True) if n]
        if len(parts) > (not lone_units and found.re is _WORDS):
            return sum(parts)
    return None


def write_duration(seconds: float) -> str:
    minutes, rest = divmod(round(abs(seconds), 6), 60)
    text = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:09.6f}".rstrip("0").removesuffix(".")
    return "-" * (seconds < 0) + text
