"""Turn dataclasses into JSON and plain arrays and back, so that nothing needs a pickle."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from benchctl.base.arrays import Array


def pack(value: Any, name_of: Callable[[type], str]) -> tuple[Any, dict[str, Array]]:
    """Split a value into a tree for JSON and the arrays that it names. `name_of` names a class."""
    arrays: dict[str, Array] = {}

    def tree(part: Any) -> Any:
        if isinstance(part, np.generic):
            return part.item()
        if part is None or isinstance(part, bool | int | float | str):
            return part
        if isinstance(part, list):
            return [tree(item) for item in part]
        if isinstance(part, tuple):
            return {"tuple": [tree(item) for item in part]}
        if isinstance(part, dict):
            return {"dict": [[tree(key), tree(item)] for key, item in part.items()]}
        if isinstance(part, np.ndarray) and not part.dtype.hasobject:
            arrays[name := f"a{len(arrays)}"] = part
            return {"array": name}
        if dataclasses.is_dataclass(part):
            fields = {f.name: tree(getattr(part, f.name)) for f in dataclasses.fields(part)}
            return {"kind": name_of(type(part)), "fields": fields}
        if getattr(part, "format", None) == "csr":
            return {"csr": tree([part.data, part.indices, part.indptr]), "shape": list(part.shape)}
        raise TypeError(f"a {type(part).__name__} cannot be stored")

    return tree(value), arrays


def unpack(tree: Any, arrays: Mapping[str, Array], class_of: Callable[[str], type]) -> Any:
    """Undo `pack`. Only what `class_of` returns is ever called."""

    def value(part: Any) -> Any:
        match part:
            case list():
                return [value(item) for item in part]
            case {"array": name}:
                return arrays[name]
            case {"kind": kind, "fields": fields}:
                return class_of(kind)(**{name: value(item) for name, item in fields.items()})
            case {"dict": items}:
                return {value(key): value(item) for key, item in items}
            case {"tuple": items}:
                return tuple(value(items))
            case {"csr": parts, "shape": shape}:
                return _checked_csr(tuple(value(parts)), tuple(shape))
            case dict():
                raise ValueError(f"an entry with the keys {', '.join(part)} has no meaning")
        return part

    return value(tree)


def _checked_csr(parts: tuple[Array, ...], shape: tuple[int, ...]) -> Any:
    from scipy import sparse  # slow to import, and most values hold no sparse matrix

    matrix = sparse.csr_matrix(parts, shape=shape)
    matrix.check_format(full_check=True)  # compiled loops trust the indices
    return matrix
