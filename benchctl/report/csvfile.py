"""CSV at full precision, in which users' text is never taken for a formula."""

from pathlib import Path

import pandas as pd

from benchctl.domains import one_of
from benchctl.errors import InputError, describe

_TEXT = {"dataset", "method", "spec", "status", "message", "params", "scale", "metric", "note"}
_TEXT |= {"topology", "partition", "loss", "kernel", "threshold_rule", "gap_precision"}
_FLAGS = {"cached", "intercept", "shuffle", "regret_is_bound", "over_limit"}
_WHOLE = {"repeat", "seed", "n_train", "n_test", "n_iter", "threads", "n", "nodes", "epochs"}
_WHOLE |= {"delay", "round", "rounds", "floats_sent", "rounds_to_baseline", "degree", "n_basis"}
_WHOLE |= {"bin", "count", "rank", "n_collapsed"}


def typed(frame: pd.DataFrame) -> pd.DataFrame:
    """One type for each column, whether it was computed or read, and whatever it lacks."""
    return pd.DataFrame({name: _typed(name, frame[name]) for name in frame})


def _typed(name: str, column: pd.Series) -> pd.Series:
    if name in _TEXT:
        return column.astype(object).where(column.notna(), "").astype(str)
    if name in _FLAGS:
        return column.astype("boolean" if column.isna().any() else bool)
    if name in _WHOLE:
        return column.astype("Int64" if column.isna().any() else int)
    return column.astype(float)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would evaluate gets a leading apostrophe, as does an apostrophe."""
    guarded = {
        name: frame[name].str.replace(r"^(\s*[=+\-@]|')", r"'\1", regex=True)
        for name in _TEXT & set(frame)
    }
    frame.assign(**guarded).to_csv(path, index=False, lineterminator="\n", encoding="utf-8")


def read_csv(path: Path, needed: list[str]) -> pd.DataFrame:
    """Cells are read as text, since pandas' own parser does not give back every float exactly."""
    try:
        cells = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
        cells = cells.loc[(cells != "").any(axis=1), ~cells.columns.str.startswith("Unnamed: ")]
        if missing := [name for name in needed if name not in cells]:
            raise InputError(f"it has no column {missing[0]}")
        values = {name: [_parsed(name, cell) for cell in cells[name]] for name in cells}
        return typed(pd.DataFrame(values, dtype=object))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{path}: cannot read it ({describe(error)}); restore it, or run the command again"
        ) from None


def _parsed(name: str, cell: str) -> str | float | None:
    if name in _TEXT:
        return cell.removeprefix("'")
    if not cell:
        if name == "cached":  # the last column, and never empty
            raise InputError("a row is cut short")
        return None
    if name in _FLAGS:
        return one_of("true", "false").check(name, cell.lower()) == "true"
    return int(cell) if name in _WHOLE and cell.isdecimal() else float(cell)
