import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from tests.support import write_toy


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


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def toy():
    return write_toy("toy")
