"""Resolve the paths in an experiment file, which are relative to it. Tables keep their names."""

import os
import re
from pathlib import Path
from typing import Any

from benchctl.base.places import Places
from benchctl.methods.spec import split_label

METHODS = "methods"
# The options that may name a user's function, and the file in such a value or in a parameter.
CODE_OPTIONS = ("kernel", "metric", "tune_metric", "sweep", "grid")
CODE_FILE = re.compile(r"[^,=]+\.py(?=:\w)")


class Paths:
    def __init__(self, file: Path, names: dict[str, str]) -> None:
        self._folder, self._names = file.parent, names
        self._places: dict[str, str] = {}

    @property
    def places(self) -> Places:
        folder = self._folder.resolve()
        return Places(self._places, [folder / METHODS, folder])

    def options(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return these options as the run takes them."""
        readers = {"test": self._path, "out": self._path, "topology": self.name}
        readers |= {"method": self._method} | dict.fromkeys(CODE_OPTIONS, self._code)

        def read(name: str, value: Any) -> Any:
            if isinstance(value, list):
                return [read(name, each) for each in value]
            return readers[name](value) if name in readers and isinstance(value, str) else value

        return {name: read(name, value) for name, value in values.items()}

    def _path(self, written: str) -> str:
        return str(self._folder / written)

    def name(self, written: str, alias: str | None = None) -> str:
        """Return what the run calls it. A bare word that names no file here is a built-in."""
        path, name = self._folder / written, alias or self._names.get(written, written)
        is_file = os.path.isfile(path) or "/" in written or written.endswith((".py", ".parquet"))
        if is_file or written in self._names:
            self._places[name] = str(path)
        elif alias:
            self._places[name] = written
        return name

    def _code(self, written: str) -> str:
        return CODE_FILE.sub(lambda found: self.name(found[0]), written)

    def _method(self, written: str) -> str:
        label, spec = split_label(written, lambda path: (self._folder / path).is_file())
        head, comma, parameters = spec.partition(",")
        location, colon, class_name = head.rpartition(":")
        if head in self._names:  # several objects of one program, each in a file of its own
            head = f"{self._names[head]}:{class_name}"
            self._places[head] = self._path(location)
        elif colon:
            head = f"{self.name(location)}:{class_name}"
        else:
            parameters = self._code(parameters)
        spec = f"{head}{comma}{parameters}"
        return f"{label}={spec}" if label else spec
