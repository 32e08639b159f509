"""Compile hot loops, and keep the machine code on disk.

Kept code is renewed when its own file changes, or a number in it, or intrinsics.py, or the file of
a compiled function that it imports by name.
"""

import hashlib
import os
import pickle
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from benchctl.base.errors import InputError
from benchctl.base.storage import cache_folder
from benchctl.base.timing import leave_out_compiling, untimed

with untimed():
    import numba
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys
    from numba.core.serialize import dumps
    from numba.extending import is_jitted

leave_out_compiling()

F = TypeVar("F", bound=Callable[..., Any])

_SUMS = {"reassoc", "contract", "nsz"}


def jit(function: F) -> F:
    """Compile with IEEE arithmetic in the order written."""
    return _compile(function)


def jit_sums(function: F) -> F:
    """Compile and let sums be reordered, so that they vectorise. NaN and inf still propagate."""
    return _compile(function, fastmath=_SUMS)


def jit_bare(function: F) -> F:
    """Compile a small loop that is called often and allocates nothing.

    Without numba's reference counts a call costs a third, and taking a row costs nothing.
    """
    return _compile(function, _nrt=False)


def jit_inline(function: F) -> F:
    """Paste a function into its compiled callers. It may then return a view to a bare one."""
    return _compile(function, inline="always")


def jit_bare_sums(function: F) -> F:
    return _compile(function, _nrt=False, fastmath=_SUMS)


def _compile(function: F, **flags: Any) -> F:
    if numba.config.DISABLE_JIT:
        return _refusing(function)
    dispatcher = numba.njit(nogil=True, error_model="numpy", **flags)(function)
    with suppress(RuntimeError, OSError):  # no folder is writable, so every process compiles
        dispatcher._cache = _KeptCode(function)
    return cast(F, dispatcher)


def _refusing(function: F) -> F:
    """Replace the function by a refusal.

    As plain Python the loops would overflow their small integers, and give wrong values.
    """

    @wraps(function)
    def refuse(*_: Any, **__: Any) -> Any:
        raise InputError("NUMBA_DISABLE_JIT: benchctl's loops are right only compiled; unset it")

    return cast(F, refuse)


class _KeptCode(FunctionCache):
    """This is numba's cache, but a file that cannot be read or written only costs a compilation.

    Each signature and processor has a file of its own. numba's shared index can point at the
    wrong code after two processes have saved at once. This uses private names of numba's, so a
    test checks that a second process compiles nothing.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._globals, usual = function.__globals__, numba.config.CACHE_DIR
        if not usual and not os.access(Path(__file__).parent, os.W_OK):
            numba.config.CACHE_DIR = str(cache_folder() / "compiled")
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = usual

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            kept = self._file(signature, context.codegen()).read_bytes()
            checksum, code = kept[:32], kept[32:]
            if checksum != self._checksum(code):
                return None
            # numba would load its whole compiler here, which is most of a small fit's time.
            rtsys.initialize(context)
            return self._impl.rebuild(context, pickle.loads(code))
        except Exception:
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        target = self._file(signature, compiled.codegen)
        draft = target.with_suffix(f".{uuid.uuid4().hex[:12]}")
        code = dumps(self._impl.reduce(compiled))
        with suppress(OSError):
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(self._checksum(code) + code)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)

    def _file(self, signature: Any, codegen: Any) -> Path:
        key = hashlib.sha256(repr(self._index_key(signature, codegen)).encode()).hexdigest()
        return Path(self.cache_path, f"{self._impl.filename_base}.{key[:16]}.nbc")

    def _checksum(self, code: bytes) -> bytes:
        """Hash the code with what it was made from, so that damage or an edit shows."""
        # Machine code holds the values of constants, also of those that come from other files.
        constants = sorted(each for each in self._globals.items() if type(each[1]) in (int, float))
        called = {
            each.py_func.__code__.co_filename for each in self._globals.values() if is_jitted(each)
        }
        files = (__file__, str(Path(__file__).with_name("intrinsics.py")), *sorted(called))
        sources = (
            self._cache_file._source_stamp,
            constants,
            [*map(_digest, files)],
            numba.__version__,
        )
        return hashlib.sha256(repr(sources).encode() + code).digest()


@cache
def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
