"""Grow gradient-boosted trees (Friedman 2001) with LightGBM (Ke and others 2017)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.memory import MB
from benchctl.base.timing import untimed
from benchctl.methods.contract import Classifier, Need, Shape
from benchctl.model.layout import Layout
from benchctl.model.trees import Trees
from benchctl.numerics.classes import codes, n_classes
from benchctl.numerics.solution import Evidence
from benchctl.numerics.threads import thread_count
from benchctl.options.domains import NONE, between, whole

_FOLDS = 5
_SLOW_RATE_ROWS = 30_000
_REFITTED_UP_TO = 500_000  # rows; beyond, a fifth more of them does not repay twice the time
_ENOUGH_HELD_ROWS = 3000
_UNSTOPPED_ROUNDS = 100  # where no rows can be held out
_MANY_CLASSES = 100  # each adds a tree to every round


@dataclass
class Boosting(Classifier):
    """This minimises the log-loss tree by tree, for as many rounds as held-out rows gain from.

    Some of five folds find that number, and a last fit takes all rows. A tuning candidate is the
    model of one such fold.
    """

    leaves: int = 12
    leaf_rows: int = 10
    feature_share: float = 0.5
    rate: float | None = None  # by default it grows with the rows
    rounds: int = 2000
    seed: int = 0
    layout: Layout | None = None

    link = "log-odds"
    is_multiclass = True
    domains = {
        "leaves": whole(2, 100_000),
        "leaf_rows": whole(1),
        "feature_share": between(1e-6, 1),
        "rate": between(1e-6, 1) | NONE,
        "rounds": whole(1, 100_000),
    }
    grid = {
        "leaves": [2, 3, 6, 12, 25, 50],
        "leaf_rows": [3, 10, 30],
        "feature_share": [0.25, 0.5, 1.0],
    }

    @property
    def uses(self) -> set[str]:
        return super().uses | {"weight"}

    def is_too_slow(self, shape: Shape) -> bool:
        return shape.n_classes > _MANY_CLASSES

    def required_bytes(self, shape: Shape) -> Need:
        histograms = 16 * self.leaves * min(255 * shape.width, shape.X_bytes)
        return Need(super().required_bytes(shape).n_bytes + histograms + 100 * MB)

    def fit(self, X: Matrix, y: Array, sample_weight: Array | None = None) -> None:
        with untimed():
            import lightgbm

        rate = self.rate or round(0.05 * min(max(len(y) / _SLOW_RATE_ROWS, 1), 16) ** 0.5, 3)
        cells, settings = self.layout(X) if self.layout else X, self._settings(n_classes(y), rate)
        n_texts = len(self.layout.sizes) if self.layout else 0
        texts = list(range(cells.shape[1] - n_texts, cells.shape[1]))
        rows = lightgbm.Dataset(
            cells, codes(y), weight=sample_weight, categorical_feature=texts, params=settings
        )
        folds = self.splitter(y).inner_folds(_FOLDS, np.random.default_rng(self.seed))
        n_rounds, boosters = min(_UNSTOPPED_ROUNDS, self.rounds), []
        if folds:
            n_used = 1 if self.is_candidate else -(-_ENOUGH_HELD_ROWS * _FOLDS // len(y))
            patience = lightgbm.early_stopping(round(2 / rate), verbose=False, min_delta=1e-5)
            found: Any = lightgbm.cv(
                settings,
                rows,
                self.rounds,
                folds[-n_used:],
                callbacks=[patience],
                return_cvbooster=True,
            )["cvbooster"]
            n_rounds, boosters = found.best_iteration, found.boosters
        if not (boosters and (self.is_candidate or len(y) > _REFITTED_UP_TO)):
            boosters = [lightgbm.train(settings, rows, n_rounds)]
        self.scorer_ = trees_of(boosters[0].model_to_string(n_rounds), self.layout)
        self.evidence_ = Evidence(n_iter=n_rounds)

    def _settings(self, k: int, rate: float) -> dict[str, Any]:
        return (
            {"objective": "multiclass", "num_class": k} if k > 2 else {"objective": "binary"}
        ) | {
            "num_leaves": self.leaves,
            "min_data_in_leaf": self.leaf_rows,
            "feature_fraction": self.feature_share,
            "learning_rate": rate,
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "lambda_l2": 0.1,
            "min_data_in_bin": 1,
            "min_data_per_group": 10,
            "feature_pre_filter": False,
            "seed": self.seed % 2**31,
            "num_threads": thread_count(),
            "deterministic": True,  # with the next, no result depends on the threads
            "force_col_wise": True,
            "verbosity": -1,
        }


def trees_of(text: str, layout: Layout | None) -> Trees:
    """Copy the trees from LightGBM's text of a model."""
    head, *trees = (
        dict(line.partition("=")[::2] for line in part.splitlines())
        for part in text.partition("end of trees")[0].split("\nTree=")
    )

    def joined(key: str, kind: type) -> Array:
        return np.array(" ".join(tree.get(key, "") for tree in trees).split(), kind)

    n_leaves, kinds = joined("num_leaves", int), joined("decision_type", int)
    first_leaf = np.cumsum(n_leaves) - n_leaves
    first_node = first_leaf - np.arange(len(trees))
    of_tree = np.repeat(np.arange(len(trees)), n_leaves - 1)[:, None]
    children = np.column_stack([joined("left_child", int), joined("right_child", int)])
    children += np.where(children < 0, -first_leaf[of_tree], first_node[of_tree])
    columns, feature = np.unique(joined("split_feature", int), return_inverse=True)
    threshold, is_text = joined("threshold", float), kinds & 1 > 0
    # A node that met no gap in training takes one for a zero.
    gap_goes_left = np.where(kinds >> 2 == 2, kinds & 2 > 0, threshold >= 0) & ~is_text
    members = [codes for tree in trees if "cat_threshold" in tree for codes in _members(tree)]
    counts = np.zeros(len(kinds), int)
    counts[is_text] = [*map(len, members)]
    return Trees(
        layout=layout,
        columns=columns,
        n_scores=int(head["num_tree_per_iteration"]),
        roots=np.where(n_leaves > 1, first_node, ~first_leaf),
        feature=feature,
        threshold=np.where(is_text, -1.0, threshold),
        gap_goes_left=gap_goes_left,
        children=children,
        bounds=np.append(0, np.cumsum(counts)),
        members=np.concatenate([np.empty(0, int), *members]),
        leaves=joined("leaf_value", float),
    )


def _members(tree: dict[str, str]) -> list[Array]:
    """List the codes that each of a tree's nodes on categories sends left. They come as bits."""
    words, bounds = (
        np.array(tree[key].split(), "<u4") for key in ("cat_threshold", "cat_boundaries")
    )
    bits = np.unpackbits(words.view(np.uint8), bitorder="little")
    return [np.flatnonzero(part) for part in np.split(bits, 32 * bounds[1:-1])]
