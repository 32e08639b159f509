"""Offer `klr-adaptive` as a scikit-learn estimator."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchctl.base.arrays import Array, Matrix
from benchctl.base.memory import parse_size
from benchctl.data.splitter import keeping_copies_together
from benchctl.experiment.judge import objection
from benchctl.experiment.tuning import INNER_FOLDS, Search, tuning_folds
from benchctl.klr.adaptive import AdaptiveKlr
from benchctl.klr.estimators import merged
from benchctl.klr.path_search import search_paths
from benchctl.methods.estimator import Estimator
from benchctl.metrics.declared import LOG_LOSS
from benchctl.model.scored import Scored, probabilities
from benchctl.numerics.matrices import copy_codes, row_hashes
from benchctl.options import Options
from benchctl.options.domains import NONE, POSITIVE, whole


class AdaptiveKLR(Estimator):
    """This KLR learns its columns' scales and weights, and picks its kernel.

    The kernel is exp(-decay d / mean d), where d is the distance of "laplace-l1", "laplace" or
    "rbf". Whichever of `C`, `kernel` and `decay` is None is chosen among `tune` candidates, by the
    log-loss of three random folds. Where rows come in groups or in time, search those yourself.
    "rbf" takes the columns as they come, so standardise them. Above 20,000 rows, or with a `rank`,
    the fit uses Nystrom landmarks. A weight counts as repetitions of its row.

    After fitting: `C_`, `kernel_`, `decay_`, `gap_`, `converged_` and `n_iter_`.
    """

    _domains = {
        "C": POSITIVE | NONE,
        "kernel": AdaptiveKlr.domains["kernel"] | NONE,
        "decay": POSITIVE | NONE,
        "tune": whole(0),
        "rank": whole(1) | NONE,
    }

    def __init__(
        self,
        C: float | None = None,
        *,
        kernel: str | None = None,
        decay: float | None = None,
        tune: int = 12,
        rank: int | None = None,
        class_weight: dict[Any, float] | str | None = None,
        max_memory: str | int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.C, self.kernel, self.decay, self.tune, self.rank = C, kernel, decay, tune, rank
        self.class_weight, self.max_memory, self.random_state = (
            class_weight,
            max_memory,
            random_state,
        )

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> Self:
        X, y = self._training_data(X, y)
        X, y, weights = merged(X, y, self._weights(y, sample_weight))
        given: dict[str, Any] = {"cost": self.C, "kernel": self.kernel, "decay": self.decay}
        fixed = {name: value for name, value in given.items() if value is not None}
        seed, max_bytes = int(self._rng().integers(2**31)), parse_size(self.max_memory)
        klr = AdaptiveKlr(rank=self.rank, seed=seed, max_bytes=max_bytes, **fixed)
        free = [(name, values) for name, values in klr.grid.items() if name not in fixed]
        klr = replace(klr, **self._tuned(klr, free, X, y, weights))
        klr.fit(X, y, weights)
        self._model, evidence = klr.scorer_, klr.evidence_
        self.C_, self.kernel_, self.decay_ = klr.cost, klr.kernel, klr.decay
        self.gap_, self.n_iter_, self.converged_ = (
            evidence.gap,
            evidence.n_iter,
            not objection(evidence),
        )
        if not self.converged_:
            warnings.warn(objection(evidence), ConvergenceWarning, stacklevel=2)
        return self

    def _tuned(
        self,
        klr: AdaptiveKlr,
        axes: list[tuple[str, list[Any]]],
        X: Matrix,
        y: Array,
        weights: Array,
    ) -> dict[str, Any]:
        splitter = keeping_copies_together(y, copy_codes(row_hashes(X)))
        folds = tuning_folds(splitter, Options.tune_rows, klr.seed)
        if not (folds and axes and self.tune):
            return {}
        held = np.concatenate([rows for _, rows in folds])
        share = parse_size(klr.max_bytes) // INNER_FOLDS
        candidates = search_paths(
            lambda params: replace(klr, max_bytes=share, **params),
            (X, y, weights),
            folds,
            Search(axes, [values.index(getattr(klr, name)) for name, values in axes], self.tune),
            lambda scores: LOG_LOSS(Scored(y[held], np.concatenate(scores), weights=weights[held])),
        )
        return min(candidates, key=lambda each: each.loss).params

    def predict_proba(self, X: Matrix) -> Array:
        """Return the probabilities of `classes_`. `decision_function` gives their log-odds."""
        return probabilities(self.decision_function(X))

    def _scores(self, X: Matrix) -> Array:
        return self._model(X)
