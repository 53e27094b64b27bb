"""Take a file out of gzip or a one-file zip."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Callable
from typing import IO

from treefold.errors import InvalidInput, listed
from treefold.tables.read.cells import ReadContext

ZIP = b"PK\x03\x04"
# Encryption and unknown methods raise RuntimeError.
ARCHIVE_ERRORS = (OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile, RuntimeError)

_HELD_BYTES = 1 << 27
_CHUNK_BYTES = 1 << 22


def unpack(data: bytes, reader: ReadContext) -> tuple[bytes, str | None]:
    """The content, and how it was packed. A workbook is a zip too, and stays one."""
    try:
        if data.startswith(b"\x1f\x8b"):
            return read_bounded(lambda: gzip.GzipFile(fileobj=io.BytesIO(data)), reader), "gzip"
        if not data.startswith(ZIP):
            return data, None
        archive = zipfile.ZipFile(io.BytesIO(data))
        if {"xl/workbook.xml", "content.xml"} & {*archive.namelist()}:
            return data, None
        files = [
            name
            for name in archive.namelist()
            if not name.endswith(("/", ".DS_Store")) and not name.startswith("__MACOSX/")
        ]
        if len(files) != 1:
            raise InvalidInput(
                "several_files",
                f"The zip holds {len(files)} files ({listed(files)}). Upload one table, as CSV, "
                "xlsx, ods, Parquet, JSON or ARFF.",
            )
        reader.check_bytes(archive.getinfo(files[0]).file_size)
        return read_bounded(lambda: archive.open(files[0]), reader), "zip"
    except InvalidInput:
        raise
    except ARCHIVE_ERRORS as error:
        raise InvalidInput(
            "bad_archive", f"The archive is damaged, cut short or encrypted: {error}."
        ) from None


def read_bounded(
    open_stream: Callable[[], IO[bytes] | gzip.GzipFile], reader: ReadContext
) -> bytes:
    """Large content is measured before it is held, so that too much of it fills no memory."""
    with open_stream() as stream:
        content = stream.read(min(_HELD_BYTES, reader.max_unpacked_bytes // 8))
        size = len(content)
        reader.check_bytes(size)
        while chunk := stream.read(_CHUNK_BYTES):
            size += len(chunk)
            reader.check_bytes(size)
    if size == len(content):
        return content
    del content
    with open_stream() as stream:
        return stream.read(size)
