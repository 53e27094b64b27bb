"""Numbers as people write them: `1.234,5`, `$1,200`, `(45)`, `12 %`."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

LARGEST_INTEGER = 2**63 - 1

_PLAIN = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
# Digits that name something: arithmetic would lose their leading zero, their plus or their end.
_CODE_PATTERN = r"0[0-9]+|\+[0-9]{10,}|[0-9]{19,}"
_CODE = re.compile(_CODE_PATTERN)
_CURRENCY = r"(?:US|R|A|C)?\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD"
# A single letter needs a space before it, since `3m` and `12h` are as often codes.
_MEASURE = r"%|zł|kr|°[CF]?|[kmµ]g|[kcm]m|ms|min|ml|lbs?|k?Hz|kWh?|[kKMGT]B|(?<= )[gmshlLVW]"
_DRESSED = re.compile(
    rf"(?P<sign>[+-])? ?(?P<before>{_CURRENCY})? ?(?P<inner>[+(-])?"
    r"(?P<digits>[0-9.,](?:[0-9.,' ]*[0-9])?(?:[eE][+-]?[0-9]+)?)"
    rf"(?P<trailing>[)-])? ?(?P<after>{_CURRENCY}|{_MEASURE})?"
)
# A spreadsheet's accounting format shows zero as a dash.
_NOUGHT = re.compile(rf"({_CURRENCY}) *-|- *({_CURRENCY})")
_GROUPED = {
    # The second form is India's: 12,34,567.
    ".": re.compile(
        r"(?:[1-9][0-9]{0,2}(?:([,' ])[0-9]{3})(?:\1[0-9]{3})*|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
        r"|[0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
    ),
    ",": re.compile(
        r"(?:[1-9][0-9]{0,2}(?:([.' ])[0-9]{3})(?:\1[0-9]{3})*|[0-9]*)"
        r"(?:,[0-9]+)?(?:[eE][+-]?[0-9]+)?"
    ),
}
_EITHER_MARK = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | str.maketrans(
    "\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '"
)
_LONGEST = 400
_TRIED_FIRST = 20


class Quantity(NamedTuple):
    value: int | float  # Infinite where the text is past a float's range.
    unit: str | None = None


def is_code(text: str) -> bool:
    return _CODE.fullmatch(text) is not None


def is_currency(unit: str) -> bool:
    return re.fullmatch(_CURRENCY, unit) is not None


def parse_plain(text: str) -> int | float | None:
    """A number as programs write it."""
    if len(text) > _LONGEST or not _PLAIN.fullmatch(text):
        return None
    return int(text) if len(text) < 20 and text.lstrip("+-").isdigit() else float(text)


def parse_number(text: str, decimal: str = ".") -> Quantity | None:
    """`12%` is 12, as it is shown, with the unit `%`."""
    if (decimal == "." or "." not in text) and (plain := parse_plain(text)) is not None:
        return Quantity(plain)
    if not text.isascii():
        text = text.translate(_TO_ASCII)
    if nought := _NOUGHT.fullmatch(text):
        return Quantity(0, nought[1] or nought[2])
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    parts = _DRESSED.fullmatch(text) if len(text) <= _LONGEST else None
    if parts is None or not _GROUPED[decimal].fullmatch(parts["digits"]):
        return None
    signs = "".join(filter(None, parts.group("sign", "inner", "trailing")))
    value = parse_plain(parts["digits"].translate(_TO_PLAIN[decimal]))
    if value is None or signs not in ("", "+", "-", "()") or (parts["before"] and parts["after"]):
        return None
    return Quantity(-value if signs in ("-", "()") else value, parts["before"] or parts["after"])


def as_fraction(points: int | float) -> float:
    """By moving the decimal point, so that 7.3% is exactly the 0.073 that a request will send."""
    return float(Decimal(repr(points)).scaleb(-2))


def evident_decimal(texts: Iterable[str]) -> str | None:
    """The decimal mark, by the first value that can be read in only one way."""
    for text in texts:
        if ("." in text or "," in text) and not _EITHER_MARK.fullmatch(text):
            with_point, with_comma = parse_number(text, "."), parse_number(text, ",")
            if (with_point is None) != (with_comma is None):
                return "." if with_comma is None else ","
    return None


def cast_plain(texts: pa.Array, decimal: str = ".") -> pa.Array | None:
    """`parse_plain` in bulk, or None unless every text is a finite number and no code."""
    if decimal == ",":
        if pc.any(pc.match_substring(texts, ".")).as_py():
            return None
        texts = pc.replace_substring(texts, ",", ".")
    try:
        # Arrow works through a whole array before it gives up, so try a few first.
        texts[:_TRIED_FIRST].cast(pa.float64())
        numbers = texts.cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    if not pc.all(pc.is_finite(numbers)).as_py():
        return None
    is_whole = pc.all(pc.equal(pc.floor(numbers), numbers)).as_py()
    if not is_whole and pc.max(pc.abs(numbers)).as_py() < 2**53:
        return numbers
    if pc.any(pc.match_substring_regex(texts, f"^(?:{_CODE_PATTERN})$")).as_py():
        return None
    if pc.all(pc.match_substring_regex(texts, "^-?[0-9]{1,18}$")).as_py():
        return texts.cast(pa.int64())
    return numbers
