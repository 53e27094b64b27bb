"""Which of a table's rows train, validate and test, and how the training rows are folded."""

from typing import NamedTuple

import numpy as np

from treefold.core.folds import Fold, deal, folds_from, hold_out
from treefold.errors import InvalidInput
from treefold.schemas.training import Folds, HeldOutRows, Holdout
from treefold.tables.features import Feature
from treefold.tables.table import Table

_PARTS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("validation", "valid", "val"), 1),
    **dict.fromkeys(("test", "testing", "holdout"), 2),
}


class Split(NamedTuple):
    """Row numbers in the table, ascending."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def split_rows(
    table: Table, rows: np.ndarray, classes: np.ndarray | None, holdout: Holdout | None, seed: int
) -> Split:
    """Part `rows`, the rows that have a target. `classes` is given for every row of the table."""
    part = np.zeros(table.n_rows, np.int64)
    if holdout and holdout.fraction:
        strata = None if classes is None else classes[rows]
        part[rows[hold_out(len(rows), holdout.fraction, seed, strata).test]] = 2
    elif holdout and holdout.column is not None:
        part[rows] = _parts_from_column(table, holdout.column, rows)
    elif holdout and holdout.rows:
        part = _parts_from_numbers(table.n_rows, holdout.rows)
    split = Split(*(rows[part[rows] == number] for number in range(3)))
    if not len(split.train):
        raise InvalidInput("no_training_rows", "The holdout leaves no row to train on.")
    return split


def marks_of(table: Table, name: str, rows: np.ndarray) -> tuple[Feature, np.ndarray]:
    """A column that assigns rows to parts, folds or groups: its values, and each row's code."""
    feature = Feature.learn(table, name, rows, as_category=True)
    codes = feature.encode_column(table.values(name))[rows]
    if np.isnan(codes).any():
        row = rows[np.isnan(codes).argmax()]
        raise InvalidInput(
            "missing_mark", f"Column {name!r} is empty in row {row}; every row needs a value there."
        )
    return feature, codes.astype(np.int64)


def _parts_from_column(table: Table, name: str, rows: np.ndarray) -> np.ndarray:
    feature, codes = marks_of(table, name, rows)
    for mark in feature.categories or ():
        if str(mark).lower() not in _PARTS:
            raise InvalidInput(
                "invalid_split",
                f"Column {name!r} holds {mark!r}; it may hold only train, validation and test.",
            )
    return np.array([_PARTS[str(mark).lower()] for mark in feature.categories or ()])[codes]


def _parts_from_numbers(n_rows: int, given: HeldOutRows) -> np.ndarray:
    if (highest := max(given.validation + given.test, default=0)) >= n_rows:
        raise InvalidInput(
            "invalid_split", f"There is no row {highest}; the rows are numbered 0 to {n_rows - 1}."
        )
    if both := set(given.validation) & set(given.test):
        raise InvalidInput(
            "invalid_split", f"Row {min(both)} is listed for validation and for test."
        )
    part = np.zeros(n_rows, np.int64)
    part[given.validation], part[given.test] = 1, 2
    return part


def make_folds(
    table: Table, rows: np.ndarray, classes: np.ndarray | None, cv: Folds, seed: int
) -> list[Fold]:
    """Folds of positions within `rows`."""
    if cv.column is not None:
        feature, codes = marks_of(table, cv.column, rows)
        if not 2 <= (n_folds := len(feature.categories or ())) <= 1000:
            raise InvalidInput(
                "invalid_folds",
                f"Column {cv.column!r} marks {n_folds:,} folds; it takes 2 to 1,000.",
            )
        return folds_from(codes)
    if cv.folds > len(rows):
        raise InvalidInput(
            "too_many_folds",
            f"{cv.folds} folds are more than the {len(rows)} training rows. Lower cv.folds.",
        )
    strata = classes[rows] if cv.kind == "stratified" and classes is not None else None
    return folds_from(deal(len(rows), cv.folds, seed, strata))
