"""Collect a user's method as source text, with the local modules that it imports.

The text goes into cache keys and travels to the workers, which need not share our disk.
"""

import ast
import hashlib
import importlib.metadata
import importlib.util
import inspect
import io
import pickle
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from benchctl.base.errors import InputError, describe
from benchctl.base.inputs import note_file
from benchctl.base.storage import scratch_folder, staged
from benchctl.methods.object_hash import object_hash

_MAIN = "benchctl_user_method"  # a file's own name might shadow a library
_NOT_SHIPPED = ("benchctl", "__main__")
_DISTRIBUTIONS = {"sklearn": "scikit-learn"}


@dataclass(frozen=True)
class Code:
    sources: dict[str, bytes]  # by module name
    libraries: dict[str, str]  # the versions of the installed packages that they import
    paths: dict[str, str] = field(compare=False)
    pickled: bytes | None = field(default=None, compare=False, repr=False)  # what `ship` took
    essence: str = ""  # a hash of that, which unlike the pickle is the same in every process

    @cached_property
    def digest(self) -> str:
        parts = sorted(self.sources.items()), sorted(self.libraries.items()), self.essence
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    @property
    def own_digest(self) -> str:
        """Hash what the user wrote, whatever the libraries' versions."""
        parts = sorted(self.sources.items()), self.essence
        return hashlib.sha256(repr(parts).encode()).hexdigest()


def collect(location: str, first_roots: Iterable[Path] = ()) -> tuple[str, Code]:
    """Find the module name and the code of `FILE.py` or `package.module`.

    Modules are looked for in `first_roots`, then in the working folder and on sys.path.
    """
    if not location.endswith(".py"):
        return location, _gather([location], {}, [*first_roots])
    if not Path(location).is_file():
        raise InputError(f"{location}: no such file; check the path")
    note_file(location)
    path = Path(location).resolve()
    return _MAIN, _gather([], {_MAIN: path}, [path.parent, *first_roots])


def from_main(name: str) -> Any:
    """Return what the running script or notebook calls `name`."""
    try:
        return attrgetter(name)(sys.modules["__main__"])
    except AttributeError:
        raise InputError(
            f"--method __main__:{name}: the running program defines no {name}; define it before "
            f"the run, or name its file, as FILE.py:{name}"
        ) from None


def ship(method: Any) -> Code:
    """Pickle a class or an object of the running program, which workers could not import."""
    import cloudpickle

    try:
        pickled = cloudpickle.dumps(method)
        essence, modules = object_hash(method)
    except Exception as error:
        name = getattr(method, "__name__", type(method).__name__)
        raise InputError(
            f"method {name}: it cannot be sent to a worker ({describe(error)}); open files, "
            "locks and connections inside its functions"
        ) from error
    # The program may have loaded a module from a folder that is not on its path.
    folders = {name: _root_of(name) for name in sorted(modules)}
    roots = [folder for folder in folders.values() if folder and is_local(folder)]
    return replace(_gather(list(folders), {}, roots), pickled=pickled, essence=essence)


def shipped(code: Code) -> Any:
    """Return a copy of what `ship` took. The code must be `importable` meanwhile."""
    assert code.pickled is not None
    return _Unpickler(io.BytesIO(code.pickled)).load()


class _Unpickler(pickle.Unpickler):
    """This unpickler finds our public names in whichever module they are today.

    The private classes that estimators hold must stay in their modules.
    """

    def find_class(self, module: str, name: str) -> Any:
        is_public = module.startswith("benchctl.") and name in sys.modules["benchctl"].__all__
        return super().find_class("benchctl" if is_public else module, name)


def files_of(code: Code) -> dict[str, bytes]:
    """Lay the sources out so that they import each other. A shipped class itself has none."""
    files = {}
    for name, source in sorted(code.sources.items(), key=lambda item: item[0] == _MAIN):
        own_name = Path(code.paths[name]).name
        files[own_name if name == _MAIN else _file_name(name, code)] = source
    return files


def _file_name(module: str, code: Code) -> str:
    is_package = Path(code.paths[module]).name == "__init__.py"
    return module.replace(".", "/") + ("/__init__.py" if is_package else ".py")


def _root_of(module: str) -> Path | None:
    """Find the folder from which a loaded module was imported."""
    with suppress(KeyError, AttributeError, TypeError, IndexError):
        path = Path(sys.modules[module].__file__).resolve()  # type: ignore[arg-type]
        return path.parents[module.count(".") + int(path.name == "__init__.py")]
    return None


def _gather(wanted: list[str], found: dict[str, Path], first_roots: list[Path]) -> Code:
    """Follow the imports through local files, as far as the installed packages."""
    folders = (Path(entry).resolve() for entry in sys.path)
    roots = [*first_roots, Path.cwd(), *filter(is_local, folders)]
    wanted = wanted + [module for name in found for module in _imports(name, found[name])]
    installed = set()
    while wanted:
        name = wanted.pop()
        top = name.partition(".")[0]
        if not top or name in found or top in sys.stdlib_module_names or top in _NOT_SHIPPED:
            continue
        wanted.append(name.rpartition(".")[0])
        if top not in installed and top not in found and not _find(top, roots):
            roots += _editable_roots(top)
        if path := _find(name, roots):
            found[name] = path
            wanted.extend(_imports(name, path))
        else:
            installed.add(top)
    sources = {name: path.read_bytes() if path.exists() else b"" for name, path in found.items()}
    libraries = {name: _version(name) for name in installed - found.keys()}
    return Code(sources, libraries, {name: str(path) for name, path in found.items()})


def _editable_roots(package: str) -> list[Path]:
    """Find the folder of a package that an editable install serves from outside sys.path."""
    with suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(package):
            locations = spec.submodule_search_locations or [spec.origin or ""]
            places = [Path(each).resolve() for each in locations]
            return [each.parent for each in places if each.stem == package and is_local(each)]
    return []


def is_local(folder: Path) -> bool:
    """Tell whether the folder's code can change without a new version, as on $PYTHONPATH."""
    is_installed = any(part.endswith("-packages") for part in folder.parts)
    return not is_installed and not folder.is_relative_to(sysconfig.get_path("stdlib"))


def _find(name: str, roots: list[Path]) -> Path | None:
    bases = [root.joinpath(*name.split(".")) for root in roots]
    for base in bases:
        for path in (base / "__init__.py", base.with_name(f"{base.name}.py")):
            note_file(path)
            if path.is_file():
                return path
    bare = next((base for base in bases if base.is_dir()), None)
    top = name.partition(".")[0]
    if bare is None or (top in _distributions() and not _editable_roots(top)):
        return None
    return bare / "__init__.py"


def _imports(name: str, path: Path) -> Iterator[str]:
    """Yield the modules that a file may import, also inside its functions."""
    try:
        tree = ast.parse(path.read_bytes() if path.exists() else b"", str(path))
    except (SyntaxError, ValueError, OSError) as error:
        raise InputError(f"{path}:{getattr(error, 'lineno', 1)}: {error}; mend the file") from None
    parents = [*name.split("."), "__init__"] if path.name == "__init__.py" else name.split(".")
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
    """Return an installed package's version, or a hash of its source if it has none."""
    with suppress(importlib.metadata.PackageNotFoundError):  # listing all packages is slow
        return importlib.metadata.version(_DISTRIBUTIONS.get(package, package))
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
def importable(code: Code, loaded: dict[str, ModuleType] | None = None) -> Iterator[None]:
    """Serve the code's modules from memory, and keep what they print out of the tables.

    They are imported anew each time, unless `loaded` carries them from one use to the next.
    """
    importer, loaded = _Importer(code), {} if loaded is None else loaded
    shadowed = {name: sys.modules.pop(name) for name in code.sources if name in sys.modules}
    sys.modules.update(loaded)
    sys.meta_path.insert(0, importer)
    try:
        with redirect_stdout(sys.stderr), _for_child_processes(code):
            yield
    finally:
        sys.meta_path.remove(importer)
        loaded |= {name: sys.modules.pop(name) for name in code.sources if name in sys.modules}
        sys.modules.update(shadowed)


@contextmanager
def _for_child_processes(code: Code) -> Iterator[None]:
    """Put the modules on sys.path, which child processes inherit, unlike our importer."""
    folder = None
    with suppress(OSError):  # only a method that starts processes will miss the files
        if code.sources:
            sys.path.insert(0, folder := _write_modules(code))
    try:
        yield
    finally:
        if folder and folder in sys.path:
            sys.path.remove(folder)


def _write_modules(code: Code) -> str:
    folder = scratch_folder() / hashlib.sha256(f"{code.digest}{code.paths}".encode()).hexdigest()
    for name, source in code.sources.items():
        if not (path := folder / _file_name(name, code)).exists():
            with staged(path, durable=False) as file:
                file.write_text(
                    f"__file__ = {code.paths[name]!a}\nexec(compile({source!r}, __file__, 'exec'))"
                )
    return str(folder)


def dump_fitted(fitted: Any, code: Code) -> bytes:
    """Pickle a user's fitted object with its code, which must be `importable` meanwhile."""
    import cloudpickle

    return pickle.dumps((code.sources, code.paths, cloudpickle.dumps(fitted)), protocol=5)


def load_fitted(dumped: bytes) -> Any:
    """Undo `dump_fitted`. This runs whatever code the bytes hold."""
    sources, paths, pickled = pickle.loads(dumped)
    return _Fitted(Code(sources, {}, paths), pickled)


class _Fitted:
    """This proxy serves a fitted object's modules in each call, as a call may import more."""

    def __init__(self, code: Code, pickled: bytes) -> None:
        self._served = partial(importable, code, {})
        with self._served():
            self._object = _Unpickler(io.BytesIO(pickled)).load()

    def __getattr__(self, name: str) -> Any:
        if name in ("_served", "_object"):  # while being copied
            raise AttributeError(name)
        with self._served():
            found = getattr(self._object, name)
        return partial(self._call, found) if inspect.isroutine(found) else found

    def _call(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        with self._served():
            return function(*arguments, **keywords)
