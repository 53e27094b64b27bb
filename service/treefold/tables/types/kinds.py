"""What a cell holds, judged on its own. Both a file's layout and its columns' types follow this."""

import re
from typing import Literal

from treefold.tables.types.dates import parse_date
from treefold.tables.types.durations import parse_duration
from treefold.tables.types.numbers import parse_number
from treefold.tables.types.spellings import MISSING_MARKS, TRUTHS, is_no_quantity

Kind = Literal["missing", "truth", "number", "duration", "date", "word"]

# A value has a digit near its start. One or two letters before that make a code, but for `PT1H`.
MAY_BE_VALUE = re.compile(r"(?![A-OQ-Za-z][A-Za-z]?[\d_-])\D{0,39}\d")
_LOOKALIKES: dict[Kind, re.Pattern[str]] = {
    # In a form or a language that is not read.
    "date": re.compile(
        r"(?:[^\W\d]+,? )?(?:\d\d?([/.-])\d\d?\1\d{4}|\d{4}([/.-])\d\d?\2\d\d?|\d\d?/\d\d?/\d\d"
        r"|\d\d?\.?[ -](?:de )?[^\W\d]{3,12}\.?[ -](?:de )?\d{4}|\d{4}年\d\d?月\d\d?日"
        r"|\d{8}T\d{4,6}Z?)(?:[ T,].{0,40})?"
    ),
    # With a bound, a flag or an unknown unit.
    "number": re.compile(
        r"(?:[<>~≈≤≥]=? ?|ca?\. ?)[-+]?\d[\d.,]*|[-+]?\d+[.,]\d[\d.,]* ?[^\d\s.,]{1,12}"
        r"|[-+]?\d[\d.,]*(?: [^\d\s]{1,12}|[kKM*])|\d\d?:\d\d(?::\d\d)?[ +-][\w:]{2,6}"
    ),
}


def kind_of(cell: str) -> Kind:
    if MAY_BE_VALUE.match(cell):
        if parse_number(cell) or parse_number(cell, ","):
            return "number"
        if parse_date(cell, True) or parse_date(cell, False):
            return "date"
        if parse_duration(cell) is not None:
            return "duration"
    if cell in MISSING_MARKS or (is_no_quantity(cell) and cell not in ("#", "%")):
        return "missing"
    return "truth" if cell.lower() in TRUTHS else "word"


def is_value(cell: str) -> bool:
    return kind_of(cell) not in ("missing", "word")


def looks_like(word: str) -> Kind | None:
    """What a person takes a word for, such as `<5` or `3 janv. 2024`."""
    return next((kind for kind, form in _LOOKALIKES.items() if form.fullmatch(word)), None)
