"""Benchmarks of three families of learning algorithms beside LibSVM.

The names in `__all__` are the public interface; every module is private. They load on first
use, so that `benchctl --help` imports no numerical library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from benchctl.errors import InputError
from benchctl.version import __version__

if TYPE_CHECKING:
    from benchctl.data.reader import load_libsvm
    from benchctl.fpl.estimator import TauFPL
    from benchctl.fpl.metrics import np_score, partial_auc, tpr_at_tau
    from benchctl.fpl.scorers import np_scorer, partial_auc_scorer, tpr_at_tau_scorer
    from benchctl.klr.estimators import KernelLogisticRegression, PlattSVM
    from benchctl.report.results import Results
    from benchctl.runs import load_results, run_fpl, run_klr, run_online

__all__ = [
    "InputError",
    "KernelLogisticRegression",
    "PlattSVM",
    "Results",
    "TauFPL",
    "__version__",
    "load_libsvm",
    "load_results",
    "np_score",
    "np_scorer",
    "partial_auc",
    "partial_auc_scorer",
    "run_fpl",
    "run_klr",
    "run_online",
    "tpr_at_tau",
    "tpr_at_tau_scorer",
]

_HOMES = {
    "data.reader": ["load_libsvm"],
    "fpl.estimator": ["TauFPL"],
    "fpl.metrics": ["np_score", "partial_auc", "tpr_at_tau"],
    "fpl.scorers": ["np_scorer", "partial_auc_scorer", "tpr_at_tau_scorer"],
    "klr.estimators": ["KernelLogisticRegression", "PlattSVM"],
    "report.results": ["Results"],
    "runs": ["load_results", "run_fpl", "run_klr", "run_online"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"benchctl.{module}"), name)
    raise AttributeError(f"module 'benchctl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
