"""The columns that may say whom a row is about."""

from collections.abc import Collection

import numpy as np

from treefold.core.data.targets import Targets
from treefold.learning.related.copies import standardised
from treefold.learning.related.names import SUBJECTS, is_named_as_id, words_in
from treefold.learning.related.probe import as_answers
from treefold.schemas.datasets import Column

FEWEST_SUBJECTS = 20
# A value that stands on more rows than this is a category, such as a shop, whatever its name.
_MOST_REPEATS = 100
_MOST_COLUMNS, _FEATURES_COMPARED = 20, 64
# Shares of the squared distance between two rows taken at random.
_SAME_FEATURE, _ALIKE_TARGET = 0.1, 0.9
# Branches have attributes too, so a value with many rows must settle more of the features.
_FEW_REPEATS, _SHARE_IF_FEW, _SHARE_IF_MANY = 20, 1 / 3, 2 / 3


def repeats(column: Column, n_rows: int) -> bool:
    """As one subject's rows do: many values, each on a few rows."""
    n_known = n_rows - column.n_missing
    return (
        column.n_distinct >= FEWEST_SUBJECTS and 1.1 < n_known / column.n_distinct <= _MOST_REPEATS
    )


def is_named_for_subjects(column: Column, n_rows: int) -> bool:
    """Also where they are few or common, like ten patients or a year of each shop's days."""
    fewest = FEWEST_SUBJECTS if SUBJECTS.isdisjoint(words_in(column.name)) else 5
    is_repeated = fewest <= column.n_distinct < 0.5 * (n_rows - column.n_missing)
    return is_named_as_id(column.name) and (is_repeated or repeats(column, n_rows))


def subject_columns(columns: list[Column], n_rows: int, taken: Collection[str]) -> list[Column]:
    """Those named as identifiers first, then text before numbers, then by most values."""
    found = [
        column
        for column in columns
        if column.name not in taken
        and column.type != "datetime"
        and (repeats(column, n_rows) or is_named_for_subjects(column, n_rows))
    ]
    found.sort(key=lambda c: (not is_named_as_id(c.name), c.type == "number", -c.n_distinct))
    return found[:_MOST_COLUMNS]


def behaves_as_identifier(groups: np.ndarray, matrix: np.ndarray, targets: Targets) -> bool:
    """Whether a group's rows have like targets, and all but agree on many of the other features.

    A code that only shifts the target, such as a branch's, is a feature.
    """
    order = np.argsort(groups, kind="stable")
    is_pair = groups[order[1:]] == groups[order[:-1]]
    first, second = order[1:][is_pair], order[:-1][is_pair]
    if len(first) < FEWEST_SUBJECTS:
        return False

    def distances(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return ((values[first] - values[second]) ** 2).mean(axis=0), 2 * values.var(axis=0)

    within, overall = distances(as_answers(targets))
    if within.sum() > _ALIKE_TARGET * overall.sum():
        return False
    step = 1 + matrix.shape[1] // _FEATURES_COMPARED
    within, overall = distances(
        np.column_stack([standardised(column) for column in matrix.T[::step]])
    )
    n_same = np.count_nonzero(within < _SAME_FEATURE * overall)
    has_few_rows = len(groups) <= _FEW_REPEATS * (len(groups) - len(first))
    share = _SHARE_IF_FEW if has_few_rows else _SHARE_IF_MANY
    return bool(n_same >= max(2, share * np.count_nonzero(overall)))
