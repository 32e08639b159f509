import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from benchctl import InputError, load_model, run_fpl, run_klr, run_online
from benchctl.data.dataset import load_dataset
from benchctl.data.part import Reading
from tests.data.transactions import COLUMNS, transactions
from tests.support import assert_same_rows, blobs, invoke, write_rows

QUICK = {"method": "logistic", "tune": 0, "baseline": False, "plots": False}
PLAIN = COLUMNS | QUICK | {"ignore_column": ["customer", "day"]}
FRAME = transactions()
TEXT = FRAME.to_csv(index=False)
SAVED = {
    "t.csv": lambda path: FRAME.to_csv(path, index=False, sep=";", decimal=","),
    "t.tsv": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "t.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "t.parquet": lambda path: FRAME.to_parquet(path),
    "quoted.csv": lambda path: FRAME.to_csv(path, index=False, quoting=csv.QUOTE_ALL),
    "excel.csv": lambda path: path.write_text(TEXT + ",,,,,\n\n", "utf-8-sig", newline="\r\n"),
    "names.csv": lambda path: path.write_text(TEXT.replace(",label", ", Label ", 1), "utf-8"),
}


def numbers(found):
    return found.results.drop(columns="dataset")


@pytest.mark.parametrize("run", [run_online, run_klr, run_fpl])
def test_numbers_give_the_same_results_in_every_form(run):
    X, y = blobs()
    X = X.round(6)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    frame.to_csv("rows.csv", index=False)
    expected = numbers(run(write_rows("rows", X, y), tune=0))
    for data in ("rows.csv", frame):
        found = run(data, label_column="y", tune=0)
        for_tables = found.results.method.isin(["klr-adaptive", "boosting"])
        assert_same_rows(numbers(found)[~for_tables.to_numpy()].astype(expected.dtypes), expected)
    for data in ((X, y), (sparse.csr_array(X), y)):
        assert_same_rows(numbers(run(data, tune=0)), expected)


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_files_result(name):
    SAVED[name](Path(name))
    assert_same_rows(numbers(run_klr(name, **PLAIN)), numbers(run_klr(FRAME, **PLAIN)))


def with_cell(column, value, row=5):
    frame = FRAME.astype({column: object})
    frame.loc[row, column] = value
    return frame.to_csv(index=False).encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"a,b,c,d,e,f,g,h,i\n{TEXT}".encode(), "as wide as a header"),
        (TEXT.replace("country", "amount", 1).encode(), "amount"),
        (TEXT.encode("cp1252"), "UTF-8"),
        (TEXT.encode("utf-16"), "UTF-"),
        (with_cell("amount", "unknown"), r":7:.*unknown"),
        (with_cell("amount", "1,234"), r":7:.*1,234"),
        (with_cell("label", ""), r":7:.*label"),
    ],
    ids=["two headers", "repeated name", "cp1252", "utf-16", "stray word", "thousands", "no label"],
)
def test_what_is_ambiguous_is_refused_with_its_place_and_cause(content, cause):
    Path("t.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"t\.csv.*{cause}"):
        run_klr("t.csv", **PLAIN)


def test_a_day_and_month_that_could_be_swapped_are_refused():
    FRAME.assign(day=[f"0{1 + i % 9}/0{1 + i % 7}/2025" for i in range(400)]).to_csv("t.csv")
    with pytest.raises(InputError, match="month"):
        run_klr("t.csv", **COLUMNS, **QUICK, time_column="day")


def test_a_table_without_the_flag_lists_its_columns():
    Path("t.csv").write_text(TEXT, "utf-8")
    with pytest.raises(InputError, match=r"--label-column.*amount"):
        run_klr("t.csv")
    with pytest.raises(InputError, match="--positive"):
        run_klr("t.csv", label_column="label", ignore_column=["id", "day"])


def test_predict_matches_columns_by_name_and_keeps_ids_as_written():
    run_klr(FRAME, save=True, out="run", **PLAIN)
    new = transactions(30, seed=1).assign(extra=1)
    new.loc[:2, "id"] = ["007", "1234567890123456789", "=1+1"]
    new.loc[3, "country"] = "XX"
    new.drop(columns=["label", "day"]).iloc[:, ::-1].to_csv("new.csv", index=False)
    ended = invoke("predict", "run", "new.csv")
    scored = pd.read_csv(io.StringIO(ended.stdout), dtype={"id": str})
    assert list(scored.id[:3]) == ["007", "1234567890123456789", "'=1+1"]
    assert "XX" in ended.stderr
    np.testing.assert_allclose(scored.probability, load_model("run").predict_proba(new)[:, 1])
    with pytest.raises(InputError, match="amount"):
        load_model("run").predict(new.drop(columns="amount"))


def test_the_encoding_is_learnt_from_training_rows_alone():
    test = transactions(100, seed=1)
    odd = test.copy()
    odd.loc[50:, ["amount", "country"]] = [1e6, "XX"]
    one, other = (run_klr(FRAME, test=rows, save=True, **PLAIN).predictions for rows in (test, odd))
    np.testing.assert_allclose(one.score[:50], other.score[:50], rtol=1e-12)


def test_a_column_with_too_many_categories_is_refused():
    frame = transactions(24_000).assign(note=lambda rows: "n" + (rows.index // 2).astype(str))
    with pytest.raises(InputError, match=r"note.*--ignore-column"):
        run_klr(frame, **PLAIN)


def test_info_describes_a_table():
    Path("t.csv").write_text(TEXT, "utf-8")
    flags = ["--label-column=label", "--ignore-column=day", "--id-column=id"]
    assert "fraud" in invoke("datasets", "info", "t.csv", *flags).stdout


def test_numbers_are_read_bit_for_bit(rng):
    values = rng.standard_normal(2000) * 10.0 ** rng.integers(-30, 30, 2000)
    pd.DataFrame({"x": values, "y": np.arange(2000) % 2}).to_csv("t.csv", index=False)
    read = load_dataset("t", "t.csv", Reading(label_column="y"))[1]
    np.testing.assert_array_equal(read.ravel(), values)


@pytest.mark.parametrize("block_bytes", [1, 2**23])
def test_a_cell_is_judged_alike_in_any_row_of_a_numeric_column(block_bytes, monkeypatch):
    monkeypatch.setattr("benchctl.data.text._CHUNK", 15_000)
    monkeypatch.setattr("benchctl.data.tables.csv._BLOCK_BYTES", block_bytes)
    monkeypatch.setattr("benchctl.data.tables.csv._COLUMN_BYTES", 1)

    def read(cell, row):
        cells = [cell if n == row else n % 70 / 4 for n in range(5000)]
        Path("t.csv").write_text(
            "x,y\n" + "".join(f"{x},{n % 3 % 2}\n" for n, x in enumerate(cells))
        )
        return load_dataset("t", "t.csv", Reading(label_column="y", decimal="."))[1][row, 0]

    for row in (5, 4500):
        for cell, value in [('"1,234.50"', 1234.5), ("\u22123", -3), ("1" + "0" * 25, 1e25)]:
            assert read(cell, row) == value
        for cell in ("unknown", "$30", "true"):
            with pytest.raises(InputError, match=f"t.csv:{row + 2}: column x: .* not a plain"):
                read(cell, row)


@pytest.mark.parametrize("stray", ["", 'a 5" nail'])
def test_blocks_that_end_inside_a_quoted_cell_lose_no_row(stray, monkeypatch):
    cells = [stray, *['"one\ntwo\nthree"', "four"] * 3000]
    rows = (f"{number % 7 / 4},{cell},{number % 3 % 2}\n" for number, cell in enumerate(cells))
    Path("t.csv").write_text("x,note,y\n" + "".join(rows))
    whole = load_dataset("t", "t.csv", reading := Reading(label_column="y"))[0]
    monkeypatch.setattr("benchctl.data.text._CHUNK", 1001)
    monkeypatch.setattr("benchctl.data.tables.csv._BLOCK_BYTES", 1)
    monkeypatch.setattr("benchctl.data.tables.csv._COLUMN_BYTES", 1)
    assert len(whole.y) == 6001
    assert load_dataset("t", "t.csv", reading)[0].sha256 == whole.sha256
