"""Run one job, in the process that is to do the work."""

import random
import traceback
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchctl.base.errors import describe
from benchctl.base.seeds import derive
from benchctl.base.timing import stopwatch
from benchctl.cache.keys import FAMILIES, code_version
from benchctl.data.split import SplitPlan
from benchctl.experiment.trial import Done, Failure, Job, JobContext
from benchctl.methods.plugin import forget_modules
from benchctl.methods.user_code import importable
from benchctl.methods.watch import watching
from benchctl.numerics.threads import own_threads
from benchctl.workers.deadline import time_limit
from benchctl.workers.shared_data import Data, load

_SKEW = "the worker has another version of benchctl or of a numerical library; install the same"
_last_context: dict[SplitPlan, JobContext] = {}


@dataclass(frozen=True)
class Task:
    job: Job[Any]
    plan: SplitPlan
    threads: int
    max_bytes: int
    time_limit: float | None
    code_version: str | None  # the command's, for a worker on another machine


def execute(task: Task, data: Data) -> Done[Any] | Failure:
    """Run the job. Whatever a method raises becomes a failure with its reason."""
    if task.code_version and task.code_version != code_version(*FAMILIES):
        return Failure("failed", _SKEW)
    try:
        with own_threads(task.threads):
            context = replace(_context(task.plan, data), max_bytes=task.max_bytes)
        with _surroundings(task) as inputs, stopwatch() as elapsed:
            value = task.job.function(context, *task.job.arguments)
    except BaseException as error:
        return Failure("failed", describe(error), traceback.format_exc())
    return Done(value, elapsed.seconds, task.threads, inputs)


def _context(plan: SplitPlan, data: Data) -> JobContext:
    if plan not in _last_context:
        _last_context.clear()
        _last_context[plan] = JobContext(plan.make(*load(data)), plan.seed, 0)
    return _last_context[plan]


@contextmanager
def _surroundings(task: Task) -> Iterator[dict[str, str | None]]:
    """Set the process up for the job, and yield what a user's code reads meanwhile."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        if task.threads > 1:  # workers start with one
            stack.enter_context(threadpool_limits(task.threads))
        stack.enter_context(time_limit(task.time_limit))
        inputs: dict[str, str | None] = {}
        if code := task.job.code:
            forget_modules()
            stack.enter_context(importable(code))
            arguments = [value for each in task.job.recipes for value in each.arguments.values()]
            inputs = stack.enter_context(watching(code, arguments))
        # For users' methods that draw from the global generators.
        np.random.seed(derive(task.plan.seed, "global"))
        random.seed(derive(task.plan.seed, "global"))
        yield inputs
