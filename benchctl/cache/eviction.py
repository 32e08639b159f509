"""Keep the stored results within their size limit.

A file's modification time is its last use. An entry that is lost, even to a running command, is
only computed again. Downloaded data is in another folder, and is never dropped.
"""

import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchctl.base.memory import parse_size
from benchctl.base.storage import cache_folder, sweep_partial

SIZE_VARIABLE = "BENCHCTL_CACHE_SIZE"
_DEFAULT_SIZE = "4G"
_SPARED_SECONDS = 24 * 3600
_OURS = re.compile(r"[0-9a-f]{64}\.(job|replay|npz)")  # .npz is an older release's
_BLOCK = 4096


@dataclass(frozen=True, order=True)
class Entry:
    used: float
    n_bytes: int
    path: str


def results_folder() -> Path:
    return cache_folder() / "trials"


def size_limit() -> int:
    return parse_size(os.environ.get(SIZE_VARIABLE) or _DEFAULT_SIZE, f"${SIZE_VARIABLE}")


def entries(folder: Path) -> list[Entry]:
    """List the stored results, the least recently used first."""
    found = []
    with suppress(OSError), os.scandir(folder) as listing:
        for file in listing:
            with suppress(FileNotFoundError):
                if _OURS.fullmatch(file.name):
                    facts = file.stat()
                    found.append(Entry(facts.st_mtime, max(facts.st_size, _BLOCK), file.path))
    return sorted(found)


def evict(folder: Path, limit: int, spared_seconds: float = _SPARED_SECONDS) -> list[Entry]:
    """Drop and return the oldest entries beyond `limit` bytes, sparing those used lately."""
    stored, dropped = entries(folder), []
    excess = sum(entry.n_bytes for entry in stored) - limit
    for entry in stored:
        if excess <= 0 or entry.used > time.time() - spared_seconds:
            break
        with suppress(OSError):
            os.unlink(entry.path)
            dropped.append(entry)
        excess -= entry.n_bytes
    sweep_partial(folder)
    return dropped
