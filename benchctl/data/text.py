"""Read whole lines of a plain or compressed text file, within limits that stop runaway input."""

import bz2
import gzip
import lzma
import math
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from benchctl.base.errors import InputError
from benchctl.base.inputs import note_file
from benchctl.base.memory import MB, format_size

OPENERS: dict[str, Callable[..., IO[Any]]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
MAX_LINE = 32 * MB
# A compressed file may unpack to the larger of these. Real sets shrink 3 to 50 times.
MAX_UNPACKED, MAX_RATIO = 256 * MB, 200

_CHUNK = MB // 2
# What pasting from a web page, or joining files that each have a BOM, leaves in the text.
_LOOKALIKES = {"\xa0": " ", "\u202f": " ", "\u200b": "", "\ufeff": "", "\u2212": "-"}
# A spreadsheet's error value would pass for a comment, and hide the rest of its line.
_ERROR_CELL = re.compile(r"#(N/A|DIV/0!|NAME\?|(NULL|NUM|REF|SPILL|VALUE)!)")


def is_parquet(path: str | os.PathLike[str]) -> bool:
    """Tell a Parquet file, or a folder of them as Spark writes, by its name or its first bytes."""
    path = Path(path)
    if path.is_dir():
        return any(any(path.glob(each)) for each in ("*.parquet", "*=*/**/*.parquet", "_SUCCESS"))
    with suppress(OSError):
        if path.is_file():  # a pipe could not be read again
            with path.open("rb") as file:
                return path.suffix.lower() in (".parquet", ".pq") or file.read(4) == b"PAR1"
    return False


def open_binary(path: Path) -> Any:
    return OPENERS.get(path.suffix.lower(), open)(path, "rb")


def read_chunks(path: str, encoding: str | None = None) -> Iterator[bytes]:
    """Yield runs of whole lines as UTF-8, each line ending in a plain newline."""

    def encoded(text: str, line: int) -> bytes:
        try:
            chunk, bad = text.encode(), text.find("\0")
        except UnicodeEncodeError as error:
            bad = error.start
        if bad >= 0:
            line += text.count("\n", 0, bad)
            raise InputError(
                f"{path}:{line}: not {encoding or 'UTF-8'} text (another encoding, a workbook, or "
                "compressed without its extension?); name the --encoding, such as cp1252 or utf-16"
            )
        return chunk

    return _chunks(path, encoding, "surrogateescape", encoded)


def read_number_chunks(path: str, encoding: str | None = None) -> Iterator[bytes]:
    """Do the same for a file of numbers, in which look-alike characters become plain ones.

    Undecodable bytes are harmless in a comment, and the parser refuses them anywhere else.
    """

    def encoded(text: str, line: int) -> bytes:
        if "#" in text and _ERROR_CELL.search(text):
            _refuse_error_cells(text, path, line)
        return without_lookalikes(text).encode()

    return _chunks(path, encoding, "replace", encoded)


def without_lookalikes(text: str) -> str:
    if not text.isascii():
        for lookalike, plain in _LOOKALIKES.items():
            text = text.replace(lookalike, plain)
    return text


@contextmanager
def read_errors(path: str) -> Iterator[None]:
    """Turn a failure to open or unpack `path` into an InputError."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{path}: not text in that --encoding ({error}); give another") from None
    except EOFError:
        raise InputError(
            f"{path}: compressed file ends early (incomplete download?); fetch it again"
        ) from None
    except (OSError, lzma.LZMAError, zlib.error) as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"{path}: {error.strerror}; check the path") from None
        raise InputError(
            f"{path}: not a valid {Path(path).suffix} file, so it is damaged, already unpacked "
            f"or a web page ({error}); fetch it again, or drop the extension"
        ) from None


def _chunks(
    path: str, encoding: str | None, errors: str, encoded: Callable[[str, int], bytes]
) -> Iterator[bytes]:
    """Yield what `encoded` makes of each run of whole lines, given the number of its first."""
    note_file(path)
    opener, n_characters, line = OPENERS.get(Path(path).suffix.lower()), 0, 1
    with (
        read_errors(path),
        (opener or open)(path, "rt", encoding=encoding or "utf-8-sig", errors=errors) as file,
    ):
        limit = max(MAX_UNPACKED, MAX_RATIO * Path(path).stat().st_size)
        while text := file.read(_CHUNK):
            if not text.endswith("\n"):
                line_start = text.rfind("\n") + 1
                text += file.readline(MAX_LINE)
                if len(text) - line_start > MAX_LINE:
                    line += text.count("\n", 0, line_start)
                    raise InputError(
                        f"{path}:{line}: the line is over {format_size(MAX_LINE)} long; "
                        "check that this is a text file with one row a line"
                    )
                text = text.rstrip("\x1a") + "\n" * (not text.endswith("\n"))  # DOS's end mark
            n_characters += len(text)
            if opener and n_characters > limit:
                raise InputError(
                    f"{path}: unpacks to over {format_size(limit)}, more than {MAX_RATIO} times "
                    "its size; if that is right, unpack it and give the plain file"
                )
            yield (chunk := encoded(text, line))
            line += count_of("\n", chunk)


def count_of(character: str, chunk: bytes) -> int:
    """Count an ASCII character, five times as fast as `bytes.count` and beside other threads."""
    text, starts = np.frombuffer(chunk, np.uint8), range(0, len(chunk), _CHUNK)
    return sum(int(np.count_nonzero(text[at : at + _CHUNK] == ord(character))) for at in starts)


def count_unquoted(character: str, chunk: bytes) -> int:
    """Count an ASCII character where an even number of quotes has come before it.

    Each byte is a bit, and the parity of the quotes is carried through 64 of them at once.
    """
    text = np.frombuffer(chunk + bytes(-len(chunk) % 64), np.uint8)
    found, is_quoted = (
        np.packbits(text == ord(each), bitorder="little").view("<u8") for each in (character, '"')
    )
    for shift in (1, 2, 4, 8, 16, 32):
        is_quoted ^= is_quoted << shift
    is_quoted[1:] ^= -np.bitwise_xor.accumulate(is_quoted >> 63)[:-1]
    return int(np.bitwise_count(found & ~is_quoted).sum())


def _refuse_error_cells(text: str, path: str, first_line: int) -> None:
    for number, line in enumerate(text.split("\n"), first_line):
        if cell := _ERROR_CELL.match(line, line.find("#")):
            raise InputError(
                f"{path}:{number}: `{cell[0]}` is a spreadsheet's error value; "
                "mend that cell, or remove the row"
            )


def to_number(token: bytes) -> float:
    """Parse a number, also in C's hexadecimal or with Fortran's D exponent; else give NaN."""
    try:
        return float(token)
    except ValueError:
        text = token.decode().lower()
    try:
        return float.fromhex(text) if "x" in text else float(text.replace("d", "e").encode())
    except (ValueError, OverflowError):
        return math.nan
