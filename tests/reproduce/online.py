"""DOM against DAOL and DOGD."""

import numpy as np
import pandas as pd

from tests.pages import prose
from tests.reproduce.study import cells, claim, claims, each, markdown, means, span

NETWORK = ["partition", "nodes", "topology"]
BOTH = each("partition", "iid", "label")
ARTICLES_LOG_ERROR = -0.81


def report(study):
    data = study.pick("a9a --repeats=3", "wdbc --repeats=2")
    sizes = each("nodes", *study.pick((10, 100), (4,)))
    shapes = each(
        "topology", *study.pick(("ring", "star", "grid", "random", "complete"), ("ring",))
    )
    strong = each("method", *(f"{name},inv_step=0" for name in ("dom", "daol", "dogd-rda")))
    networks = {
        "tuned": study.run("tuned", data, sizes, BOTH, shapes),
        "untuned": study.run("untuned", data, sizes, BOTH, shapes, "--tune=0"),
        "step 1/(kappa t)": study.run("strong", data, sizes, BOTH, shapes, "--tune=0", strong),
    }
    study.run("ring", data, sizes, BOTH)
    squares = _least_squares(study)
    long = study.run(
        "long", study.pick("a9a", "wdbc"), BOTH, each("kappa", 0.01, 0.1),
        "--epochs=100 --method=dom,inv_step=0 --tune=0 --no-baseline",
    )  # fmt: skip
    faults = study.run(
        "faults", data, BOTH, each("wake", 1, 0.5), each("drop", 0, 0.3), each("delay", 0, 5),
        each("method", "dom-async", "daol"),
    )  # fmt: skip

    yield "## `online`: DOM against DAOL and DOGD"
    yield prose("""From a Chinese article on DOM, and the abstract of Xu, Ling and Ribeiro (2015). A
    case is one network, partition and way of choosing the step, as a mean over repeats. "Tuned"
    gives each method the same budget, and "untuned" uses the defaults.""")
    yield _claims(networks, squares, long)
    yield study.picture("ring", "log_error", "Log-error against rounds, tuned, on a ring")
    yield study.picture("ring", "regret", "Regret against rounds, tuned, on a ring")
    yield "Below, a cell is global regret per sample / test error. The least regret is bold."
    for name, found in networks.items():
        yield f"### Hinge loss, {name}"
        yield _regret_and(found, NETWORK, "error", ".2%")
    yield "### Least squares"
    yield "A cell is global regret per sample / test MSE, with kappa = 0 on a ring of 10."
    for name, found in squares.items():
        yield f"{name.capitalize()}:"
        yield _regret_and(found, ["dataset"], "mse", ".3g")
    yield "### Faults"
    yield "The article leaves asynchronous DOM as future work. Tuned, on a ring of 10:"
    yield _regret_and(faults, ["partition", "wake", "drop", "delay"], "error", ".2%")


def _least_squares(study):
    shared = f"--loss=squared --kappa=0 --repeats={study.pick(5, 1)} --epochs={study.pick(10, 1)}"
    large = each("method", *(f"{name},inv_step=0.1" for name in ("dom", "daol", "dogd")))
    data = study.pick("synthetic-squared housing_scale", "synthetic-squared")
    return {
        "tuned": study.run("squares", data, shared),
        "too large a step": study.run("large-step", data, shared, large, "--tune=0"),
    }


def _learners(found, keys, metric):
    return means(found, keys, metric).drop(columns="libsvm")


def _regret_and(found, keys, metric, form):
    regrets = cells(_learners(found, keys, "regret_per_sample"), ".3g", min, "diverged")
    others = cells(_learners(found, keys, metric), form)
    return markdown((regrets + " / " + others).replace("diverged / ", "diverged"))


def _dom_beside_best_rival(runs, keys, metric):
    """A method that diverged has an infinite value."""
    frames = {name: _learners(found, keys, metric).fillna(np.inf) for name, found in runs.items()}
    pairs = {
        name: pd.DataFrame({"dom": frame["dom"], "rival": frame.drop(columns="dom").min(axis=1)})
        for name, frame in frames.items()
    }
    return pd.concat(pairs, names=["step"])


def _growth(found):
    """DOM's gain in regret over the last tenfold of rounds, over its gain in the tenfold before."""
    curves = found.curves[found.curves["method"] == "dom"]

    def ratio(points):
        regret = points.groupby("round")["regret_global"].mean()
        decades = np.log10(regret.index / regret.index.max())
        earlier, later = np.diff(np.interp([-2, -1, 0], decades, regret))
        return max(later, 0) / max(earlier, 1e-9)

    return curves.groupby(["dataset", "partition", "kappa"], sort=False).apply(ratio)


def _claims(networks, squares, long):
    regret = _dom_beside_best_rival(networks, NETWORK, "regret_global")
    error = _dom_beside_best_rival(networks, NETWORK, "error")
    squared = _dom_beside_best_rival(squares, ["dataset"], "regret_global")
    line = means(networks["tuned"], NETWORK, "log10_error")["libsvm"].mean()
    convex, strong = _growth(squares["tuned"]), _growth(long)
    points = 100 * (error["dom"] - error["rival"])
    ratios = (regret["dom"] / regret["rival"]).groupby(level=["step", "partition"], sort=False)
    return claims(
        claim(
            f"LibSVM's log10 error on a9a is about {ARTICLES_LOG_ERROR}",
            [abs(line - ARTICLES_LOG_ERROR) < 0.01],
            f"{line:.3f}, or {10**line:.2%}",
        ),
        claim(
            "DOM converges faster than DAOL and DOGD (less global regret)",
            regret["dom"] < regret["rival"],
            "DOM's regret over the better rival's: "
            + "; ".join(f"{', '.join(key)} {span(values, '.2g')}" for key, values in ratios),
            ["step", "partition"],
        ),
        claim(
            "DOM has a lower test error than both",
            error["dom"] < error["rival"],
            f"DOM less the better rival: {span(points, '+.1f')} points",
            ["step", "partition"],
        ),
        claim(
            "DOM has less regret on least squares too",
            squared["dom"] < squared["rival"],
            "",
            ["step"],
        ),
        claim(
            "DOM's regret is O(sqrt T) for convex losses",
            convex <= 10**0.5,
            f"On least squares, the last tenfold of rounds adds {span(convex, '.2f')} times the "
            "regret of the tenfold before. sqrt T would give 3.16",
        ),
        claim(
            "It is O(log T) for strongly convex losses",
            strong <= 1.5,
            f"With the step 1/(kappa t) and 100 epochs, that ratio is {span(strong, '.2f')}. "
            "log T would give 1, and up to 1.5 passes; 0 means that the regret fell",
            ["kappa"],
        ),
    )
