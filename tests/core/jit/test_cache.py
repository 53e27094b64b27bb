import os
import tempfile

import pytest

from treefold.core.jit import cache, kernel

cache_folder = cache.cache_folder.__wrapped__


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The folder to fall back on, for a user whose home cannot be written, even by root."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", os.devnull)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"treefold-kernels-{os.getuid()}"


def test_without_a_home_kernels_go_to_a_private_temporary_folder(temporary):
    assert cache_folder("name") == temporary / "name"
    assert temporary.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("trap", ["open to all", "a link"])
def test_a_folder_that_others_could_fill_is_not_used(temporary, trap):
    if trap == "a link":
        temporary.symlink_to(temporary.parent)
    else:
        temporary.mkdir()
        temporary.chmod(0o777)
    assert cache_folder("name") is None


def test_with_nowhere_to_write_a_kernel_is_compiled_uncached(monkeypatch):
    def double(number):
        return 2 * number

    double.__module__ = kernel.__name__
    monkeypatch.setattr(kernel, "cache_folder", lambda name: None)
    compiled = kernel.kernel(double)
    assert (compiled(4), compiled.stats.cache_path) == (8, None)
