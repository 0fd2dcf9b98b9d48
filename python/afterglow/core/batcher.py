"""Cuts a stream of samples into runs of whole spectra, wherever its calls happen to end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from .compensation import NO_COMPENSATION, Compensation
from .geometry import stream_rate
from .rounding import divide_up
from .samples import count_clipped, widened
from .settings import Settings, restarts

# Shorter pieces are gathered first, because a launch costs as much as copying this many.
_GATHERED_SAMPLES = 2**16


@dataclass(frozen=True)
class Grid:
    """Where spectra lie in the stream, from one restart to the next."""

    sample: int  # spectrum 0's first; a band's filters reach a little further back
    time: float  # seconds, of that sample
    hop: int
    settings: Settings

    def sample_of(self, spectrum: int) -> int:
        return self.sample + spectrum * self.hop

    def time_of(self, sample: float) -> float:
        return self.time + (sample - self.sample) / stream_rate(self.settings)

    def is_continued_by(self, other: "Grid") -> bool:
        """Whether no restart lies between the two, so that spectra go on from one into the other."""
        is_in_place = self.sample == other.sample and self.time == other.time and self.hop == other.hop
        return is_in_place and not restarts(self.settings, other.settings)


class Run(NamedTuple):
    """Spectra `first` to `first + spectra - 1` of the stream, which start at the beginning of `head`.

    Their samples are `head[:head_length]` followed by `body`. After `head_length`, `head` goes on with
    up to an FFT's length of `body`, so that every spectrum lies whole in one of the two arrays.
    """

    first: int
    spectra: int
    head: np.ndarray
    head_length: int
    body: np.ndarray
    compensation: Compensation = NO_COMPENSATION

    def subrun(self, skipped: int, spectra: int, hop: int, fft_size: int) -> "Run":
        """A run of `spectra` of these spectra, after the first `skipped`, with only the samples that they need."""
        start = skipped * hop
        end = start + (spectra - 1) * hop + fft_size
        head_length = max(0, min(end, self.head_length) - start)
        head = self.head[start:end] if head_length else self.head[:0]
        body = self.body[max(0, start - self.head_length) : max(0, end - self.head_length)]
        return Run(self.first + skipped, spectra, head, head_length, body, self.compensation)


class Batcher:
    """Hands each spectrum to `analyse` exactly once. Long pieces go there without a copy."""

    def __init__(self, fft_size: int, hop: int, analyse: Callable[[Run], None]) -> None:
        self.samples = 0  # so far, skipped ones included
        self.next_spectrum = 0
        self.analysed_samples = 0  # that lie in at least one spectrum
        self._analysed_to = 0  # the sample after the last spectrum
        self._fft_size = fft_size
        self._hop = hop
        self._analyse = analyse
        # The samples from the next spectrum's start on. It takes on their type.
        self._head = np.empty(_GATHERED_SAMPLES + 2 * fft_size, np.complex64)
        self._clipped = 0  # among the integers that were passed over or turned into floats
        self._compensation = NO_COMPENSATION

    @property
    def clipped_samples(self) -> int:
        """How many clipped integers `analyse` has not seen. It counts those in the first hop of each spectrum."""
        return self._clipped + count_clipped(self._head[: max(0, self._held)])

    @property
    def _held(self) -> int:
        """Samples from the next spectrum's start on. After a gap it may start later, which is negative."""
        return self.samples - self.next_spectrum * self._hop

    def feed(self, samples: np.ndarray) -> None:
        """Takes contiguous samples of one of SAMPLE_TYPES, and is done with the array on return."""
        early = min(len(samples), max(0, -self._held))  # after a gap, and ahead of the next spectrum
        if early:
            self.samples += early
            self._clipped += count_clipped(samples[:early])
            samples = samples[early:]
        if len(samples) and samples.dtype != self._head.dtype:
            samples = self._change_type(samples)
        if not len(samples):
            return
        held = self._held
        if held + len(samples) < _GATHERED_SAMPLES + self._fft_size:
            self._head[held : held + len(samples)] = samples
            self.samples += len(samples)
        else:
            self._run(samples)

    def compensate(self, compensation: Compensation) -> None:
        """Sets the compensation of the spectra that later samples complete."""
        if compensation != self._compensation:
            self.flush()
            self._compensation = compensation

    def flush(self) -> None:
        """Analyses every spectrum that is complete."""
        if self._held >= self._fft_size:
            self._run(self._head[:0])

    def skip(self, count: int) -> None:
        """Passes over a gap. Spectra go on at their usual places, from the first that starts after it."""
        self.flush()
        self._clipped = self.clipped_samples
        self.samples += count
        self.next_spectrum = divide_up(self.samples, self._hop)

    def _change_type(self, samples: np.ndarray) -> np.ndarray:
        """Goes over to the type of `samples`, and returns those of them that are still to be fed.

        The spectra that span the change are made of floats.
        """
        seam = samples[: self._fft_size if self._held else 0]
        if len(seam):
            self._clipped = self.clipped_samples + count_clipped(seam)
            self._head = widened(self._head)
            self.feed(widened(seam))
            self.flush()
        held = self._held
        if held <= len(seam):  # so all that is held has the new type
            self._head = np.empty((len(self._head), *samples.shape[1:]), samples.dtype)
            self._head[:held] = seam[len(seam) - held :]
            self._clipped -= count_clipped(self._head[:held])
        return samples[len(seam) :]

    def _run(self, body: np.ndarray) -> None:
        """Analyses every spectrum that the held samples and `body` complete, and holds the rest."""
        held = self._held
        seam = body[: self._fft_size]
        head = self._head[: held + len(seam)]
        head[held:] = seam
        spectra = (held + len(body) - self._fft_size) // self._hop + 1
        self._analyse(Run(self.next_spectrum, spectra, head, held, body, self._compensation))

        start = self.next_spectrum * self._hop
        end = start + (spectra - 1) * self._hop + self._fft_size
        self.analysed_samples += end - max(start, self._analysed_to)
        self._analysed_to = end

        used = spectra * self._hop
        rest = head[used:] if used < held else body[used - held :]
        self._head[: len(rest)] = rest
        self.samples += len(body)
        self.next_spectrum += spectra


class Converter(Protocol):
    """Down-converts a band. It takes runs of its first filters' windows, and makes later ones, such as spectra."""

    # All four count the stream's samples.
    first_window: int
    first_hop: int
    window: int
    hop: int

    @property
    def next_window(self) -> int:
        """The number of the next later window that it will make."""

    def convert(self, run: Run) -> None:
        """Takes a run whose "spectra" are the first filters' windows."""

    def restart(self, window: int) -> None:
        """Forgets what it holds. The next run begins where that window does."""


class BandBatcher:
    """A batcher for the spectra of a band, which are made of a converter's outputs.

    The converter takes each sample only once, so the first spectrum's samples wait here while the DC offset is pending.
    """

    def __init__(self, converter: Converter) -> None:
        self._converter = converter
        self._batcher = Batcher(converter.first_window, converter.first_hop, converter.convert)
        self.flush = self._batcher.flush
        self.samples = 0  # so far, skipped ones included
        self._first_after_gap = 0  # the first spectrum after the last gap
        self._analysed_before_gap = 0  # samples
        self._gap_end = 0  # the sample after the last gap
        self._is_pending = False
        self._waiting: list[np.ndarray] = []

    @property
    def clipped_samples(self) -> int:
        return self._batcher.clipped_samples + sum(map(count_clipped, self._waiting))

    @property
    def next_spectrum(self) -> int:
        return self._converter.next_window

    @property
    def analysed_samples(self) -> int:
        spectra = self.next_spectrum - self._first_after_gap
        if not spectra:
            return self._analysed_before_gap
        return self._analysed_before_gap + (spectra - 1) * self._converter.hop + self._converter.window

    def compensate(self, compensation: Compensation) -> None:
        """Sets the compensation of the samples that wait, and of later ones."""
        self._is_pending = compensation.is_pending
        self._batcher.compensate(compensation)

    def feed(self, samples: np.ndarray) -> None:
        self.samples += len(samples)
        if self._is_pending and self.samples - self._gap_end < self._converter.window:
            self._waiting.append(samples.copy())
        else:
            self._feed_waiting()
            self._batcher.feed(samples)

    def _feed_waiting(self) -> None:
        waiting = self._waiting
        self._waiting = []
        for samples in waiting:
            self._batcher.feed(samples)

    def skip(self, count: int) -> None:
        converter = self._converter
        self._feed_waiting()
        self.samples += count
        self._gap_end = self.samples
        self._batcher.skip(count)
        self._analysed_before_gap = self.analysed_samples
        self._first_after_gap = divide_up(self.samples, converter.hop)
        self._batcher.next_spectrum = self._first_after_gap * converter.hop // converter.first_hop
        converter.restart(self._first_after_gap)
