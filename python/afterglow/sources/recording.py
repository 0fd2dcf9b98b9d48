"""A recording, whatever its kind: what is known of it, from where, and its samples."""

import bisect
import itertools
import os
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..core.quantities import utc_datetime
from ..core.samples import SampleBlock, widened
from ..core.update import Annotation
from ..formats import wav
from ..formats.capture import Segment
from ..formats.container import Label, RecordedTuning
from ..formats.detect import DAMAGE, detect, detect_pipe, open_pipe
from ..formats.file import File, unpacked_path
from ..formats.metadata import Flags, resolve
from ..formats.names import read_name
from ..formats.pipe import Pipe
from ..formats.sample_format import SampleFormat
from .timeline import Timeline

_BLOCK_SAMPLES = 2**22  # enough that the calls for a block cost nothing beside its analysis
_MAX_BLOCK_BYTES = 2**23  # so that a block stays in the cache, and a file of many channels takes no more memory
_MAX_CHANNELS = 4096  # more mean a damaged header
_NO_END = 2**63  # samples or bytes, of a pipe
_CUT_SHORT = "its last sample is cut short, and is left out"


def as_complex(samples: np.ndarray) -> np.ndarray:
    """A block's samples as one of SAMPLE_TYPES. Real ones get a Q of 0."""
    return samples.astype(np.complex64) if samples.dtype == np.float32 else samples


def display_name(path: Path) -> str:
    """What messages call a file or a pipe."""
    return "the pipe" if str(path) == "-" else os.fsencode(path.name or path).decode(errors="replace")


@contextmanager
def named_errors(name: str) -> Iterator[None]:
    """Meanwhile any error from reading a file becomes a ValueError that begins with its name."""
    try:
        yield
    except DAMAGE as error:
        raise ValueError(f"{name}: {getattr(error, 'strerror', None) or error}") from error


class Recording:
    """The samples in a file or a pipe, and their metadata. `notes` say what was taken from where, and what is amiss."""

    def __init__(self, path: Path, flags: Flags, pipe: Pipe | None = None) -> None:
        """`pipe` is the one at `path`, if it has been opened already."""
        self.name = display_name(path)
        self.added_labels: list[Label] = []  # since its metadata was read
        self._flags = flags
        with named_errors(self.name):
            self._pipe = pipe or open_pipe(path)
            if self._pipe:
                self._pipe, container = detect_pipe(self._pipe)
            else:
                container = detect(path, flags.format, flags.channel or 0)
            if flags.channel:
                self._flags = flags._replace(channel=flags.channel - container.first_channel)
            self._container = container
            name = read_name(unpacked_path(path).name)
            self.format, self.sample_rate, self.tunings, notes = resolve(flags, container, name)
            self.notes = notes + container.notes
            if container.format and container.origin == wav.HEADER:  # whose channels `--format` may pair up or part
                values = container.channels * _values_per_sample(container.format)
                container.channels = max(1, values // _values_per_sample(self.format))
            self.files = [] if self._pipe else [path, *container.paths]  # on disk
            self.fields = container.fields  # of its SigMF metadata, which hold for a copy too
            self.is_real = container.is_real or not self.format.is_complex
            self._frame_size = container.channels * self.format.size  # bytes of one sample of every channel
            self.samples = None if self._pipe else container.extents.size // self._frame_size  # None is unknown
            self.notes += container.file.notes
            self._check()
            self.timeline = Timeline(self.tunings, self.sample_rate)

    def _check(self) -> None:
        channels = self._container.channels
        channel = self._flags.channel
        if channels > _MAX_CHANNELS:
            raise ValueError(f"it has {channels:,} channels, and the limit is {_MAX_CHANNELS:,}")
        if channel is not None and not 0 <= channel < channels:
            raise ValueError(f"it has no channel {channel}: --channel counts from 0, and it has {channels}")
        if channels > 1:
            self.notes.append(f"channel {channel or 0} of {channels} is taken; --channel picks another, from 0")
        if self._flags.swap_iq and self.is_real:
            raise ValueError("its samples are real, so there is nothing for --swap-iq to exchange")
        if self.samples == 0:
            raise ValueError("it holds no samples")
        if self._container.extents.size % self._frame_size:
            self.notes.append(_CUT_SHORT)
        self.tunings = [tuning for tuning in self.tunings if self.samples is None or tuning.sample < self.samples]

    def end_pipe(self) -> None:
        """Makes do with what has arrived. From any thread, or a signal's handler."""
        if self._pipe:
            self._pipe.end()

    def tuning_of(self, sample: int) -> RecordedTuning:
        return self.tunings[self._next_tuning(sample) - 1]

    def utc_at(self, sample: int) -> float | None:
        """The Unix time of a sample, if it is known."""
        tuning = self.tuning_of(sample)
        if tuning.utc is None:
            return None
        utc = tuning.utc + (sample - tuning.sample) / self.sample_rate
        return utc if utc_datetime(utc) else None

    @property
    def data_path(self) -> Path:
        return self._container.file.path

    @property
    def has_sigmf_format(self) -> bool:
        """Whether SigMF has a name for its samples' type. It has none for 24 bits, or for a scale of their own."""
        found = self.format
        return found == SampleFormat(found.is_complex, found.kind, found.width, found.order) and found.width != 3

    @property
    def is_raw(self) -> bool:
        """Whether its file holds the samples as they are taken and nothing else, in a type that SigMF has."""
        path = self.data_path
        size = self._container.extents.size
        is_whole = path.is_file() and unpacked_path(path) == path and size == path.stat().st_size
        is_plain = self.has_sigmf_format and self._container.channels == 1 and not self._flags.swap_iq
        return is_whole and is_plain and size % self.format.size == 0

    @property
    def own_metadata(self) -> Path | None:
        """The recording's SigMF metadata file, unless that is packed, or a flag contradicts it."""
        flags = self._flags
        is_overruled = any(each is not None for each in (flags.sample_rate, flags.center_frequency, flags.format))
        return None if is_overruled or flags.swap_iq or flags.frequency_offset else self._container.metadata_path

    def segments(self, blocks: Iterable[SampleBlock], sample: int) -> Iterator[Segment]:
        """Makes segments for `save_segments` of the `blocks` that begin at that sample."""
        for block in blocks:
            if len(block.samples) or block.discontinuous:
                center = self.tuning_of(sample).center or 0.0
                yield Segment(widened(as_complex(block.samples)), block.position or 0, center, self.utc_at(sample))
            sample += len(block.samples)

    def labels(self) -> Iterator[Label]:
        """The annotations in samples, each with a length, at the frequencies that the flags give their signals."""
        stated = sorted((each.sample, each.center) for each in self._container.tunings if each.center)
        shift = (self.tunings[0].center or 0.0) - (stated[0][1] if stated else 0.0)
        ends = [*(tuning.sample for tuning in self.tunings[1:]), self.samples or 0]
        for label in self._container.labels():
            low = None if label.low is None else label.low + shift
            high = None if label.high is None else label.high + shift
            if low is not None and high is not None and low > high:
                label = label._replace(low=high, high=low)
            else:
                label = label._replace(low=low, high=high)
            if label.samples is None:
                label = label._replace(samples=max(0, ends[self._next_tuning(label.sample) - 1] - label.sample))
            if self._flags.swap_iq and (low, high) != (None, None):
                yield from self._mirrored(label)
            else:
                yield label
        yield from self.added_labels

    def _mirrored(self, label: Label) -> Iterator[Label]:
        """A label about the centre. Where that changes, so does the mirror image, and another label begins."""
        end = label.sample + (label.samples or 0)
        tunings = self.tunings[self._next_tuning(label.sample) - 1 : self._next_tuning(max(label.sample, end - 1))]
        retunes = [later.sample for earlier, later in itertools.pairwise(tunings) if later.center != earlier.center]
        for start, stop in itertools.pairwise([label.sample, *retunes, end]):
            center = self.tuning_of(start).center or 0.0
            low = None if label.high is None else 2 * center - label.high
            high = None if label.low is None else 2 * center - label.low
            yield label._replace(sample=start, samples=stop - start, low=low, high=high)

    def annotations(self) -> Iterator[Annotation]:
        """The `labels` as boxes, in seconds and Hz."""
        rate = self.sample_rate
        for label in self.labels():
            center = self.tuning_of(label.sample).center or 0.0
            low = center - rate / 2 if label.low is None else label.low
            high = center + rate / 2 if label.high is None else label.high
            start = self.timeline.position_of(label.sample) / rate
            stop = self.timeline.end_of(label.sample + (label.samples or 0)) / rate
            yield Annotation(start, max(start, stop), min(low, high), max(low, high), label.text)

    def _next_tuning(self, sample: int) -> int:
        return bisect.bisect_right(self.tunings, sample, key=lambda tuning: tuning.sample)

    def blocks(self, start: int, stop: int | None, max_samples: int = _BLOCK_SAMPLES) -> Iterator[SampleBlock]:
        """The samples from `start` up to `stop`, in blocks that last until the next is asked for. None spans a retune.

        Real samples are float32, and others one of SAMPLE_TYPES. A pipe can be read once, and gives empty blocks
        while it is silent.
        """
        max_samples = max(1, min(max_samples, _MAX_BLOCK_BYTES // self._frame_size))
        decoded = np.empty(max_samples, np.complex64)
        sample = 0 if self._pipe else start
        end = min(bound for bound in (stop, self.samples, _NO_END) if bound is not None)
        told = None  # the tuning that the blocks have told of
        with named_errors(self.name), closing(self._reads(start, end, max_samples)) as reads:
            while sample < end:
                if self._pipe:
                    until = min(sample + max_samples, end, start if sample < start else end)
                    arrived = self._pipe.read_some((until - sample) * self._frame_size, self._frame_size)
                    if arrived is None:
                        self._note_rest(self._pipe)
                        return
                    data = np.frombuffer(arrived, np.uint8)
                else:
                    data = next(reads)
                tuning = self.tuning_of(sample)
                if sample < start:
                    yield SampleBlock()
                elif tuning is told:
                    yield SampleBlock(self._decode(data, decoded), self.timeline.position_of(sample))
                else:
                    told = tuning
                    if sample > start and sample in self.timeline.gaps:  # before a retune, where spectra start anew
                        yield SampleBlock(gap=self.timeline.gaps[sample], discontinuous=True)
                    yield SampleBlock(
                        self._decode(data, decoded),
                        position=self.timeline.position_of(sample),
                        sample_rate=self.sample_rate,
                        center_frequency=tuning.center,
                        utc=self.utc_at(sample),
                        float_limits=self.format.float_limits,
                    )
                sample += len(data) // self._frame_size

    def _reads(self, start: int, end: int, max_samples: int) -> Generator[np.ndarray, None, None]:
        """The bytes of each block of a file. The next is read meanwhile, so that analysis need not wait for it."""
        cuts = [start, *(tuning.sample for tuning in self.tunings if start < tuning.sample < end), end]
        buffers = itertools.cycle(np.empty((2, max_samples * self._frame_size), np.uint8))
        with self._container.file.open() as file, ThreadPoolExecutor(1, "afterglow reader") as reader:
            pending = None
            for first, last in itertools.pairwise(cuts):
                for sample in range(first, last, max_samples):
                    into = next(buffers)[: (last - sample) * self._frame_size]
                    ready = pending
                    pending = reader.submit(self._read, file, sample * self._frame_size, into)
                    if ready:
                        yield ready.result()
            if pending:
                yield pending.result()

    def _read(self, file: Any, position: int, into: np.ndarray) -> np.ndarray:
        try:
            self._container.extents.read(file, position, into.data)
        finally:  # a change to the file is the cause of any other error
            self._container.file.check()
        return into

    def _note_rest(self, pipe: Pipe) -> None:
        if 0 < len(pipe.peek(self._frame_size)) < self._frame_size:
            self.notes.append(_CUT_SHORT)

    def _decode(self, data: np.ndarray, into: np.ndarray) -> np.ndarray:
        channels = self._container.channels
        if channels > 1:
            data = data.view(f"V{self.format.size}")[self._flags.channel or 0 :: channels].copy().view(np.uint8)
        samples = self.format.decode(data, into)
        if self.is_real and self.format.is_complex:
            return np.ascontiguousarray(widened(samples).real)
        if self._flags.swap_iq:
            i, q = samples.T if samples.ndim == 2 else (samples.real, samples.imag)
            old_i = i.copy()
            i[:] = q
            q[:] = old_i
        return samples

    def spool(self, file: IO[bytes], stop: int | None) -> int:
        """Copies a pipe's samples up to `stop` into a temporary file, and reads that from now on. Returns how many."""
        pipe = self._pipe
        assert pipe
        left = _NO_END if stop is None else stop * self._frame_size
        while left:
            data = pipe.read_some(min(left, _MAX_BLOCK_BYTES), self._frame_size)
            if data is None:
                self._note_rest(pipe)
                break
            left -= file.write(data)
        self._pipe = None
        size = file.tell()
        self._container.file = File(Path(), lambda: nullcontext(file), lambda: size)
        self._container.extents.add(0, size)
        self.samples = size // self._frame_size
        return self.samples


def _values_per_sample(sample_format: SampleFormat) -> int:
    return 2 if sample_format.is_complex else 1
