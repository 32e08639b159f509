"""A run that is short of memory stops the process that draws, and no figure is lost by that."""

import signal
from pathlib import Path

import pytest

from benchctl import run_klr
from benchctl.report.figures import render
from benchctl.report.figures.chart import Axis, Chart, Panel, Series, Style

pytestmark = [pytest.mark.slow, pytest.mark.figures]


def test_a_tight_run_draws_its_figures_also_where_sigterm_is_ignored(toy):
    render.stop_drawing()
    usual = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    try:
        run_klr(toy, method="logistic", baseline=False, tune=0, max_memory="600M", out="out")
    finally:
        signal.signal(signal.SIGTERM, usual)
    assert Path("out/roc.png").stat().st_size


def test_it_is_not_stopped_while_it_draws():
    line = Series("", Style("#000000"), (0.0, 1.0), (0.0, 1.0))
    chart = Chart((Panel("", Axis("x"), Axis("y"), (line,)),))
    with render.rendering({"a": chart}, 1) as wait:
        wait()
        server = render._SERVER._running
        render.stop_drawing()
        assert render._SERVER._running is server
    render.stop_drawing()
    assert render._SERVER._running is None
