"""Describe `benchctl online` to the pipeline."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from benchctl.base.errors import InputError
from benchctl.base.memory import MB
from benchctl.base.places import Places
from benchctl.data.dataset import Dataset
from benchctl.experiment.family import FAST_SVM, LIBSVM, Family, baseline_rows
from benchctl.experiment.trial import SplitInfo, Steps, Trial, TrialResult
from benchctl.methods.checks import Clauses
from benchctl.methods.contract import Classifier, Need, Shape
from benchctl.methods.method import Method
from benchctl.methods.user_code import Code
from benchctl.numerics.linear import MAX_CHOLESKY_WIDTH
from benchctl.online import columns
from benchctl.online.evaluate import Evaluation
from benchctl.online.listing import METHODS
from benchctl.online.methods.schedule import UserRule
from benchctl.online.network import mpi
from benchctl.online.settings import OnlineSetting, Settings, is_drift
from benchctl.online.traits import ANYWHERE, OnlineTraits, queries_of
from benchctl.options import OnlineOptions

log = logging.getLogger(__name__)

OnlineTrial: TypeAlias = Trial[OnlineSetting]

_NEAR_BASELINE = 0.01


class OnlineFamily(Family[OnlineOptions, OnlineSetting]):
    name = "online"
    builtins = METHODS
    own_method = "dom"
    required = [("step",)]
    setting_columns = columns.SETTING
    columns, curve_columns = columns.RESULTS, columns.CURVES
    shown = [
        "error",
        "mse",
        "log10_error",
        "regret_global",
        "regret_nominal",
        "regret_dynamic",
        "fit_seconds",
    ]
    ranked = ["regret_global", "regret_nominal", "error", "mse"]
    model_metrics = {"error": "mean_model_error", "mse": "mean_model_mse"}

    def __init__(self, options: OnlineOptions, places: Places | None = None) -> None:
        super().__init__(options, places)
        self._settings = Settings(options, self.places)

    def adapter_for(self, users: Any, code: Code) -> UserRule:
        if (queries := queries_of(users)) not in (0, 1, 2):
            raise InputError(f"queries = {queries!r}: a bandit method makes 1 or 2; declare that")
        return UserRule(replace(ANYWHERE, queries=queries))

    def clauses(self, method: Method) -> Clauses:
        from benchctl.online.checks import clauses_for  # it loads the compiled driver

        if isinstance(method.contract, Classifier):
            raise InputError(
                f"{method.kind} is fitted in one batch, and has no online contract to check"
            )
        return clauses_for(method.contract.traits)

    @property
    def takes_real_targets(self) -> bool:
        return self.options.loss == "squared"

    @property
    def other_inputs(self) -> dict[str, str]:
        return self._settings.file_hashes

    def scale_for(self, dataset: Dataset) -> str:
        return "none" if is_drift(dataset) else self.options.scale

    def settings(self, dataset: Dataset) -> list[OnlineSetting]:
        return self._settings.of(dataset)

    def usual(self, split: SplitInfo, setting: OnlineSetting) -> list[str]:
        self._settings.check(setting, split)
        need = "faults" if setting.faults else "directed" if setting.directed else None
        names = [e.name for e in METHODS if need and self._traits(e.name).stands_in == need]
        names = [name for name in names if name not in self.options.leave_out]
        for name in super().usual(split, setting):
            if objection := self.objection(self.builtin(name, split, setting), split, setting):
                log.warning("%s is left out: %s", name, objection)
            else:
                names.append(name)
        return names

    def objection(self, method: Method, split: SplitInfo, setting: OnlineSetting) -> str | None:
        traits = method.contract.traits
        if objection := super().objection(method, split, setting):
            return objection
        if traits.ball == "needed" and not setting.ball:
            return "it needs a bounded set; give --constraint"
        if traits.ball == "unsound" and setting.ball:
            return "it has no sound form in a ball; leave --constraint out"
        if not (place := _where_unsound(traits, setting)):
            return None
        sound = [e.name for e in METHODS if not _where_unsound(self._traits(e.name), setting)]
        return f"it has no sound form {place}; use {', '.join(sound)}"

    def _traits(self, name: str) -> OnlineTraits:
        return self.resolve(name).method().contract.traits

    def configured(self, method: Method, split: SplitInfo, setting: OnlineSetting) -> Method:
        """Pass a batch method its options.

        An update rule learns of the setting through `loss` and `net` alone.
        """
        is_regression = not split.dataset.classes
        return method.given(
            baseline_rows=baseline_rows(self.options, len(split.y)), regression=is_regression
        )

    def unused(self, method: Method, setting: OnlineSetting) -> set[str]:
        return set()

    def idle_options(self, trials: Sequence[OnlineTrial]) -> dict[str, str]:
        idle = dict[str, str]()
        if not any(trial.setting.period for trial in trials):
            idle["period"] = "it applies only to synthetic-drift"
        if self.options.directed and not any(trial.setting.directed for trial in trials):
            idle["directed"] = "it applies only to a graph from a file"
        return idle

    def prepare(self, trial: OnlineTrial) -> Method:
        setting, method = trial.setting, trial.method
        self._settings.check(setting, trial.split)
        if self.options.network == "mpi" and setting.nodes < mpi.world().size:
            raise InputError(
                f"--nodes {setting.nodes}: fewer nodes than ranks; start at most {setting.nodes}"
            )
        if isinstance(method.contract, Classifier):
            return method
        if "mu" in method.uses and "mu" in method.parameters:
            method = method.defaulting("mu", 0.0 if setting.must_track else setting.kappa)
        if "power" in method.uses and "power" in method.parameters and setting.must_track:
            method = method.defaulting("power", 0.5, [0.0, 0.5])
        width = trial.split.dataset.n_columns + setting.intercept
        return method.contract.adapted(method, self._settings.game(setting, trial.split), width)

    def memory(self, trial: OnlineTrial) -> Need:
        split, setting, method = trial.split, trial.setting, trial.method.contract
        game, width = self._settings.game(setting, split), split.dataset.n_columns + 1
        drift, n_edges = game.problem.drift, game.topology.n_edges
        n_rows = drift.n_nodes * drift.rounds if drift else len(split.y)
        X_bytes = split.X_bytes * n_rows // len(split.y)
        if isinstance(method, Classifier):
            return method.required_bytes(Shape(n_rows, width, X_bytes))
        traits = method.traits
        comparator = 200 * width + 48 * min(width, MAX_CHOLESKY_WIDTH) ** 2
        comparator += 24 * n_rows * width if setting.kappa == 0 and not setting.ball else 0
        per_edge = (5 if traits.has_edge_state else 0) + (setting.delay + 3 if game.faults else 0)
        state = 8 * width * (traits.n_vectors * setting.nodes + per_edge * n_edges) + 100 * n_edges
        rows = 5 * X_bytes + 150 * n_rows + 40 * MB
        return Need(rows + max(comparator, state), "use fewer nodes or edges, or a shorter --delay")

    def evaluate(self, trial: OnlineTrial) -> Steps[TrialResult]:
        o, game = self.options, self._settings.game(trial.setting, trial.split)
        return Evaluation(
            split=trial.split,
            game=game,
            method=trial.method,
            budget=o.tune,
            tune_rows=o.tune_rows,
            network=o.network,
        ).steps()

    def shown_for(self, outcomes: Sequence[TrialResult]) -> list[str]:
        """Show the bits sent too, if some method compresses."""
        compresses = any(math.isnan(found.row.get("floats_sent", 0)) for found in outcomes)
        return [*self.shown[:-1], "bits_sent", self.shown[-1]] if compresses else list(self.shown)

    def finish(self, trials: Sequence[OnlineTrial], outcomes: Sequence[TrialResult]) -> None:
        def table(trial: OnlineTrial) -> tuple[Any, ...]:
            return trial.split.dataset.name, trial.setting, trial.repeat, trial.fold

        errors = {
            table(trial): found.row["error"]
            for trial, found in zip(trials, outcomes)
            if "error" in found.row
            and trial.method.kind in (LIBSVM, FAST_SVM)
            and trial.method.kind == self.baselines(trial.split, trial.setting)[0]
        }
        for trial, found in zip(trials, outcomes):
            if found.row["status"] == "ok" and "error" in found.curve and table(trial) in errors:
                is_near = found.curve["error"] <= errors[table(trial)] + _NEAR_BASELINE
                found.row["rounds_to_baseline"] = next(iter(found.curve["round"][is_near]), None)


def _where_unsound(traits: OnlineTraits, setting: OnlineSetting) -> str:
    if setting.faults and not traits.survives_faults:
        return "under --wake, --drop or --delay"
    if setting.directed and not traits.on_directed:
        return "on a directed graph"
    return "on a changing graph" if setting.is_changing and not traits.on_changing else ""


FAMILY = OnlineFamily
