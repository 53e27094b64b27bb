import os
import shutil
import subprocess
import sys
from pathlib import Path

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


def test_editing_a_kernel_in_another_folder_invalidates_its_callers_cache(tmp_path):
    core = tmp_path / "treefold" / "core"
    shutil.copytree(Path(treefold.__file__).parent / "core", core)
    (tmp_path / "treefold" / "__init__.py").touch()
    (core / "probe").mkdir()
    (core / "probe" / "caller.py").write_text(CALLER)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def answer_and_hits():
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [answer_and_hits(), answer_and_hits()] == [["2", "0"], ["2", "1"]]
    callee = core / "tree" / "nodes.py"
    callee.write_text(callee.read_text().replace("== LEAF else 2", "== LEAF else 7"))
    assert answer_and_hits() == ["7", "0"]
