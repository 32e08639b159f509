"""A game is all that the methods of one table share: the network, the data and the faults."""

from dataclasses import dataclass, field

from benchctl.data.catalogue.synthetic import Drift
from benchctl.online.losses.balls import Ball
from benchctl.online.network.faults import Faults
from benchctl.online.network.topology import Topology
from benchctl.online.stream import Dealing

MAX_JUDGES = 1000


@dataclass(frozen=True)
class Problem:
    """A problem is the samples and the losses, which fix the best model in hindsight."""

    dealing: Dealing
    loss: str = "hinge"
    kappa: float = 0.01
    ball: Ball | None = None
    intercept: bool = True
    drift: Drift | None = None  # the stream, in place of the split's rows


@dataclass(frozen=True)
class Game:
    topology: Topology
    problem: Problem
    faults: Faults = field(default_factory=Faults)
