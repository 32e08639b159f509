"""Where jobs run: the interface, and this machine's processes."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Protocol, TypeAlias

import joblib

from benchctl.arrays import Matrix
from benchctl.data.dataset import Dataset
from benchctl.experiment.execute import Data, Task
from benchctl.experiment.process import Process
from benchctl.experiment.trial import Failure, Result

Deliver: TypeAlias = Callable[[Result | Failure], None]

# Starting a worker takes seconds, so those that ran only our own code serve the next run too.
_warm: list[Process] = []


class Engine(Protocol):
    is_local: bool  # if so, the jobs share this machine's cores and memory

    def add(self, dataset: Dataset, X: Matrix) -> None:
        """Take over a data set that tasks will refer to by its hash."""

    def submit(self, task: Task, deliver: Deliver) -> None:
        """Start the task; `deliver` is called once, from any thread."""

    def close(self) -> None:
        """End whatever still runs."""


class LocalEngine:
    """Data waits in a temporary file, so that only the workers hold it in memory."""

    is_local = True

    def __init__(self, runs_user_code: bool) -> None:
        self._idle = [] if runs_user_code else _warm
        self._busy: set[Process] = set()
        self._data: dict[str, Data] = {}
        self._cleanup = ExitStack()
        self._threads = ThreadPoolExecutor(4096)  # started as needed; each waits on one process

    def add(self, dataset: Dataset, X: Matrix) -> None:
        self._data[dataset.sha256] = (dataset, X)
        with suppress(OSError):  # without room for the file, the data goes with every task
            folder = self._cleanup.enter_context(
                tempfile.TemporaryDirectory(prefix="benchctl-", ignore_cleanup_errors=True)
            )
            joblib.dump((dataset, X), path := Path(folder, "data"))
            self._data[dataset.sha256] = path

    def submit(self, task: Task, deliver: Deliver) -> None:
        process = self._idle.pop() if self._idle else Process()
        self._busy.add(process)

        def run() -> None:
            result = process.run(task, self._data[task.plan.data])
            with suppress(KeyError):  # closed meanwhile
                self._busy.remove(process)
                self._idle.append(process)
            deliver(result)

        self._threads.submit(run)

    def close(self) -> None:
        busy, self._busy = self._busy, set()
        for process in [*busy, *([] if self._idle is _warm else self._idle)]:
            process.stop()
        self._threads.shutdown(wait=False)
        self._cleanup.close()
