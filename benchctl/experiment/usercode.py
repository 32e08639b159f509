"""A user's method as source text, with the local modules that it imports.

The text goes into cache keys and travels to the workers, which need not share our disk.
"""

import ast
import hashlib
import importlib.metadata
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import cache
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from benchctl.errors import InputError

_MAIN = "benchctl_user_method"  # a file's own name might shadow a library


@dataclass(frozen=True)
class Code:
    sources: dict[str, bytes]  # by module name
    libraries: dict[str, str]  # the versions of the installed packages that they import
    paths: dict[str, str] = field(compare=False)


def collect(location: str) -> tuple[str, Code]:
    """The module name and the code of `FILE.py` or `package.module`."""
    roots = [Path.cwd(), *_local_folders()]
    found: dict[str, Path] = {}
    if location.endswith(".py"):
        if not Path(location).is_file():
            raise InputError(f"{location}: no such file; check the path")
        module, found[_MAIN] = _MAIN, Path(location).resolve()
        roots.insert(0, found[_MAIN].parent)
        wanted = list(_imports(_MAIN, found[_MAIN]))
    else:
        module, wanted = location, [location]
    installed = set()
    while wanted:
        name = wanted.pop()
        top = name.partition(".")[0]
        if not top or name in found or top in sys.stdlib_module_names or top == "benchctl":
            continue
        wanted.append(name.rpartition(".")[0])
        if path := _find(name, roots):
            found[name] = path
            wanted.extend(_imports(name, path))
        else:
            installed.add(top)
    sources = {name: path.read_bytes() if path.exists() else b"" for name, path in found.items()}
    libraries = {name: _version(name) for name in installed - found.keys()}
    return module, Code(sources, libraries, {name: str(path) for name, path in found.items()})


def _local_folders() -> list[Path]:
    """Where $PYTHONPATH and editable installs keep code that changes without a new version."""
    library = Path(sysconfig.get_path("stdlib"))
    folders = [Path(entry).resolve() for entry in sys.path]
    return [
        folder
        for folder in folders
        if not folder.is_relative_to(library)
        and not any(part.endswith("-packages") for part in folder.parts)
    ]


def _find(name: str, roots: list[Path]) -> Path | None:
    bases = [root.joinpath(*name.split(".")) for root in roots]
    for base in bases:
        for path in (base / "__init__.py", base.with_name(f"{base.name}.py")):
            if path.is_file():
                return path
    if name.partition(".")[0] in _distributions():
        return None
    return next((base / "__init__.py" for base in bases if base.is_dir()), None)  # a bare folder


def _imports(name: str, path: Path) -> Iterator[str]:
    """The modules that a file may import, also inside its functions."""
    try:
        tree = ast.parse(path.read_bytes() if path.exists() else b"", str(path))
    except (SyntaxError, ValueError, OSError) as error:
        raise InputError(f"{path}:{getattr(error, 'lineno', 1)}: {error}; mend the file") from None
    parents = name.split(".") + ["__init__"] * (path.name == "__init__.py")
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                base = ".".join(parents[: -level or 0] + ([module] if module else []))
                yield from (f"{base}.{alias.name}" for alias in names)
            case ast.Call(
                ast.Name("import_module") | ast.Attribute(_, "import_module"),
                [ast.Constant(str(module))],
            ):
                yield module


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(importlib.metadata.packages_distributions())


def _version(package: str) -> str:
    """An installed package's version, or a hash of its source if it has none."""
    if package in _distributions():
        return " ".join(sorted(map(importlib.metadata.version, _distributions()[package])))
    spec = importlib.util.find_spec(package) if package.isidentifier() else None
    if spec is None or not spec.has_location or spec.origin is None:
        return ""
    origin = Path(spec.origin)
    files = sorted(origin.parent.rglob("*.py")) if spec.submodule_search_locations else [origin]
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


class _Importer(MetaPathFinder, SourceLoader):  # type: ignore[misc]  # the stubs disagree
    def __init__(self, code: Code) -> None:
        self._code = code
        self._by_path = {code.paths[name]: source for name, source in code.sources.items()}

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname not in self._code.sources:
            return None
        return importlib.util.spec_from_loader(fullname, self)

    def get_filename(self, fullname: str | None = None) -> str:
        return self._code.paths[fullname or ""]

    def get_data(self, path: str) -> bytes:
        return self._by_path[path]


@contextmanager
def importable(code: Code) -> Iterator[None]:
    """Serve the code's modules from memory, and keep what they print out of the tables."""
    importer = _Importer(code)
    shadowed = {name: sys.modules.pop(name) for name in code.sources if name in sys.modules}
    sys.meta_path.insert(0, importer)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.meta_path.remove(importer)
        for name in code.sources:
            sys.modules.pop(name, None)
        sys.modules.update(shadowed)
