"""Workers are forked from this process, which also ends them and all that they started.

It imports the slow libraries once for all workers. It runs no method itself and has its own
process group, so it is alive and awake to clean up however the command ends. On Linux it adopts
orphans, so not even a daemon escapes; elsewhere a worker's process group is ended with it.

multiprocessing's own fork server will not do: it runs the user's script again, and so fails
unless that has a `__main__` guard.
"""

import ctypes
import faulthandler
import gc
import logging
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, wait
from typing import Any, NoReturn, TypeAlias

import psutil

from benchctl.base.storage import SCRATCH_VARIABLE
from benchctl.workers import worker

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_GRACE_SECONDS = 0.5  # for multiprocessing's trackers, which free shared memory and then exit

# A request is a list of modules to import, or this: a new worker's folder, environment and
# sys.path. Two connections come with it, for the worker's calls and for its life.
Birth: TypeAlias = tuple[str, dict[str, str], list[str]]


class _Server:
    def __init__(self, requests: Connection, parent: int, group: int) -> None:
        self._requests, self._parent, self._group = requests, parent, group
        self._adopts = _prctl(_PR_SET_CHILD_SUBREAPER, 1)
        self._lives: dict[int, Connection] = {}  # by the worker's id; closed to ask for its end
        self._wanted: list[str] = []
        self._scratch = ""
        self._woken, self._waker = socket.socketpair()

    def serve(self) -> NoReturn:
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: self._end())
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        try:
            while os.getppid() == self._parent:
                self._step()
        finally:
            self._end()

    def _step(self) -> None:
        watched: list[Any] = [self._requests, self._woken, *self._lives.values()]
        ready = wait(watched, 0 if self._wanted else 0.5)
        if self._woken in ready:
            self._woken.recv(4096)
        for pid, life in list(self._lives.items()):
            if life in ready:
                os.kill(pid, signal.SIGKILL)
            ended, status = os.waitpid(pid, 0 if life in ready else os.WNOHANG)
            if ended:
                self._bury(pid, os.waitstatus_to_exitcode(status))
        if self._requests in ready:
            if isinstance(request := self._requests.recv(), list):
                self._wanted += request
            else:
                calls, life = (Connection(worker.receive_file(self._requests)) for _ in range(2))
                self._fork(request, calls, life)
        elif self._wanted:
            self._import_next()

    def _import_next(self) -> None:
        with suppress(Exception):  # the job that needs the module reports it
            import_module(self._wanted.pop(0))

    def _fork(self, birth: Birth, calls: Connection, life: Connection) -> None:
        while self._wanted:
            self._import_next()
        with suppress(OSError):
            self._scratch = self._scratch or tempfile.mkdtemp(prefix="benchctl-")
        gc.freeze()  # a collection would copy every shared page
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # until the worker is listed
        if pid := os.fork():
            self._lives[pid] = life
            signal.pthread_sigmask(signal.SIG_SETMASK, [])
            calls.close()
            return
        try:
            for inherited in (self._requests, life, *self._lives.values()):
                inherited.close()
            self._become_worker(birth)
            worker.serve(calls)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def _become_worker(self, birth: Birth) -> None:
        folder, environment, path = birth
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGALRM):
            signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the command's alone
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # its orphans stay its own while it lives
        with suppress(OSError):  # in the command's group, Ctrl-Z pauses it too
            os.setpgid(0, self._group if self._adopts else 0)
        with suppress(OSError):
            os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment | {SCRATCH_VARIABLE: self._scratch})
        sys.path[:] = path
        gc.enable()

    def _bury(self, pid: int, status: int) -> None:
        life = self._lives.pop(pid)
        self._end_strays([pid])
        with life, suppress(OSError):
            life.send(status)

    def _end_strays(self, groups: list[int]) -> None:
        """End what dead workers left: their groups, and whatever we have adopted from them."""
        for group in [] if self._adopts else groups:
            with suppress(OSError):
                os.killpg(group, signal.SIGKILL)
        patience = time.monotonic() + _GRACE_SECONDS
        while strays := [c for c in psutil.Process().children() if c.pid not in self._lives]:
            number = signal.SIGTERM if time.monotonic() < patience else signal.SIGKILL
            for stray in strays:
                with suppress(psutil.Error, OSError):
                    for member in [stray, *stray.children(recursive=True)]:
                        member.send_signal(number)
                with suppress(OSError):
                    os.waitpid(stray.pid, os.WNOHANG)
            if time.monotonic() > patience + 10:  # another user's, or stuck in the kernel
                return
            time.sleep(0.005)

    def _end(self) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        try:
            workers, self._lives = list(self._lives), {}
            for pid in workers:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            for pid in workers:
                with suppress(OSError):
                    os.waitpid(pid, 0)
            self._end_strays(workers)
            if self._scratch:
                shutil.rmtree(self._scratch, ignore_errors=True)
        finally:
            os._exit(0)


def _prctl(option: int, value: int) -> bool:
    """Change a setting of this process, and tell whether Linux took it."""
    return sys.platform == "linux" and not ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def main(descriptor: int, parent: int, group: int) -> NoReturn:
    gc.disable()  # imports make little garbage, and looking for it costs a tenth of their time
    _Server(Connection(descriptor), parent, group).serve()


def main_of_copy(descriptor: int, parent: int, group: int) -> NoReturn:
    """Serve as a fork of the command, after undoing what sets that apart from a new process."""
    os.setpgid(0, 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # stdout is for tables
    faulthandler.disable()
    logging.root.handlers.clear()
    gc.set_threshold(2000)
    main(descriptor, parent, group)
