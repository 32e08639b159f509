"""Driving trials to their ends: each job runs once, is stored at once, and serves all who wait."""

import logging
import queue
from collections.abc import Callable
from dataclasses import dataclass, field

from benchctl.errors import describe
from benchctl.experiment.cache import Cache, fingerprint, job_key
from benchctl.experiment.engine import Engine
from benchctl.experiment.execute import Task
from benchctl.experiment.family import BASELINE
from benchctl.experiment.plan import Resources
from benchctl.experiment.trial import Failure, Job, Outcome, Result, Steps, Trial

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _State:
    trial: Trial
    steps: Steps[Outcome]
    batch: list[str] = field(default_factory=list)
    results: dict[str, Result] = field(default_factory=dict)
    seconds: float = 0.0  # spent computing for it in this command
    progress: float = 0.0
    is_cached: bool = True
    outcome: Outcome | None = None


@dataclass
class _Pending:
    job: Job
    waiting: list[_State]
    priority: tuple[bool, int]


class Schedule:
    def __init__(
        self, engine: Engine, cache: Cache, resources: Resources, timeout: float | None
    ) -> None:
        self._engine, self._cache, self._resources = engine, cache, resources
        self._timeout = timeout
        self._pending: dict[str, _Pending] = {}
        self._running: dict[str, int] = {}  # each job's threads
        self._failures: dict[str, Failure] = {}  # never cached
        self._arrivals: queue.SimpleQueue[tuple[str, Result | Failure]] = queue.SimpleQueue()
        self._order: dict[_State, int] = {}

    def run(
        self,
        trials: list[Trial],
        evaluate: Callable[[Trial], Steps[Outcome]],
        report: Callable[[float], None],
    ) -> list[Outcome]:
        """One outcome for each trial. `report` is told how many are done, with fractions."""
        states = [_State(trial, evaluate(trial)) for trial in trials]
        self._order = {state: place for place, state in enumerate(states)}
        for state in states:
            self._advance(state)
        while any(pending.waiting for pending in self._pending.values()):
            report(sum(state.progress for state in states))
            self._dispatch()
            self._receive(*self._arrivals.get())
        return [state.outcome for state in states if state.outcome]

    def _advance(self, state: _State) -> None:
        """Run the trial until it ends or needs a job that is not done."""
        while state.outcome is None and all(key in state.results for key in state.batch):
            results = [state.results[key] for key in state.batch]
            try:
                jobs = state.steps.send(results) if results else next(state.steps)
            except StopIteration as stop:
                return self._end(state, stop.value)
            except Exception as error:
                log.debug("%s failed", state.trial.method.spec, exc_info=True)
                return self._fail(state, Failure("failed", describe(error)))
            state.batch = [job_key(job, state.trial.sample.plan) for job in jobs]
            state.results = {}
            for key, job in zip(state.batch, jobs):
                if state.outcome is None:
                    self._request(state, key, job)
        return None

    def _request(self, state: _State, key: str, job: Job) -> None:
        result = None if key in self._pending else self._cache.get(key)
        state.is_cached &= result is not None and key not in self._cache.computed
        if result is not None:
            state.results[key] = result
        elif key in self._failures:
            self._fail(state, self._failures[key])
        else:
            # LibSVM's fits are the longest, so they start first.
            priority = (state.trial.method.name != BASELINE, self._order[state])
            pending = self._pending.setdefault(key, _Pending(job, [], priority))
            pending.waiting.append(state)
            pending.priority = min(pending.priority, priority)

    def _dispatch(self) -> None:
        ready = [k for k, job in self._pending.items() if job.waiting and k not in self._running]
        ready.sort(key=lambda key: self._pending[key].priority)
        for n_started, key in enumerate(ready):
            pending, threads = self._pending[key], 1
            if self._engine.is_local:
                idle = self._resources.cores - sum(self._running.values())
                room = self._resources.workers - len(self._running)
                if idle < 1 or room < 1:
                    return
                if pending.job.threaded:
                    threads = max(idle // min(len(ready) - n_started, room), 1)
            self._running[key] = threads
            self._start(key, pending, threads)

    def _start(self, key: str, pending: _Pending, threads: int) -> None:
        left = self._timeout and self._timeout - min(state.seconds for state in pending.waiting)
        plan = pending.waiting[0].trial.sample.plan
        task = Task(pending.job, plan, threads, self._resources.job_bytes, left, fingerprint())
        self._engine.submit(task, lambda result: self._arrivals.put((key, result)))

    def _receive(self, key: str, result: Result | Failure) -> None:
        del self._running[key]
        waiting = self._pending.pop(key).waiting
        if isinstance(result, Failure):
            self._failures[key] = result
            log.debug("%s", result.traceback or result.message)
            for state in waiting:
                self._fail(state, result)
            return
        self._cache.put(key, result)
        for state in waiting:
            state.results[key] = result
            state.seconds += result["job_seconds"]
            state.progress += (1 - state.progress) / (len(state.batch) - len(state.results) + 2)
            if self._timeout and state.seconds > self._timeout:
                self._fail(state, Failure("timeout", ""))
            self._advance(state)

    def _fail(self, state: _State, failure: Failure) -> None:
        message = failure.message or f"it passed the timeout of {self._timeout or 0:g} s"
        state.is_cached = False
        self._end(state, Outcome({"status": failure.status, "message": message}))
        for key in state.batch:
            if pending := self._pending.get(key):
                pending.waiting = [other for other in pending.waiting if other is not state]

    def _end(self, state: _State, outcome: Outcome) -> None:
        state.outcome = Outcome(outcome.row | {"cached": state.is_cached}, outcome.curve)
        state.progress, state.results = 1.0, {}
