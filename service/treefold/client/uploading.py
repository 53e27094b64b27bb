"""Make the form that uploads a table."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from treefold.client.connection import to_json

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | bytes | IO[bytes] | IO[str] | pd.DataFrame"


@contextmanager
def upload_form(source: Source, options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A file on disk is streamed. What can be read only once is kept in memory, for a retry."""
    name, options = "dataset", dict(options)
    content: IO[bytes] | bytes | str
    with ExitStack() as files:
        if isinstance(source, str | os.PathLike):
            name = os.fsencode(Path(source).name).decode(errors="replace")
            file = files.enter_context(Path(source).open("rb"))
            content = file if file.seekable() else file.read()
        elif isinstance(source, bytes):
            content = source
        elif callable(read := getattr(source, "read", None)):
            content = read()
        else:
            from treefold.client import frames

            table = frames.to_table(source)
            content = frames.to_parquet(table)
            if declared := frames.declared_types(table):
                options["types"] = declared | dict(options.get("types") or {})
        fields = {key: _as_field(value) for key, value in options.items() if value is not None}
        yield {"files": {"file": (name, content, "application/octet-stream")}, "data": fields}


def _as_field(value: object) -> str:
    if isinstance(value, str):
        return value
    text = to_json(value).decode()
    return '[""]' if text == "[]" else text  # A form would take `[]` for one name.
