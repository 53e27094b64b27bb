"""The data directory, which holds users' tables and so is closed to other local users."""

import stat
from contextlib import suppress
from pathlib import Path

_OWN_FOLDERS = ("scratch", "artifacts", "metrics")
_DATABASE = "treefold.db"


def open_data_dir(folder: Path) -> None:
    """A folder that also holds other things keeps its mode; only Treefold's part is closed."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / "scratch").mkdir(mode=0o700, exist_ok=True)
    entries = list(folder.iterdir())
    own = [each for each in entries if each.name in _OWN_FOLDERS or each.name.startswith(_DATABASE)]
    is_shared = len(own) < len(entries) or folder.stat().st_mode & stat.S_ISVTX
    for path in own if is_shared else [folder, *own]:
        # A volume that belongs to another user cannot be changed, and a log file may have just gone.
        with suppress(OSError):
            if (mode := stat.S_IMODE(path.stat().st_mode)) & 0o077:
                path.chmod(mode & ~0o077)
