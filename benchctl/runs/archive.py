"""Write experiment.toml and methods/, which a result folder keeps so that it can be rerun."""

import os
import pickle
import re
from dataclasses import fields
from pathlib import Path
from typing import Any

from benchctl.data.text import is_parquet
from benchctl.experiment.plan import Plan, is_path
from benchctl.methods.resolve import PICKLED, Source
from benchctl.methods.user_code import Code, collect, files_of
from benchctl.options import IN_MEMORY, INCIDENTAL
from benchctl.options.domains import CODE
from benchctl.report.declared import Record
from benchctl.report.folder.experiment import EXPERIMENT, experiment_text
from benchctl.report.folder.ownership import Content
from benchctl.report.views import VIEWS
from benchctl.runs.experiment_file import FORMAT_VERSION
from benchctl.runs.file_paths import CODE_FILE, CODE_OPTIONS, METHODS
from benchctl.runs.request import Request

_PREAMBLE = (
    f"# `benchctl run {EXPERIMENT}` repeats this run. That runs any Python files named here.\n"
)


def experiment_files(
    request: Request, sources: list[Any], plan: Plan, record: Record, folder: Path
) -> dict[str, Content]:
    """Make the files. Defaults are written out too, so that they outlast a change of those."""
    archive, options = _Archive(request, folder), request.options
    values = options.recorded()
    kept = [each.name for each in fields(options) if each.name not in INCIDENTAL - {"save"}]
    content = {name: values[name] for name in kept if getattr(options, name) is not None}
    content = {name: value for name, value in content.items() if not _is_empty(value)}
    if options.test is not None:
        content["test"] = archive.relative(options.test) if is_path(options.test) else IN_MEMORY
    if "topology" in content:
        content["topology"] = [archive.path(name) for name in content["topology"]]
    if options.method:
        content["method"] = list(map(archive.method, plan.method_list.named))
    content |= {name: archive.code(content[name]) for name in CODE_OPTIONS if name in content}
    data = archive.data(sources)
    content = {"format_version": FORMAT_VERSION, "family": request.family, "data": data} | content
    content["sha256"] = {name: facts["sha256"] for name, facts in record["data"].items()}
    content |= {"names": archive.names} if archive.names else {}
    content |= {kind.key: record[kind.key] for kind in VIEWS}
    return {EXPERIMENT: experiment_text(content, _PREAMBLE), **archive.files}


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, tuple) and not value)


class _Archive:
    def __init__(self, request: Request, folder: Path) -> None:
        self._places, self._folder = request.places, folder.resolve()
        self._data_options = request.data_options
        self.names: dict[str, str] = {}
        self.files: dict[str, bytes] = {}

    def relative(self, path: str) -> str:
        absolute = Path(path).parent.resolve() / Path(path).name
        return Path(os.path.relpath(absolute, self._folder)).as_posix()

    def data(self, sources: list[Any]) -> list[Any]:
        """List the data sets: as tables, if some have options or a name that a list cannot hold."""
        names = [os.fspath(each) if is_path(each) else IN_MEMORY for each in sources]
        paths = [self._written(name) for name in names]
        is_renamed = any(p != n and p == self._places.of(n) for p, n in zip(paths, names))
        if not (self._data_options or is_renamed or len(set(paths)) < len(set(names))):
            return list(map(self._named, paths, names))
        tables = []
        for path, name in zip(paths, names):
            own = self._data_options.get(name, {})
            test = {"test": self.relative(own["test"])} if "test" in own else {}
            tables.append({"path": path} | ({"name": name} if name != path else {}) | own | test)
        return tables

    def code(self, value: Any) -> Any:
        """Copy the user's code that an option or a parameter names, and name the copy."""
        if not isinstance(value, str):
            return list(map(self.code, value)) if isinstance(value, tuple) else value

        def copied(location: str) -> str:
            _, code = collect(self._places.of(location), self._places.roots)
            return self._copy(location, "", code)

        if CODE.holds(value) and re.fullmatch(r"[\w.]+(?<!\.py):\w+", value):
            copied(value.partition(":")[0])
        return CODE_FILE.sub(lambda found: copied(found[0]), value)

    def path(self, name: str) -> str:
        return self._named(self._written(name), name)

    def _written(self, name: str) -> str:
        """Write a file relative to the folder, and a catalogue's or built-in name as it is."""
        path = self._places.of(name)
        return self.relative(path) if os.path.isfile(path) or is_parquet(path) else path

    def _named(self, written: str, name: str) -> str:
        if written != name:
            self.names[written] = name
        return written

    def method(self, source: Source | str) -> str:
        if isinstance(source, str):
            return source
        kind, code = source.kind, source.recipe.code
        if code:
            location, _, class_name = kind.rpartition(":")
            kind = f"{self._copy(location, class_name, code)}:{class_name}"
        written = ["=".join(item) for item in source.written.items()]
        spec = ",".join([kind, *(written if code else map(self.code, written))])
        return f"{source.label}={spec}" if source.label else spec

    def _copy(self, location: str, class_name: str, code: Code) -> str:
        if code.pickled:
            stem = re.sub(r"\W", "_", class_name)
            self.files[path := f"{METHODS}/{stem}{PICKLED}"] = pickle.dumps(
                {each.name: getattr(code, each.name) for each in fields(code)}
            )
            self.names[f"{path}:{class_name}"] = location
            return path
        files, folder, number = files_of(code), METHODS, 1
        while any(self.files.get(f"{folder}/{name}", text) != text for name, text in files.items()):
            folder = f"{METHODS}/{(number := number + 1)}"
        self.files |= {f"{folder}/{name}": text for name, text in files.items()}
        if not location.endswith(".py"):
            return location
        return self._named(f"{folder}/{Path(self._places.of(location)).name}", location)
