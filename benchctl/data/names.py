"""Decide what the tables call a data file."""

import os
from pathlib import Path


def dataset_name(source: str | os.PathLike[str]) -> str:
    path = Path(source)
    return path.stem if path.suffix.lower() in (".gz", ".bz2", ".xz") else path.name
