"""Expand the options of `benchctl online` into settings, and make each setting's game."""

import hashlib
import logging
import os
from dataclasses import dataclass
from itertools import product

from benchctl.base.errors import InputError
from benchctl.base.places import Places
from benchctl.base.seeds import derive
from benchctl.data.catalogue.synthetic import DRIFT, Drift
from benchctl.data.dataset import Dataset
from benchctl.experiment.trial import SplitInfo
from benchctl.numerics.linear import MAX_CHOLESKY_WIDTH
from benchctl.online.game import Game, Problem
from benchctl.online.losses.balls import Ball
from benchctl.online.network.faults import Faults
from benchctl.online.network.graphfile import read_graph
from benchctl.online.network.graphs import MAX_EDGES, build_graph
from benchctl.online.network.topology import CHANGING, Fixed, Topology
from benchctl.online.stream import Dealing
from benchctl.options.online import TOPOLOGIES, OnlineOptions

log = logging.getLogger(__name__)

_DEFAULT_NODES = 10
_MOST_DRIFT_ROWS = 10**7
_SAMPLES_A_FEATURE = 4  # in a window; with fewer, its best model fits noise


@dataclass(frozen=True)
class OnlineSetting:
    nodes: int
    topology: str
    partition: str
    loss: str
    kappa: float
    intercept: bool
    epochs: int
    shuffle: bool
    wake: float
    drop: float
    delay: int
    constraint: str
    directed: bool
    window: int | None
    period: float | None  # only for the drifting stream

    @property
    def faults(self) -> Faults:
        return Faults(self.wake, self.drop, self.delay)

    @property
    def ball(self) -> Ball | None:
        return (
            Ball(int(self.constraint[1]), float(self.constraint[3:])) if self.constraint else None
        )

    @property
    def is_changing(self) -> bool:
        return self.topology in CHANGING

    @property
    def must_track(self) -> bool:
        """Tell whether the best model moves, so that a vanishing step would lose it."""
        return bool(self.window or self.period)


def is_drift(dataset: Dataset) -> bool:
    return dataset.name == DRIFT and not os.path.isfile(DRIFT)


class Settings:
    def __init__(self, options: OnlineOptions, places: Places) -> None:
        self._options = options
        self._files = {
            name: Fixed(read_graph(places.of(name), options.directed, options.first_line))
            for name in options.topology
            if name not in TOPOLOGIES
        }
        self._topologies: dict[tuple[str, int, int], Topology] = {}

    @property
    def file_hashes(self) -> dict[str, str]:
        hashes = {}
        for name, topology in self._files.items():
            edges = topology.graph.indptr.tolist(), topology.graph.neighbours.tolist()
            hashes[name] = hashlib.sha256(repr(edges).encode()).hexdigest()
        return hashes

    def of(self, dataset: Dataset) -> list[OnlineSetting]:
        o, drifts = self._options, is_drift(dataset)
        self._check_stream(dataset)
        shuffle = not (drifts or o.split_kind == "time") if o.shuffle is None else o.shuffle
        period = (o.period or Drift.period) * 1.0 if drifts else None
        return [
            OnlineSetting(
                nodes, topology, partition, o.loss, kappa, o.intercept, o.epochs, shuffle,
                wake, drop, delay, constraint, bool(o.directed) and topology in self._files, window,
                period,
            )
            for topology in o.topology
            for nodes, partition, kappa, wake, drop, delay, constraint, window in product(
                self._sizes(topology), o.partition, o.kappa, o.wake, o.drop, o.delay,
                o.constraint or [""], o.window or [None],
            )
        ]  # fmt: skip

    def _check_stream(self, dataset: Dataset) -> None:
        o = self._options
        if is_drift(dataset):
            clashes = {"--shuffle": o.shuffle, "--epochs": o.epochs > 1, "--resplit": o.resplit}
            clashes |= {"--partition": o.partition != ("iid",), "--folds": bool(o.folds)}
            clashes["--scale"] = o.scale not in ("auto", "none")
            if flag := next(filter(clashes.get, clashes), None):
                raise InputError(f"{flag}: {DRIFT} is one unscaled stream in order; leave it out")
        if o.split_kind == "time" and (o.shuffle or o.partition != ("iid",)):
            flag = "--shuffle" if o.shuffle else "--partition"
            raise InputError(f"{flag}: --split time streams the rows in order; leave {flag} out")
        if any(partition.startswith("dirichlet") for partition in o.partition):
            if not dataset.classes:
                raise InputError(f"--partition dirichlet: {dataset.name} has no classes; use label")
            if o.shuffle is False:
                raise InputError("--partition dirichlet reorders the rows; leave --no-shuffle out")

    def _sizes(self, topology: str) -> tuple[int, ...]:
        asked = self._options.nodes
        if topology not in self._files:
            if topology == "complete" and (n := max(asked, default=0)) * (n - 1) > 2 * MAX_EDGES:
                raise InputError(f"--nodes {n}: over {MAX_EDGES:,} edges; use a sparser graph")
            return asked or (_DEFAULT_NODES,)
        n = self._files[topology].n_nodes
        if asked and n not in asked:
            raise InputError(f"{topology}: it has {n} nodes, not {asked[0]}; leave --nodes out")
        if len(asked) > 1:
            log.warning("%s has %d nodes, so it runs at no other --nodes", topology, n)
        return (n,)

    def check(self, setting: OnlineSetting, split: SplitInfo) -> None:
        n, rounds = setting.nodes, self._options.rounds
        n_rows, dataset = len(split.y), split.dataset
        if setting.faults and (setting.directed or setting.is_changing):
            raise InputError(
                f"--topology {setting.topology}: --wake, --drop and --delay need a fixed graph of "
                "two-way edges; leave them out"
            )
        if setting.period and n * (rounds or Drift.rounds) > _MOST_DRIFT_ROWS:
            raise InputError(f"{DRIFT}: over {_MOST_DRIFT_ROWS:,} rows; lower --nodes or --rounds")
        if not setting.period and n > n_rows:
            raise InputError(
                f"{dataset.name}: more nodes ({n:,}) than training rows ({n_rows:,}); lower --nodes"
            )
        if not (setting.period or setting.shuffle) and (rounds or 0) > n_rows // n:
            raise InputError(
                f"--rounds {rounds}: the ordered stream ends after {n_rows // n:,} rounds; "
                "give fewer"
            )
        if (setting.kappa == 0 or setting.ball) and dataset.n_columns > MAX_CHOLESKY_WIDTH:
            flag = "--constraint" if setting.ball else "--kappa 0"
            remedy = "leave it out" if setting.ball else "give a positive kappa"
            raise InputError(
                f"{flag}: the best model cannot be certified beyond {MAX_CHOLESKY_WIDTH:,} "
                f"features; {remedy}"
            )
        width = dataset.n_columns + setting.intercept
        if setting.window and n * setting.window < _SAMPLES_A_FEATURE * width:
            log.warning(
                "--window %d holds %d samples for %d features, so each window's best model fits "
                "noise, and dynamic regret and path length come out too large",
                *(setting.window, n * setting.window, width),
            )

    def game(self, s: OnlineSetting, split: SplitInfo) -> Game:
        o, seed, drift = self._options, split.plan.seed, None
        if s.period:
            is_real = not split.dataset.classes
            drift = Drift(s.nodes, seed, is_real, o.rounds or Drift.rounds, s.period)
        dealing = Dealing(s.nodes, s.partition, s.epochs, s.shuffle, o.rounds, s.window)
        problem = Problem(dealing, s.loss, s.kappa, s.ball, s.intercept, drift)
        return Game(self._topology(s.topology, s.nodes, derive(seed, "graph")), problem, s.faults)

    def _topology(self, name: str, n: int, seed: int) -> Topology:
        if name in CHANGING:
            return CHANGING[name](n)
        if (key := (name, n, seed)) not in self._topologies:
            self._topologies[key] = self._files.get(name) or Fixed(build_graph(*key))
        return self._topologies[key]
