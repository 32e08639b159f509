"""Every option of a run, declared once for the command line and the run functions."""

import os
from dataclasses import dataclass, field, fields
from typing import Any

from benchctl import domains
from benchctl.domains import FLAG, POSITIVE, SHARE, ZERO, Domain, between, one_of, whole
from benchctl.errors import InputError

DEFAULT_DATA = "spambase"
MAX_NODES = 10_000
MAX_DELAY = 1000
KERNELS = ("linear", "poly", "rbf", "sigmoid")
TOPOLOGIES = ("ring", "line", "star", "grid", "complete", "random", "geometric")

_TEXT = Domain("a name or path", lambda v: isinstance(v, str | os.PathLike) and v != "", os.fspath)
_SIZE = Domain("a size such as 4G", lambda value: isinstance(value, str | int), str)
_KERNEL_NUMBER = Domain(
    "0 to 3", lambda value: str(value) in ("0", "1", "2", "3"), lambda value: KERNELS[int(value)]
)
_BELOW_ONE = domains.number("a number from 0 to below 1", lambda value: 0 <= value < 1)


def option(default: Any, domain: Domain, text: str, metavar: str = "", *flags: str) -> Any:
    """A field. A tuple as its default makes it repeatable, and None makes it optional."""
    about = {"domain": domain, "help": text, "metavar": metavar, "flags": flags}
    return field(default=default, metadata=about)


def _tune(default: int) -> Any:
    text = "Candidate settings per method, the same for all; 0 uses the defaults."
    return option(default, whole(0, 10_000), text, "N")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the three families share. Construction checks every value."""

    method: tuple[str, ...] = option(
        (), _TEXT, "NAME, FILE.py:Class or module:Class, then any ,param=value; or all.", "SPEC"
    )
    test: str | None = option(None, _TEXT, "Test file for a single DATA.", "FILE")
    test_size: float | None = option(
        None, SHARE, "Share held out when there is no test file; by default 1/3.", "F"
    )
    resplit: bool = option(
        False, FLAG, "Pool the training and test files, and draw a split per repeat."
    )
    positive: float | None = option(
        None, domains.FINITE, "The positive class, set against all the rest.", "LABEL"
    )
    scale: str = option(
        "auto",
        one_of("auto", "none", "maxabs", "minmax", "standard"),
        "auto, none, maxabs, minmax or standard; fitted on training rows.",
        "NAME",
    )
    baseline: bool = option(True, FLAG, "Add the libsvm row.")
    baseline_rows: int = option(50_000, whole(2), "LibSVM trains on at most N rows.", "N")
    tune: int = _tune(0)
    tune_rows: int = option(4000, whole(4), "klr and fpl tune on at most N training rows.", "N")
    repeats: int = option(1, whole(1, 10_000), "Repeats, each with its own split and order.", "N")
    seed: int = option(0, whole(0, 2**63 - 1), "Fixes splits, graphs and sample order.", "S")
    jobs: int | None = option(None, whole(1, 4096), "Cores to use; by default all.", "N")
    scheduler: str | None = option(None, _TEXT, "Run the trials on this Dask cluster.", "ADDRESS")
    timeout: float | None = option(
        None, between(1e-3, 1e8), "Computing time allowed for each trial.", "SECONDS"
    )
    max_memory: str | None = option(
        None, _SIZE, "For the whole command, such as 4G; by default half of the machine's.", "SIZE"
    )
    out: str | None = option(None, _TEXT, "Result folder; by default results/FAMILY/DATA.", "DIR")
    fresh: bool = option(False, FLAG, "Recompute; read nothing from the trial cache.")
    quiet: bool = option(False, FLAG, "No progress bar and no warnings.")
    debug: bool = option(False, FLAG, "Show tracebacks.")
    dry_run: bool = option(False, FLAG, "Check the input and list the trials; run nothing.")

    def __post_init__(self) -> None:
        for each in fields(self):
            value, flag = getattr(self, each.name), "--" + each.name.replace("_", "-")
            domain = each.metadata["domain"]
            if isinstance(each.default, tuple):
                several = hasattr(value, "__iter__") and not isinstance(value, str)
                values = [] if value is None else list(value) if several else [value]
                value = tuple(dict.fromkeys(domain.check(flag, v) for v in values)) or each.default
            elif value is not None or each.default is not None:
                value = domain.check(flag, value)
            object.__setattr__(self, each.name, value)


@dataclass(frozen=True, kw_only=True)
class OnlineOptions(Options):
    nodes: tuple[int, ...] = option(
        (), whole(1, MAX_NODES), "Nodes; by default 10, or the edge list's number.", "N"
    )
    topology: tuple[str, ...] = option(
        ("ring",), _TEXT, f"{', '.join(TOPOLOGIES)}, or an edge-list file.", "NAME"
    )
    partition: tuple[str, ...] = option(
        ("iid",), one_of("iid", "label"), "iid, or label to give the nodes unlike data.", "NAME"
    )
    loss: str = option(
        "hinge", one_of("hinge", "logistic", "squared"), "hinge, logistic or squared.", "NAME"
    )
    kappa: tuple[float, ...] = option(
        (0.01,), between(1e-12, 1e12) | ZERO, "The L2 weight; 0 only with squared.", "K"
    )
    intercept: bool = option(True, FLAG, "Add a constant feature, since LibSVM has a bias.")
    epochs: int = option(1, whole(1, 100_000), "Passes over the training rows.", "N")
    shuffle: bool = option(True, FLAG, "Shuffle the rows for each epoch.")
    wake: tuple[float, ...] = option(
        (1.0,), domains.SHARE_OR_ALL, "Chance that a node is awake in a round.", "P"
    )
    drop: tuple[float, ...] = option((0.0,), _BELOW_ONE, "Chance that a message is lost.", "P")
    delay: tuple[int, ...] = option(
        (0,), whole(0, MAX_DELAY), "The longest delay of a message.", "ROUNDS"
    )
    network: str = option(
        "simulated", one_of("simulated", "mpi"), "simulated, or mpi under mpiexec.", "NAME"
    )
    tune: int = _tune(16)

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 in self.kappa and self.loss != "squared":
            raise InputError(
                f"--kappa: with 0, the {self.loss} loss may have no best model; give a positive one"
            )
        if self.network == "mpi" and self.scheduler:
            raise InputError("--network mpi runs on mpiexec's ranks; leave --scheduler out")


@dataclass(frozen=True, kw_only=True)
class KlrOptions(Options):
    kernel: str = option(
        "rbf",
        one_of(*KERNELS) | _KERNEL_NUMBER,
        "linear, poly, rbf or sigmoid, or 0 to 3.",
        "NAME",
        "-t",
    )
    cost: float | None = option(None, POSITIVE, "Fix C; else it is tuned from 1.", "C", "-c")
    gamma: float | None = option(
        None, POSITIVE, "Fix gamma; else it is tuned from 1/features.", "G", "-g"
    )
    degree: int = option(3, whole(1, 20), "Of the polynomial kernel.", "D", "-d")
    coef0: float = option(0.0, between(-1e12, 1e12), "Of the poly and sigmoid kernels.", "R", "-r")
    intercept: bool = option(True, FLAG, "Fit an intercept. LibSVM always does.")
    tol: float = option(1e-6, SHARE, "The relative duality gap at which KLR stops.", "GAP")
    tune: int = _tune(12)


@dataclass(frozen=True, kw_only=True)
class FplOptions(Options):
    tau: tuple[float, ...] = option((0.05, 0.2), SHARE, "The limit on false positives.", "RATE")
    threshold_rule: tuple[str, ...] = option(
        ("oob",),
        one_of("oob", "oob-hard", "train", "umbrella"),
        "oob, oob-hard, train, or umbrella, the only guarantee.",
        "NAME",
    )
    delta: float = option(0.05, SHARE, "The umbrella's risk of passing tau.", "P")
    tol: float = option(1e-4, SHARE, "The relative duality gap at which solvers stop.", "GAP")
    kernel: str = option(
        "linear", one_of("linear", "rbf"), "linear, or rbf for Nystrom features.", "NAME"
    )
    gamma: float | None = option(None, POSITIVE, "Fix rbf's gamma; else it is tuned.", "G")
    rank: int = option(256, whole(1, 100_000), "The number of Nystrom landmarks.", "N")
    tune: int = _tune(8)
