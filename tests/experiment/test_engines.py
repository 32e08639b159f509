import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
import pytest

from benchctl import run_fpl, run_klr, run_online
from tests.support import assert_same_tables, by_spec, wait_until, write_code, write_toy

pytestmark = pytest.mark.workers


@pytest.mark.slow
def test_workers_have_one_blas_thread_and_a_lone_large_fit_has_all():
    write_code(
        "spy.py",
        """
        from threadpoolctl import threadpool_info

        class Spy:
            def fit(self, X, y):
                self.n_iter_ = max(pool["num_threads"] for pool in threadpool_info())
            def predict_proba(self, X):
                return 0.5 + 0 * X[:, 0]
        """,
    )
    data = write_toy("large", n_rows=16_000, n_features=1)
    for repeats, threads in ((1, [2]), (2, [1, 1])):
        rows = run_klr(
            data, method="spy.py:Spy", baseline=False, jobs=2, repeats=repeats, fresh=True
        ).results
        assert list(rows["n_iter"]) == list(rows["threads"]) == threads


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback, in a folder of their own."""
    distributed = pytest.importorskip("distributed")
    (folder := tmp_path / "elsewhere").mkdir()
    with ExitStack() as stack:

        def start(*arguments):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                *local,
                "--scheduler-file",
                "address",
            ]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".") for _ in "12"
        ]
        wait_until(
            lambda: (
                (folder / "address").exists()
                and (folder / "address").read_text().strip().endswith("}")
            )
        )
        address = json.loads((folder / "address").read_text())["address"]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers, folder


WAITS = """
    import os, psutil, time
    from helper import STEP

    class Waits:
        def step(self, t, w, loss, net):
            if os.path.exists("hold"):
                os.rename("hold", f"held-by-{psutil.Process().parent().ppid()}")
                time.sleep(600)
            return net.mix(w) - STEP * loss.subgradient(w)
"""


@pytest.mark.slow
def test_a_cluster_gives_the_serial_tables_even_if_it_loses_a_worker(toy, cluster):
    address, workers, folder = cluster
    for run, options in ((run_klr, {}), (run_fpl, {"tau": 0.2, "method": "patmat"})):
        serial = run(toy, tune=2, jobs=1, **options)
        assert_same_tables(run(toy, tune=2, scheduler=address, fresh=True, **options), serial)

    write_code("mine/waits.py", WAITS)
    write_code("mine/helper.py", "STEP = 0.1")
    options = {"method": ["mine/waits.py:Waits", "dom"], "repeats": 3, "tune": 2}
    serial = run_online(toy, jobs=1, **options)
    (folder / "hold").touch()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_online, toy, scheduler=address, fresh=True, **options)
        wait_until(lambda: list(folder.glob("held-by-*")))
        shutil.rmtree("mine")  # the workers have no use for our disk
        Path(toy).unlink()
        [holder] = (w for w in workers if (folder / f"held-by-{w.pid}").exists())
        holder.kill()
        found = running.result(timeout=200)
    assert_same_tables(found, serial)
    assert (by_spec(found)["status"] == "ok").all()


@pytest.mark.slow
def test_a_cluster_gives_the_local_tables_for_many_classes(cluster):
    rng = np.random.default_rng(0)
    y = np.arange(240) % 4
    data = rng.normal(size=(240, 3)) + np.eye(4, 3)[y] * 2, y
    given = {"method": ["klr", "platt", "temperature", "boosting"], "tune": 2, "fresh": True}
    remote = run_klr(data, scheduler=cluster[0], **given)
    assert set(remote.results.status) == {"ok"}
    assert_same_tables(remote, run_klr(data, **given))


def test_a_large_worker_does_not_outlive_its_run(toy, monkeypatch):
    def workers():
        return [each for child in psutil.Process().children() for each in child.children()]

    given = {"method": "logistic", "tune": 0, "baseline": False, "fresh": True, "jobs": 1}
    run_klr(toy, **given)
    n_waiting = len(workers())
    monkeypatch.setattr("benchctl.experiment.engine._MOST_SPARE_BYTES", 0)
    run_klr(toy, **given)
    assert len(workers()) == n_waiting - 1
