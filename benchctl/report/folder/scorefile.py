"""Store every trial's exact test scores and labels in scores.npz, each distinct array once.

Its member `index` is JSON: for each trial its identity, threshold and kind of score, and for each
of its arrays a member's name, a start and a length. The members are named for their type.
"""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchctl.base.arrays import Array
from benchctl.base.errors import InputError, describe
from benchctl.model.scored import Scored
from benchctl.report.declared import identity
from benchctl.report.results import Results, row_keys

SCORES = "scores.npz"
_NARROW_TYPES = (np.int8, np.int16, np.int32, np.float32)


def _digest(values: Array) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(values).data).digest() + values.dtype.str.encode()


class _Pool:
    def __init__(self) -> None:
        self._places: dict[bytes, tuple[str, int, int]] = {}
        self._parts: dict[str, list[Array]] = {}
        self._sizes: dict[str, int] = {}

    def add(self, values: Array) -> tuple[str, int, int]:
        if (key := _digest(values)) not in self._places:
            narrow = _narrowed(values)
            start = self._sizes.get(name := narrow.dtype.name, 0)
            self._parts.setdefault(name, []).append(narrow)
            self._sizes[name] = start + len(narrow)
            self._places[key] = name, start, len(narrow)
        return self._places[key]

    def members(self) -> dict[str, Any]:
        return {name: np.concatenate(parts) for name, parts in self._parts.items()}


def _narrowed(values: Array) -> Array:
    """Convert an array to the smallest type that loses nothing."""
    with np.errstate(all="ignore"):
        for kind in _NARROW_TYPES:
            if all(np.array_equal(part.astype(kind), part) for part in (values[:8], values)):
                return values.astype(kind)
    return values


def write_scores(found: Results, path: Path) -> None:
    pool, names = _Pool(), identity(found.run)
    trials = [
        {
            "trial": key,
            "threshold": float(scored.threshold),
            "is_log_odds": bool(scored.is_log_odds),
            "rows": pool.add(np.asarray(scored.rows)),
            "y": pool.add(scored.y),
            "groups": None if scored.groups is None else pool.add(scored.groups),
            "scores": pool.add(scored.scores.ravel()),
            "n_classes": scored.n_classes,
            "row_losses": {name: pool.add(losses) for name, losses in scored.row_losses.items()},
            "draws": {name: pool.add(draws) for name, draws in scored.draws.items()},
        }
        for key, scored in zip(row_keys(found.results, names), found.scores)
        if scored is not None
    ]
    index = json.dumps({"identity": names, "trials": trials}, separators=(",", ":"))
    with path.open("wb") as file:
        np.savez(file, index=np.frombuffer(index.encode(), np.uint8), **pool.members())


def read_scores(path: Path, results: pd.DataFrame) -> list[Scored | None]:
    """Read the scores of each row of `results`, in whatever order a spreadsheet has left them."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            members = dict(stored)
        index = json.loads(members.pop("index").tobytes())
        trials = {tuple(trial["trial"]): trial for trial in index["trials"]}

        @cache  # trials share their labels and rows, which are then held once
        def array(name: str, start: int, length: int, kind: type = np.float64) -> Array:
            return members[name][start : start + length].astype(kind)

        return [
            _scored(trials[key], array) if key in trials else None
            for key in row_keys(results, index["identity"])
        ]
    except MemoryError:
        raise
    except Exception as error:  # damaged in any of the ways that a zip file can be
        raise InputError(
            f"{path}: cannot read it ({describe(error)}); restore it, or run the command again"
        ) from None


def _scored(trial: dict[str, Any], array: Callable[..., Array]) -> Scored:
    k = trial.get("n_classes", 2)
    return Scored(
        y=array(*trial["y"]),
        scores=array(*trial["scores"]).reshape((-1, k) if k > 2 else -1),
        threshold=trial["threshold"],
        is_log_odds=trial["is_log_odds"],
        rows=array(*trial["rows"], np.int64),
        groups=trial["groups"] and array(*trial["groups"], np.int64),
        row_losses={name: array(*place) for name, place in trial["row_losses"].items()},
        draws={name: array(*place) for name, place in trial.get("draws", {}).items()},
    )
