"""Turn whatever ends a command into one line on stderr and an exit status."""

import logging
import os
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from benchctl.base.errors import InputError, describe, printable

FAILED, BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            kind = "" if getattr(record, "is_notice", False) else "warning: "
            typer.echo(f"{kind}{printable(record.getMessage())}", err=True)
        else:
            typer.echo(self.format(record), err=True)


@contextmanager
def ending(debug: bool = False) -> Iterator[None]:
    logging.basicConfig(handlers=[_Stderr()], format="%(message)s", force=True)
    logging.getLogger("benchctl").setLevel(logging.DEBUG if debug else logging.WARNING)
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it warns of an unwritable home
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
        if sys.stdout:  # it is None if the caller closed it
            sys.stdout.flush()
    except typer.Exit:
        raise
    except BrokenPipeError:  # as with `| head`; the files are written by then
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(CLOSED_PIPE) from None
    except KeyboardInterrupt:
        _end("interrupted; the same command resumes where this stopped", INTERRUPTED, debug)
    except InputError as error:
        _end(f"error: {printable(str(error))}", BAD_INPUT, debug)
    except MemoryError:
        _end("error: out of memory; use less data, or a machine with more", FAILED, debug)
    except OSError as error:
        _end(f"error: {printable(str(error))}; mend that and run it again", FAILED, debug)
    except Exception as error:
        _end(f"error: {describe(error)}; --debug shows where", FAILED, debug)


def _end(message: str, status: int, debug: bool) -> NoReturn:
    if debug:
        traceback.print_exc()
    typer.echo(message, err=True)
    raise typer.Exit(status)
