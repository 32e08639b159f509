"""A worker process takes a call, makes it, and sends back what came of it."""

import os
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from typing import Any

from benchctl.base.errors import describe


@dataclass(frozen=True)
class Returned:
    value: Any


@dataclass(frozen=True)
class Raised:
    message: str
    traceback: str


@dataclass(frozen=True)
class Deadline:
    """This asks the command to end this worker after so many seconds; None withdraws that."""

    seconds: float | None


_calls: Connection | None = None
_pid = 0
_sending = threading.Lock()


def serve(calls: Connection) -> None:
    """Answer calls until the command hangs up. A call's open files become its last arguments."""
    global _calls, _pid
    _calls, _pid = calls, os.getpid()
    tell(_pid)
    with suppress(EOFError, ConnectionError):
        while True:
            descriptors = [receive_file(calls) for _ in range(calls.recv())]
            _answer(calls, descriptors)
            for descriptor in descriptors:
                os.close(descriptor)


def receive_file(connection: Connection) -> int:
    """Take over an open file, which the programs that a method starts must not inherit."""
    os.set_inheritable(descriptor := recv_handle(connection), False)
    return descriptor


def _answer(calls: Connection, descriptors: list[int]) -> None:
    try:
        function, arguments = calls.recv()
        value = function(*arguments, *descriptors)
        with suppress(OSError, ValueError):
            sys.stdout.flush()
            sys.stderr.flush()
        tell(Returned(value))
    except BaseException as error:
        tell(Raised(describe(error), traceback.format_exc()))
    if not is_worker():  # a method forked, and its child came back here
        os._exit(0)


def is_worker() -> bool:
    return os.getpid() == _pid


def tell(message: Any) -> None:
    if _calls and is_worker():
        with _sending, suppress(ConnectionError):
            _calls.send(message)
