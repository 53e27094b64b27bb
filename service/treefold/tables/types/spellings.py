"""How files spell a missing value, true and false, and when two spellings are one word."""

import unicodedata
from collections.abc import Collection, Iterable

NO_RESULT = "#NOT_CALCULATED!"  # Stands for a formula whose workbook saved no result.
# Listed by case, since `Na` is sodium and `Nan` is a name.
MISSING_MARKS = frozenset(
    ("", "?", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "<NA>", "\\N")
)
# These are missing values only among numbers or dates. Compare them folded.
NOT_A_QUANTITY = frozenset(
    ("na", "n/a", "n.a.", "nan", "nat", "none", "null", "missing")
    + ("#nv", "#n/d", "#n/b", "#saknas!")  # A spreadsheet's #N/A in other languages.
)
# What a failed calculation leaves behind. Compare them folded.
FAILED_RESULTS = frozenset(
    [f"{sign}{word}" for sign in ("", "+", "-") for word in ("inf", "infinity")]
    + ["#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
    + ["#wert!", "#bezug!", "#zahl!", "#valeur!", "#nom?", "#nombre!", "#valore!", "#valor!"]
    + ["#¡div/0!", "#¡valor!", "#¡ref!", "#deel/0!", "#waarde!"]
)
TRUTHS = {"true": True, "false": False, "yes": True, "no": False}
# Single letters and digits count only in a column that is known to be boolean.
SHORT_TRUTHS = TRUTHS | dict.fromkeys(("t", "y", "1", "on"), True)
SHORT_TRUTHS |= dict.fromkeys(("f", "n", "0", "off"), False)

_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--")


def trim(text: str) -> str:
    """Without padding, which fixed-width exports also make of NULs."""
    text = text.strip()
    return text if text.isprintable() else text.strip("\0\ufeff\u200b").strip()


def is_no_quantity(text: str) -> bool:
    """What stands among numbers or dates where there is none: a word for it, or only punctuation."""
    if text[-1:].isdigit():
        return text in ("0000-00-00", "0000-00-00 00:00:00")  # MySQL's.
    if text.lower() in NOT_A_QUANTITY or text.lower() in FAILED_RESULTS or text == NO_RESULT:
        return True
    return not text[:1].isalnum() and all(unicodedata.category(c)[0] == "P" for c in text)


def fold(text: str, keep_case: bool = False) -> str:
    """What is left of a word once padding, Unicode form and letter case are set aside."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    text = " ".join(text.split())
    return text if keep_case else text.casefold()


def match_names(wanted: Iterable[str], present: Collection[str]) -> dict[str, str]:
    """A file's name for each wanted column: the same, or else the only one that reads the same."""
    exact, wanted = set(present), list(wanted)
    found = {name: name for name in wanted if name in exact}
    if len(found) < len(wanted):
        alike: dict[str, list[str]] = {}
        for name in exact - found.keys():
            alike.setdefault(_name_key(name), []).append(name)
        for name in wanted:
            if name not in found and len(alike.get(_name_key(name), ())) == 1:
                found[name] = alike.pop(_name_key(name))[0]
    return found


def _name_key(name: str) -> str:
    return fold(name).replace("_", "").replace(" ", "")
