"""Tell the pipeline what `benchctl fpl` runs, and on which settings."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError
from benchctl.base.seeds import stream
from benchctl.data.dataset import Dataset
from benchctl.experiment.family import Family, n_rows_of
from benchctl.experiment.trial import SplitInfo, Steps, Trial, TrialResult
from benchctl.fpl import thresholds
from benchctl.fpl.evaluate import OWN, Evaluation, FplSetting, has_features, round_numbers
from benchctl.fpl.listing import METHODS
from benchctl.klr.ranges import with_gamma, with_ranges
from benchctl.methods.adapter import UserClassifier
from benchctl.methods.contract import Classifier, Need
from benchctl.methods.method import Method
from benchctl.methods.resolve import Source
from benchctl.methods.user_code import Code
from benchctl.metrics.columns import Column
from benchctl.metrics.declared import FPR, TPR
from benchctl.options import FplOptions

log = logging.getLogger(__name__)

FplTrial: TypeAlias = Trial[FplSetting]

_FEWEST_FALSE_POSITIVES = 5


class FplFamily(Family[FplOptions, FplSetting]):
    name = "fpl"
    builtins = METHODS
    own_method = "tau-fpl"
    method_options = Family.method_options | {"baseline_rounds", "tol"}
    required = [("fit",), ("decision_function", "predict_proba")]
    supplied = {"tau": 0.1}
    tunes_on_held_out_rows = True
    setting_columns = [
        Column("tau"),
        Column("threshold_rule", "text"),
        Column("delta", usual=0.05),
        Column("tol", usual=FplOptions.tol),
        Column("kernel", "text"),
        Column("rank", "whole", usual=256),
    ]
    columns = [
        Column("threshold"),
        Column("n_collapsed", "whole", decimals=0),
        Column("objective"),
        Column("gap"),
    ]
    curve_columns = [FPR, TPR]
    shown = ["np_score", "fpr", "tpr", "tpr_at_tau", "partial_auc", "fit_seconds"]
    ranked = ["np_score", "tpr_at_tau", "partial_auc", "fpr", "tpr", "error"]

    def adapter_for(self, users: Any, code: Code) -> UserClassifier:
        return UserClassifier(code=code)

    def resolve(self, given: Any) -> Source:
        """Resolve a method. The features' gamma is tuned too, unless it has one of its own."""
        source = super().resolve(given)
        has_own_gamma = "gamma" in source.defaults or source.domains is not None
        if self.options.kernel == "linear" or has_own_gamma:
            return source
        return replace(source, flagged=source.flagged | {"gamma"})

    @property
    def parameter_flags(self) -> Mapping[str, Sequence[float]]:
        return {"gamma": self.options.gamma}

    def configured(self, method: Method, split: SplitInfo, setting: FplSetting) -> Method:
        if method.contract.follows_setting:
            return super().configured(method, split, setting)
        return method.plugged(self.plugin)

    def flags_in_use(self, trials: Sequence[FplTrial]) -> set[str]:
        return {"gamma" for trial in trials if has_features(trial.method, trial.setting)}

    def settings(self, dataset: Dataset) -> list[FplSetting]:
        o = self.options
        return [
            FplSetting(tau, rule, o.delta, o.tol, o.kernel, o.rank)
            for tau, rule in product(o.tau, o.rules)
        ]

    def objection(self, method: Method, split: SplitInfo, setting: FplSetting) -> str | None:
        is_kernels = "gamma" in method.contract.domains and method.contract.follows_setting
        if setting.kernel == "linear" and is_kernels and "gamma" in method.fixed:
            return "gamma needs --kernel rbf; add that"
        if "gamma" in method.accepts and has_features(method, setting) and self.options.gamma[1:]:
            return "it has a gamma of its own, so the features' cannot be swept; give one --gamma"
        return super().objection(method, split, setting)

    def unused(self, method: Method, setting: FplSetting) -> set[str]:
        is_refused_or_used = "gamma" in method.fixed or has_features(method, setting)
        return super().unused(method, setting) - ({"gamma"} if is_refused_or_used else set())

    def is_cut_down(self, method: Method, split: SplitInfo, setting: FplSetting) -> bool:
        n_rounds = len(round_numbers(split, setting, method.contract))
        has_fewer = n_rounds < len(round_numbers(split, setting, Classifier()))
        return has_fewer or super().is_cut_down(method, split, setting)

    def idle_options(self, trials: Sequence[FplTrial]) -> dict[str, str]:
        rules, idle = {trial.setting.threshold_rule for trial in trials}, dict[str, str]()
        if self.options.kernel == "linear":
            idle["rank"] = "it applies only with --kernel rbf"
        elif not any(has_features(trial.method, trial.setting) for trial in trials):
            idle["rank"] = "the SVM uses the kernel itself"
        if "umbrella" not in rules:
            idle |= dict.fromkeys(["delta", "umbrella_unit"], "no method here uses the umbrella")
        if rules == {OWN}:
            idle["threshold_rule"] = "every method here has its own rule"
        return idle

    def setting_for(self, method: Method, setting: FplSetting) -> FplSetting:
        return replace(setting, threshold_rule=OWN) if method.contract.own_rule else setting

    def reserves_negatives(self, setting: FplSetting) -> bool:
        return setting.threshold_rule == "umbrella"

    def prepare(self, trial: FplTrial) -> Method:
        self._check(trial)
        method, setting = trial.method, trial.setting
        if "tau_train" in method.uses:
            larger = [share for share in (0.05, 0.1, 0.2, 0.4, 0.8) if share > setting.tau]
            method = method.defaulting("tau_train", max(setting.tau, 0.4), [setting.tau, *larger])
        if not method.contract.follows_setting:
            return with_ranges(method, trial.split, bool(self.options.tune))
        if setting.kernel == "linear":
            return method.without(*{"gamma"} & method.contract.domains.keys())
        if "gamma" in method.accepts and has_features(method, setting):
            return method
        return with_gamma(method, trial.split, bool(self.options.tune))

    def _check(self, trial: FplTrial) -> None:
        split, setting, method = trial.split, trial.setting, trial.method.contract
        tau, name = setting.tau, split.dataset.name
        if self.reserves_negatives(setting):
            n_held = len(self._counted(split))
            unit = "negatives" if n_held == len(split.reserved) else "groups with a negative"
            if obstacle := thresholds.why_no_umbrella(n_held, tau, setting.delta, unit):
                raise InputError(f"{name}: {obstacle} --threshold-rule oob")
            if np.ptp(split.y) == 0:
                raise InputError(f"{name}: the umbrella leaves one class to train on; add rows")
        is_held_out = round_numbers(split, setting, method) != [None]
        if is_held_out and (obstacle := thresholds.why_no_rounds(split.splitter)):
            leave_out = f"leave {trial.method.kind} out"
            other = leave_out if method.own_rule else "use --threshold-rule train"
            raise InputError(f"{name}: {obstacle}; add rows, or {other}")
        n_negatives = np.sum(split.y_test < 0)
        if tau * n_negatives < _FEWEST_FALSE_POSITIVES and not (trial.repeat or trial.fold):
            log.warning(
                "%s has %d test negatives, too few to measure tau = %g; that takes %d",
                *(name, n_negatives, tau, np.ceil(_FEWEST_FALSE_POSITIVES / tau)),
            )

    def _counted(self, split: SplitInfo) -> Array:
        """Choose the reserved negatives that the umbrella counts: one from each group."""
        if self.options.umbrella_unit == "rows":
            return np.arange(len(split.reserved))
        return split.reserved.independent_rows(stream(split.plan.seed, "umbrella"))

    def memory(self, trial: FplTrial) -> Need:
        split, shape = trial.split, trial.split.shape
        if has_features(trial.method, trial.setting):
            width = min(trial.setting.rank, shape.n_rows)
            more = 8 * width * (max(shape.n_rows, len(split.test_rows)) + 2 * width)
            shape = replace(shape, width=width, X_bytes=shape.X_bytes + more)
        need = max(each.required_bytes(shape) for each in trial.method.variants)
        return need if shape == split.shape else replace(need, remedy="lower --rank")

    def evaluate(self, trial: FplTrial) -> Steps[TrialResult]:
        options, split = self.options, trial.split
        return Evaluation(
            split=split,
            setting=trial.setting,
            method=trial.method,
            n_rows=n_rows_of(trial.method, split),
            counted=self._counted(split),
            gamma=options.gamma[0] if options.gamma else 1 / split.dataset.n_train_features,
            budget=options.tune,
            criterion=self.tune_metric,
            tune_rows=options.tune_rows,
            keep=self.keeps_model(trial.method),
        ).steps()


FAMILY = FplFamily
