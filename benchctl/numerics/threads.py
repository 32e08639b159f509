"""Run loops over blocks in parallel, with a result that does not depend on the threads.

Work is cut into fixed blocks and combined in order. BLAS is held to one thread meanwhile:
NumPy and SciPy each bring a pool of spinning threads, which would fight with ours.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from benchctl.base.timing import untimed

T = TypeVar("T")
R = TypeVar("R")

_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)


@cache
def _libraries() -> Any:
    with untimed():
        import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)

        return ThreadpoolController()


def allowed_threads(libraries: list[dict[str, Any]]) -> int:
    """Count the threads that BLAS may use, from threadpoolctl's list of the loaded libraries.

    It cannot see Apple's Accelerate. There the limit is Accelerate's own variable, else OpenMP's
    limit, else the number of cores.
    """
    # Some libraries bring a BLAS built for one thread, which says nothing of what is allowed.
    if blas := [found["num_threads"] for found in libraries if found["user_api"] == "blas"]:
        return max(blas)
    limits = [found["num_threads"] for found in libraries]
    for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"):
        if (value := os.environ.get(name, "")).isdecimal() and int(value) > 0:
            return min([int(value), *limits])
    return min(limits, default=os.cpu_count() or 1)


def thread_count() -> int:
    return allowed_threads(_libraries().info())


@contextmanager
def block_threads() -> Iterator[None]:
    """Hand the threads that BLAS is allowed to `map_blocks`, for the length of the block."""
    if _pool.get() or (n_threads := thread_count()) == 1:
        yield
        return
    with own_threads(n_threads), _libraries().limit(limits=1, user_api="blas"):
        yield


@contextmanager
def own_threads(n_threads: int) -> Iterator[None]:
    """Give `map_blocks` so many threads, for work that does not call BLAS."""
    pool = ThreadPoolExecutor(n_threads)
    token = _pool.set((pool, n_threads) if n_threads > 1 else None)
    try:
        yield
    finally:
        _pool.reset(token)
        pool.shutdown(cancel_futures=True)


def map_blocks(function: Callable[[T], R], blocks: Iterable[T]) -> Iterator[R]:
    """Yield the results in order. Only a few wait at a time, so memory does not grow with them."""
    blocks, threads = list(blocks), _pool.get()
    if threads is None or len(blocks) == 1:
        yield from map(function, blocks)
        return
    pool, n_threads = threads
    waiting: deque[Future[R]] = deque()
    for block in blocks:
        waiting.append(pool.submit(function, block))
        if len(waiting) > 4 * n_threads:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def read_ahead(items: Iterator[T]) -> Iterator[T]:
    """Make each item in another thread, while the one before it is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(lambda: list(islice(items, 1)))
        while ready := coming.result():
            coming = pool.submit(lambda: list(islice(items, 1)))
            yield ready.pop()


def slices(stop: int, size: int, start: int = 0) -> list[slice]:
    return [slice(at, min(at + size, stop)) for at in range(start, stop, size)]
