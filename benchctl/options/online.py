"""Declare the options of `benchctl online`."""

from dataclasses import dataclass
from typing import Any

from benchctl.base.errors import InputError
from benchctl.options.domains import (
    FLAG,
    SHARE_OR_ALL,
    ZERO,
    Domain,
    between,
    number,
    one_of,
    whole,
)
from benchctl.options.fields import (
    TEXT,
    computing_option,
    method_option,
    option,
    tune_option,
)
from benchctl.options.shared import Options

MAX_NODES = 10_000
MAX_DELAY = 1000
TOPOLOGIES: tuple[str, ...] = ("ring", "line", "star", "grid", "complete", "random", "geometric")
TOPOLOGIES += ("one-peer", "matching")

_BELOW_ONE = number("a number from 0 to below 1", lambda value: 0 <= value < 1)


def _with_number(description: str, *kinds: str) -> Domain:
    """Accept `KIND:NUMBER` for these kinds, and convert it to one spelling."""

    def parts(value: Any) -> tuple[str, float]:
        kind, _, text = str(value).lower().partition(":")
        try:
            return kind.strip(), float(text)
        except ValueError:
            return kind, 0.0

    return Domain(
        description,
        lambda value: parts(value)[0] in kinds and 1e-12 <= parts(value)[1] <= 1e12,
        lambda value: "{}:{!r}".format(*parts(value)).removesuffix(".0"),
    )


_PARTITION = one_of("iid", "label") | _with_number("dirichlet:ALPHA, above 0", "dirichlet")
_BALL = _with_number("l2:R or l1:R, with R above 0", "l1", "l2")


@dataclass(frozen=True, kw_only=True)
class OnlineOptions(Options):
    nodes: tuple[int, ...] = option(
        (), whole(1, MAX_NODES), "Nodes; by default 10, or the edge list's number.", "N"
    )
    topology: tuple[str, ...] = option(
        ("ring",), TEXT, f"{', '.join(TOPOLOGIES)}, or a graph's file.", "NAME", is_path=True
    )
    partition: tuple[str, ...] = option(
        ("iid",), _PARTITION, "iid; or label or dirichlet:ALPHA, for unlike data.", "NAME"
    )
    loss: str = option(
        "hinge", one_of("hinge", "logistic", "squared"), "hinge, logistic or squared.", "NAME"
    )
    kappa: tuple[float, ...] = option(
        (0.01,),
        between(1e-12, 1e12) | ZERO,
        "The L2 weight; 0 needs squared, or a constraint.",
        "K",
    )
    intercept: bool = option(True, FLAG, "Add a constant feature, since LibSVM has a bias.")
    epochs: int = option(1, whole(1, 100_000), "Passes over the training rows.", "N")
    shuffle: bool | None = option(
        None, FLAG, "Shuffle the rows for each epoch; the default, unless they are in time order."
    )
    wake: tuple[float, ...] = option(
        (1.0,), SHARE_OR_ALL, "Chance that a node is awake in a round.", "P"
    )
    drop: tuple[float, ...] = option((0.0,), _BELOW_ONE, "Chance that a message is lost.", "P")
    delay: tuple[int, ...] = option(
        (0,), whole(0, MAX_DELAY), "The longest delay of a message.", "ROUNDS"
    )
    network: str = computing_option(
        "simulated", one_of("simulated", "mpi"), "simulated, or mpi under mpiexec.", "NAME"
    )
    tune: int = tune_option(16)
    tune_rows: int = method_option(
        100_000, whole(4), "Tune on N samples of a shuffled stream, or 5,000 rounds if more.", "N"
    )
    constraint: tuple[str, ...] = option(
        (), _BALL, "Keep the model in a ball: l2:R or l1:R.", "BALL"
    )
    first_line: str | None = option(
        None,
        one_of("edge", "header"),
        "An edge list's first line, if in doubt: edge or header.",
        "KIND",
    )
    directed: bool | None = option(
        None, FLAG, "A line `j i` of the graph's file means that j sends to i."
    )
    rounds: int | None = option(None, whole(1), "Stop after T rounds; in place of --epochs.", "T")
    window: tuple[int, ...] = option(
        (), whole(1), "Add dynamic regret, against the best model of each V rounds.", "V"
    )
    period: float | None = option(
        None, between(1, 1e12), "Rounds for one turn of synthetic-drift; by default 500.", "P"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 in self.kappa and self.loss != "squared" and not self.constraint:
            raise InputError(
                f"--kappa: with 0, the {self.loss} loss may have no best model; give a positive "
                "one, or --constraint"
            )
        if self.rounds and self.epochs > 1:
            raise InputError("--rounds deals as many epochs as it needs; leave --epochs out")
        if self.network == "mpi" and self.scheduler:
            raise InputError("--network mpi runs on mpiexec's ranks; leave --scheduler out")

    def recorded(self) -> dict[str, Any]:
        is_ordered = self.shuffle is False or self.split_kind == "time"
        return super().recorded() | {"shuffle": not is_ordered}
