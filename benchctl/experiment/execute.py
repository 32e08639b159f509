"""Running one job, in the process that is to do the work."""

import random
import signal
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import joblib
import numpy as np
from numba.core import event
from threadpoolctl import threadpool_limits

from benchctl.arrays import Matrix
from benchctl.compiled import stopwatch
from benchctl.data.dataset import Dataset
from benchctl.data.splits import Split, SplitPlan
from benchctl.errors import describe
from benchctl.experiment.cache import fingerprint
from benchctl.experiment.trial import Bench, Failure, Job, Result
from benchctl.experiment.usercode import importable
from benchctl.seeds import derive

Data: TypeAlias = tuple[Dataset, Matrix] | Path  # itself, or the file that it was spooled to

_SKEW = "the worker has another version of benchctl or of a numerical library; install the same"
_last_split: dict[SplitPlan, Split] = {}


@dataclass(frozen=True)
class Task:
    job: Job
    plan: SplitPlan
    threads: int
    max_bytes: int
    time_limit: float | None
    fingerprint: str


def load(data: Data) -> tuple[Dataset, Matrix]:
    return joblib.load(data, mmap_mode="c") if isinstance(data, Path) else data


def execute(task: Task, data: Data) -> Result | Failure:
    """The trial boundary: whatever a method raises becomes a failure with its reason."""
    if task.fingerprint != fingerprint():
        return Failure("failed", _SKEW)
    try:
        bench = Bench(_split(task.plan, data), task.plan.seed, task.max_bytes)
        with _surroundings(task), stopwatch() as elapsed:
            result = task.job.function(bench, **task.job.arguments)
    except BaseException as error:
        return Failure("failed", describe(error), traceback.format_exc())
    return result | {"threads": task.threads, "job_seconds": elapsed.seconds}


def _split(plan: SplitPlan, data: Data) -> Split:
    if plan not in _last_split:
        _last_split.clear()
        _last_split[plan] = plan.make(*load(data))
    return _last_split[plan]


@contextmanager
def _surroundings(task: Task) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        if code := getattr(task.job.arguments.get("recipe"), "code", None):
            stack.enter_context(importable(code))
        if task.threads > 1:  # workers start with one
            stack.enter_context(threadpool_limits(task.threads))
        if task.time_limit is not None:
            stack.enter_context(_alarm(task.time_limit))
        # For users' methods that draw from the global generators.
        np.random.seed(derive(task.plan.seed, "global"))
        random.seed(derive(task.plan.seed, "global"))
        yield


class _PauseWhileCompiling(event.Listener):
    depth, left = 0, 0.0

    def on_start(self, _: Any) -> None:
        if self.depth == 0:
            self.left = signal.setitimer(signal.ITIMER_REAL, 0)[0]
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            signal.setitimer(signal.ITIMER_REAL, max(self.left, 1e-6))


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """SIGALRM ends the process, even inside a C library that holds the interpreter's lock."""
    signal.setitimer(signal.ITIMER_REAL, max(seconds, 1e-6))
    try:
        with event.install_listener("numba:compiler_lock", _PauseWhileCompiling()):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
