"""A recording, whatever its kind: what is known of it, from where, and its samples."""

import bisect
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..clock import utc_datetime
from ..quantities import hertz_text
from .container import Tuning
from .detect import detect, detect_pipe, open_pipe
from .names import read_name
from .pipe import Pipe
from .samples import SampleFormat, Widen

_BLOCK_SAMPLES = 2**20
_MOST_BLOCK_BYTES = 2**24
_MOST_CHANNELS = 4096
_CUT_SHORT = "its last sample is cut short, and is left out"
_DAMAGE = (ValueError, OSError, EOFError, NotImplementedError, tarfile.TarError, zipfile.BadZipFile)


class Flags(NamedTuple):
    """What the user says of a recording. It beats all else."""

    format: SampleFormat | None = None
    sample_rate: float | None = None
    center_frequency: float | None = None
    channel: int | None = None
    swap_iq: bool = False


def _first_known(*offers: tuple[Any, str]) -> tuple[Any, str]:
    return next((offer for offer in offers if offer[0] is not None), (None, ""))


class Recording:
    """Flags come first, then the header, then the name. `notes` say what was taken, and from where."""

    format: SampleFormat
    sample_rate: float

    def __init__(self, path: Path, flags: Flags) -> None:
        self.name = "the pipe" if str(path) == "-" else os.fsencode(path.name or path).decode(errors="replace")
        self._flags = flags
        with self._named_errors():
            self._pipe = open_pipe(path)
            self._found = found = detect_pipe(self._pipe) if self._pipe else detect(path, flags.format is not None)
            self.notes = found.notes
            self._settle(path.name)
            self._frame_size = found.channels * self.format.size
            self.samples = None if self._pipe else found.extents.size // self._frame_size  # None is unknown
            self._check()

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except (*_DAMAGE, zlib.error, lzma.LZMAError) as error:
            raise ValueError(f"{self.name}: {getattr(error, 'strerror', None) or error}") from error

    def _settle(self, file_name: str) -> None:
        flags, found, name = self._flags, self._found, read_name(file_name)
        tunings = sorted({tuning.sample: tuning for tuning in found.tunings}.values(), key=lambda each: each.sample)
        # Recorders write 0 for a frequency that they do not know.
        headed_center = next((tuning.center for tuning in tunings if tuning.center), None)
        self.format, format_source = _first_known(
            (flags.format, "--format"),
            (found.format, found.told_by),
            (SampleFormat.named(name.format) if name.format else None, "the name"),
        )
        self.sample_rate, rate_source = _first_known(
            (flags.sample_rate, "--sample-rate"), (found.sample_rate, found.told_by), (name.sample_rate, name.told_by)
        )
        center, center_source = _first_known(
            (flags.center_frequency, "--center-frequency"), (headed_center, found.told_by), (name.center, name.told_by)
        )
        unknown = {
            "sample format": "--format (cu8 from rtl_sdr, ci8 from HackRF, ci16_le, cf32_le from GNU Radio)"
            * (self.format is None),
            "sample rate": "--sample-rate (such as 2.4M)" * (self.sample_rate is None),
        }
        if unknown := {what: flag for what, flag in unknown.items() if flag}:
            raise ValueError(f"nothing tells its {' or '.join(unknown)}; pass {' and '.join(unknown.values())}")
        if not 1e-6 <= self.sample_rate <= 1e15:
            raise ValueError(f"{rate_source} gives a sample rate of {self.sample_rate:g} Hz; pass a true --sample-rate")
        if flags.format and found.format and found.told_by == "the WAV header":  # its channels may be I and Q
            found.channels = max(1, found.channels * (1 + found.format.is_complex) // (1 + flags.format.is_complex))

        self.tunings = [Tuning(0, center or 0.0, name.utc)]  # each has a centre
        for sample, own_center, utc in tunings:
            last = self.tunings[-1] if sample else self.tunings.pop()
            if utc is None and last.utc is not None:
                utc = last.utc + (sample - last.sample) / self.sample_rate
            self.tunings.append(
                Tuning(sample, own_center if own_center and center is headed_center else last.center, utc)
            )

        taken = [(self.format.name, format_source), (hertz_text(self.sample_rate, "S/s"), rate_source)]
        taken += [(f"centre {hertz_text(center)}", center_source)] if center is not None else []
        sources = dict.fromkeys(source for _, source in taken)
        told = (f"{', '.join(what for what, by in taken if by == source)} from {source}" for source in sources)
        self.notes.insert(0, "; ".join(told))
        if center is None:
            self.notes.append(f"{name.doubt or 'the centre is unknown'}, so it is 0; --center-frequency sets it")
        elif center is headed_center and name.center and abs(name.center - headed_center) > 1000:
            self.notes.append(f"its name says {hertz_text(name.center)} instead; --center-frequency overrules both")

    def _check(self) -> None:
        channels, channel = self._found.channels, self._flags.channel
        if channels > _MOST_CHANNELS:
            raise ValueError(f"it has {channels:,} channels, and the limit is {_MOST_CHANNELS:,}")
        if channel is not None and not 0 <= channel < channels:
            raise ValueError(f"--channel must be from 0 to {channels - 1}, not {channel}")
        if channels > 1:
            self.notes.append(f"channel {channel or 0} of {channels} is taken; --channel picks another, from 0")
        if self._flags.swap_iq and not self.format.is_complex:
            raise ValueError("its samples are real, so there is nothing for --swap-iq to exchange")
        if self.samples == 0:
            raise ValueError("it holds no samples")
        if self._found.extents.size % self._frame_size:
            self.notes.append(_CUT_SHORT)
        self.tunings = [tuning for tuning in self.tunings if self.samples is None or tuning.sample < self.samples]

    def tuning_of(self, sample: int) -> Tuning:
        return self.tunings[self._next_tuning(sample) - 1]

    def utc_at(self, sample: int) -> float | None:
        """Unix time."""
        first, _, utc = self.tuning_of(sample)
        utc = None if utc is None else utc + (sample - first) / self.sample_rate
        return utc if utc is not None and utc_datetime(utc) else None

    def _next_tuning(self, sample: int) -> int:
        return bisect.bisect_right(self.tunings, sample, key=lambda tuning: tuning.sample)

    def blocks(
        self, start: int, stop: int | None, most: int = _BLOCK_SAMPLES, widen: Widen | None = None
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Each one's first sample, and complex64 that last until the next is asked for. None spans a retune.

        A pipe can be read once, and gives empty blocks while it is silent.
        """
        most = max(1, min(most, _MOST_BLOCK_BYTES // self._frame_size))
        data, decoded = np.empty(most * self._frame_size, np.uint8), np.empty(most, np.complex64)
        sample = 0 if self._pipe else start
        end = min(bound for bound in (stop, self.samples, 2**63) if bound is not None)
        with self._named_errors(), self._found.open() as file:
            while sample < end:
                index = self._next_tuning(sample)
                ahead = [tuning.sample for tuning in self.tunings[index : index + 1]]
                size = (min(sample + most, end, *ahead, start if sample < start else end) - sample) * self._frame_size
                if not self._pipe:
                    # Only batch work widens, and only that is soon done with a block.
                    block = self._read(file, sample * self._frame_size, data[:size], may_map=widen is not None)
                elif (arrived := self._pipe.read_some(size, self._frame_size)) is not None:
                    block = np.frombuffer(arrived, np.uint8)
                else:
                    self._note_rest(self._pipe)
                    return
                yield (sample, self._decode(block, decoded, widen)) if sample >= start else (start, decoded[:0])
                sample += len(block) // self._frame_size

    def _read(self, file: Any, position: int, into: np.ndarray, may_map: bool) -> np.ndarray:
        if may_map and (mapped := self._found.extents.mapped(file, position, len(into))):
            return np.frombuffer(mapped, np.uint8)
        self._found.extents.read(file, position, into.data)
        return into

    def _note_rest(self, pipe: Pipe) -> None:
        if 0 < len(pipe.peek(self._frame_size)) < self._frame_size:
            self.notes.append(_CUT_SHORT)

    def _decode(self, data: np.ndarray, into: np.ndarray, widen: Widen | None) -> np.ndarray:
        if (channels := self._found.channels) > 1:
            data = data.view(f"V{self.format.size}")[self._flags.channel or 0 :: channels].copy().view(np.uint8)
        samples = self.format.decode(data, into, widen)
        if self._flags.swap_iq:
            samples.real, samples.imag = samples.imag, samples.real.copy()
        return samples

    def spool(self, file: Any, stop: int | None) -> None:
        """Keeps a pipe's bytes in a temporary file, for those who must know its length or read it again."""
        if not (pipe := self._pipe):
            return
        left = 2**63 if stop is None else stop * self._frame_size
        while left and (data := pipe.read_some(min(left, _MOST_BLOCK_BYTES), self._frame_size)) is not None:
            left -= file.write(data)
        if left:
            self._note_rest(pipe)
        self._pipe, self.samples = None, file.tell() // self._frame_size
        self._found.open = lambda: nullcontext(file)
        self._found.extents.add(0, file.tell())
