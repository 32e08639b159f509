"""Find the files that an experiment file names. Tables keep the names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Places:
    paths: Mapping[str, str] = field(default_factory=dict)
    roots: Sequence[Path] = ()  # searched first for users' modules

    def of(self, name: str) -> str:
        return self.paths.get(name, name)
