"""Notice a stored file that has changed since it was written.

Beside each file lies a list of checksums, one for each block. So the file itself stays in its
usual format, and reading a few columns of a table checks only the blocks that are read.
"""

import io
import logging
import struct
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import IO, Any, NamedTuple

from treefold.errors import DamagedFile, MissingFile, Unavailable
from treefold.store.files.artifacts import Artifacts

logger = logging.getLogger(__name__)

SUFFIX = ".crc32"

# The checksum file: the CRC-32 of its own rest, the file's size, and each block's CRC-32.
_CRC, _SIZE = struct.Struct("<I"), struct.Struct("<Q")
_BLOCK_BYTES = 1 << 18  # Part of the stored format.
_BYTES_PER_READ = 16 * _BLOCK_BYTES

_REMEDIES = {
    "datasets": "upload the table again",
    "models": "train the model again",
    "jobs": "run the job again",
}


class _Checksums(NamedTuple):
    size: int
    blocks: list[int]


def damaged(key: str, problem: str, kind: type[DamagedFile] = DamagedFile) -> DamagedFile:
    remedy = _REMEDIES.get(key.partition("/")[0], "make it again")
    detail = f"The stored file {key} {problem}. Restore it from a backup, or {remedy}."
    return kind("damaged_file", detail)


def _found(key: str, problem: str) -> DamagedFile:
    error = damaged(key, problem)
    logger.error("%s", error)
    return error


class CheckedArtifacts:
    """Artifacts whose reads give the bytes that were written, or raise DamagedFile.

    A file without checksums, as release 0.1.0 wrote them, is read unchecked.
    """

    def __init__(self, store: Artifacts) -> None:
        self._store = store

    @contextmanager
    def write(self, key: str) -> Iterator[IO[bytes]]:
        with self._store.write(key) as file:
            yield file
            file.seek(0)  # Read back, since some writers go back to fill in a header.
            blocks = iter(partial(file.read, _BLOCK_BYTES), b"")
            listed = b"".join(_CRC.pack(zlib.crc32(block)) for block in blocks)
            listed = _SIZE.pack(file.tell()) + listed
        # Second, and deleted first, so that checksums without their file always mean damage.
        with self._store.write(key + SUFFIX) as file:
            file.write(_CRC.pack(zlib.crc32(listed)) + listed)

    def open(self, key: str) -> IO[bytes]:
        with ExitStack() as if_refused:
            try:
                file = if_refused.enter_context(self._store.open(key))
            except FileNotFoundError:
                if self._checksums(key):
                    raise _found(key, "is missing") from None
                raise damaged(key, "is missing", MissingFile) from None
            if checksums := self._checksums(key):
                if (size := file.seek(0, io.SEEK_END)) != checksums.size:
                    raise _found(key, f"is damaged: it has {size:,} bytes of {checksums.size:,}")
                file = io.BufferedReader(_CheckedFile(key, file, checksums), _BLOCK_BYTES)
            if_refused.pop_all()
            return file

    def _checksums(self, key: str) -> _Checksums | None:
        try:
            with self._store.open(key + SUFFIX) as file:
                own, listed = file.read(_CRC.size), file.read()
        except FileNotFoundError:
            return None
        if len(listed) < _SIZE.size or own != _CRC.pack(zlib.crc32(listed)):
            raise _found(key + SUFFIX, "is damaged")
        [size] = _SIZE.unpack_from(listed)
        return _Checksums(size, [crc for [crc] in _CRC.iter_unpack(listed[_SIZE.size :])])

    def delete(self, folder: str) -> None:
        with suppress(Unavailable):
            inside = [key for key in self._store.files(folder) if key.endswith(SUFFIX)]
            for key in (*(inside or [folder + SUFFIX]), folder):
                self._store.delete(key)

    def files(self, folder: str) -> dict[str, float]:
        found = self._store.files(folder)
        return {key: changed for key, changed in found.items() if not key.endswith(SUFFIX)}


def open_whole(artifacts: Artifacts, key: str) -> IO[bytes]:
    """For a download, whose status leaves before its bytes: damage anywhere raises at once."""
    with ExitStack() as if_damaged:
        file = if_damaged.enter_context(artifacts.open(key))
        while file.read(_BYTES_PER_READ):
            pass
        file.seek(0)
        if_damaged.pop_all()
        return file


class _CheckedFile(io.RawIOBase):
    def __init__(self, key: str, file: IO[bytes], checksums: _Checksums) -> None:
        self._key, self._file, self._checksums = key, file, checksums
        self._position = 0
        self._held_from, self._held = 0, memoryview(b"")  # The blocks that were checked last.

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._checksums.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        piece = self._next_piece(len(buffer))
        buffer[: len(piece)] = piece
        return len(piece)

    def readall(self) -> bytes:
        return b"".join(iter(partial(self._next_piece, _BYTES_PER_READ), b""))

    def _next_piece(self, most: int) -> memoryview:
        start = self._position
        stop = min(start + most, start + _BYTES_PER_READ, self._checksums.size)
        if stop <= start:
            return memoryview(b"")
        if not 0 <= start - self._held_from < len(self._held):
            self._load(range(start - start % _BLOCK_BYTES, stop, _BLOCK_BYTES))
        piece = self._held[start - self._held_from : stop - self._held_from]
        self._position += len(piece)
        return piece

    def _load(self, starts: range) -> None:
        self._file.seek(starts[0])
        content = memoryview(self._file.read(len(starts) * _BLOCK_BYTES))
        for start in starts:
            block = content[start - starts[0] :][:_BLOCK_BYTES]
            if not block or zlib.crc32(block) != self._checksums.blocks[start // _BLOCK_BYTES]:
                stop = min(start + _BLOCK_BYTES, self._checksums.size)
                where = f"bytes {start:,} to {stop:,} do not match their checksum"
                raise _found(self._key, f"is damaged: {where}")
        self._held_from, self._held = starts[0], content

    def close(self) -> None:
        self._file.close()
        super().close()
