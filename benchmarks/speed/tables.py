"""A table of a million rows, against the script that a user would have written."""

import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchctl.base.memory import usable_cores
from benchctl.data.dataset import load_dataset
from benchctl.data.part import Reading
from benchctl.model.preparation import STANDARD_NUMBERS, Preparation
from benchctl.numerics.threads import own_threads
from benchmarks.pages import prose, table
from benchmarks.speed.measure import (
    at_most,
    peak_growth,
    race,
    seconds,
    targets,
    timed,
    watched,
)

SCRIPT = """
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

frame = pd.read_csv("large.csv")
y = frame.pop("label") == "fraud"
X = pd.get_dummies(frame.fillna(frame.mean(numeric_only=True)), dtype=float).to_numpy()
X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, random_state=0)
scaler = StandardScaler().fit(X)
model = LogisticRegression().fit(scaler.transform(X), y)
print(log_loss(y_test, model.predict_proba(scaler.transform(X_test))))
"""
LABEL = "--label-column label --positive fraud --overwrite"
LOGISTIC = "klr --method logistic --no-baseline --tune 0 --save"
ONLINE = "online --no-baseline"
N_ROUNDS = 3


def measure():
    for name, n_rows in (("small", 10**5), ("large", 10**6)):
        mixed(n_rows).to_csv(f"{name}.csv", index=False)
    yield "## A million rows"
    yield from _commands()
    yield from _with_records()
    yield from _reading()


def _lines(size):
    fits = [f"{each} {size}.csv {LABEL} --fresh --quiet --out out" for each in (LOGISTIC, ONLINE)]
    return [fits[0], f"predict out {size}.csv --out scored.csv", fits[1]]


def _seconds(*words):
    run = partial(subprocess.run, [sys.executable, *words], capture_output=True, check=True)
    return timed(run)[0]


def _round(size):
    return [_seconds("-m", "benchctl", *line.split()) for line in _lines(size)]


def _commands():
    # Watching memory takes time from the cores, so those runs are apart. They also compile.
    peaks = [[watched(line).peak_mb for line in _lines(size)] for size in ("small", "large")]
    small, units, rounds = _round("small"), [], []
    for _ in range(N_ROUNDS):
        units.append(_seconds("-c", SCRIPT))
        rounds.append(_round("large"))
    unit, rows = statistics.median(units), []
    for what, runs, tenth, most in zip(
        (LOGISTIC, "predict", ONLINE), zip(*rounds), small, (1, 0.4, 2)
    ):
        elapsed = statistics.median(runs)
        rows.append(at_most(f"`{what}` ({seconds(elapsed)})", elapsed / unit, most, " S"))
        rows.append(at_most("the same, over a tenth of the rows", elapsed / tenth, 12))
    sizes = [
        [f"`{what}`", *(f"{peak:,.0f} MB" for peak in both)]
        for what, *both in zip((LOGISTIC, "predict", ONLINE), *peaks)
    ]
    yield prose(f"""The CSV file has 20 numeric columns, two with gaps, and five of text:
    {Path("large.csv").stat().st_size / 1e6:.0f} MB. S is the time of a script that reads it with
    pandas, one-hot encodes and scales it, and fits and scores scikit-learn's `LogisticRegression`:
    {seconds(unit)}. The commands run on all cores, with nothing cached.""")
    yield targets(*rows)
    yield table(["peak memory", "100,000 rows", "a million"], sizes)


def _with_records():
    rng, frame = np.random.default_rng(1), mixed(10**6)
    times = pd.to_datetime(rng.integers(16 * 10**8, 17 * 10**8, len(frame)), unit="s")
    late = np.where(frame.index < 5000, np.nan, frame.x5)
    frame = frame.assign(order=frame.index.map("A{:08}".format), time=times, x4=(frame.x4 > 0) * 1)
    frame.assign(x5=late, c4=frame.c4 + ", north").to_csv("records.csv", index=False)
    fit, predict, _ = _lines("records")
    lines = [f"{fit} --id-column order --ignore-column time", predict]
    runs = {line: partial(_seconds, "-m", "benchctl", *line.split()) for line in lines}
    fitted, scored = map(seconds, race(runs, N_ROUNDS).values())
    yield prose(f"""With an id for each row, an ignored time, a quoted category, a column of 0 and 1
    and one that begins with gaps, that `klr` takes {fitted}, and `predict` {scored}.""")


def _reading():
    reads = {"pandas": partial(pd.read_csv, "large.csv"), "ours": partial(encoded, "large.csv")}
    times, size = race(reads, N_ROUNDS), reads["pandas"]().memory_usage(deep=True).sum()
    peak = peak_growth(encoded, "small.csv", "large.csv")
    yield prose(f"""From that file to the scaled matrix of all its rows. `pandas.read_csv` alone
    takes {seconds(times["pandas"])} on all cores, and its DataFrame {size / 2**20:,.0f} MB.""")
    yield targets(
        at_most(
            f"time ({seconds(times['ours'])}), over pandas", times["ours"] / times["pandas"], 3
        ),
        at_most("peak memory, over the DataFrame's", peak / size, 3),
    )


def encoded(path):
    dataset, raw = load_dataset(path, path, Reading(positive="fraud", label_column="label"))
    rows = np.arange(len(dataset.y))
    with own_threads(usable_cores()):  # as a worker does for a large fit
        prepare = Preparation.fit(dataset.form, dataset.is_dense, raw, rows, STANDARD_NUMBERS)
        return prepare(raw, rows)


def mixed(n_rows, n_classes=2):
    rng = np.random.default_rng(0)
    weights = rng.standard_normal((20, n_classes)) / 4
    effects = [rng.standard_normal((size, n_classes)) / 3 for size in (3, 5, 8, 12, 30)]
    numbers = rng.standard_normal((n_rows, 20)).round(4)
    scores = numbers @ weights + rng.gumbel(size=(n_rows, n_classes))
    scores[:, 0] += numbers[:, 2] * numbers[:, 3] + 1
    numbers[:, :2][rng.random((n_rows, 2)) < 0.05] = np.nan
    frame = pd.DataFrame(numbers).add_prefix("x")
    for at, effect in enumerate(effects):
        codes = rng.integers(len(effect), size=n_rows)
        scores += effect[codes]
        frame[f"c{at}"] = np.array([f"kind{k}" for k in range(len(effect))])[codes]
    names = ["legit", "fraud", *(f"class{k}" for k in range(2, n_classes))]
    return frame.assign(label=np.array(names)[scores.argmax(axis=1)])
