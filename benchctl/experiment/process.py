"""One worker process, which a crash, a timeout or Ctrl-C can end without harm to the others."""

import os
import re
import shutil
import signal
import threading
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import loky

from benchctl.errors import describe
from benchctl.experiment.execute import Data, Task, execute
from benchctl.experiment.trial import Failure, Result

_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")
_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONFAULTHANDLER": "",  # a crash is reported in its row, not as a traceback
    "PYTHONHASHSEED": "0",
}
_IDLE_SECONDS = 60
_spools: set[Path] = set()

# loky replaces a worker that has grown or idled, and warns if a job arrives meanwhile.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")


class Process:
    """Started on first use, and again after it has died."""

    def __init__(self) -> None:
        self._executor: Any = None
        self._lock = threading.Lock()
        self._is_stopped = False

    def run(self, task: Task, data: Data) -> Result | Failure:
        try:
            return self._submit(_execute, task, data).result()
        except Exception as error:
            self._discard()
            exit_code = re.search(r"exit codes of the workers are \{(.*?)\}", str(error))
            if exit_code and "SIGALRM" in exit_code[1]:
                return Failure("timeout", "")
            if not exit_code:
                return Failure("failed", describe(error))
            hint = "; it may have run out of memory" if "SIGKILL" in exit_code[1] else ""
            return Failure("failed", f"its worker process died with {exit_code[1]}{hint}")

    def stop(self) -> None:
        self._is_stopped = True
        self._discard()

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        with self._lock:
            if self._is_stopped:
                raise RuntimeError("the run was stopped")
            self._executor = self._executor or loky.ProcessPoolExecutor(
                1,
                timeout=_IDLE_SECONDS,
                env=_ENVIRONMENT,
                initializer=_start,
                initargs=(os.getpid(),),
            )
            # The worker inherits this mask, so Ctrl-C is the parent's alone from the start.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            try:
                return self._executor.submit(function, *arguments)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _discard(self) -> None:
        with self._lock:
            executor, self._executor = self._executor, None
        if executor:
            executor.shutdown(kill_workers=True)


def _start(parent: int) -> None:
    os.dup2(2, 1)  # stdout is for tables
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    for folder in list(_spools):
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _execute(task: Task, data: Data) -> Result | Failure:
    if isinstance(data, Path):
        _spools.add(data.parent)
    return execute(task, data)
