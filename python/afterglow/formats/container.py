"""What a file says of itself, and where in it the samples lie."""

import bisect
import io
import mmap
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .sample_format import SampleFormat

Opener = Callable[[], AbstractContextManager[Any]]  # gives a binary file


@dataclass
class _Run:
    """Pieces of one length, evenly spaced."""

    position: int  # among the samples' bytes
    offset: int  # in the file
    length: int
    stride: int = 0
    count: int = 1


class Extents:
    """The pieces of a file that hold samples. A million regular ones take no more memory than one."""

    def __init__(self) -> None:
        self.size = 0  # bytes in all
        self._runs: list[_Run] = []

    def add(self, offset: int, length: int) -> "Extents":
        last = self._runs[-1] if self._runs else None
        if last and last.length == length and (last.count == 1 or offset == last.offset + last.count * last.stride):
            last.stride = (offset - last.offset) // last.count
            last.count += 1
        elif length > 0:
            self._runs.append(_Run(self.size, offset, length))
        self.size += max(0, length)
        return self

    def read(self, file: Any, position: int, into: memoryview) -> None:
        while len(into):
            offset, length = self._locate(position)
            file.seek(offset)
            if not (count := file.readinto(into[:length])):
                raise ValueError("its samples end earlier than it says")
            position, into = position + count, into[count:]

    def mapped(self, file: Any, position: int, size: int) -> memoryview | None:
        """The same bytes without a copy, where that can be. Use them at once: a file that shrinks takes them away."""
        offset, length = self._locate(position)
        if length < size or type(file) is not io.BufferedReader:  # an archive's member is no file
            return None
        lead = offset % mmap.ALLOCATIONGRANULARITY
        try:
            mapping = mmap.mmap(file.fileno(), lead + size, access=mmap.ACCESS_COPY, offset=offset - lead)
            return memoryview(mapping)[lead:]
        except (OSError, ValueError):
            return None

    def _locate(self, position: int) -> tuple[int, int]:
        """The offset in the file, and how many bytes follow there in one piece."""
        run = self._runs[bisect.bisect_right(self._runs, position, key=lambda run: run.position) - 1]
        piece, inside = divmod(position - run.position, run.length)
        return run.offset + piece * run.stride + inside, run.length - inside


class Tuning(NamedTuple):
    """Holds from `sample` on. In SigMF it is called a capture."""

    sample: int
    center: float | None = None  # Hz
    utc: float | None = None  # Unix time


@dataclass
class Container:
    """None stands for what it does not say."""

    origin: str  # such as "the WAV header"
    open: Opener
    extents: Extents
    format: SampleFormat | None = None
    channels: int = 1
    sample_rate: float | None = None
    tunings: list[Tuning] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
