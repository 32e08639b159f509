import io
import queue

import pytest

from benchctl.experiment import progress
from benchctl.experiment.schedule import TrialState


class Log(io.TextIOBase):
    def __init__(self):
        self.texts = queue.SimpleQueue()

    def write(self, text):
        self.texts.put(text)

    def wait_for(self, words):
        return next(text for _ in range(5000) if words in (text := self.texts.get(timeout=30)))


@pytest.fixture(autouse=True)
def short_minutes(monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0.01)


def test_a_log_gets_lines_even_while_no_job_ends(monkeypatch):
    monkeypatch.setattr("sys.stderr", log := Log())
    trials = {TrialState(None, None): name for name in ("klr", "libsvm", "libsvm")}
    with progress.progress("klr", trials, quiet=False):
        assert log.wait_for("klr") == "klr: 0 of 3 trials done after 0 min; waiting for klr, libsvm"
        next(iter(trials)).has_ended = True
        assert log.wait_for("1 of 3").endswith("leaves 1 min; waiting for libsvm")


def test_quiet_writes_none(monkeypatch):
    monkeypatch.setattr("sys.stderr", log := Log())
    with (
        progress.progress("klr", {TrialState(None, None): "klr"}, quiet=True),
        pytest.raises(queue.Empty),
    ):
        log.texts.get(timeout=0.1)
