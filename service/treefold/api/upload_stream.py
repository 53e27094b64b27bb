"""Stream a request's body to disk, within the limit, and make a dataset of it."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from fastapi import Request
from pydantic import ValidationError
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from treefold.errors import InvalidInput, TooLarge
from treefold.operations.context import Context
from treefold.operations.datasets.datasets import create_dataset
from treefold.schemas.common import explain_invalid
from treefold.schemas.datasets import Dataset, UploadOptions
from treefold.store.idempotency import IdempotencyKey
from treefold.store.outages import disk_outages

_FORM_BYTES = 1 << 20  # What a form may hold beside the file.
_BYTES_PER_WRITE = 1 << 20
_LONGEST_LINE = 1 << 22
# A line end; or JSON or a binary format, which need none.
_SIGN_OF_ROWS = re.compile(rb"[\r\n\0]|\A(?:\xef\xbb\xbf)?\s*[\[{]")


async def upload_dataset(
    context: Context, request: Request, options: UploadOptions, once: IdempotencyKey | None
) -> Dataset:
    """The body is the file, or a form with it in `file`. The form's other fields are options."""
    limit, headers = context.settings.max_upload_bytes, request.headers
    kind, parameters = parse_options_header(headers.get("content-type"))
    is_form = kind.lower() == b"multipart/form-data"
    most = limit + is_form * _FORM_BYTES
    with disk_outages(), TemporaryDirectory(dir=context.scratch_dir) as folder:
        path = Path(folder, "upload")
        with path.open("wb") as file:
            form = _Form(parameters.get(b"boundary"), file, limit) if is_form else None
            await _stream(request, form.write if form else file.write, most, limit)
        if kind.lower() == b"application/x-www-form-urlencoded":
            await asyncio.to_thread(_refuse_joined_lines, path)
        file_name = None
        if form:
            file_name, options = form.file_name, form.finish(options)
        return await asyncio.get_running_loop().run_in_executor(
            context.upload_reader.threads, create_dataset, context, path, file_name, options, once
        )


@asynccontextmanager
async def received_file(context: Context, request: Request) -> AsyncIterator[Path]:
    """The whole body, for as long as the block lasts."""
    limit = context.settings.max_upload_bytes
    with disk_outages(), TemporaryDirectory(dir=context.scratch_dir) as folder:
        with (path := Path(folder, "upload")).open("wb") as file:
            await _stream(request, file.write, limit, limit)
        yield path


async def _stream(
    request: Request, write: Callable[[bytes], object], most: int, limit: int
) -> None:
    _check_size(int(request.headers.get("content-length", 0)), most, limit)
    size, held = 0, bytearray()
    async for chunk in request.stream():
        size += len(chunk)
        _check_size(size, most, limit)
        held += chunk
        if len(held) >= _BYTES_PER_WRITE:
            await asyncio.to_thread(write, bytes(held))
            held.clear()
    write(bytes(held))


def _check_size(size: int, most: int, limit: int) -> None:
    if size > most:
        raise TooLarge(
            "upload_too_large",
            f"The file is larger than the {limit:,} bytes that TREEFOLD_MAX_UPLOAD_BYTES allows. "
            "A table may be sent gzipped.",
        )


def _refuse_joined_lines(path: Path) -> None:
    """`curl -d @file` drops every line end, and what is left would pass for one long row."""
    with path.open("rb") as file:
        head = file.read(_LONGEST_LINE)
    if head and not _SIGN_OF_ROWS.search(head):
        raise InvalidInput(
            "no_line_ends",
            "The body has no line end, as when `curl -d @FILE` has dropped them. "
            "Send it with `--data-binary @FILE` or `-F file=@FILE`.",
        )


def _bad_form(reason: str) -> InvalidInput:
    return InvalidInput("bad_form", f"The multipart form {reason}.")


class _Form:
    """Starlette's own parser would spool a file of any size before a limit could apply."""

    def __init__(self, boundary: bytes | None, file: IO[bytes], limit: int) -> None:
        if not boundary or len(boundary) > 200:
            raise _bad_form("has no valid boundary in its Content-Type")
        self.file_name: str | None = None
        self._file, self._limit = file, limit
        self._has_file = self._has_ended = False
        self._fields: list[tuple[str, bytearray]] = []
        self._field: bytearray | None = None  # None while the file is coming.
        self._header, self._disposition = bytearray(), b""
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._add_to_header,
                "on_header_value": self._add_to_header,
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_part,
                "on_part_data": self._add_to_part,
                "on_end": lambda: setattr(self, "_has_ended", True),
            },
        )

    def write(self, data: bytes) -> int:
        try:
            return self._parser.write(data)
        except FormParserError as error:
            raise _bad_form(f"is broken: {error}") from None

    def _add_to_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _end_header(self) -> None:
        name = b"content-disposition"
        if self._header.lower().startswith(name):
            self._disposition = bytes(self._header[len(name) :])
        self._header.clear()

    def _begin_part(self) -> None:
        _, about = parse_options_header(self._disposition)
        name, self._disposition = about.get(b"name", b"").decode(errors="replace"), b""
        if name != "file":
            if b"filename" in about:
                raise InvalidInput(
                    "no_file", f"Send the file in the field `file`, not {name!r:.80}."
                )
            self._fields.append((name, field := bytearray()))
            self._field = field
        elif self._has_file:
            raise _bad_form("holds several files. Upload one at a time")
        else:
            self._has_file, self._field = True, None
            self.file_name = about.get(b"filename", b"").decode(errors="replace") or None

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        if self._field is None:
            self._file.write(data[start:end])
            _check_size(self._file.tell(), self._limit, self._limit)
        else:
            self._field += data[start:end]
        if self._field is not None and (len(self._field) > _FORM_BYTES or len(self._fields) > 100):
            raise _bad_form("holds too much beside its file")

    def finish(self, options: UploadOptions) -> UploadOptions:
        """The options, with the form's added. A field left empty is no choice."""
        if not self._has_ended:
            raise _bad_form("is cut short")
        if not self._has_file:
            raise InvalidInput("no_file", "The form has no file in its field `file`.")
        given = {name: value.decode(errors="replace") for name, value in self._fields if value}
        try:
            return UploadOptions.model_validate(options.model_dump(exclude_none=True) | given)
        except ValidationError as error:
            raise explain_invalid(error.errors()) from None
