"""Store finished work on disk, under the keys that `keys` makes."""

import dataclasses
import json
import logging
import math
import os
import pkgutil
import struct
import zlib
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.inputs import state_of
from benchctl.base.packing import pack, unpack
from benchctl.base.storage import staged
from benchctl.cache import eviction

log = logging.getLogger(__name__)

_HEADER = struct.Struct("<QQ")
_ALIGNMENT = 16


class Cache:
    """The cache has one file a result. Commands may share its folder, since a write is atomic."""

    def __init__(self, fresh: bool) -> None:
        self._folder, self._fresh = eviction.results_folder().absolute(), fresh
        self._limit = eviction.size_limit()
        self.computed: set[str] = set()  # by this command
        self._unsaved: dict[str, Any] = {}
        self._state_of = cache(state_of)

    def get(self, key: str) -> Any:
        """Return the stored value, or None if it is absent or damaged."""
        if key in self._unsaved or (self._fresh and key not in self.computed):
            return self._unsaved.get(key)
        path = f"{self._folder}/{key}.job"
        with suppress(OSError):
            os.utime(path)
        try:
            return _decode(key, np.fromfile(path, np.uint8))
        except Exception:
            return None

    def get_current(self, key: str) -> Any:
        """Return a stored value, unless one of the `inputs` that it records has changed since."""
        if (value := self.get(key)) is None or key in self.computed:
            return value
        return value if all(self._state_of(n) == s for n, s in value.inputs.items()) else None

    def put(self, key: str, value: Any) -> None:
        """Store anything that `packing` takes, with benchctl's own dataclasses."""
        parts = _encode(key, value)
        try:
            path = self._folder / f"{key}.job"
            # The checksum catches what a power cut leaves, so we need not wait for the disk.
            with staged(path, durable=False) as partial, partial.open("wb") as file:
                file.writelines(parts)
        except OSError as error:
            if not self._unsaved:
                log.warning(
                    "%s: cannot write the cache (%s), so this run cannot be resumed; "
                    "set $BENCHCTL_CACHE to a writable folder",
                    *(self._folder, error.strerror or error),
                )
            self._unsaved[key] = value
        self.computed.add(key)

    def close(self) -> None:
        if self.computed:
            eviction.evict(self._folder, self._limit)


def _encode(key: str, value: Any) -> list[Any]:
    """Lay out a checksum and a length, then JSON, then each array's memory."""
    tree, arrays = pack(value, _name_of)
    shapes = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    text = json.dumps([key, tree, shapes]).encode()
    parts: list[Any] = []
    for part in [text, *(array.ravel().view(np.uint8).data for array in arrays.values())]:
        parts += [part, bytes(-len(part) % _ALIGNMENT)]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return [_HEADER.pack(checksum, len(text)), *parts]


def _decode(key: str, stored: Array) -> Any:
    checksum, length = _HEADER.unpack_from(stored.data)
    rest = stored[_HEADER.size :]
    if zlib.crc32(rest.data) != checksum:
        return None
    stored_key, tree, shapes = json.loads(rest[:length].tobytes())
    arrays = {}
    for name, (dtype, shape) in shapes.items():
        rest = rest[length + -length % _ALIGNMENT :]
        length = np.dtype(dtype).itemsize * math.prod(shape)
        arrays[name] = rest[:length].view(dtype).reshape(shape)
    return unpack(tree, arrays, _class_of) if stored_key == key else None


def _name_of(cls: type) -> str:
    if not cls.__module__.startswith("benchctl."):
        raise TypeError(f"a {cls.__name__} cannot be stored")
    return f"{cls.__module__}:{cls.__qualname__}"


@cache
def _class_of(name: str) -> type:
    cls = pkgutil.resolve_name(name) if name.startswith("benchctl.") else None
    if not (isinstance(cls, type) and dataclasses.is_dataclass(cls) and _name_of(cls) == name):
        raise ValueError(f"{name} is not one of benchctl's dataclasses")
    return cls
