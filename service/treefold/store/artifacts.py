"""Files that rows refer to. Keys look like `datasets/<id>/table.parquet`."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


class Artifacts:
    """Everything that one dataset, model or job owns lies under `<kind>s/<id>/`."""

    def __init__(self, root: Path) -> None:
        self._root = root

    @contextmanager
    def write(self, key: str) -> Iterator[IO[bytes]]:
        """The file appears whole, or not at all."""
        path = self._root / key
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{path.name}.{secrets.token_hex(4)}.partial")
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def open(self, key: str) -> IO[bytes]:
        """Raises FileNotFoundError."""
        return (self._root / key).open("rb")

    def delete(self, folder: str) -> None:
        shutil.rmtree(self._root / folder, ignore_errors=True)
