"""Where compiled kernels are kept, also on a machine whose usual place cannot be written."""

import os
import stat
import tempfile
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


@cache
def cache_folder(name: str) -> Path | None:
    """A folder that can be written. Without one, each process compiles for itself."""
    usual = None
    with suppress(OSError, RuntimeError):  # The second means a user without a home.
        root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("treefold") / "kernels"
        usual = Path(root, name)
        return _writable(usual)
    with suppress(OSError):
        folder = _writable(_private_temporary_folder() / name)
        if usual:
            with suppress(OSError):  # Kernels that an image was built with need no compiling.
                _copy_new_files(usual, folder)
        return folder
    return None


def compile_lock(name: str) -> AbstractContextManager[object]:
    """Numba numbers its cache files without a lock, and only one process needs to compile."""
    folder = cache_folder("locks")
    return FileLock(folder / f"{name}.lock") if folder else nullcontext()


def _writable(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return folder


def _private_temporary_folder() -> Path:
    """The cache is code that will run, so a folder that another user could fill is refused."""
    if not hasattr(os, "getuid"):  # On Windows, each user has a temporary folder of their own.
        return Path(tempfile.gettempdir(), "treefold-kernels")
    folder = Path(tempfile.gettempdir(), f"treefold-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o022:
        raise PermissionError(f"{folder} is not private")
    return folder


def _copy_new_files(source: Path, target: Path) -> None:
    for path in sorted(source.rglob("*.nb[ci]")):  # Code before the index that names it.
        copy = target / path.relative_to(source)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            partial = copy.with_name(f"{copy.name}.{os.getpid()}")
            partial.write_bytes(path.read_bytes())
            partial.replace(copy)
