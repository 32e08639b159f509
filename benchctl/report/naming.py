"""Name the methods and settings that tables and figures show."""

import re
from typing import Any

import pandas as pd

from benchctl.base.errors import printable
from benchctl.report.declared import Record, columns_of
from benchctl.report.results import Key, rows_by_table

_PATH = re.compile(r"^(?:[^:]*/(?=[^/:]*\.py:)|(?:\w+\.)+(?!py:)\w+:|__main__:)")


def names_of(results: pd.DataFrame) -> dict[str, str]:
    """Name each SPEC by its label, or by itself without folders and packages if that is unique."""
    specs = results["spec"].tolist()
    names = dict(zip(specs, results["name"].tolist()))
    short = {spec: name if name != spec else _PATH.sub("", spec) for spec, name in names.items()}
    if len(set(short.values())) == len(short):
        return short
    return names if len(set(names.values())) == len(names) else {spec: spec for spec in specs}


def head_of(label: str) -> str:
    """Return the method's name, without parameters or whatever else follows a comma."""
    return label.partition(",")[0]


def parts_of(label: str) -> dict[str, str]:
    """Return the parameters that a label shows."""
    return dict(re.findall(r",(\w+)=(.*?)(?=,\w+=|$)", label))


def setting_text(name: str, value: Any) -> str:
    return f"{name}={value:g}" if isinstance(value, float) else printable(f"{name}={value}")


def key_text(key: Key) -> str:
    """Write a data set by its name alone, and any other column with its value."""
    parts = (str(v) if k == "dataset" else setting_text(k, v) for k, v in key.items())
    return ", ".join(parts)


class Titles:
    """A table's title names its data set, and the parts of its setting that vary or are unusual."""

    def __init__(self, results: pd.DataFrame, run: Record) -> None:
        self._columns, keys = columns_of(run), [key for key, _ in rows_by_table(results, run)]
        self._first = keys[0]
        self.varying = [n for n, v in keys[0].items() if any(key[n] != v for key in keys)]

    def __call__(self, key: Key) -> str:
        parts = [
            setting_text(name, value)
            for name, value in key.items()
            if name != "dataset"
            and value not in (None, "")
            and (name in self.varying or value != self._columns[name].usual)
        ]
        return f"{key['dataset']}: {', '.join(parts)}" if parts else key["dataset"]

    def distinguishing(self, key: Key) -> Key:
        """Keep the parts of a key that tell its table from the others, or else its data set."""
        return {name: key[name] for name in self.varying or ["dataset"]}

    def short(self, key: Key) -> str:
        return key_text(self.distinguishing(key))

    def shared(self) -> str:
        """Name what all tables have in common."""
        key = {name: value for name, value in self._first.items() if name not in self.varying}
        return self({"dataset": "several data sets"} | key)
