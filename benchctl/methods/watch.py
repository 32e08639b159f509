"""Watch what a user's code reads, so that a cached result is used only while that is unchanged.

Python's audit hooks show files that are opened or listed, modules that are imported, and processes
and connections that are started. Compiled libraries can open files unseen, so a file whose name
stands in the code or in a parameter is watched too.
"""

import ast
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from benchctl.base.inputs import UNREPEATABLE, VARIABLE, state_of
from benchctl.base.storage import scratch_folder
from benchctl.cache.keys import PACKAGE
from benchctl.methods.user_code import Code, is_local
from benchctl.workers.process import WORKER_VARIABLES

_READS = {"open", "os.listdir", "os.scandir", "sqlite3.connect", "ctypes.dlopen"}
_UNSEEN = {
    "subprocess.Popen",
    "os.system",
    "os.fork",
    "os.posix_spawn",
    "os.exec",
    "socket.connect",
}
_CORE_COUNTERS = ("lscpu", "sysctl")  # which libraries run to size their thread pools
_SYSTEM = ("/proc/", "/sys/", "/dev/null", "/usr/lib/", "/lib/", "/etc/")


class _Watch:
    def __init__(self, is_written_by_user: bool) -> None:
        self.states: dict[str, str | None] = {}
        self.written: set[str] = set()
        self.is_written_by_user, self.is_busy = is_written_by_user, False

    def note(self, name: str) -> None:
        if self.is_busy or name in self.states or name in self.written:
            return
        self.is_busy = True  # finding the state reads too
        try:
            if name.startswith(VARIABLE) or _is_users(name):
                self.states[name] = state_of(name)
        finally:
            self.is_busy = False


_watch: _Watch | None = None


@contextmanager
def watching(code: Code, arguments: Iterable[Any]) -> Iterator[dict[str, str | None]]:
    """Collect the state of all that is read in the block, as `base.inputs` describes it."""
    global _watch
    _install_hooks()
    watch, modules = _Watch(bool(code.sources or code.pickled)), set(sys.modules)
    named = [text for text in [*arguments, *_strings(code)] if isinstance(text, str)]
    _watch = watch
    try:
        for text in filter(os.path.isfile, named):
            watch.note(os.path.abspath(text))
        yield watch.states
    finally:
        for name in sys.modules.keys() - modules - code.sources.keys():
            path = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
            watch.note(path)
            if path in watch.states and path.endswith(".py"):
                del sys.modules[name]  # so that the next job is seen to import it too
        _watch = None
        if watch.is_written_by_user and psutil.Process().children():  # a pool that it may use again
            watch.states[""] = UNREPEATABLE


def _is_users(path: str) -> bool:
    ours = (f"{PACKAGE}/", str(scratch_folder()))
    is_skipped = not path or path.startswith((*_SYSTEM, *ours)) or "__pycache__" in path
    return not is_skipped and is_local(Path(path))


def _strings(code: Code) -> Iterator[Any]:
    for source in code.sources.values():
        yield from (n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Constant))


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if (watch := _watch) is None:
        return
    if event in _UNSEEN and watch.is_written_by_user:
        if not any(name in str(arguments[:2]) for name in _CORE_COUNTERS):
            watch.states[""] = UNREPEATABLE
    elif event in _READS and isinstance(arguments[0], str | bytes | os.PathLike):
        path = os.path.abspath(os.fsdecode(arguments[0]))
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            watch.written.add(path)
        elif not sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):
            watch.note(path)


@cache
def _install_hooks() -> None:
    """Install the audit hook, and wrap os.environ, since reading that raises no event."""
    kind: Any = type(os.environ)
    read = kind.__getitem__

    def watched(environment: Any, name: Any) -> Any:
        with suppress(TypeError):
            if _watch and os.fsdecode(name) not in WORKER_VARIABLES:
                _watch.note(VARIABLE + os.fsdecode(name))
        return read(environment, name)

    kind.__getitem__ = watched
    sys.addaudithook(_audit)
