"""Compiled blocks of rounds give the very numbers of rounds that are played one by one."""

from pathlib import Path

import pytest

from benchctl import run_online
from benchctl.online.tape import Tape
from tests.support import assert_same_tables, blobs


@pytest.mark.parametrize(
    "options",
    [
        {"topology": ["ring", "star", "complete"]},
        {"method": ["dom", "dom-async", "ad-ftgl,block=3", "ad-ftgl,block=16"]},
        {"constraint": "l1:2", "loss": "logistic", "nodes": 2},
        {"topology": "arcs", "directed": True, "loss": "squared", "epochs": 3},
        {
            "method": [
                *(f"dc-dogd,compress={kind}" for kind in ("none", "rand:0.5", "qsgd:2", "sign")),
                *("dc-do2bd,compress=rand:0.5", "dc-dobd,compress=top:0.5"),
            ],
            "constraint": "l2:2",
            "topology": ["ring", "complete"],
        },
    ],
    ids=str,
)
def test_no_digit_changes(options, monkeypatch):
    Path("arcs").write_text("0 1\n1 2\n2 3\n3 0\n0 2\n")
    given = {"method": "all", "nodes": 4, "tune": 0, "baseline": False, "fresh": True} | options
    played, play = set(), Tape.play
    monkeypatch.setattr(Tape, "play", lambda *all_: played.add(type(all_[1])) or play(*all_))
    monkeypatch.setattr("benchctl.online.rounds._TAPED_FROM", 0)
    monkeypatch.setattr("benchctl.online.rounds._FEWEST_ROUNDS", 2)
    taped = run_online(blobs(150), **given)
    assert len(played) >= 3
    assert "failed" not in set(taped.results.status)
    monkeypatch.setattr("benchctl.online.rounds._TAPED_FROM", 10**9)
    assert_same_tables(taped, run_online(blobs(150), **given))
