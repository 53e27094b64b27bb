"""Read a column's distinct texts as truths, categories or free text."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from treefold.tables.types.spellings import TRUTHS, fold

_FEWEST_FOR_TEXT = 20
_SHORT = 2  # Letters in a code that case may tell apart: `a` and `A`, `Aa` and `AA`.


class Merged(NamedTuple):
    labels: list[str | None]
    is_case_sensitive: bool
    examples: list[tuple[str, str]]  # A spelling, and the label that it became.


def na_is_a_code(texts: Sequence[str | None]) -> bool:
    """Namibia among `DE` and `FR`, or North America among `EU` and `APAC`."""
    known = {text for text in texts if text}
    n_alike = sum(re.fullmatch("[A-Z]{2}", text) is not None for text in known)
    is_answers = all(text.lower() in TRUTHS for text in known)
    return not is_answers and 2 * n_alike >= len(known) and all(len(text) <= 5 for text in known)


def truth_labels(
    texts: Sequence[str | None], counts: Sequence[int], truths: Mapping[str, bool]
) -> list[str] | None:
    """The commonest spellings of false and true. None where those are the words themselves."""
    by_count = sorted(zip(counts, texts, strict=True), key=lambda each: each[0])
    spelt = {truths[fold(text)]: text for _, text in by_count if text and fold(text) in truths}
    if all(fold(text) in ("true", "false") for text in spelt.values()):
        return None
    return [spelt.get(False, "No"), spelt.get(True, "Yes")]


def is_free_text(texts: Sequence[str | None], counts: Sequence[int]) -> bool:
    """Identifiers hardly ever repeat, and sentences seldom do."""
    known = [text for text in texts if text]
    n_rows = sum(count for text, count in zip(texts, counts, strict=True) if text)
    if len(known) < _FEWEST_FOR_TEXT:
        return False
    is_wordy = sum(text.count(" ") for text in known[:1000]) >= 3 * len(known[:1000])
    return len(known) / n_rows > (0.5 if is_wordy else 0.9)


def merge_spellings(texts: Sequence[str | None], counts: Sequence[int], keep_case: bool) -> Merged:
    """Spellings of one word all become the commonest."""
    spellings = [_composed(text) if text else None for text in texts]
    groups = _group(spellings, counts, keep_case=False)
    clashes = [group for group in groups.values() if len({fold(each, True) for each in group}) > 1]
    is_case_sensitive = bool(clashes) and (
        keep_case or _case_has_meaning(clashes, list(groups.values()))
    )
    if is_case_sensitive:
        groups = _group(spellings, counts, keep_case=True)
    renamed = {}
    for group in groups.values():
        if len(group) > 1:
            label = max(group, key=group.__getitem__)
            renamed.update({spelling: label for spelling in group if spelling != label})
    labels = [renamed.get(each, each) if each else None for each in spellings]
    return Merged(labels, is_case_sensitive, list(renamed.items()))


def _composed(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def _group(
    spellings: Sequence[str | None], counts: Sequence[int], keep_case: bool
) -> dict[str, dict[str, int]]:
    groups: dict[str, dict[str, int]] = {}
    for spelling, count in zip(spellings, counts, strict=True):
        if spelling:
            group = groups.setdefault(fold(spelling, keep_case), {})
            group[spelling] = group.get(spelling, 0) + count
    return groups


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
