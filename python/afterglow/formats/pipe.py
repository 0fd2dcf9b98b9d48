"""Samples that arrive through a pipe."""

import queue
import threading
from collections.abc import Iterator
from typing import BinaryIO

_READ_BYTES = 2**16
_MAX_READS = 512  # that wait; enough that a radio does not overflow while the kernels are built
_IDLE_SECONDS = 0.1


def pieces_of(file: BinaryIO) -> Iterator[bytes]:
    """`file` is unbuffered, so each comes as soon as it is there."""
    with file:
        while data := file.read(_READ_BYTES):
            yield data


class Pipe:
    """Read on a thread of its own, so that a silent pipe never keeps a program from ending."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._reads: queue.Queue[bytes | OSError] = queue.Queue(_MAX_READS)
        self._rest = bytearray()
        self._ended = False
        threading.Thread(target=self._fill, args=(pieces,), name="afterglow pipe", daemon=True).start()

    def peek(self, count: int) -> bytes:
        while len(self._rest) < count and not self._ended:
            self._gather(count)
        return bytes(self._rest[:count])

    def read(self, count: int) -> bytes:
        data = self.peek(count)
        del self._rest[:count]
        return data

    def read_some(self, maximum: int, multiple: int) -> bytearray | None:
        """What has arrived, which after a short wait may be nothing. None at the end."""
        self._gather(maximum)
        data = self._rest[: min(maximum, len(self._rest)) // multiple * multiple]
        del self._rest[: len(data)]
        return None if self._ended and not data else data

    def pieces(self, count: int = 2**63) -> Iterator[bytes]:
        """The next `count` bytes, or all that there are, as they arrive."""
        while count and (data := self.read_some(min(count, _READ_BYTES), 1)) is not None:
            count -= len(data)
            if data:
                yield bytes(data)

    def end(self) -> None:
        self._ended = True

    def _gather(self, wanted: int) -> None:
        wait = _IDLE_SECONDS
        while len(self._rest) < wanted and not self._ended:
            try:
                data = self._reads.get(timeout=wait)
            except queue.Empty:
                return
            if isinstance(data, OSError):
                raise data
            self._rest += data
            self._ended, wait = self._ended or not data, 0

    def _fill(self, pieces: Iterator[bytes]) -> None:
        try:
            for data in pieces:
                self._reads.put(data)
            self._reads.put(b"")
        except OSError as error:
            self._reads.put(error)
