"""Show on stderr how far a run's trials have come: as a bar, or in a log as a line a minute."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeAlias

from benchctl.base.errors import printable
from benchctl.experiment.schedule import TrialState

_Report: TypeAlias = Callable[[float], None]  # it takes the trials done, with fractions

_SECONDS_BETWEEN_LINES = 60
_MOST_NAMED = 5


def progress(
    name: str, trials: Mapping[TrialState, str], quiet: bool
) -> AbstractContextManager[_Report]:
    """Follow the trials, each of which is given with its method's name."""
    if quiet or not trials or not sys.stderr:
        return nullcontext(lambda done: None)
    return _bar(name, len(trials)) if sys.stderr.isatty() else _lines(name, trials)


@contextmanager
def _bar(name: str, n_trials: int) -> Iterator[_Report]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

    with Progress(
        *Progress.get_default_columns(),
        "left,",
        TimeElapsedColumn(),
        "spent,",
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=math.inf,
    ) as bar:
        task = bar.add_task(name, total=n_trials)
        yield lambda done: bar.update(task, completed=done)


@contextmanager
def _lines(name: str, trials: Mapping[TrialState, str]) -> Iterator[_Report]:
    """Write from a thread, since one fit can be silent for longer than a CI job may be."""
    start, has_ended = time.monotonic(), threading.Event()

    def write() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_LINES):
            minutes = (time.monotonic() - start) / 60
            print(f"{name}: {_status(trials, minutes)}", file=sys.stderr, flush=True)

    threading.Thread(target=write, daemon=True).start()
    try:
        yield lambda done: None
    finally:
        has_ended.set()


def _status(trials: Mapping[TrialState, str], minutes: float) -> str:
    waiting = [method for state, method in trials.items() if not state.has_ended]
    n_done, methods = len(trials) - len(waiting), list(dict.fromkeys(waiting))
    line = f"{n_done:,} of {len(trials):,} trials done after {minutes:.0f} min"
    if n_done:
        line += f", which at this pace leaves {math.ceil(minutes * len(waiting) / n_done):,} min"
    if 0 < len(methods) <= _MOST_NAMED:
        line += f"; waiting for {printable(', '.join(methods))}"
    return line
