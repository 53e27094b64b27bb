"""Set Treefold up in .venv, then run it: `python3 run.py serve`.

`test` runs the tests and `bench` the benchmarks. Any other arguments go to the `treefold` command.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(package: str) -> None:
    """Install unless this very list of dependencies has been installed before."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(wanted + package.encode()).hexdigest()[:16]}"
    if stamp.exists():
        return
    print("Installing Treefold's dependencies into .venv ...", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    options = ["--quiet", "--constraint", "constraints.txt", "--editable", package]
    if subprocess.call([PYTHON, "-m", "pip", "install", *options], cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's message is above.")
    subprocess.call([PYTHON, "-m", "compileall", "-q", "service"], cwd=ROOT)
    stamp.touch()


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Treefold needs Python 3.11 or newer.")
    if arguments[:1] == ["test"]:
        install(".[dev]")
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", "-n", "2", "--dist", "loadfile", *arguments[1:]]
    elif arguments[:1] == ["bench"]:
        install(".[dev,bench]")
        os.environ["PYTHONPATH"] = str(ROOT)
        command = [str(PYTHON), "-m", "benchmarks", *arguments[1:]]
    else:
        install(".")
        command = [str(PYTHON), "-m", "treefold", *arguments]
    if os.name == "nt":  # Windows has no way to replace a process.
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main(sys.argv[1:])
