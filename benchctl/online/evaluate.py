"""Run one online trial: tune, play the pass, and set its losses against the best in hindsight."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchctl.base.arrays import Array
from benchctl.experiment import judge
from benchctl.experiment.trial import (
    Job,
    SplitInfo,
    Steps,
    TrialResult,
    Tuning,
    job,
    run_job,
)
from benchctl.experiment.tuning import tune, untuned
from benchctl.methods import baseline
from benchctl.methods.contract import Classifier
from benchctl.methods.method import Method, Recipe
from benchctl.metrics.declared import ERROR, MSE, floored_log10
from benchctl.model import Model, Sigmoid
from benchctl.model.scored import Scored
from benchctl.numerics.solution import Evidence
from benchctl.online import jobs
from benchctl.online.comparator.hindsight import Hindsight
from benchctl.online.game import MAX_JUDGES, Game

_BLOWN_UP = 1e12  # a mean loss, over the mean squared label
_LOOSEST_COMPARATOR = 1e-5  # its gap, over the samples seen or its loss
_SAMPLED = f"regret_global is a lower bound, from {MAX_JUDGES:,} of the nodes"


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    split: SplitInfo
    game: Game
    method: Method
    budget: int
    tune_rows: int
    network: str

    @property
    def _n_train(self) -> int:
        drift = self.game.problem.drift
        return drift.n_nodes * drift.rounds if drift else len(self.split.y)

    @property
    def _has_classes(self) -> bool:
        return bool(self.split.dataset.classes)

    def steps(self) -> Steps[TrialResult]:
        return self._batch() if isinstance(self.method.contract, Classifier) else self._online()

    def _on_ranks(self, played: Job[Any]) -> Job[Any]:
        return replace(played, collective=self.network == "mpi")

    def _tune(self) -> Steps[Tuning]:
        def candidate(recipe: Recipe) -> Job[float]:
            return self._on_ranks(
                job(jobs.score_candidate, recipe, self.game, self.network, self.tune_rows)
            )

        if skipped := untuned(self.method, self.budget):
            return skipped
        return (yield from tune(self.method, self.budget, "total_loss", candidate, float))

    def _online(self) -> Steps[TrialResult]:
        game, problem = self.game, self.game.problem
        yield [replace(each, is_early=True) for each in self._comparators()]
        tuning = yield from self._tune()
        recipe = self.method.recipe_at(tuning.chosen)
        done, graph = yield [
            self._on_ranks(job(jobs.run_pass, recipe, game, self.network)),
            job(jobs.measure_graph, game.topology),
        ]
        played: jobs.Pass = done.value
        curve, rounds = self._curve(played), problem.dealing.n_rounds(self._n_train)
        row = {"rounds": rounds, "n_iter": rounds, "spectral_gap": graph.value}
        row |= {"fit_seconds": played.seconds, "threads": done.threads, "n_train": self._n_train}
        if (divergence := self._divergence(played)) or not played.mean_model:
            return TrialResult(row | {"status": "diverged"}, [divergence], curve, None, tuning)
        curve |= yield from self._regrets(played)
        row["status"], doubt = self._verdict(curve)
        row |= {name: values[-1] for name, values in curve.items()}
        mean = played.mean_model
        losses = {ERROR.name: mean.row_errors, MSE.name: mean.row_squares}
        scored = self._scored(mean.test_scores, {k: v for k, v in losses.items() if k in row})
        model = Model(mean.scorer, link=Sigmoid() if problem.loss == "logistic" else None)
        return TrialResult(row, [doubt, *self._caveats()], curve, scored, tuning, model)

    def _curve(self, played: jobs.Pass) -> dict[str, Array]:
        """List the measures at each checkpoint that apply here and need no comparator."""
        if not played.curve:
            return {}
        curve, traits, problem = dict(played.curve), self.method.contract.traits, self.game.problem
        curve["log10_error"] = floored_log10(curve["error"], len(self.split.test_rows))
        left_out = ["nominal_loss", "global_loss"]
        left_out += [] if self._has_classes else ["error", "worst_error", "log10_error"]
        left_out += [] if problem.loss == "squared" else ["mse"]
        left_out += ["floats_sent", "bits_sent"] if traits.is_central else []
        if traits.queries:
            curve["loss_queries"] = traits.queries * self.game.topology.n_nodes * curve["round"]
        if problem.drift:
            curve["true_path_length"] = problem.drift.path_length(curve["round"])
        return {name: values for name, values in curve.items() if name not in left_out}

    def _divergence(self, played: jobs.Pass) -> str:
        if played.divergence:
            return played.divergence
        n_seen = self.game.topology.n_nodes * played.curve["round"][-1]
        if played.curve["global_loss"][-1] / n_seen > _BLOWN_UP * np.mean(self.split.y**2):
            return f"its mean loss passed {_BLOWN_UP:g} times that of w = 0"
        return ""

    def _comparators(self) -> list[Job[Hindsight]]:
        problem = self.game.problem
        functions = [jobs.compare, jobs.compare_in_windows][: 2 if problem.dealing.window else 1]
        return [replace(job(each, problem), is_urgent=True) for each in functions]

    def _regrets(self, played: jobs.Pass) -> Steps[dict[str, Array]]:
        n, sums = self.game.topology.n_nodes, played.curve
        done = yield self._comparators()
        best: Hindsight = done[0].value
        regrets = {
            "regret_nominal": sums["nominal_loss"] - best.losses,
            "regret_global": sums["global_loss"] - best.losses,
            "regret_per_sample": (sums["global_loss"] - best.losses) / (n * sums["round"]),
            "regret_is_bound": np.full(len(best.losses), n > MAX_JUDGES),
            "comparator_loss": best.losses,
            "comparator_gap": best.gaps,
        }
        for windows in (each.value for each in done[1:]):
            regrets["regret_dynamic"] = sums["global_loss"] - windows.losses
            regrets["dynamic_gap"] = windows.gaps
            if windows.path_lengths is not None:
                regrets["path_length"] = windows.path_lengths
        return regrets

    def _verdict(self, curve: dict[str, Array]) -> tuple[str, str]:
        n_seen = self.game.topology.n_nodes * curve["round"][-1]
        gap = np.max(
            [curve[name][-1] for name in ("comparator_gap", "dynamic_gap") if name in curve]
        )
        is_tight = gap <= _LOOSEST_COMPARATOR * max(n_seen, curve["comparator_loss"][-1])
        why = (
            f"the best fixed model is not certified, so the regrets may be {gap:.3g} too low; "
            "scale the features, or raise --kappa"
        )
        return judge.verdict([Evidence(bool(is_tight), why_stopped=why)])

    def _caveats(self) -> list[str]:
        dealing, notes = self.game.problem.dealing, []
        if self.game.topology.n_nodes > MAX_JUDGES:
            notes.append(_SAMPLED)
        if dealing.rounds and dealing.rounds * dealing.n_nodes > self._n_train:
            n_repeated = dealing.n_repeated(self.split.y, self.split.plan.seed)
            notes.append(f"{n_repeated:,} of its samples repeat a row, to fill --rounds")
        return notes

    def _scored(self, scores: Array, row_losses: dict[str, Array]) -> Scored:
        drift = self.game.problem.drift
        y = drift.test(drift.rounds)[1] if drift else self.split.y_test
        is_squared = self.game.problem.loss == "squared"
        return self.split.scored(scores, y=y, row_losses=row_losses, estimates_y=is_squared)

    def _batch(self) -> Steps[TrialResult]:
        """Fit the batch SVM on the same rows.

        With C = 1 / (kappa n), it has the online objective but for its bias and the ball.
        """
        svm, problem = self.method.contract, self.game.problem
        n_rows = min(svm.row_limit or self._n_train, self._n_train)
        cost = 1 / (problem.kappa * n_rows) if problem.kappa else 1.0
        fit = job(jobs.fit_batch, self.method.recipe.having(cost=cost), n_rows, problem.drift)
        done = yield from run_job(fit.run_as(svm, n_rows))
        fitted, scored = done.value, self._scored(done.value.test_scores, {})
        status, doubt = judge.verdict([fitted.evidence])
        row: dict[str, Any] = {"status": status, "params": {"cost": cost}, "n_train": n_rows}
        row |= {
            "n_iter": fitted.evidence.n_iter,
            "fit_seconds": fitted.seconds,
            "threads": done.threads,
        }
        if self._has_classes:  # a classifier's scores are no estimates of the labels
            row |= {"worst_error": ERROR(scored), MSE.name: np.nan}
        row["cut_down"] = baseline.sample_note(n_rows, self._n_train)
        return TrialResult(
            row, [doubt], scored=scored, model=fitted.scorer and Model(fitted.scorer)
        )
