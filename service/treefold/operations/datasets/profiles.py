"""A dataset's profile, and its histograms split by a target."""

import pyarrow as pa

from treefold.operations.context import Context
from treefold.operations.datasets.datasets import get_dataset, load_table
from treefold.schemas.datasets import Dataset
from treefold.schemas.profiles import (
    ColumnChoice,
    ColumnProfile,
    HistogramChoice,
    Histograms,
    Profile,
)
from treefold.tables import storage
from treefold.tables.profile import profile_column, split_histogram, target_groups
from treefold.tables.table import Table


def get_profile(context: Context, dataset_id: str, choice: ColumnChoice | None = None) -> Profile:
    dataset = get_dataset(context, dataset_id)
    names, total = _choose(dataset, choice or ColumnChoice())
    columns = _profiles(context, dataset, names)
    return Profile(dataset_id=dataset_id, n_rows=dataset.n_rows, total=total, columns=columns)


def get_histograms(context: Context, dataset_id: str, choice: HistogramChoice) -> Histograms:
    dataset = get_dataset(context, dataset_id)
    Table(pa.table({}), dataset.columns).column(choice.target)
    names, total = _choose(dataset, choice, but=choice.target)
    target, *chosen = _profiles(context, dataset, [choice.target, *names])
    table = load_table(context, dataset, [target.name, *names])
    groups, row_groups = target_groups(table, target)
    return Histograms(
        dataset_id=dataset_id,
        target=target.name,
        groups=groups,
        total=total,
        columns=[split_histogram(table, each, row_groups, len(groups)) for each in chosen],
    )


def _profiles(context: Context, dataset: Dataset, names: list[str]) -> list[ColumnProfile]:
    if not storage.has_stored_profile(dataset.n_columns):
        table = load_table(context, dataset, names)
        return [profile_column(table.column(name), table.values(name)) for name in names]
    with context.artifacts.open(f"datasets/{dataset.id}/{storage.PROFILE}") as file:
        profiles = {each.name: each for each in storage.PROFILES.validate_json(file.read())}
    return [profiles[name] for name in names]


def _choose(
    dataset: Dataset, choice: ColumnChoice, but: str | None = None
) -> tuple[list[str], int]:
    schema = Table(pa.table({}), dataset.columns)
    wanted = choice.column or (column.name for column in dataset.columns if column.name != but)
    names = [schema.column(name).name for name in dict.fromkeys(wanted)]
    return names[choice.offset :][: choice.limit], len(names)
