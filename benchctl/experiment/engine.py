"""Define the interface of an engine, and the one that runs jobs in this machine's processes."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol, TypeAlias

import psutil

from benchctl.base.errors import describe
from benchctl.base.memory import MB
from benchctl.data.dataset import Dataset
from benchctl.experiment.execute import Task, execute
from benchctl.experiment.trial import Failure
from benchctl.methods.user_code import Code
from benchctl.workers.process import JOBS, Process, WorkerError
from benchctl.workers.shared_data import Data, SharedData, SharedFile

Deliver: TypeAlias = Callable[[Any], None]  # takes what `execute` returns

_IDLE_SECONDS, _MOST_SPARE_BYTES = 60, 400 * MB


class Engine(Protocol):
    is_local: bool  # if so, the jobs share this machine's cores and memory

    def warm(self, modules: Iterable[str]) -> None:
        """Start to import, in the background, what the jobs will need."""

    def add(self, dataset: Dataset, raw: Any) -> None:
        """Take over a data set that tasks will refer to by its hash."""

    def submit(self, task: Task, deliver: Deliver) -> None:
        """Start the task; `deliver` is called once, from any thread."""

    def close(self) -> None:
        """End whatever still runs."""


class Runner:
    """This runs tasks in a worker process, one at a time. However one ends, it has a result."""

    def __init__(self) -> None:
        self.process = Process()
        self.last_code: str | None = None  # the digest of the last user's code that it ran
        self.is_spare = False  # if so, its folder and environment are an earlier run's

    def run(self, task: Task, data: Data) -> Any:
        try:
            self._prepare_for(task.job.code)
            if isinstance(data, SharedFile):
                return self.process.call(_execute_shared, task, data, files=[data.descriptor])
            return self.process.call(execute, task, data)
        except TimeoutError:
            return Failure("timeout", "")
        except WorkerError as error:
            return Failure("failed", str(error), error.traceback)
        except Exception as error:
            return Failure("failed", describe(error))

    @property
    def is_large(self) -> bool:
        """Tell whether the worker holds too much memory to be left waiting for another run."""
        with suppress(psutil.Error):
            pid = self.process.pid
            return bool(pid and psutil.Process(pid).memory_info().rss > _MOST_SPARE_BYTES)
        return False

    def _prepare_for(self, code: Code | None) -> None:
        """Restart the worker if other code has left a trace in it.

        A pool that one method started holds its modules, and must not serve another.
        """
        if code and code.digest != self.last_code:
            with suppress(psutil.Error):
                pid = self.process.pid
                if pid and (self.is_spare or psutil.Process(pid).children()):
                    self.process.restart()
            self.last_code, self.is_spare = code.digest, False


def _execute_shared(task: Task, data: SharedFile, descriptor: int) -> Any:
    return execute(task, replace(data, descriptor=descriptor))


class _Spares:
    """Workers that ran only our own code have it loaded, and serve a program's next run too."""

    def __init__(self) -> None:
        self._timers: dict[Runner, threading.Timer] = {}

    def keep(self, runner: Runner) -> None:
        self._timers[runner] = timer = threading.Timer(_IDLE_SECONDS, self._retire, [runner])
        timer.daemon = True
        timer.start()

    def take(self) -> Runner:
        try:
            runner, timer = self._timers.popitem()
        except KeyError:
            return Runner()
        timer.cancel()
        runner.is_spare = True
        return runner

    def forget(self) -> None:
        self._timers = {}

    def _retire(self, runner: Runner) -> None:
        if self._timers.pop(runner, None):
            runner.process.stop()


_spares = _Spares()
os.register_at_fork(after_in_child=_spares.forget)


class LocalEngine:
    is_local = True

    def __init__(self) -> None:
        self._idle: list[Runner] = []
        self._busy: set[Runner] = set()
        self._lock = threading.Lock()
        self._shared = SharedData()
        self._data: dict[str, Data] = {}
        self._threads = ThreadPoolExecutor(4096)  # started as needed; each waits on one process

    def warm(self, modules: Iterable[str]) -> None:
        JOBS.warm([__name__, *modules])

    def add(self, dataset: Dataset, raw: Any) -> None:
        self._data[dataset.sha256] = self._shared.add((dataset, raw))

    def submit(self, task: Task, deliver: Deliver) -> None:
        data = self._data[task.plan.data]
        with self._lock:
            runner = self._idle.pop() if self._idle else _spares.take()
            self._busy.add(runner)

        def run() -> None:
            result = runner.run(task, data)
            with self._lock:
                if runner in self._busy:  # or closed meanwhile
                    self._busy.remove(runner)
                    self._idle.append(runner)
            deliver(result)

        self._threads.submit(run)

    def close(self) -> None:
        with self._lock:
            busy, idle, self._busy, self._idle = self._busy, self._idle, set(), []
        for runner in [*busy, *idle]:
            if runner in busy or runner.last_code or runner.is_large:
                runner.process.stop()
            else:
                _spares.keep(runner)
        self._threads.shutdown(wait=False)
        self._shared.close()
