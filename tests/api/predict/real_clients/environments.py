"""Environments for other systems' programs, whose pins clash with Treefold's and each other's."""

import hashlib
import subprocess
import venv
from pathlib import Path

from platformdirs import user_cache_path


def python_for(name):
    """The interpreter of an environment that holds `<name>.txt`. It is built once."""
    pins = Path(__file__).with_name(f"{name}.txt")
    digest = hashlib.sha256(pins.read_bytes()).hexdigest()[:12]
    folder = user_cache_path("treefold") / "peers" / f"{name}-{digest}"
    python, stamp = folder / "bin" / "python", folder / "installed"
    if not stamp.exists():
        venv.create(folder, clear=True, with_pip=True, symlinks=True)
        options = ["--quiet", "--no-deps", "--no-compile", "--requirement", pins]
        subprocess.run([python, "-m", "pip", "install", *options], check=True)
        stamp.touch()
    return python
