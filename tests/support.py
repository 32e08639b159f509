"""What tests in several folders need."""

import os
import subprocess
import sys
import textwrap
import time
import tracemalloc
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
import typer.main
import typer.testing
from pandas.testing import assert_frame_equal
from sklearn.datasets import dump_svmlight_file
from typer.testing import CliRunner

from benchctl import load_libsvm
from benchctl.cli.app import app

ROOT = Path(__file__).parents[1]
BENCHCTL = [sys.executable, "-m", "benchctl"]

if os.environ.get("BENCHCTL_DATA"):  # tests change folder
    os.environ["BENCHCTL_DATA"] = os.path.abspath(os.environ["BENCHCTL_DATA"])


def builtins_of(family):
    """The classes of the built-in methods that need no class of the user's, by name."""
    listed = import_module(f"benchctl.{family}.listing").METHODS
    classes = {each.name: resolve_name(f"benchctl.{each.target}") for each in listed}
    return {name: cls for name, cls in classes.items() if "calibrator" not in cls.domains}


def real_file(name):
    """A bundled file, or one in $BENCHCTL_DATA; without it the test is skipped."""
    for folder in filter(None, [ROOT / "datasets", os.environ.get("BENCHCTL_DATA")]):
        if (path := Path(folder, name)).is_file():
            return path
    return pytest.skip(f"{name} is not in $BENCHCTL_DATA")


@cache
def real(*names):
    return load_libsvm(*map(real_file, names))


def blobs(n_rows=240, n_features=5, seed=0, distance=2.0):
    """Unit Gaussians whose means are `distance` apart; two fifths are positive."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.resize([1.0, -1.0, 1.0, -1.0, -1.0], n_rows))
    X = rng.standard_normal((n_rows, n_features))
    X[:, 0] += distance * (y > 0)
    return X, y


def write_rows(path, X, y):
    dump_svmlight_file(X, y, str(path), zero_based=False)
    return str(path)


def write_toy(path, **shape):
    return write_rows(path, *blobs(**shape))


def write_code(path, source):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(textwrap.dedent(source))


# typer would build all commands anew for each call, which is most of a refusal's time.
typer.testing._get_command = cache(typer.main.get_command)


def invoke(*arguments):
    """The command line in this process, which saves seconds of imports."""
    return CliRunner().invoke(
        app, [str(argument) for argument in arguments], catch_exceptions=False
    )


def shell(*arguments, before=(), **options):
    command = [*before, *BENCHCTL, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


def traced_peak(work):
    """The most bytes that this call holds at once."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


def assert_same_rows(one, other, exact=True):
    varying = ["fit_seconds", "tune_seconds", "cached", "threads", "seconds"]
    one, other = (
        f.drop(columns=varying, errors="ignore").reset_index(drop=True) for f in (one, other)
    )
    assert_frame_equal(one, other, check_exact=exact, **({} if exact else {"rtol": 1e-11}))


def assert_same_tables(one, other, exact=True):
    for name in ("results", "summary", "curves"):
        assert_same_rows(getattr(one, name), getattr(other, name), exact)


def by_spec(found):
    return found.results.set_index("spec")


INPUTS = ROOT / "tests" / "inputs"


def rows_on_input(run, train, test=None, **options):
    return by_spec(run(INPUTS / train, test=test and INPUTS / test, **options))


@contextmanager
def piped(content):
    """A path that can be read once. The content must fit in the pipe's buffer."""
    out, into = os.pipe()
    os.write(into, content)
    os.close(into)
    try:
        yield f"/dev/fd/{out}"
    finally:
        os.close(out)
