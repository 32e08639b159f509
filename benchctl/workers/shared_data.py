"""Keep data in a temporary file, so that only the workers hold it in memory.

The file has no name, so nothing is left of it however the command ends.
"""

import mmap
import pickle
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any, TypeAlias

_ALIGNMENT = 64


@dataclass(frozen=True)
class SharedFile:
    descriptor: int
    spans: list[tuple[int, int]]  # of the pickle, then of each array's memory


Data: TypeAlias = tuple[Any, Any] | SharedFile  # a data set and its raw rows


def load(data: Data) -> tuple[Any, Any]:
    """Open the data. A file's arrays are mapped, and a change to one stays in this copy."""
    if not isinstance(data, SharedFile):
        return data
    memory = memoryview(mmap.mmap(data.descriptor, 0, access=mmap.ACCESS_COPY))
    pickled, *buffers = (memory[start:end] for start, end in data.spans)
    return pickle.loads(pickled, buffers=buffers)


class SharedData:
    def __init__(self) -> None:
        self._file: IO[bytes] | None = None

    def add(self, data: tuple[Any, Any]) -> Data:
        """Store the data. Without room for the file, it stays as it is and goes with every task."""
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(data, protocol=5, buffer_callback=buffers.append)
        with suppress(OSError):
            self._file = file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            parts = [memoryview(pickled), *(buffer.raw() for buffer in buffers)]
            return SharedFile(file.fileno(), [_append(file, part) for part in parts])
        return data

    def close(self) -> None:
        if self._file:  # freeing a large file takes a while, and nothing need wait for that
            threading.Thread(target=self._file.close).start()


def _append(file: IO[bytes], part: memoryview) -> tuple[int, int]:
    file.write(bytes(-file.tell() % _ALIGNMENT))
    start = file.tell()
    while part:
        part = part[file.write(part) :]
    return start, file.tell()
