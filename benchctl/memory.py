"""How much memory there is, and sizes as people write them."""

import re
from contextlib import suppress
from pathlib import Path

import psutil

from benchctl.errors import InputError

MB = 2**20
_UNITS = {"": 1, "K": 2**10, "M": MB, "G": 2**30, "T": 2**40}


def default_budget() -> int:
    """Half of the machine's memory, or of a container's or `ulimit -v`'s limit if lower."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0) // 2


def parse_size(size: str | int | None) -> int:
    """Bytes in `4G`, `512MB` or `1.5GiB`; the default budget for None."""
    if size is None:
        return default_budget()
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([KMGT]?)(?:I?B)?", str(size).strip().upper())
    if not match or not 0 < float(match[1]) < 1e18:
        raise InputError(f"--max-memory: {size!r} is not a size; write it like 4G or 512M")
    return int(float(match[1]) * _UNITS[match[2]])


def format_size(n_bytes: float) -> str:
    return f"{n_bytes / 2**30:,.1f}G" if n_bytes >= 2**30 else f"{n_bytes / MB:.0f}M"
