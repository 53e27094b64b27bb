"""Recognise a model's training rows in another table, by their values as the model reads them."""

from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from treefold.core.jit.threads import blocks

# Where fewer rows than this have a duplicate, an equal row is taken to be the same row.
_RARE_DUPLICATES = 0.05
_BLOCK_CELLS = 1 << 16


class TrainingRowHashes(NamedTuple):
    """The labelled rows of a model's dataset, in file order."""

    hashes: np.ndarray  # uint64, of the features and targets
    is_seen: np.ndarray  # Whether the row shaped the model.
    identities: np.ndarray | None  # uint64, of an identifier column


class Recognised(NamedTuple):
    is_seen: np.ndarray
    n_alike: int = 0  # Other rows that equal a training row, as new rows of such a table often do.


def hash_rows(matrix: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """`answers` has a column per target. Stored hashes depend on every step here."""
    n_rows, n_features = matrix.shape
    factors = _mix(np.arange(1, n_features + answers.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    hashes = np.zeros(n_rows, np.uint64)
    for lines, own in ((matrix.T, factors[:n_features]), (answers.T, factors[n_features:])):
        for block in blocks(len(lines), max(1, _BLOCK_CELLS // max(n_rows, 1))):
            span = slice(block.start, block.stop)
            # Single precision forgives the last digits, which differ between file formats.
            with np.errstate(over="ignore"):
                cells = lines[span].astype(np.float32)
            cells += 0  # Turns -0.0 into 0.0.
            bits = cells.view(np.uint32)
            bits[np.isnan(cells)] = 0xFFFFFFFF
            bits ^= bits >> 16  # Round numbers end in zeros, which a product would only add to.
            hashes += (bits * own[span, None]).sum(axis=0)
    return hashes


def _mix(numbers: np.ndarray) -> np.ndarray:
    for _ in range(3):
        numbers = numbers * np.uint64(0x9E3779B97F4A7C15)
        numbers ^= numbers >> np.uint64(29)
    return numbers


def hash_identities(values: pa.ChunkedArray) -> np.ndarray:
    texts = values.cast(pa.large_string()).cast(pa.large_binary()).fill_null(b"").to_pylist()
    return np.frombuffer(
        b"".join(blake2b(text, digest_size=8).digest() for text in texts), np.uint64
    )


def share_of_duplicates(hashes: np.ndarray) -> float:
    """Also the chance that a new row from the same source equals one of these."""
    ascending = np.sort(hashes)
    equal = ascending[1:] == ascending[:-1]
    return float((np.append(equal, False) | np.append(False, equal)).mean())


def has_natural_duplicates(hashes: np.ndarray) -> bool:
    return share_of_duplicates(hashes) > _RARE_DUPLICATES


def recognise(
    known: TrainingRowHashes, hashes: np.ndarray, identities: np.ndarray | None
) -> Recognised:
    """Where equal rows are natural, leaving them all out would keep only the odd and the hard ones.

    So there it takes more than equal values: the same identifier, the old file within the new one,
    or more equal rows than chance explains.
    """
    seen = known.hashes[known.is_seen]
    is_equal = np.isin(hashes, seen)
    if not has_natural_duplicates(seen):
        return Recognised(is_equal)
    found = _by_identity(known, hashes, identities)
    if found is None:
        found = _by_runs(known, hashes)
    if found is None:
        is_reused = _exceeds_chance(seen, is_equal) or _same_but_for_order(known.hashes, hashes)
        found = _one_for_one(seen, hashes) if is_reused else np.zeros_like(is_equal)
    return Recognised(found, int((is_equal & ~found).sum()))


def _by_identity(
    known: TrainingRowHashes, hashes: np.ndarray, identities: np.ndarray | None
) -> np.ndarray | None:
    """None unless identifiers recur and then mean the same rows, as renumbered ones do not."""
    if known.identities is None or identities is None:
        return None
    pairs, known_pairs = _mix(hashes) + identities, _mix(known.hashes) + known.identities
    n_recurring = np.isin(identities, known.identities).sum()
    if not n_recurring or np.isin(pairs, known_pairs).sum() < 0.9 * n_recurring:
        return None
    return np.isin(pairs, known_pairs[known.is_seen])


def _by_runs(known: TrainingRowHashes, hashes: np.ndarray) -> np.ndarray | None:
    """None unless the whole of the old file recurs in its order, once or several times."""
    found, run, whole = np.zeros(len(hashes), np.bool_), known.hashes.tobytes(), hashes.tobytes()
    place = whole.find(run)
    while place >= 0:
        found[place // hashes.itemsize :][: len(known.hashes)] = known.is_seen
        place = whole.find(run, place + len(run))
    return found if found.any() else None


def _same_but_for_order(one: np.ndarray, other: np.ndarray) -> bool:
    return len(one) == len(other) and np.array_equal(np.sort(one), np.sort(other))


def _exceeds_chance(seen: np.ndarray, is_equal: np.ndarray) -> bool:
    chance = share_of_duplicates(seen)
    # Duplicates come in pairs, which doubles the variance of the chance as estimated.
    error = np.sqrt(chance * (1 - chance) * (1 / len(is_equal) + 2 / len(seen)))
    return bool(is_equal.mean() > chance + 3 * error)


def _one_for_one(seen: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Each training row accounts for one equal row, the earliest."""
    order, seen = np.argsort(hashes, kind="stable"), np.sort(seen)
    ascending = hashes[order]
    n_before = np.arange(len(hashes)) - np.searchsorted(ascending, ascending)
    n_seen = np.searchsorted(seen, ascending, side="right") - np.searchsorted(seen, ascending)
    found = np.empty(len(hashes), np.bool_)
    found[order] = n_before < n_seen
    return found
