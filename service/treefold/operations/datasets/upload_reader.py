"""Read uploads in warm, low-priority child processes, so that no file stalls or kills the API."""

import gc
import math
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from treefold.errors import InvalidInput, TreefoldError
from treefold.processes import ChildPool, lower_priority
from treefold.schemas.datasets import ReadOptions
from treefold.settings import Settings

if TYPE_CHECKING:
    from treefold.tables.storage import Converted

Result = TypeVar("Result")

# With two, a small upload need not wait for a large one.
_AT_A_TIME = 2
_DIED = (
    "reader_stopped",
    "The process that read the file was stopped, most likely for lack of memory. "
    "Nothing was stored. Try again, or send a smaller file.",
)


class Outline(NamedTuple):
    names: list[str]
    sheet: str | None


class UploadReader:
    """Until `start`, and so without a server, files are read in the calling process."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._small_bytes = settings, math.inf
        self._children = ChildPool("read", _AT_A_TIME, _DIED, _warm_up)
        # Uploads that wait their turn must not use up the threads that serve other requests.
        self.threads = ThreadPoolExecutor(2 * _AT_A_TIME, "upload")

    def start(self, small_bytes: int = 0) -> None:
        """Files under `small_bytes` are still read in this process, and no child starts for them."""
        self._small_bytes = small_bytes
        if not small_bytes:
            self._children.start_one()

    def stop(self) -> None:
        self._children.stop()

    def convert(self, upload: Path, folder: Path, options: ReadOptions) -> "Converted":
        return self._read(_convert, upload, folder.absolute(), options)

    def outline(self, upload: Path, options: ReadOptions) -> Outline:
        """Which columns these options give."""
        return self._read(_outline, upload, options)

    def _read(self, read: Callable[..., Result], upload: Path, *given: Any) -> Result:
        arguments = (upload.absolute(), *given, self._settings)
        if upload.stat().st_size < self._small_bytes:
            return _guarded(read, *arguments)
        return self._children.call(_guarded, read, *arguments)


def _warm_up() -> None:
    lower_priority()
    from treefold.tables.read.read import read_table

    read_table(b"number,word\n1.5,warm\n")
    # A wide table sets off many collections, each of which would walk every module and column.
    gc.freeze()
    gc.set_threshold(100_000)


def _convert(upload: Path, folder: Path, options: ReadOptions, settings: Settings) -> "Converted":
    from treefold.tables.storage import convert

    return convert(upload, folder, options, settings)


def _outline(upload: Path, options: ReadOptions, settings: Settings) -> Outline:
    from treefold.tables.read.read import read_cells

    cells = read_cells(upload.read_bytes(), options, settings)
    return Outline(cells.names, cells.parsing.get("sheet"))


def _guarded(read: Callable[..., Result], *arguments: Any) -> Result:
    import pyarrow as pa

    try:
        return read(*arguments)
    except (TreefoldError, OSError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A reader written in Rust panics with one of these.
        traceback.print_exc()
        raise InvalidInput("unreadable_file", f"The file cannot be read: {error!r:.200}.") from None
    finally:
        pa.default_memory_pool().release_unused()
