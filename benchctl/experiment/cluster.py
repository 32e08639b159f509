"""Running jobs on a Dask cluster. Each runs in a child process of its worker, as it does here."""

import logging
import multiprocessing
import threading
import uuid
from contextlib import suppress
from typing import Any

from benchctl.arrays import Matrix
from benchctl.data.dataset import Dataset
from benchctl.errors import InputError, describe
from benchctl.experiment.engine import Deliver
from benchctl.experiment.execute import Data, Task
from benchctl.experiment.process import Process
from benchctl.experiment.trial import Failure, Result

log = logging.getLogger(__name__)

_processes: dict[str, dict[int, Process]] = {}  # on a worker: by run, then by thread


class DaskEngine:
    is_local = False

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask; install benchctl[cluster]") from None
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"--scheduler {address}: cannot connect ({describe(error)}); give the address "
                "that `dask scheduler` prints"
            ) from None
        if not self._client.nthreads():
            log.warning("the cluster has no workers yet; waiting for one")
        self._run = uuid.uuid4().hex
        self._data: dict[str, tuple[Dataset, Matrix]] = {}
        self._sent: dict[str, Any] = {}
        self._futures: set[Any] = set()

    def add(self, dataset: Dataset, X: Matrix) -> None:
        self._data[dataset.sha256] = (dataset, X)

    def submit(self, task: Task, deliver: Deliver) -> None:
        if (name := task.plan.data) not in self._sent:
            # Unlike scattered data, a task's result is made again if its worker is lost.
            self._sent[name] = self._client.submit(tuple, self._data.pop(name), pure=False)
        future = self._client.submit(_run, self._run, task, self._sent[name], pure=False)
        self._futures.add(future)
        future.add_done_callback(lambda done: self._collect(done, deliver))

    def _collect(self, future: Any, deliver: Deliver) -> None:
        try:
            result = future.result()
        except BaseException as error:  # a cancellation is not an Exception
            result = Failure("failed", f"the cluster lost it ({describe(error)})")
        self._futures.discard(future)
        deliver(result)

    def close(self) -> None:
        with suppress(Exception):  # the cluster may be gone
            self._client.cancel(list(self._futures))
            self._client.run(_stop, self._run, on_error="ignore", callback_timeout=1)
        self._client.close(timeout=1)


def _run(run: str, task: Task, data: Data) -> Result | Failure:
    multiprocessing.current_process().daemon = False  # Dask's workers may not have children
    processes = _processes.setdefault(run, {})
    return processes.setdefault(threading.get_ident(), Process()).run(task, data)


def _stop(run: str) -> None:
    for process in _processes.pop(run, {}).values():
        process.stop()
