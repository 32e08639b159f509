"""Columns of ids, times and notes are read with less work than others, and as exactly."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchctl import InputError
from benchctl.data.part import Reading
from benchctl.data.sources import load
from benchctl.data.tables.columns import MAX_CATEGORIES
from benchctl.data.text import count_unquoted

ROWS = [f"{k},{k % 2},note {k}" for k in range(9)]


def read(lines, **options):
    Path("t.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return load("data", Path("t.csv"), Reading(label_column="y", **options))


@pytest.mark.parametrize("length", [0, 1, 63, 64, 65, 128, 1000])
@pytest.mark.parametrize("quote_share", [0.01, 0.3])
def test_separators_are_counted_outside_quotes(length, quote_share):
    rng = np.random.default_rng(length)
    for _ in range(20):
        text = "".join(rng.choice([*'",é'], length, p=[quote_share, 0.5, 0.5 - quote_share]))
        assert count_unquoted(",", text.encode()) == "".join(text.split('"')[::2]).count(",")


def test_an_ignored_column_changes_no_other():
    notes = ["", "é", '"a, b"', '"two\nlines"', '""""', " ", "NA", "1", "x"]
    lines = ["x,note,y", *(f"{k},{note},{k % 2}" for k, note in enumerate(notes)), ",,"]
    [part] = read(lines, ignore_column=("NOTE",)).parts
    assert (part.X.ravel().tolist(), part.y.tolist()) == ([*range(9)], [0, 1] * 4 + [0])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("x,y,note", "t.csv:11: the header is repeated"),
        (",,only a note", "t.csv:11: column y: the label is missing"),
        ("9,1", "t.csv:11: the row has 2 fields"),
        ("9,1,a,b", "t.csv:11: the row has 4 fields"),
    ],
)
def test_an_ignored_column_hides_no_fault(line, cause):
    with pytest.raises(InputError, match=cause):
        read(["x,y,note", *ROWS, line, *ROWS], ignore_column=("note",))


@pytest.mark.parametrize(
    ("first", "last", "cause"),
    [
        ("{}.5", "{}.5", None),
        ("{}.5", "id{}", "'id.*' is not a plain number"),
        ("id{}", "{}.5", "different texts"),
    ],
)
def test_very_many_texts_are_all_numbers_or_refused(first, last, cause):
    n_rows = 2 * MAX_CATEGORIES + 100
    texts = [(first if k < n_rows - 50 else last).format(k) for k in range(n_rows)]
    frame = pd.DataFrame({"x": texts, "y": np.arange(n_rows) % 2})
    if cause:
        with pytest.raises(InputError, match=cause):
            load("data", frame, Reading(label_column="y"))
    else:
        [part] = load("data", frame, Reading(label_column="y")).parts
        assert (part.X.ravel() == np.arange(n_rows) + 0.5).all()


def test_numpys_strings_become_pythons():
    frame = pd.DataFrame({"x": pd.Series([*np.array(["a", "b"])], dtype=object), "y": [0, 1]})
    [part] = load("data", frame, Reading(label_column="y")).parts
    assert repr(part.X.categories) == "[['a', 'b']]"
