"""Run one worker process, which a crash, a timeout or Ctrl-C can end without harm to others."""

import atexit
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from multiprocessing.reduction import send_handle
from typing import Any, TypeVar

from benchctl.base.environment import ONE_THREAD
from benchctl.base.errors import TrialError
from benchctl.base.storage import SCRATCH_VARIABLE
from benchctl.workers import forkserver
from benchctl.workers.worker import Deadline, Raised

T = TypeVar("T")

_ENVIRONMENT = ONE_THREAD | {
    "PYTHONFAULTHANDLER": "",  # a crash is reported in its row, not as a traceback
    "PYTHONHASHSEED": "0",
}
WORKER_VARIABLES = {*_ENVIRONMENT, "PYTHONWARNINGS", SCRATCH_VARIABLE}  # they are not the user's
_LONGEST_WAIT = 2e6  # seconds; the system call takes no more
_START = (
    "import sys; sys.path[:] = sys.argv[4:]; from benchctl.workers.forkserver import main; "
    "main(*map(int, sys.argv[1:4]))"
)


class WorkerError(TrialError):
    """The call raised, or its worker died."""

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.traceback = traceback


class _Child:
    """This gives a forked process as much of `Popen`'s interface as a server needs."""

    def __init__(self, pid: int) -> None:
        self._pid = pid

    def poll(self) -> int | None:
        with suppress(ChildProcessError):
            return os.waitpid(self._pid, os.WNOHANG)[0] or None
        return 0

    def terminate(self) -> None:
        if self.poll() is None:
            os.kill(self._pid, signal.SIGTERM)

    def wait(self) -> None:
        with suppress(ChildProcessError):
            os.waitpid(self._pid, 0)


class ForkServer:
    """This is the command's handle on a process of forkserver.py, which starts on first use."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes] | _Child, Connection] | None = None
        self._modules: dict[str, None] = {}
        self._lock = threading.RLock()
        _servers.append(self)

    def start_as_copy(self) -> None:
        """Start as a copy of this process, which spares importing again what it has imported.

        It does nothing if this process has threads, or lacks the settings that workers need.
        """
        settings = {name: value for name, value in _ENVIRONMENT.items() if value}
        is_like_a_worker = (
            settings.items() <= os.environ.items() and not sys.flags.hash_randomization
        )
        has_streams = None not in (sys.__stdin__, sys.__stdout__, sys.__stderr__)
        if self._running or not (is_like_a_worker and has_streams) or threading.active_count() > 1:
            return
        (ours, theirs), origin = Pipe(), (os.getpid(), os.getpgrp())
        with theirs, suppress(OSError):  # the first job reports that
            if pid := os.fork():
                self._running = _Child(pid), ours
                return
            try:
                for each in [ours, *(s._running[1] for s in _servers if s._running)]:
                    each.close()
                forkserver.main_of_copy(theirs.fileno(), *origin)
            finally:
                os._exit(1)

    def warm(self, modules: Iterable[str]) -> None:
        """Have these imported, in the background, for all workers to come."""
        with self._lock, suppress(OSError):  # the first job reports that
            self._modules |= dict.fromkeys(modules)
            self._requests().send(list(self._modules))

    def fork(self) -> tuple[Connection, Connection]:
        """Start a worker, and return its connections: for calls, and for its exit status."""
        environment = dict(os.environ) | _ENVIRONMENT
        # These would report the semaphores of a method's pool, once its worker is ended.
        filters = [environment.get("PYTHONWARNINGS"), "ignore:resource_tracker"]
        environment["PYTHONWARNINGS"] = ",".join(filter(None, filters))
        birth = (os.getcwd(), environment, _search_path())
        (calls, their_calls), (life, their_life) = Pipe(), Pipe()
        with self._lock, their_calls, their_life:
            (requests := self._requests()).send(birth)
            for end in (their_calls, their_life):
                send_handle(requests, end.fileno(), None)
        return calls, life

    def stop(self) -> None:
        """Stop the server, its workers and all that they started."""
        running, self._running = self._running, None
        if running:
            running[0].terminate()
            running[1].close()  # which also ends a new server that still ignores the signal
            running[0].wait()

    def _requests(self) -> Connection:
        if self._running and self._running[0].poll() is None:  # in a forked program it is not
            return self._running[1]
        ours, theirs = Pipe()
        with theirs:
            numbers = map(str, (theirs.fileno(), os.getpid(), os.getpgrp()))
            process = subprocess.Popen(
                [sys.executable, "-c", _START, *numbers, *_search_path()],
                stdin=subprocess.DEVNULL,
                stdout=2 if sys.__stderr__ else subprocess.DEVNULL,  # stdout is for tables
                pass_fds=[theirs.fileno()],
                env=dict(os.environ) | _ENVIRONMENT,
                process_group=0,
            )
        self._running = process, ours
        ours.send(list(self._modules))
        return ours


def _search_path() -> list[str]:
    """List `sys.path` with absolute paths.

    An entry that is no path stays as it is, since an editable install may put one there.
    """
    return [os.path.abspath(each) if os.path.exists(each or ".") else each for each in sys.path]


_servers: list[ForkServer] = []
JOBS = ForkServer()


@atexit.register
def stop_all() -> None:
    for server in _servers:
        server.stop()


class Process:
    """A worker starts on first use, and again after it dies. One thread calls; any may stop it."""

    def __init__(self, server: ForkServer = JOBS) -> None:
        self.pid: int | None = None
        self._server = server
        self._connections: tuple[Connection, Connection] | None = None
        self._lock = threading.Lock()  # over the sockets
        self._in_use = threading.Lock()
        self._is_stopped = False

    def call(self, function: Callable[..., T], *arguments: Any, files: Sequence[int] = ()) -> T:
        """Call `function(*arguments, *files)` there, or raise WorkerError or TimeoutError."""
        with self._in_use:
            calls, life = self._connect()
            try:
                if self.pid is None:
                    self.pid = _next_message(calls, life, None)
                call = pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL)
                calls.send(len(files))
                for descriptor in files:
                    send_handle(calls, descriptor, None)
                calls.send_bytes(call)
                answer = _answer(calls, life)
            except TimeoutError:
                self.restart()
                raise
            except (EOFError, OSError):
                wait([life], 1)  # a dying process closes its sockets first
                raise WorkerError(_obituary(self.restart())) from None
        if isinstance(answer, Raised):
            raise WorkerError(answer.message, answer.traceback)
        return answer.value

    def stop(self) -> None:
        """Stop the worker and all that it started, and refuse further calls."""
        with self._lock:
            self._is_stopped = True
            if self._connections:
                _shut(self._connections[1], socket.SHUT_WR)
                if self.pid is None:  # not forked yet, so do not wait for the server's imports
                    for each in self._connections:
                        _shut(each, socket.SHUT_RDWR)
        with self._in_use:
            self.restart()

    def restart(self) -> int | None:
        """End the worker, between calls, and give its exit status. The next call gets a new one."""
        with self._lock:
            connections, self._connections, self.pid = self._connections, None, None
        if connections:
            with connections[0], connections[1] as life, suppress(EOFError, OSError):
                _shut(life, socket.SHUT_WR)
                return life.recv()
        return None

    def _connect(self) -> tuple[Connection, Connection]:
        if self._connections and self._connections[1].poll():  # it died while idle
            self.restart()
        with self._lock:
            if self._is_stopped:
                raise WorkerError("the run was stopped")
            self._connections = self._connections or self._server.fork()
            return self._connections


def _shut(connection: Connection, direction: int) -> None:
    """Shut the connection down. Unlike closing it, that wakes another thread that waits on it."""
    with suppress(OSError), socket.socket(fileno=os.dup(connection.fileno())) as end:
        end.setblocking(True)  # whatever default timeout the program has set
        end.shutdown(direction)


def _answer(calls: Connection, life: Connection) -> Any:
    deadline = None
    while isinstance(message := _next_message(calls, life, deadline), Deadline):
        deadline = None if message.seconds is None else time.monotonic() + message.seconds
    return message


def _next_message(calls: Connection, life: Connection, deadline: float | None) -> Any:
    """Wait for the worker's next message.

    The worker's children may hold `calls` open, so its death shows on `life`.
    """
    ready = wait([calls, life], deadline and min(deadline - time.monotonic(), _LONGEST_WAIT))
    if calls in ready:
        return calls.recv()
    raise EOFError if ready else TimeoutError


def _obituary(status: int | None) -> str:
    if status is None:
        return "its worker process was lost"
    if status >= 0:
        return f"its worker process exited with status {status}"
    names = {each.value: each.name for each in signal.Signals}
    hint = "; it may have run out of memory" if -status == signal.SIGKILL else ""
    return f"its worker process died with {names.get(-status, f'signal {-status}')}{hint}"
