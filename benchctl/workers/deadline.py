"""Limit a job's time. The command keeps the clock, so nothing that a method does can stop it."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from benchctl.workers import worker


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """End this process if the block takes longer, not counting the time that numba compiles."""
    if seconds is None:
        yield
        return
    from numba.core import event

    event.Listener.register(_Clock)  # as a base class, it would make every job import numba
    clock = _Clock(seconds, _tell_command if worker.is_worker() else _set_alarm)
    clock.resume()
    try:
        with event.install_listener("numba:compiler_lock", clock):
            yield
    finally:
        clock.pause()


class _Clock:
    """This clock also listens to numba's compiler lock, which is taken many times over."""

    def __init__(self, seconds: float, arm: Callable[[float | None], None]) -> None:
        self._left, self._arm = seconds, arm
        self._resumed, self._depth = 0.0, 0

    def resume(self) -> None:
        self._resumed = time.monotonic()
        self._arm(max(self._left, 1e-6))

    def pause(self) -> None:
        self._arm(None)
        self._left -= time.monotonic() - self._resumed

    def notify(self, event: Any) -> None:
        was_running = self._depth == 0
        self._depth += 1 if event.is_start else -1
        if was_running:
            self.pause()
        elif self._depth == 0:
            self.resume()


def _tell_command(seconds: float | None) -> None:
    worker.tell(worker.Deadline(seconds))


def _set_alarm(seconds: float | None) -> None:
    """Set an alarm in this process.

    An MPI rank runs its jobs itself, and has nobody to tell.
    """
    signal.setitimer(signal.ITIMER_REAL, seconds or 0)
