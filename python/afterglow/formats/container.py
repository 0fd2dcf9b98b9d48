"""What a file says of itself, and where in it the samples lie."""

import bisect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from .file import File
from .sample_format import SampleFormat

SHORTER = "it is shorter than its header says, and is read to its end"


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

    @property
    def start(self) -> int | None:
        """The offset of the first sample."""
        return self._runs[0].offset if self._runs else None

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
        """A copy, since a mapping would end the process with SIGBUS if the file shrank."""
        while len(into):
            offset, length = self._locate(position)
            file.seek(offset)
            if not (count := file.readinto(into[:length])):
                raise ValueError("its samples end earlier than it says")
            position, into = position + count, into[count:]

    def _locate(self, position: int) -> tuple[int, int]:
        """The offset in the file, and how many bytes follow there in one piece."""
        run = self._runs[bisect.bisect_right(self._runs, position, key=lambda run: run.position) - 1]
        piece, inside = divmod(position - run.position, run.length)
        return run.offset + piece * run.stride + inside, run.length - inside


class RecordedTuning(NamedTuple):
    """Holds from `sample` on. In SigMF it is called a capture."""

    sample: int
    center: float | None = None  # Hz
    utc: float | None = None  # Unix time
    global_index: int | None = None  # of that sample, in the stream that the recorder counted
    fields: dict[str, Any] | None = None  # its other SigMF fields, which hold for a copy too


Tuning = RecordedTuning  # until its users have moved over


class Label(NamedTuple):
    """In SigMF it is called an annotation. None stands for the end of its capture, or the edge of the band."""

    sample: int
    samples: int | None
    low: float | None  # Hz
    high: float | None
    text: str
    fields: dict[str, Any]  # all its SigMF fields but those of its samples and edges


@dataclass
class Container:
    """None stands for what it does not say."""

    origin: str  # such as "the WAV header"
    file: File  # that holds the samples
    format: SampleFormat | None = None
    channels: int = 1
    sample_rate: float | None = None
    other_rates: list[float] = field(default_factory=list)  # that it changes to on the way
    tunings: list[RecordedTuning] = field(default_factory=list)
    is_baseband: bool = False  # made to be sent at any frequency, so one in its name is no centre
    notes: list[str] = field(default_factory=list)
    labels: Callable[[], Iterable[Label]] = tuple  # read only for those who show them
    metadata_path: Path | None = None  # of SigMF's, if that is a file of its own
    header: File | None = None  # that describes the samples, if they lie in another file
    fields: dict[str, Any] = field(default_factory=dict)  # those global SigMF fields that hold for a copy too
    is_real: bool = False  # whether its samples are real, although they are stored with a Q of 0

    @property
    def paths(self) -> list[Path]:
        """The files on disk that hold its samples and their description, unless those are in an archive."""
        return [file.on_disk for file in (self.file, self.header) if file and file.on_disk]

    @cached_property
    def extents(self) -> Extents:
        """The whole file, unless they are set. Not found before it must be, since that unpacks a compressed file."""
        return Extents().add(0, self.file.size)

    def take(self, offset: int, length: int) -> None:
        """Sets the extents to the one piece that a header states."""
        self.notes += [SHORTER] * (offset + length > self.file.size)
        self.extents = Extents().add(offset, min(length, self.file.size - offset))

    def set_rates(self, rates: list[float]) -> None:
        """From those of its parts, in order."""
        if known := list(dict.fromkeys(filter(None, rates))):
            self.sample_rate, *self.other_rates = known
