"""`benchctl online` as the pipeline sees it."""

import hashlib
import logging
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from benchctl import baseline
from benchctl.errors import InputError
from benchctl.experiment.contract import Clauses
from benchctl.experiment.family import BASELINE, LOWER, Family
from benchctl.experiment.method import Method
from benchctl.experiment.pipeline import log10_error
from benchctl.experiment.trial import Job, Outcome, Result, Sample, Setting, Steps, Trial, joined
from benchctl.experiment.tuning import tune
from benchctl.memory import MB
from benchctl.numerics.linear import MAX_CHOLESKY_WIDTH
from benchctl.online import contract, jobs, mpi
from benchctl.online.edgelist import read_edge_list
from benchctl.online.faults import Faults
from benchctl.online.graphs import MAX_EDGES, Graph, build_graph
from benchctl.online.methods import METHODS
from benchctl.online.regret import MAX_JUDGES
from benchctl.online.rounds import Game
from benchctl.online.stream import Dealing
from benchctl.options import TOPOLOGIES, OnlineOptions
from benchctl.seeds import derive

log = logging.getLogger(__name__)

_DEFAULT_NODES = 10
_BLOWN_UP = 1e12  # a mean loss, over the mean squared label
_LOOSEST_COMPARATOR = 1e-5  # its gap, over the samples seen or its loss
_NEAR_BASELINE = 0.01
_SAMPLED = f"regret_global is a lower bound, from {MAX_JUDGES:,} of the nodes"


class LinearBaseline:
    """The linear SVM with C = 1 / (kappa n), which is the online objective but for its bias."""

    domains: dict[str, Any] = {}
    survives_faults = True


class OnlineFamily(Family[OnlineOptions]):
    name = "online"
    methods = METHODS | {BASELINE: LinearBaseline}
    contract = [("step",)]
    columns = {
        "rounds": None,
        "spectral_gap": None,
        "regret_nominal": LOWER,
        "regret_global": LOWER,
        "regret_per_sample": LOWER,
        "regret_is_bound": None,
        "comparator_loss": None,
        "comparator_gap": None,
        "worst_error": LOWER,
        "mse": LOWER,
        "consensus_error": LOWER,
        "floats_sent": LOWER,
        "rounds_to_baseline": LOWER,
    }
    curve_columns = ["round", "error", "log10_error", *list(columns)[2:-1]]

    def __init__(self, options: OnlineOptions) -> None:
        super().__init__(options)
        self._files = {t: read_edge_list(t) for t in options.topology if t not in TOPOLOGIES}
        self._graphs: dict[tuple[str, int, int], Graph] = {}

    @classmethod
    def clauses(cls, method_name: str) -> Clauses:
        if method_name == BASELINE:
            raise InputError("libsvm is fitted in one batch, and has no online contract to check")
        # `central` is the reference row for what a server could do.
        return contract.CLAUSES | ({} if method_name == "central" else contract.LOCALITY)

    @property
    def takes_real_targets(self) -> bool:
        return self.options.loss == "squared"

    @property
    def other_inputs(self) -> dict[str, str]:
        return {
            path: hashlib.sha256(
                repr((g.indptr.tolist(), g.neighbours.tolist())).encode()
            ).hexdigest()
            for path, g in self._files.items()
        }

    def settings(self) -> list[Setting]:
        o = self.options
        return [
            {"nodes": nodes, "topology": topology, "partition": partition, "loss": o.loss}
            | {"kappa": kappa, "intercept": o.intercept, "epochs": o.epochs, "shuffle": o.shuffle}
            | {"wake": wake, "drop": drop, "delay": delay}
            for topology in o.topology
            for nodes, partition, kappa, wake, drop, delay in product(
                self._sizes(topology), o.partition, o.kappa, o.wake, o.drop, o.delay
            )
        ]

    def _sizes(self, topology: str) -> tuple[int, ...]:
        asked = self.options.nodes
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

    def usual(self, sample: Sample, setting: Setting) -> list[str]:
        return ["dom-async", "daol"] if _faults(setting) else ["dom", "daol", "dogd"]

    def objection(self, method: Method, setting: Setting) -> str | None:
        sound = [name for name, cls in self.methods.items() if vars(cls).get("survives_faults")]
        if method.is_builtin and _faults(setting) and method.name not in sound:
            return f"it has no sound form under --wake, --drop or --delay; use {', '.join(sound)}"
        return None

    def prepare(self, trial: Trial) -> Method:
        self._check_sizes(trial)
        method, kappa = trial.method, trial.setting["kappa"]
        if not method.is_builtin:
            return method
        if "mu" in method.defaults:
            method = replace(method, defaults=method.defaults | {"mu": kappa})
        if method.params.get("inv_step") == 0 and method.params["mu"] == 0:
            raise InputError(f"--method {method.spec}: the step is infinite; raise mu or inv_step")
        if method.name == "dom":
            if method.fixed.keys() >= {"theta", "penalty"}:
                raise InputError(f"--method {method.spec}: penalty replaces theta; give only one")
            return method.without("theta" if "penalty" in method.fixed else "penalty")
        return method

    def _check_sizes(self, trial: Trial) -> None:
        n, dataset = trial.setting["nodes"], trial.sample.dataset
        if n > len(trial.sample.y):
            raise InputError(
                f"{dataset.name}: more nodes ({n:,}) than training rows ({len(trial.sample.y):,}); "
                "lower --nodes"
            )
        if self.options.network == "mpi" and n < mpi.world().size:
            raise InputError(f"--nodes {n}: fewer nodes than ranks; start at most {n}")
        if trial.setting["kappa"] == 0 and dataset.n_features > MAX_CHOLESKY_WIDTH:
            raise InputError(
                f"--kappa 0: the best model cannot be certified beyond {MAX_CHOLESKY_WIDTH:,} "
                "features; give a positive kappa"
            )

    def memory(self, trial: Trial) -> tuple[int, str]:
        sample, setting, game = trial.sample, trial.setting, self._game(trial)
        width, n_edges = sample.dataset.n_features + 1, len(game.graph.neighbours)
        rows = 5 * sample.X_bytes + 150 * len(sample.y) + 40 * MB
        if trial.method.name == BASELINE:
            return rows + baseline.CACHE_MB * MB, "lower --baseline-rows"
        comparator = 200 * width + 48 * min(width, MAX_CHOLESKY_WIDTH) ** 2
        comparator += 24 * len(sample.y) * width * (setting["kappa"] == 0)
        per_edge = 5 * (trial.method.name == "dom-async") + bool(game.faults) * (
            setting["delay"] + 3
        )
        state = 8 * width * (8 * setting["nodes"] + per_edge * n_edges) + 100 * n_edges
        return rows + max(comparator, state), "use fewer nodes or edges, or a shorter --delay"

    def _game(self, trial: Trial) -> Game:
        s = trial.setting
        key = (s["topology"], s["nodes"], derive(trial.sample.plan.seed, "graph"))
        if key not in self._graphs:
            self._graphs[key] = self._files.get(s["topology"]) or build_graph(*key)
        dealing = Dealing(s["nodes"], s["partition"], s["epochs"], s["shuffle"])
        return Game(self._graphs[key], dealing, s["loss"], s["kappa"], _faults(s))

    def evaluate(self, trial: Trial) -> Steps[Outcome]:
        if trial.method.name == BASELINE:
            return (yield from self._baseline(trial))
        o, game = self.options, self._game(trial)
        shared: dict[str, Any] = {"game": game, "intercept": o.intercept, "network": o.network}
        on_ranks = o.network == "mpi"
        tuned = yield from tune(trial.method, o.tune, Job(jobs.tune, shared, collective=on_ranks))
        problem = {"dealing": game.dealing, "loss": game.loss, "kappa": game.kappa}
        played, best, graph = yield [
            Job(jobs.run_pass, shared | {"recipe": tuned.recipe}, collective=on_ranks),
            Job(jobs.compare, problem | {"intercept": o.intercept}),
            Job(jobs.measure_graph, {"graph": game.graph}),
        ]
        curve = _curve(trial, played["points"], best)
        rounds = game.dealing.n_rounds(len(trial.sample.y))
        status, message = _verdict(trial, curve, played["divergence"])
        row = {} if status == "diverged" else {name: values[-1] for name, values in curve.items()}
        row |= {"status": status}
        row |= {"rounds": rounds, "n_iter": rounds, "spectral_gap": graph["spectral_gap"]}
        row |= {"fit_seconds": played["fit_seconds"], "threads": played["threads"]}
        is_sampled = game.graph.n_nodes > MAX_JUDGES
        return Outcome(row | tuned.row(message, _SAMPLED if is_sampled else ""), curve)

    def _baseline(self, trial: Trial) -> Steps[Outcome]:
        n_rows = min(self.options.baseline_rows, len(trial.sample.y))
        cost = 1 / (trial.setting["kappa"] * n_rows) if trial.setting["kappa"] else 1.0
        regression = trial.sample.dataset.positive is None
        [fit] = yield [
            Job(jobs.fit_baseline, {"cost": cost, "n_rows": n_rows, "regression": regression})
        ]
        message = joined(fit["message"], baseline.sample_note(n_rows, len(trial.sample.y)))
        return Outcome(
            fit
            | {"params": {"cost": cost}, "n_train": n_rows, "tune_seconds": 0.0, "message": message}
        )

    def finish(self, results: pd.DataFrame, curves: pd.DataFrame) -> None:
        table = ["dataset", *self.settings()[0], "repeat"]
        if curves.empty:
            return
        lines = results.loc[results["method"] == BASELINE, [*table, "error"]]
        points = curves.merge(lines, on=table, suffixes=("", "_baseline"))
        near = points[points["error"] <= points["error_baseline"] + _NEAR_BASELINE]
        first = near.groupby([*table, "spec"], as_index=False)["round"].min()
        reached = results[[*table, "spec"]].merge(first, how="left")["round"]
        results["rounds_to_baseline"] = reached.where(results["status"] == "ok")


def _faults(setting: Setting) -> Faults:
    return Faults(setting["wake"], setting["drop"], setting["delay"])


def _verdict(trial: Trial, curve: dict[str, Any], divergence: str) -> tuple[str, str]:
    if divergence:
        return "diverged", divergence
    if curve["regret_per_sample"][-1] > _BLOWN_UP * np.mean(trial.sample.y**2):
        return "diverged", f"its mean loss passed {_BLOWN_UP:g} times that of w = 0"
    gap, n_seen = curve["comparator_gap"][-1], trial.setting["nodes"] * curve["round"][-1]
    if not gap <= _LOOSEST_COMPARATOR * max(n_seen, curve["comparator_loss"][-1]):
        return "not_converged", (
            f"the best fixed model is not certified, so both regrets may be {gap:.3g} too low; "
            "scale the features, or raise --kappa"
        )
    return "ok", ""


def _curve(trial: Trial, points: list[Result], best: Result) -> dict[str, Any]:
    """The measures at each checkpoint, less those that do not apply."""
    if not points:
        return {}
    curve = {name: np.array([point[name] for point in points]) for name in points[0]}
    n, least = trial.setting["nodes"], best["losses"][: len(points)]
    curve["regret_nominal"] = curve.pop("nominal_loss") - least
    curve["regret_global"] = curve.pop("global_loss") - least
    curve["regret_per_sample"] = curve["regret_global"] / (n * curve["round"])
    curve["regret_is_bound"] = np.full(len(points), n > MAX_JUDGES)
    curve["comparator_loss"], curve["comparator_gap"] = least, best["gaps"][: len(points)]
    curve["log10_error"] = log10_error(curve["error"], len(trial.sample.y_test))
    if trial.sample.dataset.positive is None:
        del curve["error"], curve["worst_error"], curve["log10_error"]
    if trial.setting["loss"] != "squared":
        del curve["mse"]
    if trial.method.name == "central":
        del curve["floats_sent"]
    return curve


FAMILY = OnlineFamily
