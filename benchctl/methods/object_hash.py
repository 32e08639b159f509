"""Hash a live class or object alike in every process, unless it was changed.

A pickle will not do: it holds random class ids, the order of sets, and the file names and line
numbers of a notebook's cells. For a script's class, `dask.tokenize` differs in every process too,
and `joblib.hash` misses an edit.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from types import CodeType, FunctionType, ModuleType
from typing import Any

# What Python adds to a class by itself, some of it only on first use.
_INCIDENTAL = {
    "__annotations__",
    "__annotations_cache__",
    "__annotate_func__",
    "__dict__",
    "__firstlineno__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
}
_CODE = attrgetter(
    *(f"co_{part}" for part in ("code", "consts", "names", "varnames", "flags", "exceptiontable")),
    *(f"co_{kind}argcount" for kind in ("", "posonly", "kwonly")),
)


def object_hash(value: Any) -> tuple[str, set[str]]:
    """Return the hash, and the modules that the value refers to by name."""
    walk = _Walk()
    return walk.digest(value).hex(), walk.modules


class _Walk:
    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._seen: dict[int, tuple[Any, bytes]] = {}  # each is kept, so that no id is used again

    def digest(self, value: Any) -> bytes:
        if type(value) in (bytes, bytearray):
            return hashlib.sha256(value).digest()
        if value is None or value is ... or type(value) in (bool, int, float, complex, str):
            return hashlib.sha256(ascii([value]).encode()).digest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, b"cycle %d" % len(self._seen)
            whole = hashlib.sha256(type(value).__name__.encode())
            for part in self._parts(value):
                whole.update(self.digest(part))
            self._seen[id(value)] = value, whole.digest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return list(value)
        if type(value) is dict:
            return list(value.items())
        if type(value) in (set, frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return [value.__name__]
        if isinstance(value, CodeType):
            self.modules.update(_imports(value))
            return list(_CODE(value))
        if isinstance(value, type | FunctionType) and _is_importable(value):
            self.modules.add(value.__module__)
            return [value.__module__, value.__qualname__]
        if isinstance(value, type):
            own = {name: part for name, part in vars(value).items() if name not in _INCIDENTAL}
            return [value.__qualname__, value.__bases__, sorted(own.items())]
        if isinstance(value, FunctionType):
            return _function_parts(value)
        return _object_parts(value)


def _is_importable(value: Any) -> bool:
    if value.__module__ == "builtins":
        return True
    with suppress(KeyError, AttributeError):
        module = sys.modules[value.__module__]
        return value.__module__ != "__main__" and attrgetter(value.__qualname__)(module) is value
    return False


def _function_parts(function: FunctionType) -> list[Any]:
    names = sorted(set(_global_names(function.__code__)) & function.__globals__.keys())
    used = [(name, function.__globals__[name]) for name in names]
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, defaults, function.__closure__, vars(function), used]


def _object_parts(value: Any) -> list[Any]:
    """List what a pickle would hold of it."""
    import cloudpickle

    if hasattr(type(value), "py_func") or "py_func" in getattr(value, "__dict__", ()):
        return [value.py_func, value.targetoptions]  # numba's pickle has a random id
    reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return [getattr(value, "__module__", None), reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _global_names(code: CodeType) -> Iterator[str]:
    steps = dis.get_instructions(code)
    yield from (step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def _imports(code: CodeType) -> Iterator[str]:
    module = ""
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME":
            yield (module := step.argval)
        elif step.opname == "IMPORT_FROM":
            yield f"{module}.{step.argval}"
