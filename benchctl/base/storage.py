"""Find the cache folder, and write files so that none is ever seen half-written."""

import atexit
import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import IO

import platformdirs

_PARTIAL = ".benchctl-partial"
LOCK = ".benchctl-lock"
SCRATCH_VARIABLE = "_BENCHCTL_SCRATCH"  # set for a worker, whose fork server removes the folder


def cache_folder() -> Path:
    return Path(os.environ.get("BENCHCTL_CACHE") or platformdirs.user_cache_dir("benchctl"))


def downloads_folder() -> Path:
    return cache_folder() / "datasets"


@cache
def scratch_folder() -> Path:
    """Return a folder for files that last as long as this process."""
    if given := os.environ.get(SCRATCH_VARIABLE):
        return Path(given)
    folder = tempfile.mkdtemp(prefix="benchctl-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@contextmanager
def staged(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary name beside `path`, which replaces it unless the block raises."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(16).hex()}{_PARTIAL}{path.suffix}")
    try:
        with partial.open("wb") as file:
            _lock(file)
            yield partial
            if durable:
                os.fsync(file.fileno())
            partial.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def sweep_partial(folder: Path) -> None:
    """Remove what killed commands left staged. A running command holds a lock on its files."""
    for partial in folder.glob(f".*{_PARTIAL}*"):
        with suppress(OSError), partial.open("rb+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if time.time() - partial.stat().st_mtime > 0.5:  # it is not about to be locked
                partial.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait to be the folder's only writer. The system releases the lock of a killed command."""
    folder.mkdir(parents=True, exist_ok=True)
    while True:
        with (folder / LOCK).open("wb") as file:
            _lock(file)
            if os.fstat(file.fileno()).st_nlink:  # else the last holder has removed this one
                try:
                    yield
                finally:
                    (folder / LOCK).unlink(missing_ok=True)
                return


def _lock(file: IO[bytes]) -> None:
    with suppress(OSError):  # a file system without locks
        fcntl.flock(file, fcntl.LOCK_EX)
