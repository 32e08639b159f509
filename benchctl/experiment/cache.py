"""Jobs' results on disk, under keys that cover everything a result depends on."""

import dataclasses
import hashlib
import importlib.metadata
import json
import logging
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchctl.data.splits import SplitPlan
from benchctl.experiment.trial import Job, Result
from benchctl.storage import cache_folder, staged, sweep_partial

log = logging.getLogger(__name__)

LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "networkx")


@cache
def fingerprint() -> str:
    """A hash of the source that computes results, and of the numerical libraries' versions."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(" ".join(map(importlib.metadata.version, LIBRARIES)).encode())
    for path in sorted(package.rglob("*.py")):
        if path.parent.name not in ("cli", "report"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def job_key(job: Job, plan: SplitPlan) -> str:
    function = f"{job.function.__module__}:{job.function.__qualname__}"
    description = repr(_canonical([fingerprint(), function, plan, job.arguments]))
    return hashlib.sha256(description.encode()).hexdigest()


def _canonical(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return [_canonical(getattr(value, f.name)) for f in dataclasses.fields(value) if f.compare]
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value, key=repr)}
    if isinstance(value, list | tuple):
        return type(value)(map(_canonical, value))
    if isinstance(value, np.ndarray):
        return hashlib.sha256(value.tobytes()).hexdigest(), value.shape, value.dtype.str
    return value


class Cache:
    """One .npz file a job. Several commands may share the folder, since a write is atomic."""

    def __init__(self, fresh: bool) -> None:
        self._folder, self._fresh = cache_folder() / "trials", fresh
        self.computed: set[str] = set()  # by this command
        self._unsaved: dict[str, Result] = {}

    def get(self, key: str) -> Result | None:
        if key in self._unsaved or (self._fresh and key not in self.computed):
            return self._unsaved.get(key)
        try:
            with (self._folder / f"{key}.npz").open("rb") as file, np.load(file) as stored:
                arrays = dict(stored)
            result = json.loads(arrays.pop("json").tobytes())
            return result | arrays if result.pop("key") == key else None
        except Exception:  # absent, or damaged in any of the ways that a zip file can be
            return None

    def put(self, key: str, result: Result) -> None:
        arrays: dict[str, Any] = {k: v for k, v in result.items() if isinstance(v, np.ndarray)}
        others = {name: value for name, value in result.items() if name not in arrays}
        text = json.dumps(others | {"key": key}, default=np.generic.item)
        try:
            if not self.computed:
                sweep_partial(self._folder)
            with staged(self._folder / f"{key}.npz") as partial:
                np.savez(partial, json=np.frombuffer(text.encode(), np.uint8), **arrays)
        except OSError as error:
            if not self._unsaved:
                log.warning(
                    "%s: cannot write the cache (%s), so this run cannot be resumed; "
                    "set $BENCHCTL_CACHE to a writable folder",
                    *(self._folder, error.strerror or error),
                )
            self._unsaved[key] = result
        self.computed.add(key)
