"""Set Treefold up in .venv, then run it: `python3 run.py serve`.

`test` runs the tests and `bench` the benchmarks. Any other arguments go to the `treefold` command.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def has_pip() -> bool:
    """False for an environment that is half made, or whose Python has been removed."""
    check = [PYTHON, "-m", "pip", "--version"]
    return PYTHON.exists() and subprocess.run(check, capture_output=True).returncode == 0


def make_environment() -> None:
    try:
        import ensurepip  # noqa: F401
        import venv
    except ImportError:
        sys.exit(
            "This Python cannot make virtual environments. On Debian and Ubuntu, run "
            "`sudo apt install python3-venv`, then try again."
        )
    venv.create(ENVIRONMENT, clear=True, with_pip=True, symlinks=os.name != "nt")


def install(package: str) -> None:
    """Install unless this very list of dependencies has been installed before."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    stamp = ENVIRONMENT / f"installed-{hashlib.sha256(wanted + package.encode()).hexdigest()[:16]}"
    if stamp.exists() and PYTHON.exists():
        return
    print("Installing Treefold's dependencies into .venv ...", file=sys.stderr)
    if not has_pip():
        make_environment()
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
