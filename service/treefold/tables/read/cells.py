"""A file's table before typing, and the limits on its size."""

import json
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from treefold.errors import InvalidInput, TooLarge
from treefold.schemas.common import Notice
from treefold.schemas.datasets import ReadOptions
from treefold.settings import Settings
from treefold.tables.table import in_one_piece
from treefold.tables.types.dates import write_date
from treefold.tables.types.spellings import trim

# What a format says of a column of strings: `string` is no number, and `nominal` is a category.
Declared = Literal["string", "nominal", "number"]

_BYTES_PER_CELL = 8
_EXACT_INTEGERS = 2**53


class Percentage(float):
    """A fraction that its sheet shows with a percent sign."""

    def __str__(self) -> str:
        text = f"{Decimal(repr(self)).scaleb(2):f}"
        return f"{text}0%" if text[-4:-3] == "." else f"{text}%"  # `1.234` may pass for thousands.


class ReadContext(NamedTuple):
    """What every format is read with.

    `expected` are the names that a model looks for. With them, the rows are to be predicted.
    """

    options: ReadOptions
    max_columns: int
    max_unpacked_bytes: int
    expected: Sequence[str] = ()

    @classmethod
    def of(
        cls, options: ReadOptions | None, settings: Settings | None, expected: Sequence[str] = ()
    ) -> "ReadContext":
        limits = settings or Settings.model_construct()
        return cls(
            options or ReadOptions(), limits.max_columns, limits.max_unpacked_bytes, expected
        )

    def check_bytes(self, size: int) -> None:
        if size > self.max_unpacked_bytes:
            raise TooLarge(
                "unpacked_too_large",
                f"Unpacked, the table takes more than the {self.max_unpacked_bytes:,} bytes that "
                "TREEFOLD_MAX_UNPACKED_BYTES allows.",
            )

    def check_shape(self, n_columns: int, n_rows: int = 0) -> None:
        """Give `n_rows` for a format in which a few bytes can stand for many cells."""
        if n_columns > self.max_columns:
            raise InvalidInput(
                "too_many_columns",
                f"The table has {n_columns:,} columns, and TREEFOLD_MAX_COLUMNS allows "
                f"{self.max_columns:,}.",
            )
        self.check_bytes(n_columns * n_rows * _BYTES_PER_CELL)


class Skipped(NamedTuple):
    """Rows under the names that are not in the table. A batch still owes each a line."""

    before: np.ndarray  # For each, the number of the table's row that follows it.
    arrays: list[pa.Array]  # Text. A broken line has nulls.


@dataclass
class Cells:
    """Among strings, a null is an empty cell. Other arrays have a type from their format."""

    names: list[str]
    arrays: list[pa.Array]
    place_of: Callable[[int], str] = lambda row: f"row {row}"  # Where the file has a row.
    declared: dict[int, Declared] = field(default_factory=dict)
    parsing: dict[str, Any] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    skipped: Skipped | None = None

    @property
    def n_rows(self) -> int:
        return len(self.arrays[0]) if self.arrays else 0

    @property
    def columns(self) -> dict[str, pa.Array]:
        return dict(zip(self.names, map(coded, self.arrays), strict=True))

    def warn(self, code: str, message: str) -> None:
        self.warnings.append(Notice(code=code, message=message))

    def settle_names(self, given: list[str] | None) -> None:
        """Make every name one clean line, and none empty or repeated."""
        if given is not None and len(given) != len(self.names):
            raise InvalidInput(
                "bad_names",
                f"`column_names` has {len(given):,} names, and the table {len(self.names):,} columns.",
            )
        wanted = [clean_name(name) for name in given or self.names]
        taken, repeats, renamed = set(wanted), dict[str, int](), []
        self.names = []
        for number, name in enumerate(wanted, 1):
            stem = unique = name or f"column_{number}"
            while (name in repeats or not name) and unique in taken:
                repeats[stem] = repeats.get(stem, 1) + 1
                unique = f"{stem}_{repeats[stem]}"
            if name and unique != name:
                renamed.append(f"{name!r} is now {unique!r}")
            repeats.setdefault(stem, 1)
            taken.add(unique)
            self.names.append(unique)
        if renamed and given:
            raise InvalidInput("bad_names", "`column_names` holds a name twice.")
        if renamed:
            self.warn("columns_renamed", f"Some names repeat: {', '.join(renamed[:10])}.")


def clean_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", trim(name)).replace("\0", "").split())


def coded(cells: pa.Array) -> pa.Array:
    """Strings as a dictionary without nulls, so that each distinct text is read once."""
    if not pa.types.is_string(cells.type):
        return cells
    return in_one_piece((cells.fill_null("") if cells.null_count else cells).dictionary_encode())


def as_text(value: object) -> str:
    """A typed cell as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if type(value) is float and value.is_integer() and abs(value) < _EXACT_INTEGERS:
        return str(int(value))
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return write_date(value) if isinstance(value, date) else str(value)


def from_values(values: Sequence[object]) -> pa.Array:
    """A column of JSON or spreadsheet values, which need not be of one type."""
    kinds = set(map(type, values)) - {type(None)}
    if Percentage in kinds and kinds & {int, float}:  # Then the sign is one cell's formatting.
        return from_values([float(v) if type(v) is Percentage else v for v in values])
    if kinds and (kinds <= {int, float} or kinds == {bool}):
        try:
            return pa.array(values)
        except (OverflowError, pa.ArrowInvalid):
            pass  # Whole numbers that neither int64 nor float64 can hold stay text.
    if kinds <= {str}:
        return pa.array(values, pa.string())
    texts = list(map(as_text, values))
    if float in kinds and any("," in text for text in texts):
        # Among decimal commas, a true 1.234 must not pass for a thousand and more.
        texts = [
            text + "0" if type(value) is float and text[-4:-3] == "." else text
            for value, text in zip(values, texts, strict=True)
        ]
    return pa.array(texts, pa.string())
