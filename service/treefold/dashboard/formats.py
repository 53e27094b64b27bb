"""Numbers, values and times as people read them."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from markupsafe import Markup, escape

from treefold.dashboard.labels import in_form_words
from treefold.learning.scores.metrics import plain_name
from treefold.tables.types.durations import write_duration
from treefold.tables.types.rounding import write_apart

_NOTHING = "–"
_DIGITS = 4
_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60))


def amount(total: float) -> str:
    return f"{total:,.0f}" if total % 1 == 0 else f"{total:,.1f}"


def counted(total: int, noun: str, plural: str = "") -> str:
    return f"{total:,} {noun if total == 1 else plural or noun + 's'}"


def number(value: Any, digits: int = _DIGITS) -> str:
    """The digits that matter. Thousands are parted from 10,000, so that a year stays a year."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return cell(value)
    commas = "," if abs(value) >= 10_000 else ""
    if min(10 ** (digits - 1), 1e15) <= abs(value) < 1e15:
        return f"{value:{commas}.0f}"
    return f"{value:z{commas}.{digits}g}"


def numbers(values: Iterable[Any]) -> list[str]:
    """With more digits where different values would read alike."""
    return write_apart(list(values), number, _DIGITS)


def date_ends(first: str, last: str) -> tuple[str, str]:
    """The ends of an axis of ISO dates, without their times unless they lie in one day."""
    return (first, last) if first[:10] == last[:10] else (first[:10], last[:10])


def score(value: float | None, metric: str = "", digits: int = _DIGITS) -> str:
    """Scores near 1 get equal decimals, so that a column of them lines up."""
    if value is None:
        return _NOTHING
    # Errors are in the target's unit, however small that is.
    is_small_error = abs(value) < 0.1 and plain_name(metric) in ("rmse", "mse", "mae")
    if is_small_error or abs(value) >= 1e15:
        return number(value, digits)
    if abs(value) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return f"{value:z.{digits - 1}f}" if abs(value) < 10 else f"{value:#,.{digits}g}".rstrip(".")


def scores(values: Iterable[float | None], metric: str, most_digits: int = 7) -> list[str]:
    """With more digits where different scores would read alike."""
    return write_apart(
        list(values),
        lambda value, digits: score(value, metric, digits),
        _DIGITS,
        most_digits,
    )


def percent(share: float) -> str:
    """Never rounds some to none, or most to all."""
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{share * 100:.1f}".removesuffix(".0") + "%"


def cell(value: Any) -> str:
    """A value from a table, in full."""
    if value is None:
        return _NOTHING
    return json.dumps(value) if isinstance(value, bool) else str(value)


def labelled(value: Any, conventions: Mapping[str, Any]) -> Any:
    """True and false by the words that the file had for them, which are a model's words too.

    Seconds are shown as a time.
    """
    if "clock" in conventions and isinstance(value, int | float):
        return write_duration(value)
    labels = conventions.get("labels")
    return labels[value] if labels and isinstance(value, bool) else value


def message(text: str) -> Markup:
    """The API's messages put the names of options between backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(in_form_words(text)))))


def breakable(value: Any) -> Markup:
    """A long name may wrap after an underscore, rather than within a word."""
    return Markup("_<wbr>").join(cell(value).split("_"))


def setting(value: Any) -> str:
    """A parameter's value, as it is typed into the form."""
    if value is None:
        return "none"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def size(n_bytes: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if n_bytes < 999.5:
            return f"{n_bytes:.3g} {unit}"
        n_bytes /= 1_000
    return f"{n_bytes:.3g} GB"


def duration(seconds: float) -> str:
    for unit, length in _UNITS:
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if seconds > 7 * 86_400:
        return f"{moment.day} {moment:%b %Y}"
    for unit, length in _UNITS:
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


FILTERS: dict[str, Callable[..., str | list[str]]] = {
    each.__name__: each
    for each in (
        *(amount, counted, number, numbers, score, scores, percent, size, duration, ago),
        *(cell, labelled, setting, message, breakable),
    )
}
