"""run.py, in a folder of its own."""

import runpy
import shutil
import sys
import venv
from pathlib import Path

import pytest


@pytest.fixture
def script(tmp_path):
    return runpy.run_path(shutil.copy(Path(__file__).parents[1] / "run.py", tmp_path))


def test_a_python_without_venv_is_told_what_to_install(script, monkeypatch):
    monkeypatch.setitem(sys.modules, "ensurepip", None)
    with pytest.raises(SystemExit, match="apt install python3-venv"):
        script["make_environment"]()
    assert not script["ENVIRONMENT"].exists()


@pytest.mark.slow
def test_a_half_made_environment_is_made_again(script, tmp_path):
    venv.create(tmp_path / ".venv", with_pip=False, symlinks=True)
    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).touch()
    with pytest.raises(SystemExit, match="installation failed"):  # By pip, which is there now.
        script["install"]("./absent")
    assert script["has_pip"]()
