"""List the built-in methods of `benchctl klr`."""

from benchctl.methods.builtin import Builtin

_CALIBRATED = "cost gamma folds"
_ADAPTIVE = "cost decay kernel rank max_iter"
_BOOSTING = "leaves leaf_rows feature_share rate rounds"

METHODS = [
    Builtin("pla", "klr.methods:Pla", "gamma max_updates", "the perceptron"),
    Builtin("pocket", "klr.methods:Pocket", "gamma max_updates", "the perceptron's best iterate"),
    Builtin("svm-sigmoid", "klr.methods:SvmSigmoid", "cost gamma", "sigmoid of the SVM's score"),
    Builtin("svm-warm", "klr.methods:SvmWarm", "cost gamma", "KLR started from the SVM"),
    Builtin("platt", "klr.calibrated:Platt", _CALIBRATED, "the SVM with Platt's sigmoid", 3),
    Builtin("isotonic", "klr.calibrated:Isotonic", _CALIBRATED, "the SVM with isotonic regression"),
    Builtin("beta", "klr.calibrated:Beta", _CALIBRATED, "the SVM with beta calibration"),
    Builtin("venn-abers", "klr.calibrated:VennAbers", _CALIBRATED, "the SVM with Venn-Abers"),
    Builtin("temperature", "klr.calibrated:Temperature", _CALIBRATED, "the SVM's scores, rescaled"),
    Builtin(
        "calibrated",
        "klr.calibrated:UsersCalibrator",
        f"calibrator {_CALIBRATED}",
        "the SVM with your calibrator",
    ),
    Builtin("constant", "klr.methods:Constant", "", "the classes' shares"),
    Builtin("logistic", "klr.methods:Logistic", "cost max_iter", "linear logistic regression", 4),
    Builtin("klr", "klr.methods:Klr", "cost gamma solver max_iter", "exact KLR", 1),
    Builtin("klr-nystrom", "klr.methods:NystromKlr", "cost gamma rank max_iter", "low-rank KLR", 2),
    Builtin("klr-adaptive", "klr.adaptive:AdaptiveKlr", _ADAPTIVE, "KLR on learnt scales", 5, True),
    Builtin("boosting", "klr.boosting:Boosting", _BOOSTING, "gradient-boosted trees", 6, True),
    Builtin("svm", "klr.methods:FastKernelSvm", "cost gamma", "the SVM, by our solver"),
    Builtin("libsvm", "klr.methods:KernelLibSvm", "cost gamma", "the SVM, by LIBSVM"),
]
