"""Draw charts in other processes, which come from a fork server of their own.

There matplotlib can load while the trials run, no setting of a notebook reaches it, and no
failure of it can end the command.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from typing import TypeAlias

from benchctl.base.errors import describe
from benchctl.base.memory import usable_cores
from benchctl.report.figures.chart import FORMATS, Chart
from benchctl.workers.process import ForkServer, Process, WorkerError

Drawn: TypeAlias = dict[str, bytes | str]  # each file's contents, or the reason why it has none

_MOST_PROCESSES = 8
_SERVER = ForkServer()
_drawers: set[Process] = set()  # of the renderings under way, in any thread
_lock = threading.Lock()


def warm_drawing() -> None:
    """Begin to import matplotlib, and return at once."""
    _SERVER.warm([__name__, "benchctl.report.figures.encode"])


def stop_drawing() -> None:
    """Free the memory that `warm_drawing` took. The next chart waits for the imports again."""
    with _lock:
        if not _drawers:
            _SERVER.stop()


@contextmanager
def rendering(
    charts: dict[str, Chart], jobs: int | None, formats: tuple[str, ...] = FORMATS
) -> Iterator[Callable[[], Drawn]]:
    """Draw each chart as STEM.FORMAT during the block, which gets a way to wait."""
    n_processes = min(jobs or usable_cores(), _MOST_PROCESSES)
    processes, idle = [Process(_SERVER) for _ in range(n_processes)], SimpleQueue[Process]()
    for process in processes:
        idle.put(process)
    with _lock:
        _drawers.update(processes)

    def draw(stem: str, share: tuple[str, ...]) -> Drawn:
        names, process = [f"{stem}.{each}" for each in share], idle.get()
        try:
            return dict(zip(names, process.call(_encoded, charts[stem], share)))
        except (WorkerError, OSError) as error:
            return dict.fromkeys(names, describe(error))
        finally:
            idle.put(process)

    if charts:
        warm_drawing()
    # With few charts, one process makes the PNG while another makes the PDF.
    is_few = n_processes > 1 and len(charts) <= n_processes
    shares = [(each,) for each in formats] if is_few else [formats]
    largest_first = sorted(charts, key=lambda stem: -len(charts[stem].panels))
    with ThreadPoolExecutor(n_processes) as threads:
        tasks: list[Future[Drawn]] = [
            threads.submit(draw, stem, share) for stem in largest_first for share in shares
        ]
        try:
            yield lambda: {name: data for task in tasks for name, data in task.result().items()}
        finally:
            for process in processes:
                process.stop()
                _drawers.discard(process)


def _encoded(chart: Chart, formats: tuple[str, ...]) -> list[bytes]:
    from benchctl.report.figures.encode import encode

    return encode(chart, formats)
