"""The cache folder, and writing files so that none is ever seen half-written."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

_PARTIAL = ".benchctl-partial"
_ABANDONED_AFTER_SECONDS = 600


def cache_folder() -> Path:
    return Path(os.environ.get("BENCHCTL_CACHE") or platformdirs.user_cache_dir("benchctl"))


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A temporary name beside `path`, which replaces it if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{_PARTIAL}{path.suffix}")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def sweep_partial(folder: Path) -> None:
    """Remove what killed commands left staged; a running command's files are too recent."""
    for partial in folder.glob(f".*{_PARTIAL}*"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                partial.unlink()
