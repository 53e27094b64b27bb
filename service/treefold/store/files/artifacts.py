"""Files that rows refer to. Keys look like `datasets/<id>/table.parquet`."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Protocol

from treefold.store.outages import disk_outages

PARTIAL = ".partial"


class Artifacts(Protocol):
    """Everything that one dataset, model or job owns lies under `<kind>s/<id>/`.

    A full or unreachable store raises Unavailable.
    """

    def write(self, key: str) -> AbstractContextManager[IO[bytes]]:
        """The file appears whole and lasts, or does not appear at all. It can be read back."""

    def open(self, key: str) -> IO[bytes]:
        """Raises FileNotFoundError."""

    def delete(self, folder: str) -> None:
        """Also takes one file's key. Never raises: what stays behind is swept later."""

    def files(self, folder: str) -> dict[str, float]:
        """The key of every file under the folder, with the epoch second of its last change."""


def partial_name(name: str) -> str:
    return f"{name}.{secrets.token_hex(4)}{PARTIAL}"


class LocalArtifacts:
    def __init__(self, root: Path) -> None:
        self._root = root

    @contextmanager
    def write(self, key: str) -> Iterator[IO[bytes]]:
        path = self._root / key
        partial = path.with_name(partial_name(path.name))
        with disk_outages():
            new_folders = [folder for folder in path.parents[:4] if not folder.is_dir()]
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("w+b") as file:
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            for entry in (path, *new_folders):
                _sync_folder(entry.parent)

    def open(self, key: str) -> IO[bytes]:
        with disk_outages():
            return (self._root / key).open("rb")

    def delete(self, folder: str) -> None:
        path = self._root / folder
        with suppress(OSError):
            if path.is_dir():
                shutil.rmtree(path, ignore_errors=True)
            else:
                path.unlink()

    def files(self, folder: str) -> dict[str, float]:
        found = {}
        for parent, folders, names in os.walk(self._root / folder):
            # A folder without a file is listed itself, so that it can be swept too.
            is_empty = not (names or folders) and Path(parent) != self._root / folder
            for path in [Path(parent)] if is_empty else [Path(parent, name) for name in names]:
                with suppress(FileNotFoundError):
                    found[path.relative_to(self._root).as_posix()] = path.stat().st_mtime
        return found


def _sync_folder(folder: Path) -> None:
    """A new name outlives a power cut only once its folder is on disk. Windows has no such call."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
