"""One transmission of a survey with --audio, which is demodulated into a WAV file a part at a time."""

import math
from contextlib import ExitStack

import numpy as np

from ..core.emission import Emission
from ..core.quantities import utc_datetime
from ..core.sample_ring import Extent, KeptSamples, SamplesGone, unbroken
from ..core.samples import widened
from ..formats.capture import CapReached
from ..formats.sound import SoundDirectory
from ..signals.audio_modes import Dial

TOGETHER_SECONDS = 0.05  # within which two emissions on one channel begin, if they are of one signal


class Transmission:
    """The emissions that follow each other on one channel. A gap, a retune or `max_length` begins another file."""

    def __init__(self, first: Emission, pre: float, mode: str, folder: SoundDirectory, max_length: float) -> None:
        """`pre` is the seconds that are kept before the `first` emission, and `max_length` those of a file."""
        self.signal = first  # the emission with the most energy, to which the next file is tuned
        self.stop = first.stop  # seconds, as far as is known
        self.written_to = first.start - pre  # seconds
        self.is_listed = False  # whether an emission of it has ended, and was not only seen while it was on
        self._parts = [first]  # the emissions that began with `signal`; FM with no carrier may be found as two halves
        self._pre = pre
        self._mode = mode
        self._folder = folder
        self._max_length = max_length
        self._is_given_up = False
        self._file: _File | None = None

    @property
    def has_file(self) -> bool:
        return self._file is not None

    def join(self, emission: Emission) -> None:
        """Takes in a further emission, or newer figures of one that is still on."""
        self.stop = max(self.stop, emission.stop)
        self.signal = max(emission, self.signal, key=_energy)
        others = [part for part in self._parts if part.high <= emission.low or emission.high <= part.low]
        self._parts = [part for part in [*others, emission] if abs(part.start - self.signal.start) < TOGETHER_SECONDS]
        if not self._file:
            self.written_to = min(self.written_to, emission.start - self._pre)

    def write(self, kept: KeptSamples, stop: float, is_over: bool) -> None:
        """Writes the sound up to `stop` seconds. After an error, what was written stays, and the rest is left out."""
        if self._is_given_up:
            return
        try:
            oldest_kept = kept.extents[0].times[0] if kept.extents else -math.inf
            if self._file and self.written_to < oldest_kept:
                raise SamplesGone
            for extent in unbroken(kept.extents):
                self._write_extent(kept, extent, stop)
            if is_over:
                self._close()
        except (CapReached, SamplesGone, OSError):
            self._is_given_up = True
            self._close()
            raise

    def _write_extent(self, kept: KeptSamples, extent: Extent, stop: float) -> None:
        """Writes what is new of one unbroken run of samples, unless the radio was tuned elsewhere then."""
        settings = extent.grid.settings
        if abs(self.signal.frequency - settings.center_frequency) >= settings.sample_rate / 2:
            return
        start = max(extent.start, extent.position_at(self.written_to))
        end = min(extent.end, extent.position_at(stop))
        while start < end:
            if self._file and not self._file.goes_on_with(extent, start):
                self._close()
            self._file = self._file or self._open(extent, start)
            part_end = min(end, self._file.full_at)
            for samples in kept.read(start, part_end):
                self._file.add(widened(samples))
            start = part_end
            self.written_to = extent.grid.time_of(start)

    def _open(self, extent: Extent, start: int) -> "_File":
        signal = self.signal
        dial = Dial.for_signal(self._mode, signal.low, signal.high, self._middle())
        full_at = start + round(self._max_length * extent.grid.settings.sample_rate)
        return _File(self._folder, self._mode, dial, extent._replace(start=start, end=full_at))

    def _middle(self) -> float:
        """The mean frequency of the signal's parts, by their energy."""
        parts = self._parts or [self.signal]
        return float(np.average([part.frequency for part in parts], weights=[_energy(part) for part in parts]))

    def _close(self) -> None:
        file = self._file
        self._file = None
        if file:
            file.close()


class _File:
    """A WAV file that is being written, with its receiver."""

    def __init__(self, folder: SoundDirectory, mode: str, dial: Dial, extent: Extent) -> None:
        """The `extent` has the samples that it may come to hold."""
        from ..signals.audio import Demodulator  # scipy takes long to load

        settings = extent.grid.settings
        moment = utc_datetime(extent.utc_at(extent.start) or 0)  # None if the stream has no clock
        began = f"{moment:%Y%m%dT%H%M%S_%fZ}" if moment else f"sample_{extent.start}"
        self.full_at = extent.end  # a position in the stream
        self._stem = f"{began}_{dial.carrier:.0f}Hz"
        self._folder = folder
        self._tuning = settings.sample_rate, settings.center_frequency
        self._next = extent.start  # the position of the sample that it expects
        offset = dial.carrier - settings.center_frequency
        self._demodulator = Demodulator(mode, settings.sample_rate, offset, dial.width)
        self._cleanup = ExitStack()
        self._writer = self._cleanup.enter_context(folder.new_writer())

    def goes_on_with(self, extent: Extent, start: int) -> bool:
        """Whether the samples from `start` on follow its own with no gap or retune, and it has room for more."""
        settings = extent.grid.settings
        is_same_tuning = self._tuning == (settings.sample_rate, settings.center_frequency)
        return is_same_tuning and start == self._next and start < self.full_at

    def add(self, samples: np.ndarray) -> None:
        self._folder.append(self._writer, self._demodulator.process(samples))
        self._next += len(samples)

    def close(self) -> None:
        """Gives the file its name, even if the last of its sound cannot be written."""
        with self._cleanup:
            try:
                self._folder.append(self._writer, self._demodulator.process(is_last=True))
            finally:
                self._folder.commit(self._writer, self._stem)


def _energy(emission: Emission) -> float:
    return 10 ** (emission.power / 10) * (emission.stop - emission.start)
