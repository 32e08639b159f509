"""Describe `benchctl klr` to the pipeline."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from benchctl.data.dataset import Dataset
from benchctl.experiment.family import FAST_SVM, Family, n_rows_of
from benchctl.experiment.trial import SplitInfo, Steps, Trial, TrialResult
from benchctl.experiment.tuning import INNER_FOLDS
from benchctl.klr.evaluate import Evaluation
from benchctl.klr.jobs import Training
from benchctl.klr.listing import METHODS
from benchctl.klr.ranges import with_ranges
from benchctl.klr.weights import class_weights
from benchctl.methods.adapter import UserClassifier
from benchctl.methods.contract import Need
from benchctl.methods.method import Method
from benchctl.methods.user_code import Code
from benchctl.metrics.columns import Column
from benchctl.numerics.kernels import Kernel
from benchctl.options import KlrOptions


@dataclass(frozen=True)
class KlrSetting:
    kernel: str
    degree: int
    coef0: float
    intercept: bool
    tol: float
    weight: str


KlrTrial: TypeAlias = Trial[KlrSetting]


class KlrFamily(Family[KlrOptions, KlrSetting]):
    name = "klr"
    builtins = METHODS
    own_method = "klr"
    takes_many_classes = True
    tunes_on_held_out_rows = True
    method_options = Family.method_options | {"kernel", "degree", "coef0", "intercept", "tol"}
    required = [("fit",), ("predict_proba", "decision_function")]
    setting_columns = [
        Column("kernel", "text"),
        Column("degree", "whole", usual=3),
        Column("coef0", usual=0),
        Column("intercept", "flag", usual=True),
        Column("tol", usual=KlrOptions.tol),
        Column("weight", "text", usual=""),
    ]
    columns = [
        Column("objective"),
        Column("gap"),
        Column("gap_precision", "text"),
        Column("n_basis", "whole", heading="basis", decimals=0),
        Column("platt_a"),
        Column("platt_b"),
    ]
    curve_columns = [
        *(Column(name, "whole", decimals=0) for name in ("bin", "count")),
        *(Column(name, low=0, high=1) for name in ("probability", "frequency")),
    ]
    shown = ["error", "log10_error", "log_loss", "ece", "auc", "n_basis", "fit_seconds"]
    ranked = ["log_loss", "brier", "error", "auc"]

    def adapter_for(self, users: Any, code: Code) -> UserClassifier:
        takes_weights = "sample_weight" in inspect.signature(users.fit).parameters
        has_probabilities = hasattr(users, "predict_proba")
        return UserClassifier("log-odds" if has_probabilities else "platt", takes_weights, code)

    @property
    def parameter_flags(self) -> Mapping[str, Sequence[float]]:
        return {"cost": self.options.cost, "gamma": self.options.gamma}

    def settings(self, dataset: Dataset) -> list[KlrSetting]:
        o, weight = self.options, " ".join(sorted(self.options.weight))
        return [KlrSetting(o.kernel, o.degree, o.coef0, o.intercept, o.tol, weight)]

    def objection(self, method: Method, split: SplitInfo, setting: KlrSetting) -> str | None:
        if setting.weight and "weight" not in method.uses:
            return "its fit takes no sample_weight, so --weight cannot reach it; leave one out"
        return super().objection(method, split, setting)

    def prepare(self, trial: KlrTrial) -> Method:
        class_weights(self.options.weight, trial.split.dataset, trial.split.y)
        return with_ranges(trial.method, trial.split, bool(self.options.tune))

    def _base(self, trial: KlrTrial) -> Method:
        """Return the method that is tuned and fitted first.

        Rows that start from the baseline tune and fit exactly that, so the work is shared.
        """
        if not trial.method.contract.starts_from:
            return trial.method
        is_in_libsvm = Kernel(trial.setting.kernel).is_in_libsvm
        name = self.baselines(trial.split, trial.setting)[0] if is_in_libsvm else FAST_SVM
        svm = self.builtin(name, trial.split, trial.setting)
        shared = {k: v for k, v in trial.method.parameters.items() if k in svm.parameters}
        return replace(svm, parameters=shared)

    def memory(self, trial: KlrTrial) -> Need:
        shape, base = trial.split.shape, self._base(trial)
        contracts = [*trial.method.variants, base.contract]
        used = shape.of_rows(n_rows_of(base, trial.split))
        need = max(each.required_bytes(used) for each in contracts)
        if not (hasattr(base.contract, "path") and self.options.tune and base.grid):
            return need
        # Tuning keeps a path open in every fold; a fold may lose a few rows to rounding.
        n_rows = min(self.options.tune_rows, shape.n_rows) * (INNER_FOLDS - 1) // INNER_FOLDS
        folds = [shape.of_rows(max(n_rows + extra, 1)) for extra in (-1, 2)]
        per_fold = max(each.required_bytes(fold) for each in contracts for fold in folds)
        return max(need, replace(per_fold, n_bytes=INNER_FOLDS * per_fold.n_bytes))

    def evaluate(self, trial: KlrTrial) -> Steps[TrialResult]:
        options, split, base = self.options, trial.split, self._base(trial)
        weights = class_weights(options.weight, split.dataset, split.y)
        return Evaluation(
            split=split,
            method=trial.method,
            base=base,
            training=Training(n_rows_of(base, split), weights),
            budget=options.tune,
            criterion=self.tune_metric,
            tune_rows=options.tune_rows,
            keep=self.keeps_model(base),
        ).steps()


FAMILY = KlrFamily
