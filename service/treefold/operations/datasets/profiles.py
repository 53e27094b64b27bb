"""A dataset's profile, and its histograms split by a target."""

from treefold.errors import InvalidInput, suggest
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
from treefold.tables.profile import split_histogram, target_groups


def get_profile(context: Context, dataset_id: str, choice: ColumnChoice | None = None) -> Profile:
    dataset = get_dataset(context, dataset_id)
    profiles = _profiles(context, dataset)
    columns, total = _choose(profiles, choice or ColumnChoice())
    return Profile(dataset_id=dataset_id, n_rows=dataset.n_rows, total=total, columns=columns)


def get_histograms(context: Context, dataset_id: str, choice: HistogramChoice) -> Histograms:
    dataset = get_dataset(context, dataset_id)
    profiles = _profiles(context, dataset)
    target = _named(profiles, choice.target)
    chosen, total = _choose(profiles, choice, but=target.name)
    table = load_table(context, dataset, [target.name, *(each.name for each in chosen)])
    groups, row_groups = target_groups(table, target)
    return Histograms(
        dataset_id=dataset_id,
        target=target.name,
        groups=groups,
        total=total,
        columns=[split_histogram(table, each, row_groups, len(groups)) for each in chosen],
    )


def _profiles(context: Context, dataset: Dataset) -> dict[str, ColumnProfile]:
    with context.artifacts.open(f"datasets/{dataset.id}/{storage.PROFILE}") as file:
        profiles = storage.PROFILES.validate_json(file.read())
    return {profile.name: profile for profile in profiles}


def _named(profiles: dict[str, ColumnProfile], name: str) -> ColumnProfile:
    if name not in profiles:
        hint = suggest(name, profiles)
        raise InvalidInput("unknown_column", f"The dataset has no column {name!r}. {hint}")
    return profiles[name]


def _choose(
    profiles: dict[str, ColumnProfile], choice: ColumnChoice, but: str | None = None
) -> tuple[list[ColumnProfile], int]:
    names = dict.fromkeys(choice.column or (name for name in profiles if name != but))
    chosen = [_named(profiles, name) for name in names]
    return chosen[choice.offset :][: choice.limit], len(chosen)
