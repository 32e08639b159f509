"""`benchctl fpl` as the pipeline sees it."""

import logging
from itertools import product
from typing import Any

import numpy as np

from benchctl import baseline
from benchctl.arrays import Array
from benchctl.errors import InputError
from benchctl.experiment.classifier import THREADED_ABOVE, why_no_folds, worst_verdict
from benchctl.experiment.family import BASELINE, HIGHER, LOWER, Family
from benchctl.experiment.method import Method, Recipe
from benchctl.experiment.trial import Job, Outcome, Result, Sample, Setting, Steps, Trial, joined
from benchctl.experiment.tuning import powers, tune
from benchctl.fpl import collapse, jobs, metrics, thresholds
from benchctl.fpl.methods import METHODS
from benchctl.fpl.smooth import MAX_NEWTON_WIDTH
from benchctl.memory import MB
from benchctl.options import FplOptions

log = logging.getLogger(__name__)

OWN = "own"
_OWN_CRITERIA = {"cs-svm-native": "np_score", "bs-svm": "auc"}
_ONE_BASELINE_ROUND_ABOVE = 5000
_FEWEST_FALSE_POSITIVES = 5


class FplFamily(Family[FplOptions]):
    name = "fpl"
    methods = METHODS
    contract = [("fit",), ("decision_function", "predict_proba")]
    columns = {
        "threshold": None,
        "n_collapsed": None,
        "fpr": LOWER,
        "tpr": HIGHER,
        "np_score": LOWER,
        "over_limit": LOWER,
        "tpr_at_tau": HIGHER,
        "partial_auc": HIGHER,
        "objective": None,
        "gap": None,
    }
    curve_columns = ["fpr", "tpr"]
    supplied = {"tau": 0.1}

    def settings(self) -> list[Setting]:
        o = self.options
        if o.kernel == "linear" and (o.gamma or o.rank != FplOptions.rank):
            log.warning("--gamma and --rank apply only with --kernel rbf")
        rest = {"delta": o.delta, "tol": o.tol, "kernel": o.kernel, "rank": o.rank}
        return [
            {"tau": tau, "threshold_rule": rule} | rest
            for tau, rule in product(o.tau, o.threshold_rule)
        ]

    def usual(self, sample: Sample, setting: Setting) -> list[str]:
        return ["tau-fpl", "tau-fpl-relaxed", "patmat", "cs-svm"]

    def setting_for(self, method: Method, setting: Setting) -> Setting:
        return setting | {"threshold_rule": OWN} if method.name in _OWN_CRITERIA else setting

    def reserves_negatives(self, setting: Setting) -> bool:
        return setting["threshold_rule"] == "umbrella"

    def prepare(self, trial: Trial) -> Method:
        self._check(trial)
        method, o, tau = trial.method, self.options, trial.setting["tau"]
        method = method.given(
            tau=tau, **({"tol": o.tol, "kernel": o.kernel} if method.is_builtin else {})
        )
        if method.name == "tau-fpl-relaxed":
            shares = [tau, *(share for share in (0.05, 0.1, 0.2, 0.4, 0.8) if share > tau)]
            method = method.tuning("tau_train", max(tau, 0.4), shares)
        if o.kernel == "linear":
            if method.is_builtin and "gamma" in method.fixed:
                raise InputError(f"--method {method.spec}: gamma needs --kernel rbf; add that")
            return method.without("gamma") if method.is_builtin else method
        if self._keeps_own_gamma(method):
            return method
        gamma = 1 / trial.sample.dataset.n_train_features
        return method.tuning("gamma", gamma, powers(4, -6, 4, gamma)).fixing(gamma=o.gamma)

    def _check(self, trial: Trial) -> None:
        sample, tau, name = trial.sample, trial.setting["tau"], trial.sample.dataset.name
        if self.reserves_negatives(trial.setting) and (
            obstacle := thresholds.why_no_umbrella(sample.n_reserved, tau, self.options.delta)
        ):
            raise InputError(f"{name}: {obstacle}")
        if self._rounds(trial) != [None] and (obstacle := thresholds.why_no_rounds(sample.y)):
            other = (
                "leave bs-svm out"
                if trial.method.name == "bs-svm"
                else "use --threshold-rule train"
            )
            raise InputError(f"{name}: {obstacle}; add rows, or {other}")
        if tau * (n_negatives := np.sum(sample.y_test < 0)) < _FEWEST_FALSE_POSITIVES:
            log.warning(
                "%s has %d test negatives, too few to measure tau = %g; that takes %d",
                *(name, n_negatives, tau, np.ceil(_FEWEST_FALSE_POSITIVES / tau)),
            )

    @staticmethod
    def _keeps_own_gamma(method: Method) -> bool:
        """A user's parameter of that name is not the features'."""
        return not method.is_builtin and "gamma" in method.accepts

    def _features(self, trial: Trial) -> jobs.Features | None:
        o = self.options
        if o.kernel == "linear" or trial.method.name == BASELINE:
            return None
        gamma = o.gamma or 1 / trial.sample.dataset.n_train_features
        return jobs.Features(o.rank, gamma if self._keeps_own_gamma(trial.method) else None)

    def _n_rows(self, trial: Trial) -> int:
        n_rows = len(trial.sample.y)
        return min(n_rows, self.options.baseline_rows) if trial.method.name == BASELINE else n_rows

    def _rounds(self, trial: Trial) -> list[int | None]:
        name = trial.method.name
        if trial.setting["threshold_rule"] not in thresholds.OUT_OF_BOOTSTRAP:
            return [0 if name == "bs-svm" else None]
        is_slow = name == BASELINE and self._n_rows(trial) > _ONE_BASELINE_ROUND_ABOVE
        return [0] if is_slow else list(range(thresholds.N_ROUNDS))

    def memory(self, trial: Trial) -> tuple[int, str]:
        sample, solver = trial.sample, trial.method.params.get("solver")
        X_bytes, width, alternative = sample.X_bytes, sample.dataset.n_features, "use fewer rows"
        if self._features(trial):
            width, alternative = min(self.options.rank, len(sample.y)), "lower --rank"
            X_bytes += 8 * width * (max(len(sample.y), len(sample.y_test)) + 2 * width)
        if solver == "newton" and width > MAX_NEWTON_WIDTH:
            return 3 * X_bytes + 48 * width**2, "use solver=lbfgs"
        cache = baseline.CACHE_MB * MB * (trial.method.name == BASELINE)
        return 3 * X_bytes + 400 * width + 150 * len(sample.y) + cache + 32 * MB, alternative

    def evaluate(self, trial: Trial) -> Steps[Outcome]:
        method, sample, tau = trial.method, trial.sample, trial.setting["tau"]
        features, n_rows, numbers = self._features(trial), self._n_rows(trial), self._rounds(trial)
        criterion = _OWN_CRITERIA.get(method.name, "tpr_at_tau")
        arguments = {"features": features, "n_rows": self.options.tune_rows, "tau": tau}
        tuning = Job(jobs.tune, arguments | {"criterion": criterion})
        tuned = yield from tune(method, self.options.tune, tuning, why_no_folds(sample.y))
        features, recipe = features.settled(tuned.recipe) if features else (None, tuned.recipe)
        arguments = {"recipe": recipe, "features": features, "n_rows": n_rows}
        is_lone = len(numbers) == 1 and n_rows > THREADED_ABOVE and method.name != BASELINE
        rounds = yield [Job(jobs.fit_round, arguments | {"number": n}, is_lone) for n in numbers]
        row = thresholds.pool_rounds(
            [fit | {"threshold": self._threshold(trial, fit)} for fit in rounds], "scores"
        )
        scores, (status, message) = row.pop("scores"), worst_verdict(rounds)
        row |= {"status": status, "threads": rounds[0]["threads"], "n_train": n_rows}
        row["fit_seconds"] = sum(fit["fit_seconds"] for fit in rounds)
        if row["is_degenerate"]:
            row["status"], message = "degenerate", (yield from _explain(trial, recipe, features))
        row |= _measure(sample.y_test, scores, row["threshold"], tau)
        row |= tuned.row(message, self._caveats(trial))
        has_curve = np.ptp(sample.y_test) > 0
        return Outcome(row, metrics.roc_points(sample.y_test, scores, tau) if has_curve else {})

    def _threshold(self, trial: Trial, fit: Result) -> float:
        setting = trial.setting
        if trial.method.name == "cs-svm-native":
            return 0.0
        rule = "oob" if trial.method.name == "bs-svm" else setting["threshold_rule"]
        held = (fit["held_scores"], fit["held_y"])
        return thresholds.choose_threshold(rule, *held, setting["tau"], setting["delta"])

    def _caveats(self, trial: Trial) -> str:
        is_shortened = trial.method.name == BASELINE and self._rounds(trial) == [0]
        return joined(
            f"one oob round, as there are over {_ONE_BASELINE_ROUND_ABOVE:,} rows"
            if is_shortened
            else "",
            baseline.sample_note(self._n_rows(trial), len(trial.sample.y)),
            "" if np.ptp(trial.sample.y_test) else "the test rows have one class",
        )


def _explain(trial: Trial, recipe: Recipe, features: jobs.Features | None) -> Steps[str]:
    opening = "w = 0 is optimal, so it rejects everything"
    if trial.method.name == "patmat":
        return f"{opening}: the two classes have the same mean, or reg is too large"
    [found] = yield [Job(jobs.collapse_limit, {"features": features})]
    share: float = recipe.arguments.get("tau_train") or trial.setting["tau"]
    share = 1 / int(np.sum(trial.sample.y < 0)) if trial.method.name == "toppush" else share
    return f"{opening}: {collapse.explain(found['limit'], share, trial.method.name)}"


def _measure(y: Array, scores: Array, threshold: float, tau: float) -> dict[str, Any]:
    """A rate is left out if the test rows lack its class."""
    accepted = scores > threshold
    row: dict[str, Any] = {"error": np.mean(accepted != (y > 0))}
    if (y < 0).any():
        row["fpr"] = accepted[y < 0].mean()
        row["over_limit"] = bool(row["fpr"] > tau + 1e-12)
    if (y > 0).any():
        row["tpr"] = accepted[y > 0].mean()
    if np.ptp(y):
        row["np_score"] = metrics.np_of_rates(row["fpr"], row["tpr"], tau)
        row["tpr_at_tau"] = metrics.tpr_at_tau(y, scores, tau)
        row["partial_auc"] = metrics.partial_auc(y, scores, tau)
    return row


FAMILY = FplFamily
