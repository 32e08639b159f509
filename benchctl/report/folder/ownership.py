"""Write and remove only our own files in a folder: those that its run.json lists."""

import json
import logging
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath
from typing import Any, TypeAlias

from benchctl.base.errors import printable
from benchctl.base.storage import staged, sweep_partial

log = logging.getLogger(__name__)

RECORD = "run.json"
PAPER = "runs.json"  # its like, in the folder of an experiment file with several runs
Content: TypeAlias = bytes | Callable[[Path], Any]  # or a function that writes the given path


def record_bytes(record: dict[str, Any]) -> bytes:
    return json.dumps(record, indent=1).encode() + b"\n"


class OwnedFolder:
    """This tracks our files in a folder. Their names are relative to it, with forward slashes."""

    def __init__(
        self, path: Path, listed: Iterable[str], keep: Iterable[Path] = (), record: str = RECORD
    ) -> None:
        self.path, self._record = path, record
        self.ours = {name for name in listed if self._is_inside(name)}
        self._kept = {Path(each).resolve() for each in keep}

    def is_strangers(self, name: str) -> bool:
        """Tell whether writing there would replace, or pass through, something that is not ours."""
        path = self.path / name
        if not self._is_inside(name):
            return True
        return os.path.lexists(path) and (name not in self.ours or path.is_dir())

    def may_write(self, name: str) -> bool:
        if self.is_kept(name):
            return False
        if is_taken := self.is_strangers(name):
            log.warning(
                "%s is not written, as something that is not from benchctl is in its place; "
                "move that, or give another --out",
                printable(str(self.path / name)),
            )
        return not is_taken

    def commit(
        self, files: Mapping[str, Content], outdated: Iterable[str], record: dict[str, Any]
    ) -> None:
        """Write `files` and the record, whose list of files is brought up to date.

        Every file is complete before the first one takes its name, or an outdated one is removed.
        """
        outdated = {name for name in self.ours.intersection(outdated) if not self.is_kept(name)}
        ours = (self.ours - outdated) | files.keys() | {self._record}
        record["files"] = sorted(ours)
        # The record is staged last and so renamed first: it marks the other files as ours.
        contents = {**files, self._record: record_bytes(record)}
        for parent in {(self.path / name).parent for name in contents}:
            sweep_partial(parent)
        with ExitStack() as stack:
            for name, content in contents.items():
                partial = stack.enter_context(staged(self.path / name))
                if isinstance(content, bytes):
                    partial.write_bytes(content)
                else:
                    content(partial)
            for name in outdated - ours:
                self._remove(name)
        self.ours = ours

    def clear(self) -> None:
        """Remove our files, the record last."""
        for name in sorted(self.ours, key=self._record.__eq__):
            if not self.is_kept(name):
                self._remove(name)

    def is_kept(self, name: str) -> bool:
        return bool(self._kept) and (self.path / name).resolve() in self._kept

    def _is_inside(self, name: str) -> bool:
        """Tell whether the name stays in the folder, which an edited record or a link may not."""
        relative = PurePosixPath(name)
        if relative.is_absolute() or ".." in relative.parts or not relative.parts:
            return False
        parents = (self.path / parent for parent in relative.parents[:-1])
        return not any(parent.is_symlink() or parent.is_file() for parent in parents)

    def _remove(self, name: str) -> None:
        if not (self.path / name).is_dir():
            (self.path / name).unlink(missing_ok=True)
        with suppress(OSError):  # the first folder that is not empty stays
            for parent in PurePosixPath(name).parents[:-1]:
                (self.path / parent).rmdir()
