"""Show on stderr how far a run's trials have come: as a bar, or in a log as a line a minute."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeAlias

_Report: TypeAlias = Callable[[float], None]  # it takes the trials done, with fractions

_SECONDS_BETWEEN_LINES = 60


def progress(name: str, n_trials: int, quiet: bool) -> AbstractContextManager[_Report]:
    if quiet or not n_trials or not sys.stderr:
        return nullcontext(lambda done: None)
    return (_bar if sys.stderr.isatty() else _lines)(name, n_trials)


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
def _lines(name: str, n_trials: int) -> Iterator[_Report]:
    """Write from a thread, since one fit can be silent for longer than a CI job may be."""
    start, reported, has_ended = time.monotonic(), [0.0], threading.Event()

    def write() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_LINES):
            spent, share = (time.monotonic() - start) / 60, reported[-1] / n_trials
            line = f"{name}: {int(100 * share)}% of {n_trials:,} trials after {spent:.0f} min"
            if share:
                line += f"; {math.ceil(spent / share - spent):,} min left at this pace"
            print(line, file=sys.stderr, flush=True)

    threading.Thread(target=write, daemon=True).start()
    try:
        yield reported.append
    finally:
        has_ended.set()
