"""Time code without the cost of compiling it or of loading compiled code."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any


class _Clock:
    """This clock keeps wall time, but stands still while any thread has paused it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_pauses = 0
        self._paused_at = self._lost = 0.0

    def now(self) -> float:
        with self._lock:
            return (self._paused_at if self._n_pauses else time.perf_counter()) - self._lost

    def pause(self) -> None:
        with self._lock:
            if self._n_pauses == 0:
                self._paused_at = time.perf_counter()
            self._n_pauses += 1

    def resume(self) -> None:
        with self._lock:
            if self._n_pauses == 1:
                self._lost += time.perf_counter() - self._paused_at
            self._n_pauses = max(self._n_pauses - 1, 0)


_CLOCK = _Clock()


@dataclass
class Elapsed:
    seconds: float = 0.0


@contextmanager
def stopwatch() -> Iterator[Elapsed]:
    """Time the block, less what is `untimed` or spent in numba's compiler."""
    if "numba" in sys.modules:  # a user's method may compile code of its own
        leave_out_compiling()
    elapsed, start = Elapsed(), _CLOCK.now()
    yield elapsed
    elapsed.seconds = max(_CLOCK.now() - start, 0.0)


@contextmanager
def untimed() -> Iterator[None]:
    """Stop the stopwatches for what a process pays only once, such as an import."""
    _CLOCK.pause()
    try:
        yield
    finally:
        _CLOCK.resume()


@cache
def leave_out_compiling() -> None:
    """Have stopwatches stand still from now on while numba compiles or loads a function."""
    from numba.core import event

    class Pauses(event.Listener):
        def on_start(self, _: Any) -> None:
            _CLOCK.pause()

        def on_end(self, _: Any) -> None:
            _CLOCK.resume()

    event.register("numba:compiler_lock", Pauses())
