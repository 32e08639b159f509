"""Find how much memory and how many cores there are, and read sizes as people write them."""

import ctypes
import math
import os
import re
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchctl.base.errors import InputError

MB = 2**20
_UNITS = {"": 1, "K": 2**10, "M": MB, "G": 2**30, "T": 2**40}
_MEMBERSHIP, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def default_budget() -> int:
    """Take half of the memory of the machine, container or batch job, or of `ulimit -v`'s limit."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for folder in _cgroups("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                limits.append(int((folder / name).read_text()))
    return min(limit for limit in limits if limit > 0) // 2


def usable_cores() -> int:
    """Count the cores that this process may run on, or fewer if a container's quota says so."""
    has_affinity = hasattr(os, "sched_getaffinity")
    limits = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
    for folder in _cgroups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):
                quota, period = " ".join((folder / name).read_text() for name in names).split()
                limits.append(math.ceil(int(quota) / int(period)))
    return min(limit for limit in limits if limit > 0)


def _cgroups(controller: str) -> Iterator[Path]:
    """List the folders of Linux's control groups that hold this process. Each may set a limit."""
    with suppress(OSError, ValueError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)  # version 2 names no controller
            if not controllers or controller in controllers.split(","):
                group = Path(path.lstrip("/"))
                yield from (_CGROUP_ROOT / controllers / each for each in (group, *group.parents))


def parse_size(size: str | int | None, where: str = "--max-memory") -> int:
    """Count the bytes in `4G`, `512MB` or `1.5GiB`. None stands for the default budget."""
    if size is None:
        return default_budget()
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([KMGT]?)(?:I?B)?", str(size).strip().upper())
    if not match or not 0 < float(match[1]) < 1e18:
        raise InputError(f"{where}: {size!r} is not a size; write it like 4G or 512M")
    return int(float(match[1]) * _UNITS[match[2]])


def format_size(n_bytes: float) -> str:
    if 0 < n_bytes < MB:
        return f"{math.ceil(n_bytes / 2**10)}K"
    return f"{n_bytes / 2**30:,.1f}G" if n_bytes >= 2**30 else f"{n_bytes / MB:.0f}M"


def return_freed_memory() -> None:
    """Have glibc give the system what it keeps for later use. Other C libraries lack the call."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
