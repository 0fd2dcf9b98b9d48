"""Writes a stretch of samples as a SigMF pair."""

import itertools
import json
import os
import tempfile
import uuid
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import __version__
from ..core import unfinished
from ..core.quantities import utc_datetime
from .file import find_packed_or_not
from .sigmf import DATA, IS_REAL, META

_SIGMF_VERSION = "1.2.0"
_RECORDER = f"gr-afterglow {__version__}"
_EXTENSION = {"name": "afterglow", "version": "1.0.0", "optional": True}  # which has the one field IS_REAL


def _core(**fields: Any) -> dict[str, Any]:
    return {f"core:{key}": value for key, value in fields.items()}


class CapReached(Exception):
    pass


def check_directory(path: Path, advice: str) -> None:
    """Makes it, if need be."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise ValueError(f"cannot write captures to {path}: {error.strerror}; {advice}") from error


class CaptureDirectory:
    """Where captures go, and how much it has taken."""

    def __init__(self, path: Path, max_captures: int | None, max_bytes: int | None) -> None:
        self.path, self._max_captures, self._max_bytes = self.key = path, max_captures, max_bytes
        self._captures = self._bytes = 0

    def check_caps(self, size: int) -> None:
        if self._max_captures is not None and self._captures >= self._max_captures:
            raise CapReached(f"no more captures are kept: the cap of {self._max_captures:,} is reached")
        if self._max_bytes is not None and self._bytes + size > self._max_bytes:
            raise CapReached(f"no more captures are kept: the cap of {self._max_bytes:,} bytes is reached")

    def write(self, stem: str, arrays: list[np.ndarray], metadata: bytes) -> Path:
        """Under `stem`, or that and a number if it is taken. Returns the path of the metadata, which appears last."""
        size = len(metadata) + sum(array.nbytes for array in arrays)
        self.check_caps(size)
        self.path.mkdir(parents=True, exist_ok=True)
        stems = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        path = next(filter(None, (_write_pair(self.path, each, arrays, metadata) for each in stems)))
        self._captures, self._bytes = self._captures + 1, self._bytes + size
        return path


def _write_pair(folder: Path, stem: str, arrays: list[np.ndarray], metadata: bytes) -> Path | None:
    """None if the name is taken. Making the unfinished data file claims it, also against other programs."""
    data, meta = folder / f"{stem}.sigmf-data", folder / f"{stem}.sigmf-meta"
    data_part, meta_part = folder / f".{stem}.data.part", folder / f".{stem}.meta.part"
    with ExitStack() as stack:
        try:
            file = stack.enter_context(unfinished.temporary_file(data_part))
        except FileExistsError:
            return None
        if os.path.lexists(data) or os.path.lexists(meta):
            return None
        with file:
            for array in arrays:
                file.write(array.astype("<c8", copy=False).data)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave a short file under the final name
        with unfinished.lock, ExitStack() as undo:
            undo.callback(meta_part.unlink, missing_ok=True)
            meta_part.write_bytes(metadata)
            data_part.replace(data)
            undo.callback(data.unlink)
            meta_part.replace(meta)
            undo.pop_all()
    return meta


class Segment(NamedTuple):
    """Samples with no gap or retune among them."""

    samples: np.ndarray  # complex64
    first: int  # in the stream
    center: float  # Hz
    utc: float | None  # Unix time


class Capture(NamedTuple):
    folder: CaptureDirectory
    segments: list[Segment]
    sample_rate: float
    # The annotation:
    marked: tuple[int, int]  # from and up to which sample of the stream
    band: tuple[float, float]  # Hz
    label: str
    comment: str

    @property
    def size(self) -> int:
        return sum(segment.samples.nbytes for segment in self.segments)

    def write(self) -> Path:
        first = self.segments[0]
        moment = utc_datetime((first.utc or 0) + (self.marked[0] - first.first) / self.sample_rate)
        # No dots, which some tools take for the start of the extension.
        stem = f"{moment:%Y%m%dT%H%M%S_%fZ}" if moment else f"sample_{self.marked[0]}"
        return self.folder.write(stem, [segment.samples for segment in self.segments], self._metadata())

    def _place(self, sample: int) -> int:
        """Where a sample of the stream is in the file, or would be."""
        return sum(min(max(0, sample - segment.first), len(segment.samples)) for segment in self.segments)

    def _metadata(self) -> bytes:
        (start, end), (low, high) = map(self._place, self.marked), self.band
        note = _core(sample_start=start, sample_count=end - start, freq_lower_edge=low, freq_upper_edge=high)
        note |= _core(label=self.label, comment=self.comment)
        captures = [_entry(each, self._place(each.first)) for each in self.segments]
        is_real = not any(_has_q(each.samples) for each in self.segments)
        return as_json(_metadata(self.sample_rate, captures, is_real) | {"annotations": [note]})


def _has_q(samples: np.ndarray) -> bool:
    """The first sample nearly always tells, which spares a pass over the rest."""
    return bool(samples.imag[:1].any() or samples.imag.any())


def _entry(segment: Segment, place: int) -> dict[str, Any]:
    entry = _core(sample_start=place, global_index=segment.first, frequency=segment.center)
    moment = None if segment.utc is None else utc_datetime(segment.utc)
    return entry | _core(datetime=f"{moment:%Y-%m-%dT%H:%M:%S.%fZ}") if moment else entry


def _metadata(sample_rate: float, captures: list[dict[str, Any]], is_real: bool) -> dict[str, Any]:
    about = _core(version=_SIGMF_VERSION, datatype="cf32_le", sample_rate=sample_rate, recorder=_RECORDER)
    if is_real:
        about |= {"core:extensions": [_EXTENSION], IS_REAL: True}
    return {"global": about, "captures": captures, "annotations": []}


def as_json(metadata: dict[str, Any]) -> bytes:
    return json.dumps(metadata, indent=2).encode() + b"\n"


def new_metadata(
    datatype: str, sample_rate: float, starts: list[tuple[int, Segment]], is_real: bool = False
) -> dict[str, Any]:
    """For samples that are stored already. Each segment comes with its place among them, and needs no samples."""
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
    meta, data = pair_of(path)
    parts = [path.with_name(f".{uuid.uuid4().hex}.part") for _ in range(2)]
    captures = []
    count = 0
    expected = None
    is_real = True
    try:
        with unfinished.temporary_file(parts[0]) as data_file, unfinished.temporary_file(parts[1]) as meta_file:
            with data_file, meta_file:
                for segment in segments:
                    if (segment.first, segment.center) != expected and len(segment.samples):
                        captures.append(_entry(segment, count))
                    data_file.write(np.ascontiguousarray(segment.samples, "<c8").data)
                    count += len(segment.samples)
                    is_real = is_real and not _has_q(segment.samples)
                    expected = (segment.first + len(segment.samples), segment.center) if len(segment.samples) else None
                metadata = _metadata(sample_rate, captures, is_real)
                if complete:
                    complete(metadata, count)
                meta_file.write(as_json(metadata))
            with unfinished.lock:
                parts[0].replace(data)
                parts[1].replace(meta)
    except OSError as error:
        raise OSError(f"Could not write {meta}: {error.strerror}") from error
    return meta
