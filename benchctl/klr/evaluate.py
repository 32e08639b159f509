"""Run one klr trial: tune, fit, turn the scores into probabilities, and measure."""

from dataclasses import dataclass, replace
from typing import Any

from benchctl.experiment import judge
from benchctl.experiment.trial import (
    THREADED_ABOVE,
    Fitted,
    SplitInfo,
    Steps,
    TrialResult,
    Tuning,
    job,
    run_job,
    run_jobs,
)
from benchctl.experiment.tuning import (
    Search,
    tune,
    tune_along_path,
    tuning_folds,
    untuned,
    why_no_folds,
)
from benchctl.klr import jobs, platt
from benchctl.klr.weights import WEIGHTED
from benchctl.methods import baseline
from benchctl.methods.method import Method, Recipe
from benchctl.methods.users_metric import Criterion, criterion_name
from benchctl.metrics.declared import ERROR, LOG_LOSS, reliability_bins
from benchctl.model import Model, Sigmoid
from benchctl.model.links import Link
from benchctl.numerics.solution import Evidence


@dataclass(frozen=True)
class _Stage:
    """A stage holds the fits so far. The first one's evidence goes into the row."""

    fitted: Fitted
    threads: int
    seconds: float
    others: tuple[Evidence, ...] = ()
    link: Link | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    split: SplitInfo
    method: Method
    base: Method  # what is tuned and fitted first: the method itself, or the SVM
    training: jobs.Training
    budget: int
    criterion: Criterion | None  # for tuning; by default the log-loss, or else the error
    tune_rows: int
    keep: bool

    def steps(self) -> Steps[TrialResult]:
        tuning = yield from self._tune()
        recipe, method = self.base.recipe_at(tuning.chosen), self.method.contract
        fit = job(jobs.fit, recipe, self.training, self.keep)
        done = yield from run_job(
            fit.run_as(self.base.contract, self.training.n_rows, self._is_large)
        )
        stage = _Stage(done.value.fitted, done.threads, done.value.fitted.seconds)
        if "start" in self.method.settable:
            stage = yield from self._refined(stage, tuning, start=done.value.beta)
        if "held_out" in self.method.settable:
            stage = yield from self._on_svm_folds(stage, tuning, recipe, done.value)
        if method.link == "platt":
            stage = yield from self._calibrated(stage, recipe, done.value)
        elif method.link == "log-odds":
            stage = replace(stage, link=Sigmoid())
        return self._result(stage, tuning)

    @property
    def _is_large(self) -> bool:
        return self.training.n_rows > THREADED_ABOVE

    def _tune(self) -> Steps[Tuning]:
        base, splitter = self.base, self.split.splitter
        has_folds = tuning_folds(splitter, self.tune_rows, self.split.plan.seed)
        if skipped := untuned(base, self.budget, "" if has_folds else why_no_folds(splitter)):
            return skipped
        training = replace(self.training, n_rows=self.tune_rows)
        criterion = self.criterion or (ERROR if base.contract.link == "none" else LOG_LOSS).name
        if hasattr(base.contract, "path"):
            search = Search.of(base, self.budget)
            walk = job(jobs.search_along_path, base.recipe_at({}), training, search, criterion)
            return (yield from tune_along_path(base, criterion_name(criterion), walk))

        def candidate(recipe: Recipe) -> Any:
            return job(jobs.score_candidate, recipe, training, criterion).run_as(base.contract, 0)

        return (yield from tune(base, self.budget, criterion_name(criterion), candidate, float))

    def _refined(self, stage: _Stage, tuning: Tuning, **start: Any) -> Steps[_Stage]:
        """Fit the method itself, going on from the SVM."""
        recipe = self.method.recipe_at(tuning.chosen).having(**start)
        refine = job(jobs.fit, recipe, self.training, self.keep)
        done = yield from run_job(replace(refine, threaded=self._is_large))
        seconds = stage.seconds + done.value.fitted.seconds
        return replace(stage, fitted=done.value.fitted, threads=done.threads, seconds=seconds)

    def _folds(self) -> tuple[int, int, str]:
        """Count the folds to ask for and those that can be used, and say why if none can."""
        split, asked = self.split, self.method.contract.folds
        n_usable = len(self.training.platt_folds(split.splitter, asked, split.plan.seed))
        if n_usable or not asked:
            return asked, n_usable, ""
        return 0, 0, f"the sigmoid is fitted in-sample: {why_no_folds(split.splitter)}"

    def _on_svm_folds(
        self, stage: _Stage, tuning: Tuning, recipe: Recipe, final: jobs.FinalFit
    ) -> Steps[_Stage]:
        """Calibrate the SVM on its folds. All calibrators share that one job."""
        n_folds, _, note = self._folds()
        final = replace(final, fitted=replace(final.fitted, seconds=0.0))  # no part of a cache key
        folds = job(jobs.svm_folds, recipe, self.training, n_folds, final)
        done = yield from run_job(replace(folds, threaded=self._is_large))
        stage = replace(stage, seconds=stage.seconds + done.seconds, notes=(note,))
        return (yield from self._refined(stage, tuning, held_out=done.value))

    def _calibrated(self, stage: _Stage, recipe: Recipe, final: jobs.FinalFit) -> Steps[_Stage]:
        """Give any scorer Platt's sigmoid, by fitting it again on each fold."""
        split, training, (n_folds, n_usable, note) = self.split, self.training, self._folds()
        batch = [job(jobs.one_fold, recipe, training, n_folds, k) for k in range(n_usable or 1)]
        folds = [done.value for done in (yield from run_jobs(batch))]
        parts, y = [fold.part for fold in folds], split.y[training.rows(split.y, split.plan.seed)]
        link = platt.fit_link(*platt.pooled(parts, final.level, y, training.weights(y)))
        facts, inverted = platt.described(link)
        return replace(
            stage,
            fitted=replace(stage.fitted, facts=facts),
            seconds=stage.seconds + sum(each.seconds for each in folds),
            others=tuple(part.evidence for part in parts),
            link=link,
            notes=(inverted, note),
        )

    def _result(self, stage: _Stage, tuning: Tuning) -> TrialResult:
        fitted, link, n_rows = stage.fitted, stage.link, self.training.n_rows
        evidence, scores = fitted.evidence, link(fitted.test_scores) if link else fitted.test_scores
        status, doubt = judge.verdict([evidence, *stage.others])
        row = {
            "status": status,
            "n_train": n_rows,
            "cut_down": baseline.sample_note(n_rows, len(self.split.y)),
            "n_iter": evidence.n_iter,
            "n_basis": evidence.n_basis,
            "objective": evidence.objective,
            "gap": evidence.gap,
            "gap_precision": evidence.precision,
            "fit_seconds": stage.seconds,
            "threads": stage.threads,
        }
        weighted = WEIGHTED if link and self.training.class_weights else ""
        scored = self.split.scored(scores, is_log_odds=link is not None)
        return TrialResult(
            row | fitted.facts,
            notes=[doubt, fitted.note, *stage.notes, weighted],
            curve=reliability_bins(scored) if link else {},
            scored=scored,
            tuning=tuning,
            model=Model(fitted.scorer, link=link) if fitted.scorer else None,
        )
