"""Move rows between the processes that hold the nodes. A simulation has only one."""

from collections.abc import Callable
from typing import Protocol, TypeAlias

from benchctl.base.arrays import Array

Route: TypeAlias = Callable[[Array], Array]


class Transport(Protocol):
    rank: int
    size: int

    def route(self, bounds: Array, wanted: list[Array]) -> Route:
        """Return a function from this process's rows to the rows `wanted[rank]` of any process.

        Process r holds the rows bounds[r]:bounds[r + 1].
        """

    def gather(self, rows: Array) -> Array:
        """Collect every process's rows, in order. This is for measuring, not for learning."""


class InProcess:
    rank, size = 0, 1

    def route(self, bounds: Array, wanted: list[Array]) -> Route:
        return lambda rows: rows.take(wanted[0], axis=0)

    def gather(self, rows: Array) -> Array:
        return rows
