"""The CSV writer against Python's own reader."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from benchctl.report.folder.csvfile import _guarded, csv_bytes


@pytest.mark.parametrize("n_rows", [1, 30, 51_000])
def test_cells_of_any_length_read_back_exactly(n_rows, rng):
    numbers = rng.standard_normal(n_rows) * 10.0 ** rng.integers(-300, 300, n_rows)
    numbers[::7] = np.nan
    texts = rng.choice(np.array(["", "a,b", 'say "é"', "two\nlines", "x" * 500], object), n_rows)
    frame = pd.DataFrame({"row": np.arange(n_rows) - 5, "text": texts, "same": "s", "x": numbers})
    header, *rows = csv.reader(io.StringIO(csv_bytes(frame, {}).decode()))
    assert header == list(frame)
    assert [row[:3] for row in rows] == [[str(i - 5), text, "s"] for i, text in enumerate(texts)]
    np.testing.assert_array_equal([float(row[3] or "nan") for row in rows], numbers)


@pytest.mark.parametrize(
    "odd", ["a", "é", "=1", "-x", "-1", "@a", " a", "'=", "''", 'a"', "a,b", "a\nb"]
)
def test_one_odd_text_among_plain_ones_is_written_as_it_is_alone(odd):
    def written(*texts):
        return csv_bytes(pd.DataFrame({"id": texts}), {}).removeprefix(b"id\n")

    line = f"{_guarded(odd)}\n".encode()
    assert written("a1", odd, "b2") == b"a1\n" + line + b"b2\n"
