"""How much memory a job may be estimated to need."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from treefold.errors import InvalidInput
from treefold.settings import Settings

_USUAL_BYTES = 16 << 30


def check_memory(n_bytes: int, settings: Settings, runs_here: bool) -> None:
    """A process that only accepts jobs knows nothing of the machines that will run them."""
    limit, source = settings.max_job_bytes or _USUAL_BYTES, "TREEFOLD_MAX_JOB_BYTES allows"
    if runs_here and not settings.max_job_bytes and machine_bytes() < limit:
        limit, source = machine_bytes(), "the machine or its container has"
    if n_bytes > limit:
        raise InvalidInput(
            "job_too_large",
            f"The job may need {n_bytes:,} bytes of memory, and {source} {limit:,}. Lower "
            "n_estimators, max_depth or max_samples, raise min_samples_leaf, or use fewer features.",
        )


@cache
def machine_bytes() -> int:
    """The physical memory, or the tightest cgroup limit above this process."""
    if not hasattr(os, "sysconf"):  # Windows.
        return _USUAL_BYTES
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *cgroup_limits(Path("/"))])


def cgroup_limits(root: Path) -> Iterator[int]:
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            # Version 2 names no controllers. In a container, the mount's top is its own group.
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            mount, own = root / "sys/fs/cgroup" / controllers, Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):  # No limit reads as "max".
                    yield int((mount / folder / name).read_text())
