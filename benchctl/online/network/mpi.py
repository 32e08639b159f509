"""Run the nodes in MPI processes. Rank 0 runs the pipeline, and each plays its share of a pass."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError, describe
from benchctl.experiment.engine import Deliver, LocalEngine
from benchctl.experiment.execute import Task, execute
from benchctl.experiment.trial import Failure
from benchctl.online.network.transport import Route
from benchctl.workers.shared_data import Data, load

_SPINS = 20


@cache
def world() -> Any:
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise InputError(f"--network mpi: {describe(error)}; install benchctl[mpi]") from None
    return MPI.COMM_WORLD


def _wait(requests: list[Any], nap: float = 5e-5) -> None:
    """Wait by polling. MPI's own waits spin, which starves ranks that outnumber the cores."""
    n_polls = 0
    while requests and not type(requests[0]).Testall(requests):
        n_polls += 1
        if n_polls > _SPINS:
            time.sleep(nap)
        else:
            os.sched_yield()


class Ranks:
    """On this transport a rank talks only to the ranks that hold its nodes' neighbours."""

    def __init__(self) -> None:
        self._comm = world()
        self.rank, self.size = self._comm.rank, self._comm.size

    def route(self, bounds: Array, wanted: list[Array]) -> Route:
        def held_by(rank: int, rows: Array) -> Array:
            return np.flatnonzero((bounds[rank] <= rows) & (rows < bounds[rank + 1]))

        me, comm = self.rank, self._comm
        outgoing = {r: rows[held_by(me, rows)] - bounds[me] for r, rows in enumerate(wanted)}
        incoming = {r: held_by(r, wanted[me]) for r in range(self.size)}
        own_rows, own_places = outgoing.pop(me), incoming.pop(me)

        def fetch(rows: Array) -> Array:
            inbox = {r: np.empty((len(p), rows.shape[1])) for r, p in incoming.items() if len(p)}
            outbox = {
                r: np.ascontiguousarray(rows[p], float) for r, p in outgoing.items() if len(p)
            }
            requests = [comm.Irecv(buffer, r) for r, buffer in inbox.items()]
            _wait(requests + [comm.Isend(buffer, r) for r, buffer in outbox.items()])
            fetched = np.empty((len(wanted[me]), rows.shape[1]))
            fetched[own_places] = rows[own_rows]
            for r, buffer in inbox.items():
                fetched[incoming[r]] = buffer
            return fetched

        return fetch

    def gather(self, rows: Array) -> Array:
        rows, sizes = np.ascontiguousarray(rows, float), np.empty(self.size, int)
        _wait([self._comm.Iallgather(np.array([rows.size]), sizes)])
        gathered = np.empty(sizes.sum())
        _wait([self._comm.Iallgatherv(rows, [gathered, sizes])])
        return gathered.reshape(-1, *rows.shape[1:])


class MpiEngine(LocalEngine):
    """Rank 0's engine shares each pass with all ranks. Other jobs run in its local workers."""

    _broadcast: str | None = None  # the data set that the other ranks hold

    def submit(self, task: Task, deliver: Deliver) -> None:
        if not task.job.collective:
            super().submit(task, deliver)
            return
        data = self._data[task.plan.data]
        _announce((task, None if self._broadcast == task.plan.data else load(data)))
        self._broadcast = task.plan.data
        deliver(_play_part(task, data))


@contextmanager
def leading() -> Iterator[None]:
    """Lead as rank 0, and let the other ranks go however the run ends."""
    try:
        yield
    finally:
        _announce(None)


def follow() -> None:
    """Play each pass that rank 0 announces. Every other rank runs this."""
    data: Any = None
    while order := _announce(None):
        task, data = order[0], order[1] or data
        _play_part(task, data)


def _announce(order: Any) -> Any:
    _wait([world().Ibarrier()], nap=2e-3)
    from mpi4py.util import pkl5  # a plain message holds at most 2 GiB under MPI 3

    return pkl5.Intracomm(world()).bcast(order)


def _play_part(task: Task, data: Data) -> Any:
    """Play this rank's share. A failure ends all ranks, which would else wait for ever."""

    def on_alarm(*_: Any) -> None:
        raise TimeoutError("the trial passed --timeout")

    signal.signal(signal.SIGALRM, on_alarm)
    with threadpool_limits(1):
        result = execute(task, data)
    if not isinstance(result, Failure):
        return result
    method = task.job.recipes[0].target.partition(":")[2]
    print(f"error: {method} failed on rank {world().rank}: {result.message}", file=sys.stderr)
    sys.stderr.flush()
    time.sleep(0.2)  # mpiexec drops what it has not yet forwarded
    return world().Abort(1)
