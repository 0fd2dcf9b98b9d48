"""Samples that arrive through a pipe."""

import queue
import threading
from collections.abc import Iterator
from typing import BinaryIO

_READ_BYTES = 2**16
_MAX_READS = 512  # that wait; enough that a radio does not overflow while the kernels are built
_IDLE_SECONDS = 0.1


def pieces_of(file: BinaryIO) -> Iterator[bytes]:
    """The bytes of an unbuffered file, in pieces that come as soon as they are there."""
    with file:
        while True:
            data = file.read(_READ_BYTES)
            if not data:
                return
            yield data


class Pipe:
    """A stream of bytes. It is read on a thread of its own, so that a silent one never keeps a program from ending."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._reads: queue.Queue[bytes | OSError] = queue.Queue(_MAX_READS)
        self._rest = bytearray()  # gathered, and not yet read
        self._ended = False
        threading.Thread(target=self._fill, args=(pieces,), name="afterglow pipe", daemon=True).start()

    def peek(self, count: int) -> bytes:
        """Waits for the next `count` bytes, or the end, and leaves them to be read."""
        while len(self._rest) < count and not self._ended:
            self._gather(count)
        return bytes(self._rest[:count])

    def read(self, count: int) -> bytes:
        data = self.peek(count)
        del self._rest[:count]
        return data

    def read_some(self, maximum: int, multiple: int) -> bytearray | None:
        """Returns a `multiple` of bytes that have arrived, which after a short wait may be none. None at the end."""
        self._gather(maximum)
        count = min(maximum, len(self._rest)) // multiple * multiple
        data = self._rest[:count]
        del self._rest[:count]
        return None if self._ended and not data else data

    def pieces(self, count: int = 2**63) -> Iterator[bytes]:
        """The next `count` bytes, or all that there are, as they arrive."""
        while count:
            data = self.read_some(min(count, _READ_BYTES), 1)
            if data is None:
                return
            count -= len(data)
            if data:
                yield bytes(data)

    def end(self) -> None:
        """Makes the stream end after the bytes that have been gathered."""
        self._ended = True

    def _gather(self, wanted: int) -> None:
        """Takes what the thread has read, until `wanted` bytes are at hand. It waits for the first piece only."""
        wait = _IDLE_SECONDS
        while len(self._rest) < wanted and not self._ended:
            try:
                data = self._reads.get(timeout=wait)
            except queue.Empty:
                return
            if isinstance(data, OSError):
                raise data
            self._rest += data
            if not data:
                self._ended = True
            wait = 0

    def _fill(self, pieces: Iterator[bytes]) -> None:
        try:
            for data in pieces:
                self._reads.put(data)
            self._reads.put(b"")
        except OSError as error:
            self._reads.put(error)
