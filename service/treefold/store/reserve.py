"""Disk space kept back beside a SQLite database, which needs room even to delete a row."""

import os
from contextlib import suppress
from pathlib import Path

_RESERVE_BYTES = 4 << 20


class Reserve:
    def __init__(self, database_file: str | None) -> None:
        """A database server looks after its own disk, and has no file here."""
        self._path = Path(f"{database_file}.reserve") if database_file else None

    def release(self) -> None:
        if self._path:
            with suppress(OSError):
                self._path.unlink()

    def refill(self) -> None:
        """As far as there is room. The bytes are random, since some file systems compress."""
        if self._path:
            with suppress(OSError), self._path.open("ab", buffering=0) as file:
                file.write(os.urandom(max(0, _RESERVE_BYTES - file.tell())))
