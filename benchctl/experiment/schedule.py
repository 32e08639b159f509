"""Drive trials to their ends. Each job runs once, is stored at once, and serves all who wait."""

import heapq
import logging
import queue
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchctl.base.errors import describe
from benchctl.cache.keys import FAMILIES, code_version
from benchctl.cache.store import Cache
from benchctl.data.split import SplitPlan
from benchctl.experiment.engine import Engine
from benchctl.experiment.execute import Task
from benchctl.experiment.resources import Resources
from benchctl.experiment.trial import Done, Failure, Job, Steps

log = logging.getLogger(__name__)


@dataclass(eq=False)
class TrialState:
    """This follows one generator of jobs on its way to what it returns."""

    plan: SplitPlan
    steps: Steps[Any]
    on_end: Callable[["TrialState"], None] = lambda state: None
    place: int = 0
    batch: list[tuple[str, Job[Any]]] = field(default_factory=list)
    results: dict[str, Done[Any] | Failure] = field(default_factory=dict)
    seconds: float = 0.0  # spent computing for it in this command
    progress: float = 0.0
    inputs: dict[str, str | None] = field(default_factory=dict)  # of its jobs
    is_cached: bool = True
    is_flawless: bool = True  # no job of it failed
    has_ended: bool = False
    value: Any = None  # or its Failure


@dataclass
class _Pending:
    job: Job[Any]
    waiting: list[TrialState]


class Schedule:
    def __init__(
        self, engine: Engine, cache: Cache, resources: Resources, timeout: float | None
    ) -> None:
        self._engine, self._cache, self._resources = engine, cache, resources
        self._timeout = timeout
        self._pending: dict[str, _Pending] = {}
        self._ready: list[tuple[bool, int, int, str]] = []  # a heap: urgency, trial, job, key
        self._running: dict[str, int] = {}  # each job's threads
        self._failures: dict[str, Failure] = {}  # never cached
        self._arrivals: queue.SimpleQueue[tuple[str, Done[Any] | Failure]] = queue.SimpleQueue()
        self._n_open, self._progress = 0, 0.0

    def run(self, states: Sequence[TrialState], report: Callable[[float], None]) -> None:
        """Drive all to their ends. `report` is told how many are done, with fractions."""
        self._n_open, self._progress = len(states), 0.0
        for place, state in enumerate(states):
            state.place = place
            self._advance(state)
        while self._n_open:
            report(self._progress)
            self._dispatch()
            self._receive(*self._arrivals.get())

    def _advance(self, state: TrialState) -> None:
        """Run the generator until it ends or needs a job that is not done."""
        while not state.has_ended and all(key in state.results for key, _ in state.batch):
            results = [state.results[key] for key, _ in state.batch]
            try:
                jobs = state.steps.send(results or None)  # type: ignore[arg-type]
            except StopIteration as stop:
                return self._end(state, stop.value)
            except Exception as error:
                log.debug("a trial failed", exc_info=True)
                return self._fail(state, Failure("failed", describe(error)))
            keyed, state.results = [(job.key(state.plan), job) for job in jobs], {}
            state.batch = [(key, job) for key, job in keyed if not job.is_early]
            for number, (key, job) in enumerate(keyed):
                if not state.has_ended:
                    self._request(state, number, key, job)
        return None

    def _request(self, state: TrialState, number: int, key: str, job: Job[Any]) -> None:
        done = None if key in self._pending else self._cache.get_current(key)
        state.is_cached &= done is not None and key not in self._cache.computed
        if result := done or self._failures.get(key):
            self._hand_over(state, key, job, result)
            return
        if state not in (waiting := self._pending.setdefault(key, _Pending(job, [])).waiting):
            waiting.append(state)
        heapq.heappush(self._ready, (not job.is_urgent, state.place, number, key))
        if job.notice:
            log.warning("%s", job.notice, extra={"is_notice": True})

    def _dispatch(self) -> None:
        while self._ready:
            idle = self._resources.cores - sum(self._running.values())
            room = self._resources.workers - len(self._running)
            if self._engine.is_local and (idle < 1 or room < 1):
                return
            key = heapq.heappop(self._ready)[-1]
            if key in self._running or key not in self._pending:
                continue
            pending, threads = self._pending[key], 1
            if not pending.waiting:
                del self._pending[key]
                continue
            if self._engine.is_local and pending.job.threaded:
                threads = max(idle // min(len(self._pending) - len(self._running), room), 1)
            self._running[key] = threads
            self._start(key, pending, threads)

    def _start(self, key: str, pending: _Pending, threads: int) -> None:
        left = self._timeout and self._timeout - min(each.seconds for each in pending.waiting)
        version = (
            None
            if self._engine.is_local and not pending.job.collective
            else code_version(*FAMILIES)
        )
        plan, max_bytes = pending.waiting[0].plan, self._resources.job_bytes
        task = Task(pending.job, plan, threads, max_bytes, left, version)
        self._engine.submit(task, lambda result: self._arrivals.put((key, result)))

    def _receive(self, key: str, result: Done[Any] | Failure) -> None:
        del self._running[key]
        pending = self._pending.pop(key)
        if isinstance(result, Failure):
            self._failures[key] = result
            log.debug("%s", result.traceback or result.message)
        else:
            self._cache.put(key, result)
        for state in pending.waiting:
            if state.has_ended:
                continue
            self._hand_over(state, key, pending.job, result)
            state.seconds += result.seconds if isinstance(result, Done) else 0.0
            if self._timeout and state.seconds > self._timeout and not state.has_ended:
                self._fail(state, Failure("timeout", ""))
            self._set_progress(state, state.progress + (1 - state.progress) / 8)
            self._advance(state)

    def _hand_over(
        self, state: TrialState, key: str, job: Job[Any], result: Done[Any] | Failure
    ) -> None:
        state.results[key] = result
        if isinstance(result, Done):
            state.inputs |= result.inputs
        else:
            state.is_flawless = False
            if not job.may_fail or result.status == "timeout":
                self._fail(state, result)

    def _fail(self, state: TrialState, failure: Failure) -> None:
        message = failure.message or f"it passed the timeout of {self._timeout or 0:g} s"
        state.is_cached = state.is_flawless = False
        self._end(state, Failure(failure.status, message))
        for key, _ in state.batch:
            if pending := self._pending.get(key):
                pending.waiting = [other for other in pending.waiting if other is not state]

    def _end(self, state: TrialState, value: Any) -> None:
        state.has_ended, state.value, state.results = True, value, {}
        self._n_open -= 1
        self._set_progress(state, 1.0)
        state.on_end(state)

    def _set_progress(self, state: TrialState, progress: float) -> None:
        self._progress += progress - state.progress
        state.progress = progress
