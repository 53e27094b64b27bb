"""Which columns to learn from."""

from treefold.errors import InvalidInput, listed
from treefold.learning.plan.identifiers import Identifiers
from treefold.schemas.common import Notice
from treefold.schemas.datasets import Column
from treefold.schemas.training import Folds, Holdout, LearningRequest
from treefold.tables.table import Table


def choose_columns(
    request: LearningRequest,
    table: Table,
    targets: list[str],
    cv: Folds | None,
    holdout: Holdout | None,
    identifiers: Identifiers,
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
            "invalid_features",
            f"{listed(clashes)} cannot be a feature and have another role.",
            field="features",
        )
    free = [column for column in table.columns if column.name not in reserved]
    of_rows, of_subjects, doubtful = (
        [name for name in names if name not in reserved] for names in identifiers
    )
    if not groups:
        warnings.extend(_advise_groups(table, name) for name in (of_subjects or doubtful)[:3])
    excluded, names = set(request.exclude), request.features
    if names is None:
        offered = [column for column in free if column.name not in excluded | groups]
        names = _default_features(table, offered, {*of_rows, *of_subjects}, request, warnings)
    names = [name for name in dict.fromkeys(names) if name not in excluded]
    if not names:
        raise InvalidInput(
            "no_features",
            "No column is left to learn from, but for identifiers, free text and constants. "
            "Set `features` to use those.",
        )
    unique = (name for name in of_rows if table.column(name).n_distinct == table.n_rows)
    return names, next(unique, None)


def _advise_groups(table: Table, name: str) -> Notice:
    return Notice(
        code="repeated_identifier",
        message=f"{name!r} looks like an identifier that repeats: {table.column(name).n_distinct:,} "
        f"values on {table.n_rows:,} rows. With one subject's rows on both sides of a split, scores "
        f"may be too high. For grouped folds, set cv.kind 'group' with cv.column {name!r}.",
    )


def _default_features(
    table: Table,
    offered: list[Column],
    identifiers: set[str],
    request: LearningRequest,
    warnings: list[Notice],
) -> list[str]:
    # One value beside missing ones still tells rows apart.
    constant = [each.name for each in offered if each.n_distinct == 1 and not each.n_missing]
    unwanted = {each.name for each in offered if each.type == "text" or each.name in identifiers}
    unwanted -= {*request.categorical, *constant}
    unwanted |= {each.name for each in offered if not each.n_distinct}
    if len(unwanted) + len(constant) == len(offered):  # A lone row number is somebody's x axis.
        unwanted -= {name for name in identifiers if table.column(name).type == "number"}
    if len(unwanted) + len(constant) == len(offered):
        return []
    if unwanted:
        message = (
            f"Left out as free text, identifiers or empty: {listed(sorted(unwanted))}. "
            "Set `features` to keep them."
        )
        warnings.append(Notice(code="columns_left_out", message=message))
    # They stay, or else one held-out value would decide which columns a forest draws from.
    if constant:
        message = (
            f"One value in every row teaches nothing: {listed(constant)}. `exclude` drops them."
        )
        warnings.append(Notice(code="constant_columns", message=message))
    return [each.name for each in offered if each.name not in unwanted]
