"""Run jobs on a Dask cluster. Each runs in a child process of its worker, as it does here."""

import logging
import threading
import time
import uuid
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from benchctl.base.errors import InputError, describe
from benchctl.data.dataset import Dataset
from benchctl.experiment.engine import Deliver, Runner
from benchctl.experiment.execute import Task
from benchctl.experiment.trial import Failure
from benchctl.workers.process import JOBS
from benchctl.workers.shared_data import Data, SharedData

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 300.0  # for a new worker, once the last one is gone
_POLL_SECONDS = 1.0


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
        self._had_workers = bool(self._client.nthreads())
        if not self._had_workers:
            log.warning("the cluster has no workers yet; waiting for one")
        self._run = uuid.uuid4().hex
        self._modules: list[str] = []
        self._data: dict[str, tuple[Dataset, Any]] = {}
        self._sent: dict[str, Any] = {}
        self._waiting: dict[Any, Deliver] = {}  # by future
        self._patience = PATIENCE_SECONDS
        self._abandoned: Failure | None = None
        self._lock, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def warm(self, modules: Iterable[str]) -> None:
        self._modules = [*self._modules, *modules]

    def add(self, dataset: Dataset, raw: Any) -> None:
        self._data[dataset.sha256] = (dataset, raw)

    def submit(self, task: Task, deliver: Deliver) -> None:
        if task.time_limit is not None:  # whoever limits a trial does not want a longer wait
            self._patience = min(PATIENCE_SECONDS, max(task.time_limit, 5 * _POLL_SECONDS))
        with self._lock:
            if self._abandoned:
                deliver(self._abandoned)
                return
            future = self._send(task)
            self._waiting[future] = deliver
        future.add_done_callback(self._collect)

    def _send(self, task: Task) -> Any:
        if (name := task.plan.data) not in self._sent:
            # Unlike scattered data, a task's result is made again if its worker is lost.
            with warnings.catch_warnings(action="ignore"):  # that the graph is large
                sealed = _Sealed(self._data.pop(name))
                self._sent[name] = self._client.submit(_opened, sealed, pure=False)
        order = _Sealed((self._run, self._modules, task))
        return self._client.submit(_run, order, self._sent[name], pure=False)

    def _collect(self, future: Any) -> None:
        try:
            result = future.result()
        except BaseException as error:  # a cancellation is not an Exception
            result = Failure("failed", f"the cluster lost it ({describe(error)})")
        with self._lock:
            deliver = self._waiting.pop(future, None)
        if deliver:
            deliver(result)

    def _watch(self) -> None:
        """Watch the cluster's workers.

        Dask itself waits for ever, and says nothing, when it has no worker left.
        """
        empty_since = None
        while not self._closed.wait(_POLL_SECONDS):
            if self._has_workers():
                self._had_workers, empty_since = True, None
            elif self._had_workers and empty_since is None and not self._closed.is_set():
                empty_since = time.monotonic()
                log.warning(
                    "the cluster has no worker left; waiting %.0f s for one", self._patience
                )
            elif empty_since is not None and time.monotonic() - empty_since > self._patience:
                self._abandon()
                return

    def _has_workers(self) -> bool:
        try:
            return bool(self._client.nthreads(callback_timeout=30))
        except Exception:  # the scheduler is gone too
            return False

    def _abandon(self) -> None:
        with self._lock:
            self._abandoned = Failure("failed", "the cluster lost its last worker")
            waiting, self._waiting = self._waiting, {}
        for deliver in waiting.values():
            deliver(self._abandoned)

    def close(self) -> None:
        self._closed.set()
        with suppress(Exception):  # the cluster may be gone
            self._client.cancel(list(self._waiting))
            self._client.run(_stop, self._run, on_error="ignore", callback_timeout=2)
        self._client.close(timeout=1)


class _Sealed:
    """Dask takes apart the tuples and dataclasses among a task's arguments, but not this."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _opened(sealed: _Sealed) -> Any:
    return sealed.content


class _Guest:
    """A guest holds one command's processes and data on a Dask worker."""

    def __init__(self, run: str) -> None:
        self.runners: dict[int, Runner] = {}  # by thread
        self.data: dict[str, Data] = {}
        self.shared = SharedData()


_guests: dict[str, _Guest] = {}
_arriving = threading.Lock()


def _run(order: _Sealed, data: tuple[Dataset, Any]) -> Any:
    run, modules, task = order.content
    with _arriving:
        if run not in _guests:
            _guests[run] = _Guest(run)
            JOBS.warm([Runner.__module__, *modules])
        guest = _guests[run]
        if task.plan.data not in guest.data:
            guest.data[task.plan.data] = guest.shared.add(data)
        runner = guest.runners.setdefault(threading.get_ident(), Runner())
    return runner.run(task, guest.data[task.plan.data])


def _stop(run: str) -> None:
    if guest := _guests.pop(run, None):
        for runner in guest.runners.values():
            runner.process.stop()
        guest.shared.close()
