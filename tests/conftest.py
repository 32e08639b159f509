from contextlib import nullcontext

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from benchctl.experiment.execute import execute
from benchctl.workers.process import JOBS
from tests.support import write_toy


class InProcessEngine:
    """Runs each job at once, in the test's own process."""

    is_local = True

    def __init__(self):
        self._data = {}

    def add(self, dataset, raw):
        self._data[dataset.sha256] = dataset, raw

    def submit(self, task, deliver):
        deliver(execute(task, self._data[task.plan.data]))

    def warm(self, modules):
        pass

    def start_as_copy(self):
        pass

    def close(self):
        pass


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    """Each test has its own working folder and cache, and nowhere to download from."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCHCTL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("BENCHCTL_MIRROR", (tmp_path / "no-mirror").as_uri())
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture(autouse=True)
def _engine(request, monkeypatch):
    """Only a test that is marked `workers` runs its jobs in worker processes."""
    if request.node.get_closest_marker("workers"):
        JOBS.warm(["sklearn.svm", "sklearn.ensemble"])  # once, and not in each worker
    else:
        monkeypatch.setattr("benchctl.runs.run.LocalEngine", InProcessEngine)
        monkeypatch.setattr("benchctl.runs.warming.JOBS", InProcessEngine())


@pytest.fixture(autouse=True)
def _figures(request, monkeypatch):
    """Every test plans its figures, but only one that is marked `figures` or `slow` draws them."""
    if not any(map(request.node.get_closest_marker, ("figures", "slow"))):
        monkeypatch.setattr("benchctl.report.presentation.rendering", lambda *_: nullcontext(dict))
        monkeypatch.setattr("benchctl.runs.warming.warm_drawing", lambda: None)


@pytest.fixture(autouse=True)
def _compiled_reader(monkeypatch):
    """The tests load the compiler anyway, so it repays itself on smaller files."""
    monkeypatch.setattr("benchctl.data.libsvm.reader._COMPILED_ABOVE", 5000)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def toy():
    return write_toy("toy")
