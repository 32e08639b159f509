"""Write a command's single files, in the place of nothing but its own earlier output."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from benchctl.base.errors import InputError
from benchctl.base.storage import staged, sweep_partial

_OTHER_FORMATS = (".gz", ".bz2", ".xz", ".zip", ".parquet", ".xlsx")


def header(names: Sequence[str], for_each_class: str = "") -> re.Pattern[bytes]:
    """Match a header of just these columns, and any that start with `for_each_class`."""
    more = f'(,{for_each_class}[^,]*|,"{for_each_class}([^"]|"")*")*' if for_each_class else ""
    return re.compile((",".join(names) + more).encode())


def is_marked(path: Path, mark: bytes | re.Pattern[bytes], at: int = 0) -> bool:
    """Tell whether the file has these bytes at that place, or such a first line, as ours does."""
    with path.open("rb") as file:
        if isinstance(mark, bytes):
            return file.read(at + len(mark))[at:] == mark
        return bool(mark.fullmatch(file.readline(2**20).rstrip(b"\r\n")))


def check_target(
    out: Path,
    mark: bytes | re.Pattern[bytes],
    what: str,
    overwrite: bool,
    data: Any = None,
    at: int = 0,
) -> None:
    if out.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"--out {out}: benchctl writes no {out.suffix} file; give another ending")
    if out.is_dir():
        raise InputError(f"--out {out}: that is a folder; give a file")
    if not out.is_file() or _is_stdout(out):
        return
    if isinstance(data, str | os.PathLike) and os.path.exists(data) and out.samefile(data):
        raise InputError(f"--out {out}: that is DATA itself; give another file")
    if out.stat().st_size and not is_marked(out, mark, at) and not overwrite:
        raise InputError(
            f"--out {out}: it holds something other than {what}; give another file, or --overwrite"
        )


def write_file(parts: Iterable[bytes], out: Path | None) -> None:
    """Write the file whole or not at all, even to stdout, which `None` stands for."""
    out = None if out and _is_stdout(out) else out
    if out is None or (out.exists() and not out.is_file()):  # such as /dev/null
        with tempfile.SpooledTemporaryFile(2**23) as whole:
            for part in parts:
                whole.write(part)
            whole.seek(0)
            with out.open("wb") if out else nullcontext(sys.stdout.buffer) as file:
                shutil.copyfileobj(whole, file)
                file.flush()
    else:
        out = out.resolve() if out.is_symlink() else out
        sweep_partial(out.parent)
        with staged(out) as partial, partial.open("wb") as file:
            if out.exists():
                shutil.copymode(out, partial)
            file.writelines(parts)


def _is_stdout(path: Path) -> bool:
    """Tell a name such as /dev/stdout, which may lead to a file that the shell has opened."""
    with suppress(OSError):
        return path.is_symlink() and os.path.samestat(path.stat(), os.fstat(1))
    return False


def write_table(frame: Any, out: Path | None) -> None:
    from benchctl.report.folder.csvfile import csv_bytes

    write_file([csv_bytes(frame, {})], out)
