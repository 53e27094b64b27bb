import os
import sys

import pytest

from treefold import Client


@pytest.fixture(scope="session")
def client(service):
    with Client(service.url, api_key="") as connected:
        yield connected


@pytest.fixture(autouse=True)
def no_settings_of_the_user(monkeypatch):
    """Tests must reach only the services that they start."""
    for name in [name for name in os.environ if name.startswith("TREEFOLD_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def treefold_on_path(tmp_path_factory, monkeypatch):
    """`treefold` as this test's Python has it, installed or not."""
    folder = tmp_path_factory.mktemp("bin")
    (folder / "treefold").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m treefold "$@"\n')
    (folder / "treefold").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
