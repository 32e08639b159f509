"""Traits say on which networks and constraints an online method is sound."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class OnlineTraits:
    """By default a built-in needs a fixed graph of two-way edges, and no faults."""

    survives_faults: bool = False
    on_directed: bool = False
    on_changing: bool = False
    ball: Literal["any", "needed", "unsound"] = "any"
    queries: int = 0  # of the loss's value, each round, in place of its gradient
    is_central: bool = False  # a reference row, which talks outside the network
    n_vectors: int = 8  # at most so many arrays like w are held at once
    has_edge_state: bool = False  # a vector for each edge, which memory must hold
    draws: bool = False  # from `net.rng`, which a block of recorded rounds must do beforehand
    stands_in: Literal["faults", "directed"] | None = None  # where it joins the usual set


ANYWHERE = OnlineTraits(survives_faults=True, on_directed=True, on_changing=True)


def queries_of(method: object) -> int:
    """Read how many values of the loss a bandit method asks for; it declares 1 or 2."""
    queries = getattr(method, "queries", 0)
    return queries if type(queries) is int else 0
