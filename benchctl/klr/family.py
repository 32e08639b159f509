"""`benchctl klr` as the pipeline sees it."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from benchctl import baseline
from benchctl.data.splits import smallest_class
from benchctl.experiment.classifier import INNER_FOLDS, THREADED_ABOVE, why_no_folds, worst_verdict
from benchctl.experiment.family import BASELINE, HIGHER, LOWER, Family
from benchctl.experiment.method import Method, Recipe
from benchctl.experiment.trial import Job, Outcome, Result, Sample, Setting, Steps, Trial, joined
from benchctl.experiment.tuning import Tuned, powers, tune
from benchctl.klr import footprint, jobs, metrics
from benchctl.klr.methods import METHODS, Svm
from benchctl.klr.path import why_unbounded
from benchctl.klr.sigmoid import INVERTED, fit_sigmoid
from benchctl.memory import MB
from benchctl.numerics.kernels import Kernel
from benchctl.options import KlrOptions

log = logging.getLogger(__name__)

MAX_EXACT_ROWS = 50_000
_ON_ONE_SVM = (BASELINE, "platt", "svm-sigmoid", "svm-warm")
_KERNEL_KLR = ("klr", "klr-nystrom", "svm-warm")
_USERS_FOLDS = 5


class KlrFamily(Family[KlrOptions]):
    name = "klr"
    methods = METHODS
    contract = [("fit",), ("predict_proba", "decision_function")]
    columns = {
        "log_loss": LOWER,
        "brier": LOWER,
        "ece": LOWER,
        "auc": HIGHER,
        "hinge_loss": LOWER,
        "scaled_cross_entropy": LOWER,
    } | dict.fromkeys(["objective", "gap", "gap_precision", "n_basis", "platt_a", "platt_b"])
    curve_columns = ["bin", "count", "probability", "frequency"]

    def settings(self) -> list[Setting]:
        names = ("kernel", "degree", "coef0", "intercept", "tol")
        return [{name: getattr(self.options, name) for name in names}]

    def usual(self, sample: Sample, setting: Setting) -> list[str]:
        if len(sample.y) <= MAX_EXACT_ROWS:
            return ["klr", "klr-nystrom", "platt", "logistic"]
        log.warning(
            "%s has over %s training rows, so exact klr is left out; --method klr adds it",
            *(sample.dataset.name, f"{MAX_EXACT_ROWS:,}"),
        )
        return ["klr-nystrom", "platt", "logistic"]

    def objection(self, method: Method, setting: Setting) -> str | None:
        kernel = Kernel(setting["kernel"], coef0=setting["coef0"])
        return why_unbounded(kernel) if method.name in _KERNEL_KLR else None

    def prepare(self, trial: Trial) -> Method:
        method, o = trial.method, self.options
        if not method.is_builtin:
            return method
        if o.kernel == "linear":
            method = method.without("gamma")
        method = method.given(**trial.setting).fixing(cost=o.cost, gamma=o.gamma)
        if "gamma" not in method.defaults:
            return method
        gamma = 1 / trial.sample.dataset.n_train_features
        return method.tuning("gamma", gamma, powers(4, -6, 4, gamma))

    def _n_rows(self, trial: Trial) -> int:
        n_rows = len(trial.sample.y)
        return (
            min(n_rows, self.options.baseline_rows) if trial.method.name in _ON_ONE_SVM else n_rows
        )

    def memory(self, trial: Trial) -> tuple[int, str]:
        method, sample = trial.method, trial.sample
        copies = 3 * sample.X_bytes * self._n_rows(trial) // len(sample.y) + 64 * MB
        if method.name not in (*_KERNEL_KLR, "logistic"):
            return copies + baseline.CACHE_MB * MB, "use fewer rows (--baseline-rows for LibSVM)"
        kernel = "linear" if method.name == "logistic" else trial.setting["kernel"]
        rank, width = method.params.get("rank"), sample.dataset.n_features

        def need(n_rows: int) -> tuple[int, str]:
            solver = footprint.choose_solver(
                method.params.get("solver", "auto"), kernel, rank, n_rows
            )
            X_bytes = sample.X_bytes * n_rows // len(sample.y)
            n_bytes = footprint.required_bytes(solver, n_rows, width, X_bytes, rank)
            return n_bytes, footprint.ALTERNATIVES[solver]

        # Tuning keeps a path open in every fold; a fold may lose a few rows to rounding.
        tuning_rows = min(self.options.tune_rows, len(sample.y)) * (INNER_FOLDS - 1) // INNER_FOLDS
        per_fold, alternative = max(need(max(tuning_rows + extra, 1)) for extra in (-1, 2))
        is_tuned = bool(self.options.tune and method.grid)
        return max(need(self._n_rows(trial)), (is_tuned * INNER_FOLDS * per_fold, alternative))

    def evaluate(self, trial: Trial) -> Steps[Outcome]:
        method, sample, n_rows = trial.method, trial.sample, self._n_rows(trial)
        tuning = Job(jobs.tune, {"n_rows": self.options.tune_rows})
        tuned = yield from tune(
            _as_fitted(method), self.options.tune, tuning, why_no_folds(sample.y)
        )
        tuned = replace(tuned, params=method.params | tuned.params)
        result = yield from _fit(trial, tuned, n_rows)
        scores = result["scores"]
        row = {name: value for name, value in result.items() if not isinstance(value, np.ndarray)}
        row |= metrics.of_scores(sample.y_test, scores) | {"n_train": n_rows}
        row |= tuned.row(result["message"], baseline.sample_note(n_rows, len(sample.y)))
        if not result["is_log_odds"]:
            return Outcome(row)
        row |= metrics.of_probabilities(sample.y_test, scores)
        return Outcome(row, metrics.reliability(sample.y_test, scores))


def _as_fitted(method: Method) -> Method:
    """The rows built on the SVM tune and fit exactly the baseline, so that the work is shared."""
    if method.name not in _ON_ONE_SVM:
        return method
    arguments = {key: value for key, value in method.recipe.arguments.items() if key != "folds"}
    fixed = {key: value for key, value in method.fixed.items() if key != "folds"}
    return replace(method.without("folds"), fixed=fixed, recipe=Recipe.of(Svm, arguments))


def _fit(trial: Trial, tuned: Tuned, n_rows: int) -> Steps[Result]:
    """The final fit's columns, its test `scores`, and whether those are log-odds."""
    name, arguments = trial.method.name, {"recipe": tuned.recipe, "n_rows": n_rows}
    is_large = n_rows > THREADED_ABOVE
    final = Job(jobs.fit, arguments, threaded=is_large and name not in _ON_ONE_SVM)
    if name == "platt":
        return (yield from _platt(trial, final, tuned.params["folds"]))
    [result] = yield [final]
    if name == "svm-warm":
        warm = replace(trial.method.recipe, arguments=tuned.recipe.arguments)
        job = Job(jobs.refine, arguments | {"recipe": warm, "beta": result["beta"]}, is_large)
        [refined] = yield [job]
        seconds = result["fit_seconds"] + refined["fit_seconds"]
        return refined | {"fit_seconds": seconds, "is_log_odds": True}
    if not (trial.method.is_builtin or result["is_log_odds"]):
        return (yield from _platt(trial, final, _USERS_FOLDS))
    return result | {"is_log_odds": result["is_log_odds"] or name == "svm-sigmoid"}


def _platt(trial: Trial, final: Job, n_folds: int) -> Steps[Result]:
    """The final fit and its folds are one batch, so they run in parallel."""
    sample = trial.sample
    y = sample.y[baseline.baseline_sample(sample.y, final.arguments["n_rows"], sample.plan.seed)]
    obstacle = why_no_folds(y) if n_folds else ""
    n_folds = 0 if obstacle else min(n_folds, smallest_class(y))
    arguments: dict[str, Any] = final.arguments | {"n_folds": n_folds}
    n_jobs = n_folds or int(not trial.method.is_builtin)  # the SVM's fit brings in-sample scores
    result, *folds = yield [
        final,
        *(Job(jobs.score_fold, arguments | {"fold": k}) for k in range(n_jobs)),
    ]
    parts = folds or [{"scores": result["training_scores"], "y": y}]
    slope, offset = fit_sigmoid(
        *(np.concatenate([part[key] for part in parts]) for key in ("scores", "y"))
    )
    status, message = worst_verdict([result, *folds])
    return result | {
        "scores": slope * result["scores"] + offset,
        "is_log_odds": True,
        "platt_a": slope,
        "platt_b": offset,
        "status": status,
        "fit_seconds": sum(part["fit_seconds"] for part in [result, *folds]),
        "message": joined(
            message,
            INVERTED if slope <= 0 else "",
            obstacle and f"the sigmoid is fitted in-sample: {obstacle}",
        ),
    }


FAMILY = KlrFamily
