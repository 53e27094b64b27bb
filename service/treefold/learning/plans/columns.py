"""Which columns to learn from, and which only name a row or whom it is about."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from treefold.errors import InvalidInput, listed
from treefold.schemas.common import Notice
from treefold.schemas.datasets import Column, Dataset
from treefold.schemas.training import Folds, Holdout, LearningRequest
from treefold.tables.table import Table

_ID_WORDS = {"id", "uuid", "guid"}
_SERIAL_WORDS = {"index", "idx", "key", "row", "no", "nr", "num", "number", "unnamed", "serial"}
_SUBJECTS = {"customer", "client", "user", "patient", "subject", "account", "member", "person"}
_SUBJECT_ID = re.compile(
    f"({'|'.join(sorted(_SUBJECTS))}|cust)(id|no|nr|num|number|key|code|name)?"
)
_FEWEST_SERIAL_ROWS = 10
# A value that stands on more rows than this is a category, such as a shop, whatever its name.
_MOST_REPEATS = 100


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)] or [""]


def _is_named_as_id(name: str) -> bool:
    words = _words(name)
    return bool(_ID_WORDS & {words[0], words[-1]} or _SUBJECT_ID.fullmatch("".join(words)))


def _is_nearly_unique(column: Column, n_rows: int) -> bool:
    return column.n_distinct >= max(0.9 * n_rows, 3)


def _repeats(column: Column, n_rows: int) -> bool:
    n_known = n_rows - column.n_missing
    return column.n_distinct >= 20 and 1.1 < n_known / column.n_distinct <= _MOST_REPEATS


def columns_to_inspect(dataset: Dataset) -> list[str]:
    """Those whose description does not settle whether they identify rows or order them in time."""
    n_rows = dataset.n_rows

    def is_open(column: Column) -> bool:
        if column.type != "number":
            return column.type == "datetime" or _repeats(column, n_rows)
        return _is_nearly_unique(column, n_rows) or (
            _repeats(column, n_rows) and _is_named_as_id(column.name)
        )

    return [column.name for column in dataset.columns if is_open(column)]


def _is_whole(values: pa.ChunkedArray) -> bool:
    return pa.types.is_integer(values.type) or not (values.drop_null().to_numpy() % 1).any()


def _names_rows(table: Table, column: Column) -> bool:
    """Prices and measurements may be unique too, but they do not fill their range as row numbers do."""
    if column.type == "datetime" or not _is_nearly_unique(column, table.n_rows):
        return False
    if column.type != "number":
        return column.type == "text" or _is_named_as_id(column.name)
    if not _is_whole(values := table.values(column.name)):
        return False
    if _is_named_as_id(column.name) or _words(column.name)[-1] in _SERIAL_WORDS:
        return True
    bounds = pc.min_max(values).as_py()
    room = (bounds["max"] - bounds["min"] + 1) / column.n_distinct
    return column.n_distinct >= _FEWEST_SERIAL_ROWS and room <= (1.5 if table.n_rows >= 50 else 1)


def _names_subjects(table: Table, column: Column) -> bool:
    """Whether it is called an identifier, and stands on several rows each time."""
    return (
        column.type != "datetime"
        and _repeats(column, table.n_rows)
        and _is_named_as_id(column.name)
        and (column.type != "number" or _is_whole(table.values(column.name)))
    )


def _may_name_subjects(table: Table, column: Column) -> bool:
    """Too few or too common to leave out, like ten patients or a year of each shop's days."""
    fewest = 20 if _SUBJECTS.isdisjoint(_words(column.name)) else 5
    is_repeated = fewest <= column.n_distinct < 0.5 * (table.n_rows - column.n_missing)
    return (is_repeated and _is_named_as_id(column.name)) or _holds_repeated_codes(table, column)


def _holds_repeated_codes(table: Table, column: Column) -> bool:
    """Many values of one length with digits in them, such as `7590-VHVEG`."""
    if column.type not in ("category", "text") or not _repeats(column, table.n_rows):
        return False
    values = table.values(column.name).drop_null()[:1000]
    return bool(
        column.n_distinct >= 50
        and pc.count_distinct(pc.utf8_length(values)).as_py() == 1
        and pc.all(pc.match_substring_regex(values, r"^\S*\d\S*$")).as_py()
    )


def choose_columns(
    request: LearningRequest,
    table: Table,
    targets: list[str],
    cv: Folds | None,
    holdout: Holdout | None,
    warnings: list[Notice],
) -> tuple[list[str], str | None]:
    """The features, and a column that tells rows with equal features apart."""
    reserved = {*targets, request.weight, holdout.column if holdout else None}
    groups = {holdout.by} if holdout and holdout.kind == "group" else set()
    if cv and cv.kind == "column":
        reserved.add(cv.column)
    elif cv and cv.kind in ("group", "stratified_group"):
        groups.add(cv.column)
    if clashes := [name for name in request.features or () if name in reserved]:
        raise InvalidInput(
            "invalid_features", f"{listed(clashes)} cannot be a feature and have another role."
        )
    free = [column for column in table.columns if column.name not in reserved]
    varied = [column for column in free if column.n_distinct > 2]
    of_rows = [column.name for column in varied if _names_rows(table, column)]
    of_subjects = [column.name for column in varied if _names_subjects(table, column)]
    if not groups:
        others = (column.name for column in varied if _may_name_subjects(table, column))
        warnings.extend(_advise_groups(table, name) for name in (of_subjects or list(others))[:3])
    excluded, names = set(request.exclude), request.features
    if names is None:
        offered = [column for column in free if column.name not in excluded | groups]
        names = _default_features(table, offered, {*of_rows, *of_subjects}, request, warnings)
    names = [name for name in dict.fromkeys(names) if name not in excluded]
    if not names:
        raise InvalidInput(
            "no_features",
            "No column is left to learn from, but for identifiers, free text and constants. "
            "Name some in `features`.",
        )
    unique = (name for name in of_rows if table.column(name).n_distinct == table.n_rows)
    return names, next(unique, None)


def _advise_groups(table: Table, name: str) -> Notice:
    return Notice(
        code="repeated_identifier",
        message=f"{name!r} looks like an identifier that repeats: {table.column(name).n_distinct:,} "
        f"values on {table.n_rows:,} rows. With one subject's rows on both sides of a split, scores "
        f"come out too high. Use grouped folds: cv.kind 'group' with cv.column {name!r}.",
    )


def _default_features(
    table: Table,
    offered: list[Column],
    identifiers: set[str],
    request: LearningRequest,
    warnings: list[Notice],
) -> list[str]:
    # One value beside missing ones still tells rows apart.
    constant = [each.name for each in offered if each.n_distinct + (each.n_missing > 0) < 2]
    unwanted = {each.name for each in offered if each.type == "text" or each.name in identifiers}
    unwanted -= {*request.categorical, *constant}
    if len(unwanted) + len(constant) == len(offered):  # A lone row number is somebody's x axis.
        unwanted = {name for name in unwanted if table.column(name).type != "number"}
    for code, reason, names in (
        ("columns_left_out", "free text or identifiers", sorted(unwanted)),
        ("constant_columns", "constant or empty", constant),
    ):
        if names:
            message = (
                f"Left out as {reason}: {listed(names)}. Naming them in `features` keeps them."
            )
            warnings.append(Notice(code=code, message=message))
    unwanted.update(constant)
    return [each.name for each in offered if each.name not in unwanted]
