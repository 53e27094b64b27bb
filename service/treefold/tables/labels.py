"""A number column that serves as labels takes the file's text, where its numbers would lose that."""

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from treefold.schemas.datasets import Column, Dataset
from treefold.tables.table import Table


def as_labels(dataset: Dataset, names: Collection[str]) -> Dataset:
    """The dataset with such columns among `names` described as categories, which is how they load."""

    def described(column: Column) -> Column:
        if "n_spellings" not in column.conventions or column.name not in names:
            return column
        marks = {key: marks for key, marks in column.conventions.items() if key == "missing"}
        return Column(
            name=column.name,
            type="category",
            n_missing=column.n_missing,
            n_distinct=column.conventions["n_spellings"],
            conventions=marks | {"as_spelt": True},
        )

    return dataset.model_copy(update={"columns": list(map(described, dataset.columns))})


def with_spellings(table: Table, spellings: pa.Table) -> Table:
    texts = {
        name: pc.if_else(
            table.values(name).is_valid(), pc.utf8_trim_whitespace(spellings[name]), None
        )
        for name in spellings.column_names
    }
    return Table(pa.table(table.arrays | texts), table.columns)
