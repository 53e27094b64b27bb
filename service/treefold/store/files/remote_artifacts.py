"""Artifacts on any file system that fsspec knows."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import IO, Any

from treefold.errors import InvalidInput, Unavailable
from treefold.store.files.artifacts import Artifacts, LocalArtifacts, partial_name
from treefold.store.outages import disk_outages, storage_unavailable

# These have no folders, and show an object only once all of it has arrived.
_OBJECT_STORES = {"s3", "s3a", "gs", "gcs", "abfs", "az"}
_BYTES_PER_READ = 4 << 20
_STALL_SECONDS, _REFUSING_SECONDS = 5, 1


def artifacts_at(url: str, scratch_dir: Path) -> Artifacts:
    protocol, _, path = url.rpartition("://")
    if protocol in ("", "file"):
        return LocalArtifacts(Path(path).expanduser())
    return RemoteArtifacts(url, scratch_dir)


class _Outages:
    """Each of fsspec's file systems has errors of its own, with no common root.

    Just after a stall, calls fail at once: a request that cleans up, or that has waited its turn,
    would otherwise sit the same stall out again.
    """

    def __init__(self) -> None:
        self._cause, self._refused_until = "", 0.0

    @contextmanager
    def __call__(self, *expected: type[Exception]) -> Iterator[None]:
        if (began := monotonic()) < self._refused_until:
            raise storage_unavailable(self._cause)
        try:
            yield
        except expected:
            raise
        except Exception as error:
            self._cause = f"{type(error).__name__}: {error}"
            if monotonic() - began > _STALL_SECONDS:
                self._refused_until = monotonic() + _REFUSING_SECONDS
            raise storage_unavailable(self._cause) from error


def _file_system(url: str) -> tuple[Any, str]:
    """And the path within it."""
    protocol, _, path = url.partition("://")
    if protocol in ("s3", "s3a"):
        from treefold.store.files.s3 import TimedS3

        return TimedS3(use_listings_cache=False), path
    from fsspec import url_to_fs

    return url_to_fs(url, use_listings_cache=False)


class RemoteArtifacts:
    def __init__(self, url: str, scratch_dir: Path) -> None:
        try:
            self._fs, root = _file_system(url)
        except ImportError as error:
            detail = f"TREEFOLD_ARTIFACTS_URL: {error}. For S3, pip install 'treefold[cluster]'."
            raise InvalidInput("missing_extra", detail) from error
        except ValueError as error:
            raise InvalidInput("invalid_setting", f"TREEFOLD_ARTIFACTS_URL: {error}.") from error
        self._prefix = root.rstrip("/") + "/"
        self._is_object_store = url.partition("://")[0] in _OBJECT_STORES
        self._outages = _Outages()
        self._scratch_dir = scratch_dir

    @contextmanager
    def write(self, key: str) -> Iterator[IO[bytes]]:
        """Written locally first, so that nothing is sent unless the block ends well."""
        with disk_outages(), TemporaryDirectory(dir=self._scratch_dir) as folder:
            local = Path(folder, "artifact")
            with local.open("w+b") as file:
                yield file
            with self._outages():
                self._send(str(local), self._prefix + key)

    def _send(self, local: str, path: str) -> None:
        if self._is_object_store:
            self._fs.put_file(local, path)
        else:
            partial = partial_name(path)
            self._fs.makedirs(path.rpartition("/")[0], exist_ok=True)
            self._fs.put_file(local, partial)
            self._fs.mv(partial, path)

    def open(self, key: str) -> IO[bytes]:
        with self._outages(FileNotFoundError):
            file = self._fs.open(self._prefix + key, "rb", cache_type="none")
        return io.BufferedReader(_Download(file, self._outages), _BYTES_PER_READ)

    def delete(self, folder: str) -> None:
        with suppress(Unavailable), self._outages():
            self._fs.rm(self._prefix + folder, recursive=True)

    def files(self, folder: str) -> dict[str, float]:
        with self._outages():
            found = self._fs.find(self._prefix + folder, detail=True)
            # S3 lists the times with the names, which spares a request for each file.
            return {
                path.removeprefix(self._prefix): (
                    facts.get("LastModified") or self._fs.modified(path)
                ).timestamp()
                for path, facts in found.items()
                if facts["type"] == "file"
            }


class _Download(io.RawIOBase):
    """Fetches only the parts that are read, such as a few columns of a table."""

    def __init__(self, file: Any, outages: _Outages) -> None:
        self._file, self._outages = file, outages

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(offset, whence)
        return self._file.tell()

    def readall(self) -> bytes:
        with self._outages():
            return self._file.read()

    def readinto(self, buffer: Any) -> int:
        with self._outages():
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
