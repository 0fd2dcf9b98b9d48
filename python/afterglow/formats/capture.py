"""Writes samples as SigMF pairs. Every pair gets its names and its metadata here."""

import itertools
import json
import os
import tempfile
import uuid
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import __version__
from ..core import unfinished
from ..core.files import is_same_file
from ..core.quantities import utc_datetime
from .file import find_packed_or_not
from .sigmf import DATA, IS_REAL, META

SAMPLE_BYTES = 8  # in a data file, which is cf32_le

_SIGMF_VERSION = "1.2.0"
_RECORDER = f"gr-afterglow {__version__}"
_EXTENSION = {"name": "afterglow", "version": "1.0.0", "optional": True}  # which has the one field IS_REAL


class Segment(NamedTuple):
    """Samples with no gap or retune among them."""

    samples: np.ndarray  # complex64; for a `GrowingPair`, of any type that SigMF has a name for
    first: int  # in the stream
    center: float  # Hz
    utc: float | None  # Unix time


class CaptureList:
    """The SigMF captures of a pair's segments so far."""

    def __init__(self) -> None:
        self.entries: list[dict[str, Any]] = []
        self.count = 0  # of their samples
        self._next: tuple[int, float] | None = None  # the position and centre with which the last capture goes on

    def add(self, segment: Segment) -> dict[str, Any] | None:
        """Returns the capture that the segment begins, or None if it goes on where the last one ended."""
        entry = None
        if (segment.first, segment.center) != self._next:
            entry = _entry(segment, self.count)
            self.entries.append(entry)
        self.count += len(segment.samples)
        self._next = (segment.first + len(segment.samples), segment.center)
        return entry

    def end(self) -> None:
        """Makes the next samples begin a capture, as after a gap of unknown length."""
        self._next = None


class PairWriter:
    """Writes one SigMF pair, a segment at a time. Use it in a `with` block.

    Nothing has its final name before `commit`, and whatever has not been committed is removed at the block's end.
    """

    def __init__(self, path: Path, sample_rate: float, may_replace: bool = True) -> None:
        """Unless it `may_replace` a pair, entering raises FileExistsError if the name is taken or being written."""
        self._meta, self._data = pair_of(path)
        self._sample_rate = sample_rate
        self._may_replace = may_replace
        # An unfinished file that is named after the pair claims that name, also against other programs.
        stem = uuid.uuid4().hex if may_replace else self._meta.stem
        self._data_part = path.with_name(f".{stem}.data.part")
        self._meta_part = path.with_name(f".{stem}.meta.part")
        self.captures = CaptureList()
        self._is_real = True

    def __enter__(self) -> "PairWriter":
        with ExitStack() as stack:
            self._file = stack.enter_context(unfinished.temporary_file(self._data_part))
            if not self._may_replace and (os.path.lexists(self._data) or os.path.lexists(self._meta)):
                raise FileExistsError(self._meta)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def append(self, segment: Segment) -> None:
        """Writes samples. If they go on where the last ones ended, they belong to the same SigMF capture."""
        self.captures.add(segment)
        self._file.write(np.ascontiguousarray(segment.samples, "<c8").data)
        self._is_real = self._is_real and not _has_q(segment.samples)

    def metadata(self) -> dict[str, Any]:
        """Returns the metadata of the samples so far, with no annotations."""
        return _metadata(self._sample_rate, self.captures.entries, self._is_real)

    def commit(self, metadata: bytes) -> Path:
        """Gives both files their names, and returns the metadata's, which appears last."""
        with self._file:
            self._file.flush()
            os.fsync(self._file.fileno())  # or a power cut could leave a short file under the final name
        with unfinished.lock, ExitStack() as undo:
            undo.callback(self._meta_part.unlink, missing_ok=True)
            self._meta_part.write_bytes(metadata)
            self._data_part.replace(self._data)
            undo.callback(self._data.unlink)
            self._meta_part.replace(self._meta)
            undo.pop_all()
        return self._meta


def save_segments(
    path: Path,
    segments: Iterable[Segment],
    sample_rate: float,
    complete: Callable[[dict[str, Any], int], None] | None = None,
) -> Path:
    """Writes or replaces a pair, whole or not at all, and returns the metadata's path.

    A segment that goes on where the last one ended belongs to the same SigMF capture. An empty one parts two.
    `complete` may add to the metadata, which it is given with the number of samples.
    """
    try:
        with PairWriter(path, sample_rate) as writer:
            for segment in segments:
                if len(segment.samples):
                    writer.append(segment)
                else:
                    writer.captures.end()
            metadata = writer.metadata()
            if complete:
                complete(metadata, writer.captures.count)
            return writer.commit(as_json(metadata))
    except OSError as error:
        metadata_path, _ = pair_of(path)
        raise OSError(f"Could not write {metadata_path}: {error.strerror}") from error


class Mark(NamedTuple):
    """What a capture was made for, which becomes its annotation."""

    start: int  # a position in the stream
    end: int
    low: float  # Hz
    high: float
    label: str
    comment: str


class Capture(NamedTuple):
    """The samples around an event or an emission. Each segment becomes one of SigMF's captures."""

    segments: list[Segment]
    sample_rate: float
    mark: Mark

    @property
    def size(self) -> int:
        """Bytes of its samples."""
        return sum(segment.samples.nbytes for segment in self.segments)

    @property
    def stem(self) -> str:
        """A name for its files, with no dots, which some tools take for the start of the extension."""
        first = self.segments[0]
        moment = utc_datetime((first.utc or 0) + (self.mark.start - first.first) / self.sample_rate)
        return f"{moment:%Y%m%dT%H%M%S_%fZ}" if moment else f"sample_{self.mark.start}"

    def annotation(self) -> dict[str, Any]:
        mark = self.mark
        start = self._place(mark.start)
        return _core(
            sample_start=start,
            sample_count=self._place(mark.end) - start,
            freq_lower_edge=mark.low,
            freq_upper_edge=mark.high,
            label=mark.label,
            comment=mark.comment,
        )

    def _place(self, position: int) -> int:
        """Returns where a sample of the stream is in the file, or would be."""
        return sum(min(max(0, position - segment.first), len(segment.samples)) for segment in self.segments)


class CapReached(Exception):
    """A folder has taken as many captures, or as many bytes, as it may."""


class CaptureDirectory:
    """Where captures go, and how much it has taken."""

    def __init__(self, path: Path, max_captures: int | None, max_bytes: int | None) -> None:
        self.path = path
        self.caps = (max_captures, max_bytes)
        self._captures = 0
        self._bytes = 0

    def check_caps(self, size: int) -> None:
        """Raises CapReached if there is no room for a capture of that many bytes."""
        max_captures, max_bytes = self.caps
        if max_captures is not None and self._captures >= max_captures:
            raise CapReached(f"no more captures are kept: the cap of {max_captures:,} is reached")
        if max_bytes is not None and self._bytes + size > max_bytes:
            raise CapReached(f"no more captures are kept: the cap of {max_bytes:,} bytes is reached")

    def write(self, capture: Capture) -> Path:
        """Writes a capture, with a number after its name if that is taken. Returns the path of the metadata."""
        self.check_caps(capture.size)
        self.path.mkdir(parents=True, exist_ok=True)
        stem = capture.stem
        numbers = itertools.count(2)
        while True:
            with suppress(FileExistsError):
                return self._write_as(stem, capture)
            stem = f"{capture.stem}_{next(numbers)}"

    def _write_as(self, stem: str, capture: Capture) -> Path:
        with PairWriter(self.path / stem, capture.sample_rate, may_replace=False) as writer:
            for segment in capture.segments:
                writer.append(segment)
                writer.captures.end()
            metadata = as_json(writer.metadata() | {"annotations": [capture.annotation()]})
            size = capture.size + len(metadata)
            self.check_caps(size)
            path = writer.commit(metadata)
        self._captures += 1
        self._bytes += size
        return path


def check_directory(path: Path, advice: str) -> None:
    """Makes a folder for captures if need be, and raises ValueError if it cannot be written to."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise ValueError(f"cannot write captures to {path}: {error.strerror}; {advice}") from error


def as_json(metadata: dict[str, Any]) -> bytes:
    return json.dumps(metadata, indent=2).encode() + b"\n"


def new_metadata(
    datatype: str, sample_rate: float, starts: list[tuple[int, Segment]], is_real: bool = False
) -> dict[str, Any]:
    """Returns metadata for samples that are stored already. Each segment has its place among them, and needs none."""
    captures = [_entry(each, place) for place, each in starts]
    metadata = _metadata(sample_rate, captures, is_real and datatype.startswith("c"))
    metadata["global"] |= _core(datatype=datatype)
    return metadata


def pair_of(path: Path) -> tuple[Path, Path]:
    """The metadata's path and the data's, from either or from their common stem."""
    stem = path.stem if path.suffix.lower() in (META, DATA, ".sigmf") else path.name
    return path.with_name(stem + META), path.with_name(stem + DATA)


def files_of_pair(path: Path) -> list[Path]:
    """The files that writing a pair there replaces, and those that it hides from readers: packed, or in other case."""
    pair = pair_of(path)
    hidden = (find_packed_or_not(each.parent, each.name) for each in pair)
    return list(dict.fromkeys([*pair, *filter(None, hidden)]))


def refuse_replacing(path: Path, own_files: Iterable[Path]) -> None:
    """Raises ValueError if a pair at `path` would replace or hide a file of the recording that it is cut from."""
    if any(is_same_file(replaced, own) for own in own_files for replaced in files_of_pair(path)):
        raise ValueError(f"{path} would replace the recording itself; choose another name")


def _core(**fields: Any) -> dict[str, Any]:
    return {f"core:{key}": value for key, value in fields.items()}


def _has_q(samples: np.ndarray) -> bool:
    """Whether any sample has an imaginary part. The first nearly always tells, which spares a pass over the rest."""
    return bool(samples.imag[:1].any() or samples.imag.any())


def _entry(segment: Segment, place: int) -> dict[str, Any]:
    """Returns the SigMF capture that begins with a segment, at that place in the file."""
    entry = _core(sample_start=place, global_index=segment.first, frequency=segment.center)
    moment = None if segment.utc is None else utc_datetime(segment.utc)
    if moment:
        entry |= _core(datetime=f"{moment:%Y-%m-%dT%H:%M:%S.%fZ}")
    return entry


def _metadata(sample_rate: float, captures: list[dict[str, Any]], is_real: bool) -> dict[str, Any]:
    about = _core(version=_SIGMF_VERSION, datatype="cf32_le", sample_rate=sample_rate, recorder=_RECORDER)
    if is_real:
        about |= {"core:extensions": [_EXTENSION], IS_REAL: True}
    return {"global": about, "captures": captures, "annotations": []}
