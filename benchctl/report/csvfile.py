"""CSV at full precision, in which users' text is never taken for a formula."""

from pathlib import Path

import pandas as pd

from benchctl.errors import InputError, describe

_TEXT = {"dataset", "method", "spec", "status", "message", "params", "scale", "metric", "note"}
_TEXT |= {"topology", "partition", "loss", "kernel", "threshold_rule", "gap_precision"}
_FLAGS = {"cached", "intercept", "shuffle", "regret_is_bound", "over_limit"}
_WHOLE = {
    "repeat",
    "seed",
    "n_train",
    "n_test",
    "n_iter",
    "threads",
    "n",
    "nodes",
    "epochs",
    "delay",
}
_WHOLE |= {"round", "rounds", "floats_sent", "rounds_to_baseline", "degree", "n_basis", "bin"}
_WHOLE |= {"count", "rank", "n_collapsed"}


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
    try:
        frame = pd.read_csv(
            path,
            dtype=dict.fromkeys(_TEXT, str),
            keep_default_na=False,
            na_values=[""],
            float_precision="round_trip",
            encoding="utf-8-sig",
            skipinitialspace=False,
        )
        frame = frame.loc[:, ~frame.columns.str.startswith("Unnamed: ")].dropna(how="all")
        if missing := [name for name in needed if name not in frame]:
            raise InputError(f"it has no column {missing[0]}")
        frame = typed(frame.reset_index(drop=True))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{path}: cannot read it ({describe(error)}); restore it, or run the command again"
        ) from None
    return frame.assign(**{name: frame[name].str.removeprefix("'") for name in _TEXT & set(frame)})
