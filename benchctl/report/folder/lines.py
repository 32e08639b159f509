"""Join columns of text into comma-separated lines, without making an object of each cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import orjson

from benchctl.base.arrays import Array


@dataclass(frozen=True)
class Fields:
    """Each row's cell, with its comma, is the `lengths[row]` bytes of `text` before `ends[row]`."""

    text: bytes
    ends: Array
    lengths: Array

    @classmethod
    def of_numbers(cls, numbers: Array) -> "Fields":
        """Write the shortest exact digits, ten times as fast as `repr`. NaN is left empty."""
        text = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1] + b","
        text = text.replace(b"null", b"") if np.isnan(numbers).any() else text
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(",")) + 1
        return cls(text, ends, np.diff(ends, prepend=0))

    @classmethod
    def of_texts(cls, texts: list[str], codes: Array) -> "Fields":
        """Give each row the text that its code names."""
        whole = ",".join([*texts, ""])
        cells = texts if whole.isascii() else map(_encoded, texts)
        lengths = np.fromiter(map(len, cells), int, len(texts)) + 1
        return cls(_encoded(whole), np.cumsum(lengths)[codes], lengths[codes])


def joined(columns: Sequence[Fields]) -> bytes:
    """Copy the cells to their places in the lines, those of one column and length at once."""
    line_lengths = np.sum([column.lengths for column in columns], axis=0)
    lines, starts = np.empty(line_lengths.sum(), np.uint8), np.cumsum(line_lengths) - line_lengths
    for column in columns:
        for length in np.flatnonzero(np.bincount(column.lengths)).tolist():
            rows = np.flatnonzero(column.lengths == length)
            cells = _runs(column.text, length)[column.ends[rows] - length]
            _runs(lines, length)[starts[rows]] = cells
        starts += column.lengths
    lines[starts - 1] = ord("\n")  # in place of the last comma
    return lines.tobytes()


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _runs(text: bytes | Array, length: int) -> Array:
    """View the text as an array whose item i is the `length` bytes from i on."""
    return np.ndarray(len(text) - length + 1, f"V{length}", text, strides=(1,))
