"""What a file says of itself, and where in it the samples lie."""

import bisect
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .samples import SampleFormat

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
            run = self._runs[bisect.bisect_right(self._runs, position, key=lambda run: run.position) - 1]
            piece, inside = divmod(position - run.position, run.length)
            file.seek(run.offset + piece * run.stride + inside)
            if not (count := file.readinto(into[: run.length - inside])):
                raise ValueError("its samples end earlier than it says")
            position, into = position + count, into[count:]


class Tuning(NamedTuple):
    """Holds from `sample` on. In SigMF it is called a capture."""

    sample: int
    center: float | None = None  # Hz
    utc: float | None = None  # Unix time


@dataclass
class Container:
    """None stands for what it does not say."""

    told_by: str  # such as "the WAV header"
    open: Opener
    extents: Extents
    format: SampleFormat | None = None
    channels: int = 1
    sample_rate: float | None = None
    tunings: list[Tuning] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
