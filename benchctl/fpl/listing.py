"""List the built-in methods of `benchctl fpl`: its own, and then those of `benchctl klr`."""

from dataclasses import replace

from benchctl.klr.listing import METHODS as KLR_METHODS
from benchctl.methods.builtin import Builtin

_RANKING = "reg solver projection max_iter gamma"
_HINGE = "cost max_iter gamma"

METHODS = [
    Builtin("tau-fpl", "fpl.methods:TauFpl", _RANKING, "ranks above the top negatives' mean", 1),
    Builtin("tau-fpl-relaxed", "fpl.methods:Relaxed", f"{_RANKING} tau_train", "a larger top", 2),
    Builtin("patmat", "fpl.methods:PatMat", "reg theta gamma", "ranks above a quantile", 3),
    Builtin("toppush", "fpl.methods:TopPush", _RANKING, "ranks above the top negative"),
    Builtin("cs-svm", "fpl.methods:CsSvm", f"{_HINGE} ratio", "cost-sensitive linear SVM", 4),
    Builtin("cs-svm-native", "fpl.methods:NativeCsSvm", f"{_HINGE} ratio", "with its own bias"),
    Builtin("bs-svm", "fpl.methods:BsSvm", _HINGE, "linear SVM with a shifted bias"),
    Builtin("svm-pauc", "fpl.methods:SvmPauc", "reg max_iter gamma", "SVM for partial AUC"),
    Builtin("lagrangian", "fpl.methods:Lagrangian", "reg max_iter gamma", "a hinge bounds the FPR"),
    Builtin("svm", "fpl.methods:FastPlainSvm", "cost gamma", "the SVM, by our solver"),
    Builtin("libsvm", "fpl.methods:PlainLibSvm", "cost gamma", "the SVM, by LIBSVM"),
]
_OWN = {each.name for each in METHODS}
METHODS += [replace(each, usual=0) for each in KLR_METHODS if each.name not in _OWN]
