"""Which of a table's rows train, validate and test, and how the training rows are folded."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from treefold.core.data.folds import (
    Fold,
    assign_folds,
    assign_group_folds,
    folds_from,
    folds_in_time,
    hold_out,
    hold_out_groups,
    split_in_time,
)
from treefold.errors import InvalidInput, about_field
from treefold.learning.related.dates import is_nearly_sorted, number_times, read_times
from treefold.schemas.training import Folds, HeldOutRows, Holdout
from treefold.tables.table import Table

GROUPED = ("group", "stratified_group")
_PARTS = {
    **dict.fromkeys(("train", "training"), 0),
    **dict.fromkeys(("validation", "valid", "val"), 1),
    **dict.fromkeys(("test", "testing", "holdout"), 2),
}
_MOST_MARKED_FOLDS = 1_000
_MOST_ROWS_OVER_FOLDS = 100_000_000


class Split(NamedTuple):
    """Row numbers in the table, ascending."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


class RowKeys(NamedTuple):
    """Where a split finds each row's group, time or fold."""

    table: Table
    # For every row of the table, if the split was chosen and not stated. It replaces any column.
    related: np.ndarray | None = None

    def number(self, name: str | None, rows: np.ndarray, is_time: bool = False) -> np.ndarray:
        """From 0, in order, with none left out. No column means file order."""
        if self.related is not None:
            return _renumber(self.related[rows])
        if name is None:
            return np.arange(len(rows))
        values = self.table.values(name)
        if is_time and values.null_count:
            times = read_times(self.table, [name])
            if times is not None and is_nearly_sorted(times):
                return _renumber(number_times(times)[rows])
        values = values.take(rows)
        if values.null_count:
            row = rows[values.is_null().to_numpy().argmax()]
            raise InvalidInput(
                "missing_mark",
                f"Column {name!r} is empty in row {row}; every row needs a value there.",
            )
        return pc.rank(values, tiebreaker="dense").to_numpy().astype(np.int64) - 1


def _renumber(numbers: np.ndarray) -> np.ndarray:
    return (np.cumsum(np.bincount(numbers) > 0) - 1)[numbers]


def split_rows(
    keys: RowKeys, rows: np.ndarray, classes: np.ndarray | None, holdout: Holdout | None, seed: int
) -> Split:
    """Split `rows`, the rows that have a target. `classes` is given for every row of the table."""
    table = keys.table
    part = np.zeros(table.n_rows, np.int64)
    if holdout and holdout.fraction:
        strata = None if classes is None else classes[rows]
        with about_field("holdout.by"):
            part[rows[_draw(keys, rows, strata, holdout, holdout.fraction, seed)]] = 2
    elif holdout and holdout.column is not None:
        with about_field("holdout.column"):
            part[rows] = _parts_from_column(table, holdout.column, rows)
    elif holdout and holdout.rows:
        part = _parts_from_numbers(table.n_rows, holdout.rows)
    split = Split(*(rows[part[rows] == number] for number in range(3)))
    if not len(split.train):
        raise InvalidInput(
            "no_training_rows", "The holdout leaves no row to train on.", field="holdout"
        )
    return split


def _draw(
    keys: RowKeys,
    rows: np.ndarray,
    strata: np.ndarray | None,
    holdout: Holdout,
    fraction: float,
    seed: int,
) -> np.ndarray:
    if holdout.kind not in ("group", "time"):
        return hold_out(len(rows), fraction, seed, strata).test
    numbers = keys.number(holdout.by, rows, holdout.kind == "time")
    if not numbers.any():
        raise InvalidInput(
            "invalid_split",
            f"Column {holdout.by!r} has only one value, so no {holdout.kind} can be held out.",
        )
    if holdout.kind == "time":
        return np.flatnonzero(split_in_time(numbers, np.array([1 - fraction])))
    return hold_out_groups(numbers, fraction, seed, strata).test


def _parts_from_column(table: Table, name: str, rows: np.ndarray) -> np.ndarray:
    codes = RowKeys(table).number(name, rows)
    names = table.values(name).take(rows[np.unique(codes, return_index=True)[1]]).to_pylist()
    for mark in names:
        if str(mark).lower() not in _PARTS:
            raise InvalidInput(
                "invalid_split",
                f"Column {name!r} holds {mark!r}; it may hold only train, validation and test.",
            )
    return np.array([_PARTS[str(mark).lower()] for mark in names])[codes]


def _parts_from_numbers(n_rows: int, given: HeldOutRows) -> np.ndarray:
    if (highest := max(given.validation + given.test, default=0)) >= n_rows:
        raise InvalidInput(
            "invalid_split",
            f"There is no row {highest}; the rows are numbered 0 to {n_rows - 1}.",
            field="holdout.rows",
        )
    if both := set(given.validation) & set(given.test):
        raise InvalidInput(
            "invalid_split",
            f"Row {min(both)} is listed for validation and for test.",
            field="holdout.rows",
        )
    part = np.zeros(n_rows, np.int64)
    part[given.validation], part[given.test] = 1, 2
    return part


def make_folds(
    keys: RowKeys,
    rows: np.ndarray,
    classes: np.ndarray | None,
    cv: Folds,
    seed: int,
    is_inner: bool = False,
) -> list[Fold]:
    """Folds of positions within `rows`. Inner folds do not repeat, and are as many as fit."""
    with about_field("cv.column"):
        numbers = keys.number(cv.column, rows, cv.kind == "time")
        n_folds, repeats = _count_folds(int(numbers.max()) + 1, cv, is_inner), cv.repeats
    if n_folds * repeats * len(rows) > _MOST_ROWS_OVER_FOLDS:
        raise InvalidInput(
            "too_many_folds",
            f"{n_folds * repeats:,} folds of {len(rows):,} rows are more than "
            f"{_MOST_ROWS_OVER_FOLDS:,} rows in all. Lower cv.folds or cv.repeats.",
            field="cv.folds",
        )
    if cv.kind == "column":
        return folds_from(numbers)
    if cv.kind == "time":
        return folds_in_time(numbers, n_folds)
    is_stratified = cv.kind in ("stratified", "stratified_group")
    strata = classes[rows] if is_stratified and classes is not None else None
    folds = []
    for repeat in range(1 if is_inner else repeats):
        # The step keeps one seed's repeats apart from those of the seeds next to it.
        shuffle = (seed + repeat * 0x9E3779B9) % 2**32
        folds += folds_from(
            assign_group_folds(numbers, n_folds, shuffle, strata)
            if cv.kind in GROUPED
            else assign_folds(len(rows), n_folds, shuffle, strata)
        )
    return folds


def _count_folds(n_values: int, cv: Folds, is_inner: bool) -> int:
    most = n_values - (cv.kind == "time")
    units = "training rows" if cv.column is None else f"values of {cv.column!r} among training rows"
    if is_inner:
        if n_values < 2:
            raise InvalidInput(
                "too_many_folds",
                f"Nested folds need 2 {units} in each outer fold, and one has only 1.",
                field="nested",
            )
        return most if cv.kind == "column" else min(cv.folds, most)
    if cv.kind == "column":
        if not 2 <= n_values <= _MOST_MARKED_FOLDS:
            raise InvalidInput(
                "invalid_folds",
                f"Column {cv.column!r} marks {n_values:,} folds; it takes 2 to "
                f"{_MOST_MARKED_FOLDS:,}.",
            )
        return n_values
    if cv.folds > most:
        raise InvalidInput(
            "too_many_folds",
            f"{cv.folds} folds are more than the {n_values} {units} allow. Lower cv.folds.",
            field="cv.folds",
        )
    return cv.folds
