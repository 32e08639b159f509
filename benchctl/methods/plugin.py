"""Carry a user's kernel, calibrator or metric into one of our methods."""

import inspect
import os
import pickle
import pkgutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError, describe
from benchctl.base.places import Places
from benchctl.methods.user_code import Code, collect, importable

_SERVING = threading.RLock()  # modules are served to the whole process, so to one call at a time
_MODULES: dict[str, dict[str, ModuleType]] = {}  # by the digest, so that each is imported once


@dataclass(frozen=True)
class Plugin:
    """A user's function or class carries its source here, so that it can be cached and saved.

    Using it runs the user's code.
    """

    spec: str = field(compare=False)  # FILE.py:name or module:name, as the user wrote it
    target: str = field(compare=False)
    digest: str
    pickled: Array = field(compare=False, repr=False)  # the bytes of its `Code`

    @classmethod
    def of(cls, spec: str, places: Places) -> "Plugin":
        location, _, name = spec.rpartition(":")
        module, code = collect(places.of(location), places.roots)
        pickled = np.frombuffer(pickle.dumps((code.sources, code.libraries, code.paths)), np.uint8)
        plugin = cls(spec, f"{module}:{name}", f"{code.digest}:{module}:{name}", pickled)
        _MODULES.pop(plugin.digest, None)
        try:
            is_callable = callable(plugin.loaded)
        except (Exception, SystemExit) as error:
            raise InputError(f"{spec}: cannot load it ({describe(error)}); mend it") from error
        if not is_callable:
            raise InputError(f"{spec}: it is neither a function nor a class; name one")
        return plugin

    def __str__(self) -> str:
        return os.path.basename(self.spec)

    @cached_property
    def code(self) -> Code:
        return Code(*pickle.loads(self.pickled.tobytes()))

    @contextmanager
    def served(self) -> Iterator[Any]:
        """Yield the function or class, while the modules that it may import are at hand."""
        with _SERVING, importable(self.code, _MODULES.setdefault(self.digest, {})):
            yield pkgutil.resolve_name(self.target)

    @property
    def loaded(self) -> Any:
        with self.served() as found:
            return found

    def takes(self, method: str, parameter: str) -> bool:
        function = getattr(self.loaded, method, None)
        return callable(function) and parameter in inspect.signature(function).parameters

    def __call__(self, *arguments: Any) -> Any:
        with self.served() as function:
            return function(*arguments)


def forget_modules() -> None:
    """Let the next job import them anew, so that it is seen to read what they read."""
    _MODULES.clear()
