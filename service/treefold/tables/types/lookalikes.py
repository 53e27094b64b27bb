"""A type must keep values apart, and a column that only looks like numbers or dates must say so."""

import re
from collections.abc import Sequence
from decimal import Decimal

from treefold.tables.types.numbers import is_code

_NUMBERED = re.compile(
    r"\d+(?:[.,](?:\d|[1-3]\d))?"
)  # Amounts would have `.05` or `.50` among them.
_DECIMAL = re.compile(r"[+-]?\d{1,400}(?:[.,](\d{1,400}))?", re.ASCII)
_PADDED = re.compile(r"-?\d+[.,]\d*[1-9]0+")
# A number with a flag, a bound or an unknown unit; or a date in a form that is not read.
_NUMBER_LIKE = re.compile(
    r"(?:[<>~≈≤≥]=? ?|ca?\. ?)[-+]?\d[\d.,]*|[-+]?\d+[.,]\d[\d.,]* ?[^\d\s.,]{1,12}"
    r"|[-+]?\d[\d.,]*(?: [^\d\s]{1,12}|[kKM*])|\d\d?:\d\d(?::\d\d)?[ +-][\w:]{2,6}"
)
_DATE_LIKE = re.compile(
    r"(?:[^\W\d]+,? )?(?:\d\d?([/.-])\d\d?\1\d{4}|\d{4}([/.-])\d\d?\2\d\d?|\d\d?/\d\d?/\d\d"
    r"|\d\d?\.?[ -](?:de )?[^\W\d]{3,12}\.?[ -](?:de )?\d{4}|\d{4}年\d\d?月\d\d?日"
    r"|\d{8}T\d{4,6}Z?)(?:[ T,].{0,40})?"
)


def looks_like(texts: Sequence[str | None], counts: Sequence[int]) -> tuple[str, str] | None:
    """`number` or `date`, with an example, if most cells look like one."""
    known = [(text, count) for text, count in zip(texts[:200], counts, strict=False) if text]
    for noun, form in (("date", _DATE_LIKE), ("number", _NUMBER_LIKE)):
        odd = [(text, count) for text, count in known if form.fullmatch(text)]
        plain = [
            (text, n) for text, n in known if odd and noun == "number" and _DECIMAL.fullmatch(text)
        ]
        # A few amounts with a unit, such as `36 months` and `60 months`, are good categories.
        is_varied = noun == "date" or len(odd + plain) > 4
        if is_varied and 2 * sum(n for _, n in odd + plain) > sum(n for _, n in known):
            return noun, odd[0][0]
    return None


def merged_pairs(texts: Sequence[str | None], values: Sequence[object]) -> list[tuple[int, int]]:
    """Places of texts that have one value though a person may tell them apart: `1.1` and `1.10`."""
    first: dict[object, tuple[int, object]] = {}
    pairs = []
    for place, (text, value) in enumerate(zip(texts, values, strict=True)):
        if text and value is not None and (found := _DECIMAL.fullmatch(text)):
            fraction = found[1] or ""
            # Zeros after a whole number are mere formatting, and a mark before three digits may group.
            if len(fraction) == 3 and float(text.replace(",", ".")) != value:
                continue
            n_decimals = len(fraction) * bool(fraction.strip("0"))
            spelling = Decimal(text.replace(",", ".")), n_decimals, is_code(text) and text
            other, its_spelling = first.setdefault(value, (place, spelling))
            if spelling != its_spelling:
                pairs.append((other, place))
    return pairs


def are_labels(texts: Sequence[str | None], pair: tuple[int, int]) -> bool:
    """Whether the pair are versions or sections, or have more digits than a float holds."""
    one, other = (Decimal((texts[place] or "").replace(",", ".")) for place in pair)
    if one != other:
        return one == one.to_integral_value()
    return all(map(_NUMBERED.fullmatch, filter(None, texts)))


def has_telling_zeros(texts: Sequence[str | None]) -> bool:
    """`1.10` beside `1.9`: a fixed number of decimals does not explain the zero."""
    known = list(filter(None, texts))
    if not any(map(_PADDED.fullmatch, known)):
        return False
    return (
        len({len(found[1]) for found in map(_DECIMAL.fullmatch, known) if found and found[1]}) > 1
    )
