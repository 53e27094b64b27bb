"""Datasets and how they were read."""

import csv
import json
import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, field_validator

from treefold.schemas.common import Notice, Paging, Request, Response

ColumnType = Literal["number", "category", "boolean", "datetime", "text"]


def _split(given: Any) -> Any:
    """A query or a form gives a list as one line of CSV or JSON."""
    if not isinstance(given, str):
        return given
    try:
        if given.startswith('["'):
            return json.loads(given)
        return next(csv.reader([given], skipinitialspace=True)) or [""]
    except csv.Error as error:
        raise ValueError(str(error)) from None


def _pairs(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if given.startswith("{"):
        return json.loads(given)
    pairs = [re.fullmatch(r"(.+)[:=]\s*(\w+)\s*", pair, re.DOTALL) for pair in _split(given)]
    if not all(pairs):
        raise ValueError("Write it as `zip:category,price:number`")
    return {pair[1].strip(): pair[2] for pair in pairs if pair}


def _separator(given: Any) -> Any:
    names = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "space": " "}
    return names.get(given, given) if isinstance(given, str) else given


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is no text encoding. Try utf-8, utf-16 or cp1252") from None
    return name


Texts = Annotated[list[str], BeforeValidator(_split, json_schema_input_type=str | list[str])]
Types = Annotated[
    dict[str, ColumnType],
    BeforeValidator(_pairs, json_schema_input_type=str | dict[str, ColumnType]),
]
Separator = Annotated[str, Field(pattern=r"^[\t !#-/:-@\[-`{-~]$"), BeforeValidator(_separator)]


class FileOptions(Request):
    """How a file is laid out and spelt. Whatever is left out is worked out from the file."""

    header: bool | None = Field(None, description="Whether the first row holds the names.")
    header_rows: int | None = Field(None, ge=1, le=30, description="Rows that the header takes.")
    separator: Separator | None = Field(None, description="One punctuation mark, or `tab`.")
    quoting: Literal["double", "backslash", "none"] | None = Field(
        None,
        description="How a quote is written within a quoted cell; `none` if no cell is quoted.",
    )
    encoding: Annotated[str, Field(max_length=40), AfterValidator(_encoding)] | None = Field(
        None, description="Of a text file, such as `cp1251`."
    )
    sheet: str | None = Field(None, description="A workbook's sheet: its name, or place from 1.")
    skip_rows: int | None = Field(None, ge=0, le=2**31, description="Lines above the table.")
    skip_footer: int | None = Field(None, ge=0, le=2**31, description="Rows to drop at the foot.")
    column_names: Texts | None = Field(None, description="Names to use, parted by commas.")
    missing: Texts | None = Field(
        None, description="The marks of a missing value, in place of the usual ones."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is the 1st of February.")


class ReadOptions(FileOptions):
    """With the choices that only a dataset has, since a model brings its own types."""

    types: Types | None = Field(None, description="Such as `zip:category,price:number`.")
    extra_missing: Texts | None = Field(
        None, description="More marks of a missing value, besides the usual ones."
    )
    percent: Literal["fraction", "points"] | None = Field(
        None, description="Whether 5% is 0.05, which is the default, or 5."
    )
    skip_bad_lines: bool | None = Field(
        None, description="Whether to leave out lines with too few or too many cells."
    )

    @property
    def own_marks(self) -> list[str]:
        """The marks of a missing value that were given, in either way."""
        return [*(self.missing or ()), *(self.extra_missing or ())]


class UploadOptions(ReadOptions):
    model_config = ConfigDict(json_schema_extra={"examples": [{"types": {"species": "category"}}]})

    name: str | None = Field(
        None, max_length=200, pattern=r"^[^\x00]*$", description="Default: the file's name."
    )


class FileQuery(FileOptions):
    """A list comes by repeating its parameter, or whole in a single one."""

    @field_validator("column_names", "missing", "extra_missing", mode="before", check_fields=False)
    @classmethod
    def _unwrap(cls, given: Any) -> Any:
        return given[0] if isinstance(given, list) and len(given) == 1 else given


class UploadQuery(UploadOptions, FileQuery):
    pass


class DatasetFilter(Paging):
    name: str | None = Field(None, pattern=r"^[^\x00]*$", description="Only those of this name.")


class Column(Response):
    name: str
    type: ColumnType
    n_missing: int
    n_distinct: int
    conventions: dict[str, Any] = Field(
        default_factory=dict,
        description="How the file spelt this column, where not plainly: `decimal`, `unit`, "
        "`day_first`, `missing`, `labels` (for false and true), `case_sensitive`, `date_only`, "
        "`from_numbers`, `percent`, `clock` (for seconds), `last_year` (of two-digit years), "
        "`n_spellings` (where the file's text serves as labels), and `guessed` where the file "
        "left `decimal` or `day_first` open.",
    )


class DatasetSummary(Response):
    id: str
    name: str
    n_rows: int
    n_columns: int
    sha256: str = Field(description="Of the uploaded bytes.")
    created_at: datetime


class Dataset(DatasetSummary):
    columns: list[Column]
    parsing: dict[str, Any] = Field(
        description="Every choice made in reading, by its option's name; `options` are those given."
    )
    warnings: list[Notice]
