"""Note the files that a command read or looked for, to tell later whether any has changed."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar

UNREPEATABLE = "unrepeatable"  # as a pipe is
VARIABLE = "\0$"  # before the name of an environment variable; no path starts so

_noted: ContextVar[dict[str, str | None] | None] = ContextVar("inputs", default=None)


@contextmanager
def noting() -> Iterator[dict[str, str | None]]:
    token = _noted.set(noted := dict[str, str | None]())
    try:
        yield noted
    finally:
        _noted.reset(token)


def note_file(path: str | os.PathLike[str]) -> None:
    """Note a file that is about to be read, or that was looked for and is not there."""
    if (noted := _noted.get()) is not None and os.fspath(path) not in noted:
        noted[os.fspath(path)] = state_of(os.fspath(path))


def note_unrepeatable() -> None:
    """Note that something went wrong which might not the next time."""
    if (noted := _noted.get()) is not None:
        noted[""] = UNREPEATABLE


def note_states(states: Mapping[str, str | None]) -> None:
    """Note what another process read, with the states in which it found that."""
    if (noted := _noted.get()) is not None:
        noted |= states


def state_of(path: str) -> str | None:
    """Hash a file, a folder's listing or the variable $NAME. None means that it is not there."""
    if path.startswith(VARIABLE):
        value = os.environ.get(path.removeprefix(VARIABLE))
        return None if value is None else hashlib.sha256(os.fsencode(value)).hexdigest()
    if os.path.isdir(path):
        with suppress(OSError):
            return hashlib.sha256(ascii(sorted(os.listdir(path))).encode()).hexdigest()
    if not os.path.isfile(path):
        return UNREPEATABLE if os.path.exists(path) else None
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
