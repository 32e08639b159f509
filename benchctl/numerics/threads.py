"""Block-parallel loops whose result does not depend on the number of threads.

Work is cut into fixed blocks and combined in order. BLAS is held to one thread meanwhile:
NumPy and SciPy each bring a pool of spinning threads, which would fight with ours.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def block_threads() -> Iterator[None]:
    """Hand the threads that BLAS is allowed to `map_blocks`, for the length of the block."""
    # Some libraries bring a BLAS built for one thread, which says nothing of what is allowed.
    n_threads = max((library["num_threads"] for library in _blas().info()), default=1)
    if n_threads == 1:
        yield
        return
    pool = ThreadPoolExecutor(n_threads)
    token = _pool.set(pool)
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _pool.reset(token)
        pool.shutdown(cancel_futures=True)


def map_blocks(function: Callable[[T], R], blocks: Iterable[T]) -> Iterator[R]:
    pool = _pool.get()
    return pool.map(function, blocks) if pool else map(function, blocks)


def slices(stop: int, size: int, start: int = 0) -> list[slice]:
    return [slice(at, min(at + size, stop)) for at in range(start, stop, size)]
