"""Keep a dataset's corrected types and names when its file is read in another way."""

from collections.abc import Callable

from treefold.errors import listed
from treefold.operations.datasets.upload_reader import Outline
from treefold.schemas.common import Notice
from treefold.schemas.datasets import Dataset, FileOptions, ReadOptions, UploadOptions

# These change what cells mean, and never which columns there are.
_SPELLING_OPTIONS = {"missing", "decimal", "day_first"}
_LAYOUT_OPTIONS = FileOptions.model_fields.keys() - _SPELLING_OPTIONS


def carry_corrections(
    dataset: Dataset, options: UploadOptions, outline: Callable[[ReadOptions], Outline]
) -> tuple[UploadOptions, list[Notice]]:
    """Another header or encoding renames the same columns, so their corrections follow them.

    Another sheet or separator gives other columns, and only those of the same name keep theirs.
    """
    before = dataset.parsing.get("options", {})
    is_alike = all(getattr(options, name) == before.get(name) for name in _LAYOUT_OPTIONS)
    if is_alike or not (options.types or options.column_names):
        return options, []
    found = outline(options.model_copy(update={"column_names": None}))
    earlier = [column.name for column in dataset.columns]
    are_same = len(found.names) == len(earlier) and found.sheet == dataset.parsing.get("sheet")

    names, dropped = options.column_names, []
    if names and names == before.get("column_names") and not are_same:
        names = None
        dropped.append("the names that were given")
    elif names and len(names) == len(found.names):
        names = [given or own for given, own in zip(names, found.names, strict=True)]

    present = names or found.names
    heirs: dict[str, str | None] = dict.fromkeys(earlier)
    if are_same:
        heirs.update(zip(earlier, present, strict=False))
    heirs.update(zip(present, present, strict=True))
    types, lost = {}, []
    for name, kind in (options.types or {}).items():
        if heir := heirs.get(name, name):  # An unknown name stays, for the reader to refuse.
            types[heir] = kind
        else:
            lost.append(name)
    if lost:
        dropped.append(f"the type that was set for {listed(lost)}")

    message = f"The file now gives other columns, so it is read without {' or '.join(dropped)}."
    warnings = [Notice(code="corrections_dropped", message=message)] if dropped else []
    return options.model_copy(update={"column_names": names, "types": types or None}), warnings
