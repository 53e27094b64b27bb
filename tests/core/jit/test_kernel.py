import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import treefold

SCRIPT = """
import numpy as np
from treefold.core.tree.nodes import NODE, THRESHOLD
from treefold.core.probe.caller import call
print(call(np.array([(0, 0, 0, THRESHOLD, 0)], NODE)), len(call.stats.cache_hits))
"""
CALLER = """
from treefold.core.jit.kernel import kernel
from treefold.core.tree import nodes as table

@kernel
def call(nodes):
    return table.n_branches(nodes[0])
"""


@pytest.fixture
def start(tmp_path):
    """Starts a process that calls a new kernel, in a copy of the core with an empty cache."""
    core = tmp_path / "treefold" / "core"
    shutil.copytree(Path(treefold.__file__).parent / "core", core)
    (tmp_path / "treefold" / "__init__.py").touch()
    (core / "probe").mkdir()
    (core / "probe" / "caller.py").write_text(CALLER)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    command = [sys.executable, "-B", "-c", SCRIPT]
    return lambda: subprocess.Popen(
        command, cwd=tmp_path, env=environment, text=True, stdout=subprocess.PIPE
    )


def test_of_processes_that_need_one_kernel_only_one_compiles_it(start):
    processes = [start() for _ in range(3)]
    assert sorted(each.communicate()[0] for each in processes) == ["2 0\n", "2 1\n", "2 1\n"]


def test_editing_a_kernel_in_another_folder_invalidates_its_callers_cache(tmp_path, start):
    def answer_and_hits():
        return start().communicate()[0].split()

    assert [answer_and_hits(), answer_and_hits()] == [["2", "0"], ["2", "1"]]
    callee = tmp_path / "treefold" / "core" / "tree" / "nodes.py"
    callee.write_text(callee.read_text().replace("== LEAF else 2", "== LEAF else 7"))
    assert answer_and_hits() == ["7", "0"]
