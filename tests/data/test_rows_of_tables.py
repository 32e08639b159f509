"""Each row of a CSV file is read or refused, wherever it stands and however the file arrives."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from benchctl import InputError
from benchctl.data.part import Reading
from benchctl.data.sources import load
from tests.support import piped

ROWS = [f"{k / 4},{k % 2},{k}" for k in range(9)]


@pytest.fixture(params=["file", "pipe"])
def read(request):
    def read(lines, **options):
        Path("t.csv").write_text(text := "\n".join(lines) + "\n")
        with piped(text.encode()) if request.param == "pipe" else nullcontext("t.csv") as path:
            return load("data", Path(path), Reading(label_column="y", **options)).parts[0]

    return read


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([*ROWS, "1,1"], ":11: the row has 2 fields"),
        ([*ROWS, "1,1,1,1"], ":11: the row has 4 fields"),
        (["1,1,1,1", *ROWS, "1,1"], ":2: the row has 4 fields"),
        (['"1",1,1,1', *ROWS, "1,1"], ":2: the row has 4 fields"),
        ([*ROWS, "x,y,z"], ":11: the header is repeated"),
        ([*ROWS, '1,1,"1', *ROWS], ":11: a quote"),
        ([*ROWS, "", ",,", "1,,1"], ":13: column y: the label is missing"),
    ],
)
def test_a_faulty_row_is_refused_with_its_line(read, rows, cause):
    with pytest.raises(InputError, match=cause):
        read(["x,y,z", *rows])


def test_a_very_long_cell_ends_no_check():
    Path("t.csv").write_text("\n".join(["x,y,z", *ROWS, "1,1," + "a" * 200_000, "1,1"]))
    with pytest.raises(InputError, match=":12: the row has 2 fields"):
        load("data", Path("t.csv"), Reading(label_column="y", ignore_column=("z",)))


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        (["0", "1"], "7", [0, 1, 7]),
        (["", "NA"], "0.5", [np.nan, np.nan, 0.5]),
        (["01", "NA"], "more", ["01", "NA", "more"]),
        (["", ""], "true", [np.nan, np.nan, 1]),
    ],
)
def test_a_column_that_shows_little_at_first_is_judged_as_a_whole(
    read, early, late, expected, monkeypatch
):
    monkeypatch.setattr("benchctl.data.text._CHUNK", 2000)
    monkeypatch.setattr("benchctl.data.tables.csv._BLOCK_BYTES", 1)
    monkeypatch.setattr("benchctl.data.tables.csv._COLUMN_BYTES", 1)
    X = read(["x,y", *(f"{x},{k % 2}" for k, x in enumerate(early * 600 + [late] * 600))]).X
    if isinstance(expected[0], str):
        found = np.array(X.categories[0])[X.codes]
    else:
        found = getattr(X, "numbers", X)
    np.testing.assert_array_equal(found[[0, 1, -1], 0], expected)
