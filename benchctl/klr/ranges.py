"""Set the defaults and ranges of the cost and of gamma, as far as they depend on the data."""

from benchctl.experiment.trial import SplitInfo
from benchctl.klr.methods import COSTS
from benchctl.methods.contract import powers
from benchctl.methods.method import Method

_VERY_SPARSE = 100  # features for each value that a row stores


def with_ranges(method: Method, split: SplitInfo, is_tuned: bool) -> Method:
    if split.dataset.classes[2:] and method.contract.grid.get("cost") == COSTS:
        method = method.defaulting("cost", 1.0, powers(4, -5, 8))  # many classes want more
    if "gamma" not in method.uses:
        return method.without(*{"gamma"} & method.contract.domains.keys())
    return with_gamma(method, split, is_tuned)


def with_gamma(method: Method, split: SplitInfo, is_tuned: bool) -> Method:
    """Start from LIBSVM's default, 1/features, unless that makes all rows look alike.

    It does on very sparse rows, such as text, and a search from there finds no slope to follow.
    """
    n_features, per_row = split.dataset.n_train_features, split.X_bytes / (12 * len(split.y))
    is_very_sparse = n_features > _VERY_SPARSE * max(per_row, 1)
    gamma = 1 / (max(round(per_row), 1) if is_tuned and is_very_sparse else n_features)
    return method.defaulting("gamma", gamma, powers(4, -6, 4, gamma))
