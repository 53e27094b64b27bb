"""Read a column's distinct texts as truths, categories or free text. Each comes with its count."""

import re
import unicodedata
from collections.abc import Mapping
from itertools import islice

from treefold.tables.types.spellings import TRUTHS, fold

Counts = Mapping[str, int]

_FEWEST_FOR_TEXT = 20
_SHORT = 2  # Letters in a code that case may tell apart: `a` and `A`, `Aa` and `AA`.


def na_is_a_code(known: Counts) -> bool:
    """Namibia among `DE` and `FR`, or North America among `EU` and `APAC`."""
    n_alike = sum(re.fullmatch("[A-Z]{2}", text) is not None for text in known)
    is_answers = all(text.lower() in TRUTHS for text in known)
    return not is_answers and 2 * n_alike >= len(known) and all(len(text) <= 5 for text in known)


def truth_labels(truths: Mapping[str, bool], counts: Counts) -> list[str] | None:
    """The commonest spellings of false and true. None where those are the words themselves."""
    spelt = {truths[text]: text for text in sorted(truths, key=counts.__getitem__)}
    if all(fold(text) in ("true", "false") for text in spelt.values()):
        return None
    return [spelt.get(False, "No"), spelt.get(True, "Yes")]


def is_free_text(counts: Counts) -> bool:
    """Identifiers hardly ever repeat, and sentences seldom do."""
    if len(counts) < _FEWEST_FOR_TEXT:
        return not counts
    first = list(islice(counts, 1000))
    is_wordy = "".join(first).count(" ") >= 3 * len(first)
    return len(counts) / sum(counts.values()) > (0.5 if is_wordy else 0.9)


def merge_spellings(counts: Counts, keep_case: bool) -> tuple[dict[str, str], bool]:
    """Spellings of one word all become the commonest. With whether case tells words apart."""
    groups = _group(counts, keep_case=False)
    clashes = [g for g in groups if len(g) > 1 and len({fold(text, True) for text in g}) > 1]
    is_case_sensitive = bool(clashes) and (keep_case or _case_has_meaning(clashes, groups))
    labels = {}
    for group in _group(counts, keep_case=True) if is_case_sensitive else groups:
        labels.update(dict.fromkeys(group, max(group, key=group.__getitem__)))
    return {text: labels[composed(text)] for text in counts}, is_case_sensitive


def composed(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def _group(counts: Counts, keep_case: bool) -> list[dict[str, int]]:
    groups: dict[str, dict[str, int]] = {}
    for text, count in counts.items():
        group, spelling = groups.setdefault(fold(text, keep_case), {}), composed(text)
        group[spelling] = group.get(spelling, 0) + count
    return list(groups.values())


def _case_has_meaning(clashes: list[dict[str, int]], groups: list[dict[str, int]]) -> bool:
    """Short codes that are common in several cases, or tokens with capitals strewn about."""
    words = [next(iter(group)) for group in groups]
    if all(len(word) <= _SHORT for word in words):
        if {word.lower() for word in words} in ({"m", "f"}, {"y", "n"}, {"t", "f"}):
            return False
        n_rows = sum(sum(group.values()) for group in clashes)
        n_rarer = n_rows - sum(max(group.values()) for group in clashes)
        return n_rarer >= max(2, n_rows / 4)
    spellings = [spelling for group in groups for spelling in group]
    n_strewn = sum(
        " " not in each
        and each not in (each.lower(), each.upper(), each.title(), each.capitalize())
        for each in spellings
    )
    return n_strewn >= max(4, len(spellings) / 2)
