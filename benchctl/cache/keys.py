"""Make cache keys, which hash a computation's arguments and the code that it can run."""

import dataclasses
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "networkx", "lightgbm")
FAMILIES = ("online", "klr", "fpl")
PACKAGE = Path(__file__).parents[1]
_UNSHARED = (*FAMILIES, "report", "cli")


@cache
def library_versions() -> dict[str, str]:
    from importlib.metadata import version  # a replayed command does without it

    return {library: version(library) for library in LIBRARIES}


@cache
def code_version(*packages: str) -> str:
    """Hash the shared packages' source, that of these packages, and the libraries' versions."""
    digest = hashlib.sha256(repr(library_versions()).encode())
    for folder in sorted(PACKAGE.iterdir()):
        if folder.name in packages or folder.name not in _UNSHARED:
            for path in sorted(folder.rglob("*.py")):
                digest.update(path.read_bytes())
    return digest.hexdigest()


def key_of(*parts: Any) -> str:
    return hashlib.sha256(repr(_canonical(parts)).encode()).hexdigest()


def _canonical(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if dataclasses.is_dataclass(value):
        if digest := getattr(value, "digest", None):
            return digest
        fields = (each.name for each in dataclasses.fields(value) if each.compare)
        return [type(value).__name__, *(_canonical(getattr(value, name)) for name in fields)]
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value, key=repr)}
    if isinstance(value, list | tuple):
        return type(value)(map(_canonical, value))
    if isinstance(value, set | frozenset):
        return sorted(value)
    if getattr(value, "format", None) == "csr":
        return _canonical([value.shape, value.indptr, value.indices, value.data])
    if hasattr(value, "tobytes"):
        return hashlib.sha256(value.tobytes()).hexdigest(), value.shape, value.dtype.str
    return value
