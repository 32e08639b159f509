"""List the built-in methods of `benchctl online`."""

from benchctl.methods.builtin import Builtin

_STEP = "inv_step power mu"
_CHOCO = f"{_STEP} compress gamma"
_ADMM, _GRADIENT = "online.methods.admm", "online.methods.gradient"
_DUAL, _EXACT = "online.methods.dual_averaging", "online.methods.corrected"
_FEW_BITS, _BATCH = "online.methods.compressed", "online.methods.batch"

METHODS = [
    Builtin("dom", f"{_ADMM}:Dom", f"{_STEP} theta penalty", "decentralised online ADMM", 1),
    Builtin("dom-async", f"{_ADMM}:AsyncDom", f"{_STEP} penalty", "DOM for faulty networks"),
    Builtin("daol", f"{_GRADIENT}:Daol", _STEP, "average, then a gradient step", 2),
    Builtin("dogd", f"{_DUAL}:Dogd", "inv_step power", "dual averaging", 3),
    Builtin("dogd-rda", f"{_DUAL}:RegularisedDogd", _STEP, "regularised dual averaging"),
    Builtin("dogd-epoch", f"{_GRADIENT}:EpochDogd", "inv_step first_epoch", "a halving step"),
    Builtin("gt", f"{_GRADIENT}:GradientTracking", _STEP, "gradient tracking"),
    Builtin("atc", f"{_GRADIENT}:AdaptThenCombine", _STEP, "a gradient step, then average"),
    Builtin("central", f"{_GRADIENT}:Central", _STEP, "what a server could do"),
    Builtin("local", f"{_GRADIENT}:Local", _STEP, "no communication"),
    Builtin("dom-linear", f"{_EXACT}:LinearDom", f"{_STEP} dual", "DOM with a gradient step"),
    Builtin("nids", f"{_EXACT}:Nids", f"{_STEP} mixing dual", "exact diffusion"),
    Builtin("ad-ftgl", f"{_DUAL}:AdFtgl", f"{_STEP} block theta", "accelerated gossip, in blocks"),
    Builtin("docg", f"{_DUAL}:Docg", "inv_step", "conditional gradient, in a ball"),
    Builtin("push", f"{_GRADIENT}:Push", _STEP, "subgradient-push, for directed graphs"),
    Builtin("dc-dogd", f"{_FEW_BITS}:DcDogd", _CHOCO, "compressed differences"),
    Builtin("dc-dobd", f"{_FEW_BITS}:OnePoint", f"{_CHOCO} delta", "one-point bandit, in a ball"),
    Builtin("dc-do2bd", f"{_FEW_BITS}:TwoPoint", f"{_CHOCO} delta", "two-point bandit"),
    Builtin("svm", f"{_BATCH}:FastLinearSvm", "", "the linear SVM, by our solver"),
    Builtin("libsvm", f"{_BATCH}:LinearLibSvm", "", "the linear SVM, by LIBSVM"),
]
