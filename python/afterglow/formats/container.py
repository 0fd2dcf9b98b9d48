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
MAX_NUMBER = 1e15  # in a header or a name; a larger one is damage, since no rate, frequency or count reaches it


@dataclass
class _Series:
    """Pieces of a file that have one length, and are evenly spaced."""

    position: int  # of the first piece, among the samples' bytes
    offset: int  # of the first piece, in the file
    length: int
    stride: int = 0
    count: int = 1

    def is_continued_by(self, offset: int, length: int) -> bool:
        is_in_step = self.count == 1 or offset == self.offset + self.count * self.stride
        return length == self.length and is_in_step


class Extents:
    """The pieces of a file that hold samples. A million regular ones take no more memory than one."""

    def __init__(self) -> None:
        self.size = 0  # bytes in all
        self._series: list[_Series] = []

    @property
    def start(self) -> int | None:
        """The offset of the first sample."""
        return self._series[0].offset if self._series else None

    def add(self, offset: int, length: int) -> "Extents":
        """Appends a piece, unless it is empty, and returns the extents."""
        if length <= 0:
            return self
        last = self._series[-1] if self._series else None
        if last and last.is_continued_by(offset, length):
            last.stride = (offset - last.offset) // last.count
            last.count += 1
        else:
            self._series.append(_Series(self.size, offset, length))
        self.size += length
        return self

    def read(self, file: Any, position: int, into: memoryview) -> None:
        """Copies the samples' bytes from `position` on. A mapping would end in SIGBUS if the file shrank."""
        while len(into):
            offset, length = self._locate(position)
            file.seek(offset)
            count = file.readinto(into[:length])
            if not count:
                raise ValueError("its samples end earlier than it says")
            position += count
            into = into[count:]

    def _locate(self, position: int) -> tuple[int, int]:
        """The offset in the file, and how many bytes follow there in one piece."""
        index = bisect.bisect_right(self._series, position, key=lambda series: series.position) - 1
        series = self._series[index]
        piece, inside = divmod(position - series.position, series.length)
        return series.offset + piece * series.stride + inside, series.length - inside


class RecordedTuning(NamedTuple):
    """The centre and the clock of a recording, from `sample` on. In SigMF it is called a capture."""

    sample: int
    center: float | None = None  # Hz
    utc: float | None = None  # Unix time
    global_index: int | None = None  # of that sample, in the stream that the recorder counted
    fields: dict[str, Any] | None = None  # its other SigMF fields, which hold for a copy too


Tuning = RecordedTuning  # until its users have moved over


class Label(NamedTuple):
    """A SigMF annotation, as it is stored. None stands for the end of its capture, or the edge of the band."""

    sample: int
    samples: int | None
    low: float | None  # Hz
    high: float | None
    text: str
    fields: dict[str, Any]  # all its SigMF fields but those of its samples and edges


@dataclass
class Container:
    """What a recording's header or metadata says. None stands for what it does not say."""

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
    is_audio: bool = False  # demodulated, so a frequency in its name is the station's and no centre
    center_modulus: int = 0  # Hz, at which its header's centre wraps; 0 if it does not
    first_channel: int = 0  # the number of its first channel among those of a collection
    companions: list[Path] = field(default_factory=list)  # the files of that collection's recordings

    @property
    def paths_to_keep(self) -> list[Path]:
        return self.paths + self.companions

    @property
    def paths(self) -> list[Path]:
        """The files on disk that hold its samples and their description, unless those are in an archive."""
        return [file.on_disk for file in (self.file, self.header) if file and file.on_disk]

    @cached_property
    def extents(self) -> Extents:
        """Where the samples lie: the whole file, unless this is set. It is lazy, since the size unpacks a file."""
        return Extents().add(0, self.file.size)

    def take(self, offset: int, length: int) -> None:
        """Sets the extents to the one piece that a header states."""
        if offset + length > self.file.size:
            self.notes.append(SHORTER)
        self.extents = Extents().add(offset, min(length, self.file.size - offset))

    def set_rates(self, rates: list[float]) -> None:
        """Takes the sample rates of the recording's stretches, in order. A 0 stands for one that is not known."""
        known = list(dict.fromkeys(rate for rate in rates if rate))
        if known:
            self.sample_rate = known[0]
            self.other_rates = known[1:]
