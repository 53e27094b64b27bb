import multiprocessing
import os
import time

import pytest

from treefold.errors import Unavailable
from treefold.processes import call_in_child

DIED = ("died", "It died.")


def test_a_call_in_a_child_gives_its_result_or_its_error():
    assert call_in_child("test", os.getpid, (), DIED, lambda: None) != os.getpid()
    with pytest.raises(ValueError, match="invalid literal"):
        call_in_child("test", int, ("x",), DIED, lambda: None)
    with pytest.raises(Unavailable, match="It died"):
        call_in_child("test", os._exit, (1,), DIED, lambda: None)


def test_the_child_ends_when_its_caller_gives_up():
    before = set(multiprocessing.active_children())
    with pytest.raises(ZeroDivisionError):
        call_in_child("test", time.sleep, (600,), DIED, lambda: 1 / 0)
    assert set(multiprocessing.active_children()) <= before
