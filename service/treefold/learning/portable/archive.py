"""The portable file's container: a zip of JSON and of bare arrays, whose names fix their types."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import orjson

from treefold.errors import InvalidInput, TooLarge
from treefold.settings import Settings

# What the zipfile module raises for a broken file.
_BROKEN = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    ValueError,
    RuntimeError,
    OSError,
    OverflowError,
)


def invalid(reason: str) -> InvalidInput:
    return InvalidInput("invalid_model_file", f"The model file cannot be imported: {reason}.")


def require(holds: object, reason: str) -> None:
    """`holds` may be an array, all of which must be true."""
    if not np.all(np.asarray(holds)):
        raise invalid(reason)


def write_archive(file: IO[bytes], members: Mapping[str, bytes | np.ndarray]) -> None:
    """The same members give the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            if isinstance(content, np.ndarray):
                content = content.astype(content.dtype.newbyteorder("<"), copy=False).tobytes()
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


@contextmanager
def _refusing(reason: str) -> Iterator[None]:
    try:
        yield
    except _BROKEN:
        raise invalid(reason) from None


class Archive:
    """Nothing is unpacked before the sizes are checked, and no member past its stated size."""

    def __init__(self, file: IO[bytes], settings: Settings) -> None:
        with _refusing(
            "it is cut short, or is not from `download?format=portable`. A joblib file is never "
            "loaded, since it can run code"
        ):
            self._zip = zipfile.ZipFile(file)
        self._settings = settings
        self.sizes = {each.filename: each.file_size for each in self._zip.infolist()}
        check_limit("bytes once unpacked", sum(self.sizes.values()), "max_unpacked_bytes", settings)

    def _read(self, name: str) -> bytes:
        require(name in self.sizes, f"it lacks {name}")
        method = self._zip.getinfo(name).compress_type
        require(method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), f"{name} is not deflated")
        with _refusing(f"{name} is damaged"), self._zip.open(name) as member:
            content = member.read(self.sizes[name])
        require(len(content) == self.sizes[name], f"{name} is cut short")
        return content

    def json(self, name: str) -> Any:
        check_limit(
            f"bytes in {name}", self.sizes.get(name, 0), "max_request_bytes", self._settings
        )
        content = self._read(name)
        with _refusing(f"{name} is not valid JSON"):
            return orjson.loads(content)

    def array(self, name: str, dtype: Any) -> np.ndarray:
        content, native = self._read(name), np.dtype(dtype)
        require(len(content) % native.itemsize == 0, f"{name} ends within a value")
        if native == np.bool_:  # Any byte but 0 and 1 would be neither true nor false.
            return np.frombuffer(content, np.uint8) != 0
        return np.frombuffer(content, native.newbyteorder("<")).astype(native)


def check_limit(what: str, amount: int, setting: str, settings: Settings) -> None:
    if amount > (most := getattr(settings, setting)):
        raise TooLarge(
            "model_too_large",
            f"The model has {amount:,} {what}, and TREEFOLD_{setting.upper()} allows {most:,}.",
        )
