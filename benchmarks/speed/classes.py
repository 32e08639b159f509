"""More than two classes, against upstream LIBSVM and scikit-learn's LogisticRegression."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from libsvm import svmutil
from scipy.special import log_softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MaxAbsScaler

from benchctl import KernelLogisticRegression, load_model
from benchmarks.pages import prose
from benchmarks.speed.measure import (
    at_least,
    at_most,
    benchctl,
    data,
    peak_growth,
    race,
    seconds,
    targets,
    timed,
)

SETS = [("satimage.scale", 16, 1), ("letter.scale", 16, 4)]


def measure():
    yield "## More than two classes"
    yield prose("""Our times are `fit_seconds` of `benchctl klr --scale none --jobs 1
    --baseline-solver fast`, with C = 16 and the published gamma. news20 is scaled by `maxabs`, as
    by default, at C = 1;
    scikit-learn's L-BFGS gets the loosest tolerance at which its objective comes
    within 1e-5 of ours.""")
    yield targets(*(row for each in SETS for row in _against_libsvm(*each)), _news20(), _memory())


def _ours(line):
    benchctl(f"klr {line} --jobs 1 --baseline-solver fast --no-plots --overwrite --save")
    rows = pd.read_csv("out/results.csv").set_index("method")
    assert (rows.status == "ok").all()
    return rows


def _against_libsvm(name, cost, gamma):
    X, y, X_test, _ = data(name)
    flags = f"{name} -c {cost} -g {gamma} --scale none --method svm --method platt --method klr"
    _ours(f"{flags} --train-rows 3000")  # compiles
    n_runs = 3 if len(y) < 10_000 else 1
    runs = pd.concat([_ours(f"{flags} --fresh").fit_seconds for _ in range(n_runs)], axis=1)
    ours, problem = runs.median(axis=1), svmutil.svm_problem(y, X)
    train = partial(svmutil.svm_train, problem)
    rivals = [
        [timed(partial(train, f"-q -b {b} -c {cost} -g {gamma}")) for _ in range(n_runs)]
        for b in (0, 1)
    ]
    plain, coupled = (np.median([elapsed for elapsed, _ in each]) for each in rivals)
    model = rivals[0][0][1]
    saved = load_model("out", "svm")
    scoring = race({"ours": partial(saved.predict, X_test)}, 3)["ours"]
    theirs = timed(lambda: svmutil.svm_predict([], X_test, model, "-q"))[0]
    for what, own, rival, target in [
        ("`svm` over LIBSVM", ours["svm"], plain, 3),
        ("`platt` over LIBSVM with `-b 1`", ours["platt"], coupled, 5),
        ("`klr` over LIBSVM with `-b 1`", ours["klr"], coupled, 2),
        ("scoring the test rows over LIBSVM", scoring, theirs, 8),
    ][: 4 if name == SETS[-1][0] else 3]:
        yield at_least(
            f"{name}, {what}: {seconds(own)} against {seconds(rival)}", rival / own, target
        )


def _news20():
    ours = _ours("news20 --all-classes -c 1 --method logistic --no-baseline").loc["logistic"]
    X, y, *_ = data("news20")
    X, own = MaxAbsScaler().fit_transform(X), np.unique(y, return_inverse=True)[1]
    for tol in (1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 1e-7):
        with warnings.catch_warnings(action="ignore"):
            theirs, model = timed(partial(LogisticRegression(tol=tol, max_iter=5000).fit, X, y))
        losses = -log_softmax(model.decision_function(X), axis=1)[np.arange(len(y)), own]
        if losses.sum() + (model.coef_**2).sum() / 2 <= ours.objective * (1 + 1e-5):
            break
    what = "news20, `logistic` over scikit-learn's: "
    what += f"{seconds(ours.fit_seconds)} against {seconds(theirs)}"
    return at_least(what, theirs / ours.fit_seconds, 1.5)


def _fit_letter(n_rows):
    X, y, *_ = data("letter.scale")
    with warnings.catch_warnings(action="ignore"):  # its memory has peaked by then
        KernelLogisticRegression(16, gamma=4, max_iter=14).fit(X[:n_rows].toarray(), y[:n_rows])


def _memory():
    half, whole = (peak_growth(_fit_letter, 2000, n_rows) for n_rows in (7500, 15_000))
    return at_most(
        f"letter.scale, `klr`'s memory ({whole / 2**20:.0f} MB) over that for half the rows",
        whole / half,
        2.2,
    )
