"""Write and amend a folder's experiment.toml."""

import os
import tomllib
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import Any

import tomli_w

EXPERIMENT = "experiment.toml"
_LISTS_OF_TABLES = ("data", "figure", "table")


def experiment_text(content: dict[str, Any], preamble: str) -> bytes:
    """Write each data set, figure and table as a block, to which a user can add a line."""
    lists = {key: content[key] for key in _LISTS_OF_TABLES if _are_tables(content.get(key))}
    blocks = [
        tomli_w.dumps({key: each}).replace(f"[{key}]\n", f"[[{key}]]\n", 1)
        for key, tables in lists.items()
        for each in tables
    ]
    rest = tomli_w.dumps({key: value for key, value in content.items() if key not in lists})
    return "\n".join([preamble + rest, *blocks]).encode(errors="replace")


def _are_tables(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def amended(file: Path, change: Callable[[dict[str, Any]], dict[str, Any]]) -> bytes:
    """Return the file with the keys that `change` gives. Its opening comment stays."""
    text = file.read_text("utf-8-sig")
    comment = "".join(takewhile(lambda line: line.startswith("#"), text.splitlines(True)))
    content = tomllib.loads(text)
    return experiment_text(content | change(content), comment)


def move_paths(file: Path) -> None:
    """Mend the paths of a file that is now two folders deeper, as they are relative to it."""

    def change(content: dict[str, Any]) -> dict[str, Any]:
        names, folder = content.get("names", {}), file.parents[3]

        def moved(path: Any) -> Any:
            if isinstance(path, list):
                return list(map(moved, path))
            if isinstance(path, dict):
                return path | {key: moved(path[key]) for key in ("path", "test") if key in path}
            is_file = path in names or "/" in path or (folder / path).exists()
            if os.path.isabs(path) or not is_file:
                return path
            names[f"../../{path}"] = names.pop(path, path)
            return f"../../{path}"

        keys = content.keys() & {"data", "test", "topology"}
        return {key: moved(content[key]) for key in keys} | {"names": names}

    file.write_bytes(amended(file, change))
