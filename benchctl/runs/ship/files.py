"""Write a command's single files, in the place of nothing but its own earlier output."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from benchctl.base.errors import InputError
from benchctl.base.storage import staged, sweep_partial


def is_marked(path: Path, mark: bytes, at: int = 0) -> bool:
    """Tell whether the file has these bytes at that place, as our own output does."""
    with path.open("rb") as file:
        return file.read(at + len(mark))[at:] == mark


def check_target(
    out: Path, mark: bytes, what: str, overwrite: bool, data: Any = None, at: int = 0
) -> None:
    if out.is_dir():
        raise InputError(f"--out {out}: that is a folder; give a file")
    if not out.is_file():
        return
    if isinstance(data, str | os.PathLike) and os.path.exists(data) and out.samefile(data):
        raise InputError(f"--out {out}: that is DATA itself; give another file")
    if out.stat().st_size and not is_marked(out, mark, at) and not overwrite:
        raise InputError(
            f"--out {out}: it holds something other than {what}; give another file, or --overwrite"
        )


def write_file(parts: Iterable[bytes], out: Path | None) -> None:
    """Write the file whole or not at all, even to stdout, which `None` stands for."""
    if out is None or (out.exists() and not out.is_file()):  # such as /dev/null
        with tempfile.SpooledTemporaryFile(2**23) as whole:
            for part in parts:
                whole.write(part)
            whole.seek(0)
            with out.open("wb") if out else nullcontext(sys.stdout.buffer) as file:
                shutil.copyfileobj(whole, file)
                file.flush()
    else:
        sweep_partial(out.parent)
        with staged(out) as partial, partial.open("wb") as file:
            file.writelines(parts)


def write_table(frame: Any, out: Path | None) -> None:
    from benchctl.report.folder.csvfile import csv_bytes

    write_file([csv_bytes(frame, {})], out)
