"""Artifacts on any file system that fsspec knows."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from treefold.errors import InvalidInput, Unavailable
from treefold.store.artifacts import Artifacts, LocalArtifacts, partial_name
from treefold.store.outages import disk_outages, storage_unavailable

# These have no folders, and show an object only once all of it has arrived.
_OBJECT_STORES = {"s3", "s3a", "gs", "gcs", "abfs", "az"}
# s3fs retries by itself, and with botocore's retries on top an outage takes minutes to show.
_S3_OPTIONS = {"config_kwargs": {"retries": {"total_max_attempts": 2, "mode": "standard"}}}
_BYTES_PER_READ = 4 << 20


def artifacts_at(url: str, scratch_dir: Path) -> Artifacts:
    protocol, _, path = url.rpartition("://")
    if protocol in ("", "file"):
        return LocalArtifacts(Path(path).expanduser())
    return RemoteArtifacts(url, scratch_dir)


@contextmanager
def _outages(*expected: type[Exception]) -> Iterator[None]:
    """Each of fsspec's file systems has errors of its own, with no common root."""
    try:
        yield
    except expected:
        raise
    except Exception as error:
        raise storage_unavailable(f"{type(error).__name__}: {error}") from error


class RemoteArtifacts:
    def __init__(self, url: str, scratch_dir: Path) -> None:
        protocol = url.partition("://")[0]
        options = _S3_OPTIONS if protocol in ("s3", "s3a") else {}
        try:
            from fsspec import url_to_fs

            self._fs, root = url_to_fs(url, use_listings_cache=False, **options)
        except ImportError as error:
            detail = f"TREEFOLD_ARTIFACTS_URL: {error}. For S3, pip install 'treefold[cluster]'."
            raise InvalidInput("missing_extra", detail) from error
        except ValueError as error:
            raise InvalidInput("invalid_setting", f"TREEFOLD_ARTIFACTS_URL: {error}.") from error
        self._prefix = root.rstrip("/") + "/"
        self._is_object_store = protocol in _OBJECT_STORES
        self._scratch_dir = scratch_dir

    @contextmanager
    def write(self, key: str) -> Iterator[IO[bytes]]:
        """Written locally first, so that nothing is sent unless the block ends well."""
        with disk_outages(), TemporaryDirectory(dir=self._scratch_dir) as folder:
            local = Path(folder, "artifact")
            with local.open("w+b") as file:
                yield file
            with _outages():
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
        with _outages(FileNotFoundError):
            file = self._fs.open(self._prefix + key, "rb", cache_type="none")
        return io.BufferedReader(_Download(file), _BYTES_PER_READ)

    def delete(self, folder: str) -> None:
        with suppress(Unavailable), _outages():
            self._fs.rm(self._prefix + folder, recursive=True)

    def files(self, folder: str) -> dict[str, float]:
        with _outages():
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

    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(offset, whence)
        return self._file.tell()

    def readall(self) -> bytes:
        with _outages():
            return self._file.read()

    def readinto(self, buffer: Any) -> int:
        with _outages():
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
