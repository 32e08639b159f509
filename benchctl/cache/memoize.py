"""Cache statistics under a hash of their inputs and of the code that computes them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from benchctl.cache.keys import code_version, key_of
from benchctl.cache.store import Cache

R = TypeVar("R")
_in_use: ContextVar[Cache | None] = ContextVar("memo", default=None)


@contextmanager
def remembering(store: Cache) -> Iterator[None]:
    token = _in_use.set(store)
    try:
        yield
    finally:
        _in_use.reset(token)


def remembered(function: Callable[..., R], *arguments: Any) -> R:
    if (store := _in_use.get()) is None:
        return function(*arguments)
    key = key_of(code_version("report"), function.__name__, arguments)
    if (result := store.get(key)) is None:
        store.put(key, result := function(*arguments))
    return result
