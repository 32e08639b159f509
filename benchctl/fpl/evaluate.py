"""Run one fpl trial: tune, fit each round, set its threshold, pool the rounds, and measure."""

import statistics
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from benchctl.base.arrays import Array
from benchctl.experiment import judge
from benchctl.experiment.trial import (
    THREADED_ABOVE,
    Job,
    SplitInfo,
    Steps,
    TrialResult,
    Tuning,
    job,
    run_job,
    run_jobs,
)
from benchctl.experiment.tuning import tune, tuning_folds, untuned, why_no_folds
from benchctl.fpl import jobs, thresholds
from benchctl.fpl.jobs import HeldScores, RbfFeatures, Round
from benchctl.fpl.solvers import collapse
from benchctl.methods import baseline
from benchctl.methods.contract import Classifier
from benchctl.methods.method import Method, Recipe
from benchctl.methods.users_metric import Criterion, criterion_name
from benchctl.model import Model, Sigmoid, mean_of
from benchctl.model.scored import Scored
from benchctl.numerics.roc import roc_curve

OWN = "own"
_DRIFT = "the umbrella's promise holds only while later negatives resemble the held-out ones"


@dataclass(frozen=True)
class FplSetting:
    tau: float
    threshold_rule: str
    delta: float
    tol: float
    kernel: str
    rank: int


def round_numbers(split: SplitInfo, setting: FplSetting, method: Classifier) -> list[int | None]:
    """List the out-of-bootstrap rounds that the method runs. None is one fit on all rows."""
    if setting.threshold_rule not in thresholds.OUT_OF_BOOTSTRAP:
        return [0 if method.own_rule == "holdout" else None]
    n_rows = min(len(split.y), method.row_limit or len(split.y))
    return [*range(thresholds.n_rounds(split.splitter))[: method.max_rounds(n_rows)]]


def has_features(method: Method, setting: FplSetting) -> bool:
    """Tell whether the method works on Nystrom features, and not with the kernel itself."""
    is_linear = method.contract.follows_setting and "kernel" not in method.uses
    return setting.kernel != "linear" and is_linear


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    split: SplitInfo
    setting: FplSetting
    method: Method
    n_rows: int
    counted: Array  # the reserved negatives that the umbrella counts
    gamma: float  # of the features, for a method whose own gamma is something else
    budget: int
    criterion: Criterion | None  # for tuning, in place of the method's own
    tune_rows: int
    keep: bool

    def steps(self) -> Steps[TrialResult]:
        tuning, method = (yield from self._tune()), self.method.contract
        recipe, features = self._split_recipe(self.method.recipe_at(tuning.chosen))
        numbers = round_numbers(self.split, self.setting, method)
        is_lone = len(numbers) == 1 and self.n_rows > THREADED_ABOVE
        fits = (job(jobs.fit_round, recipe, features, self.n_rows, n, self.keep) for n in numbers)
        done = yield from run_jobs([fit.run_as(method, self.n_rows, is_lone) for fit in fits])
        rounds = [each.value for each in done]
        pool = thresholds.Pool([each.collapsed for each in rounds])
        levels = [*map(self._threshold, rounds)]
        scores = mean_of([rounds[number].fitted.test_scores for number in pool.counted])
        link, level = self._link(), pool.threshold(levels)
        if link:
            scores, level = link(scores), level + link.offset
        scored = self.split.scored(
            scores, threshold=level, tau=self.setting.tau, is_log_odds=bool(link)
        )
        status, doubt = judge.verdict([each.fitted.evidence for each in rounds])
        if pool.is_degenerate:
            status, doubt = "degenerate", (yield from self._explain(recipe, features))
        row = {"status": status, "threshold": scored.threshold, "n_train": self.n_rows}
        return TrialResult(
            row
            | _fit_columns(rounds)
            | {"threads": done[0].threads, "cut_down": self._cut_down_note(len(rounds))},
            notes=[doubt, *self._caveats()],
            curve=_roc_points(scored.y, scores, scored.tau) if np.ptp(scored.y) else {},
            scored=scored,
            tuning=tuning,
            model=(yield from self._model(pool, rounds, levels, features)),
        )

    def _link(self) -> Sigmoid | None:
        has_probabilities = self.method.contract.link == "log-odds"
        return Sigmoid(1.0, self.split.log_odds_shift) if has_probabilities else None

    def _split_recipe(self, recipe: Recipe) -> tuple[Recipe, RbfFeatures | None]:
        """Separate the method's own arguments from those of the features that it works on."""
        if not has_features(self.method, self.setting):
            return recipe, None
        arguments = dict(recipe.arguments)
        gamma = self.gamma if "gamma" in self.method.accepts else arguments.pop("gamma")
        return replace(recipe, arguments=arguments), RbfFeatures(self.setting.rank, gamma)

    def _tune(self) -> Steps[Tuning]:
        method, splitter = self.method, self.split.splitter
        has_folds = tuning_folds(splitter, self.tune_rows, self.split.plan.seed)
        if skipped := untuned(method, self.budget, "" if has_folds else why_no_folds(splitter)):
            return skipped

        def candidate(recipe: Recipe) -> Job[list[HeldScores | None]]:
            scoring = job(jobs.score_candidate, *self._split_recipe(recipe), self.tune_rows)
            return scoring.run_as(method.contract, 0)

        def judged(recipe: Recipe) -> Job[float]:
            problem = (*self._split_recipe(recipe), self.tune_rows, self.setting.tau)
            return job(jobs.judge_candidate, *problem, criterion).run_as(method.contract, 0)

        name = criterion_name(criterion := self.criterion or method.contract.criteria[0].name)
        if self.criterion:
            return (yield from tune(method, self.budget, name, judged, float))
        mean_loss = partial(jobs.mean_loss, self._loss)
        return (yield from tune(method, self.budget, name, candidate, mean_loss))

    def _loss(self, fold: HeldScores) -> float:
        scored = Scored(fold.y, fold.scores, tau=self.setting.tau)
        criteria = self.method.contract.criteria
        return sum(1e-6**place * metric.loss(scored) for place, metric in enumerate(criteria))

    def _threshold(self, fit: Round) -> float:
        setting, own_rule = self.setting, self.method.contract.own_rule
        if own_rule == "bias":
            return 0.0
        rule, held = "oob" if own_rule else setting.threshold_rule, fit.held
        rows = self.counted if len(self.counted) else slice(None)
        return thresholds.choose_threshold(
            rule, held.scores[rows], held.y[rows], setting.tau, setting.delta
        )

    def _model(
        self,
        pool: thresholds.Pool,
        rounds: list[Round],
        levels: list[float],
        features: RbfFeatures | None,
    ) -> Steps[Model | None]:
        scorers = [each.fitted.scorer for each in rounds if each.fitted.scorer]
        if len(scorers) < len(rounds):
            return None
        model = pool.model(scorers, levels)
        if link := self._link():
            model = replace(model, link=link, threshold=model.threshold + link.offset)
        if features is None:
            return model
        landmarks = yield from run_job(job(jobs.draw_landmarks, features))
        return replace(model, features=landmarks.value)

    def _explain(self, recipe: Recipe, features: RbfFeatures | None) -> Steps[str]:
        ranker, n_negatives = recipe.build(0), int(np.sum(self.split.y < 0))
        limit = (yield from run_job(job(jobs.collapse_limit, features))).value
        share = None if ranker.share is None else ranker.share or 1 / n_negatives
        cause = collapse.explain(limit, share, ranker.remedy)
        return f"w = 0 is optimal, so it rejects everything: {cause}"

    def _cut_down_note(self, n_rounds: int) -> str:
        is_short = n_rounds < len(round_numbers(self.split, self.setting, Classifier()))
        notes = [
            f"only {n_rounds} of the oob rounds (--baseline-rounds)" if is_short else "",
            baseline.sample_note(self.n_rows, len(self.split.y)),
        ]
        return "; ".join(filter(None, notes))

    def _caveats(self) -> list[str]:
        split, rule = self.split, self.setting.threshold_rule
        return [
            "" if np.ptp(split.y_test) else "the test rows have one class",
            _DRIFT if rule == "umbrella" and not split.splitter.is_random else "",
        ]


def _fit_columns(rounds: list[Round]) -> dict[str, Any]:
    fits = [each.fitted.evidence for each in rounds]
    row = {
        "n_collapsed": sum(each.collapsed for each in rounds),
        "fit_seconds": sum(each.fitted.seconds for each in rounds),
    }
    combiners: dict[str, Any] = {"objective": statistics.fmean, "gap": max, "n_iter": sum}
    for name, combine in combiners.items():
        if None not in (values := [getattr(fit, name) for fit in fits]):
            row[name] = combine(values)
    return row


def _roc_points(y: Array, scores: Array, tau: float) -> dict[str, Array]:
    """Put the curve on a fixed grid, densest near tau, so that repeats can be averaged."""
    grid = np.union1d(
        np.linspace(0, 1, 51).round(12), np.linspace(0, min(3 * tau, 1), 91).round(12)
    )
    fpr, tpr, _ = roc_curve(y > 0, scores)
    return {"fpr": grid, "tpr": np.interp(grid, fpr, tpr)}
