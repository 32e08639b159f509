"""A request holds what a command asks for. This module loads no numerical library."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchctl.base.places import Places
from benchctl.options import Options
from benchctl.report.views import View


@dataclass(frozen=True)
class Request:
    family: str
    data: Sequence[Any]
    options: Options
    places: Places = field(default_factory=Places)
    own_file: Path | None = None  # the experiment file, which is never overwritten
    hashes: dict[str, str] = field(default_factory=dict)  # what that expects of each data set
    # The options that differ for a data set, by its entry in `data`.
    data_options: dict[str, dict[str, Any]] = field(default_factory=dict)
    views: Sequence[View] = ()
    company: Sequence[str] = ()  # the methods of the file's other runs, which share the colours

    def options_of(self, source: str) -> Options:
        return replace(self.options, **self.data_options.get(source, {}))

    def into(self, folder: Path) -> "Request":
        return replace(self, options=replace(self.options, out=str(folder)))
