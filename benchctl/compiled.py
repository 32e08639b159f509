"""Compiling hot loops, and timing code without its compilation.

numba's cache misses edits to a callee in another file, so a compiled function stays in the
same file as the compiled functions it calls.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

_SUMS = {"reassoc", "contract", "nsz"}


def _compile(function: F, **flags: Any) -> F:
    flags.update(nogil=True, error_model="numpy")
    try:
        return cast(F, numba.njit(cache=True, **flags)(function))
    except RuntimeError:  # no folder for numba's cache is writable
        return cast(F, numba.njit(**flags)(function))


def jit(function: F) -> F:
    """Compile with IEEE arithmetic in the order written."""
    return _compile(function)


def jit_sums(function: F) -> F:
    """Compile and let sums be reordered, so that they vectorise. NaN and inf still propagate."""
    return _compile(function, fastmath=_SUMS)


def jit_bare(function: F) -> F:
    """For a small loop that is called often and allocates nothing.

    Without numba's reference counts a call costs a third, and taking a row costs nothing.
    """
    return _compile(function, _nrt=False)


def jit_bare_sums(function: F) -> F:
    return _compile(function, _nrt=False, fastmath=_SUMS)


@dataclass
class Elapsed:
    seconds: float = 0.0


@contextmanager
def stopwatch() -> Iterator[Elapsed]:
    """Wall time of the block, less the time spent compiling or loading compiled code."""
    elapsed = Elapsed()
    compiling: list[float] = []
    start = time.perf_counter()
    with event.install_timer("numba:compiler_lock", compiling.append):
        yield elapsed
    elapsed.seconds = max(time.perf_counter() - start - sum(compiling), 0.0)
