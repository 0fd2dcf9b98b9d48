"""Finds the signal in a cut, in time and in frequency, and brings it into the one form that the rules work on.

A cell is one independent sample: a second times a Hz.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft

from .arithmetic import middle_of, power_of, smoothed, stretches, two_levels
from .bands import Band, Scope, Spectrum, bands_of, spectrum_of

OVERSAMPLING = 4  # a `Signal` has this many samples a second for each Hz of its band
MIN_SAMPLES = 64  # of a cut
MAX_SAMPLES = 2**18  # of a cut that are examined, so that a longer one costs no more

_MAX_CELLS = 2**14  # of a signal, that are examined
_PROBES = 2**15  # samples of a longer cut that are read, to find its strongest part
_MIN_CELLS = 48  # a band is at least so wide that its burst has this many independent samples
_FLAT = 0.55  # of the band's width, from its centre: up to here the filter is flat,
_STOP = 0.7  # and from here it passes nothing

_BURST_CELLS = 48  # independent samples over which power is averaged, which leaves noise a scatter of 0.6 dB
_MIN_CONTRAST = 2.0  # of the power in a burst to that outside it
_EDGE = 0.4  # of the way from the power outside a burst to that in it
_UNSTEADY_CELLS = 3  # at both edges of a burst together, where the filter rings and a transmitter settles
_FADING_CELLS = 200  # what changes more slowly than over so many is fading
_LASTING_SHARE = 0.6  # of the span, that a burst fills if it is no mere pulse
_LASTING_CELLS = 2000  # or so many independent samples
_DISTINCT = 1.3  # a band is not examined if one that differs by less than this factor has been


class Excerpt(NamedTuple):
    """The part of a cut that is examined."""

    first: int  # the number in the cut of its first sample
    length: int
    transform: np.ndarray  # its FFT, with a little padding

    def resampled(self, band: Band) -> tuple[np.ndarray, Band, float]:
        """A band's samples; the band, moved to a whole bin; and how many of the cut's samples each one stands for."""
        size = len(self.transform)
        center = round(band.center * size)
        new_size = fft.next_fast_len(round(OVERSAMPLING * band.width * size))
        reach = int(_STOP * band.width * size)
        # Bins count from the band's centre, and end at the edges of the cut.
        bins = np.arange(max(-reach, -(size // 2) - center), min(reach, size // 2 - center))
        skirt = np.clip((np.abs(bins) / (band.width * size) - _FLAT) / (_STOP - _FLAT), 0, 1).astype(np.float32)
        kept = np.zeros(new_size, np.complex64)
        kept[bins] = self.transform[center + bins] * np.cos(np.pi / 2 * skirt) ** 2
        step = size / new_size
        samples = fft.ifft(kept, overwrite_x=True)[: int(self.length / step)]
        return samples / np.float32(step), Band(center / size, band.width), step


@dataclass(frozen=True, eq=False)
class Signal:
    """One band of a cut, centred, filtered, and resampled so that the band is a quarter of the rate."""

    samples: np.ndarray  # complex64
    burst: slice  # of `samples`: the longest stretch in which the signal is on, less its edges
    span: slice  # from the start of its first burst to the end of its last
    scope: Scope
    band: Band  # in cycles a sample of the cut
    step: float  # samples of the cut from one of `samples` to the next
    excerpt: Excerpt
    spectrum: Spectrum  # of the whole cut, during the span

    @cached_property
    def kurtosis(self) -> float:
        """1 if the burst's envelope is constant, and 2 if it varies as that of noise does. Fading does not count."""
        power = power_of(self.samples[self.burst])
        level = smoothed(power, _FADING_CELLS * OVERSAMPLING)
        return float(np.mean((power / np.maximum(level, 1e-6 * level.max() + 1e-30)) ** 2))

    @property
    def is_lasting(self) -> bool:
        """Whether the burst is a transmission, and not one pulse of many."""
        length = self.burst.stop - self.burst.start
        return length > min(_LASTING_SHARE * (self.span.stop - self.span.start), _LASTING_CELLS * OVERSAMPLING)

    def widened(self, factor: float, frequency: float = 0.0) -> "Signal":
        """The same times of a band that is wider by a factor, about a frequency in cycles a sample of this signal."""
        band = Band(self.band.center + frequency / self.step, min(1, factor * self.band.width))
        samples, band, step = self.excerpt.resampled(band)

        def scaled(part: slice) -> slice:
            return slice(int(part.start * self.step / step), min(len(samples), int(part.stop * self.step / step)))

        return replace(self, samples=samples, burst=scaled(self.burst), span=scaled(self.span), band=band, step=step)


def signals_in(cut: np.ndarray) -> Iterator[Signal]:
    """The ways to take the signal out of a cut, the likeliest first. There are none if it is too short or empty."""
    window = _strongest_window(cut, MAX_SAMPLES)
    samples = _normalised(cut[window])
    if samples is None:
        return
    rough_bands = bands_of(spectrum_of(samples, favours_bursts=True))
    if not rough_bands:
        return
    rough_band = rough_bands.get(Scope.RAISED, rough_bands[Scope.WHOLE])
    # The wider a signal is, the fewer of the cut's samples hold all the cells that are examined.
    enough = _strongest_window(samples, round(_MAX_CELLS / rough_band.width))
    samples = samples[enough]
    excerpt = _excerpt_of(samples, window.start + enough.start)

    # The band shows when the signal is on, and the spectrum of that time shows the band more exactly.
    rough, _, step = excerpt.resampled(_wide_enough(rough_band, len(samples)))
    _, span = _bursts(rough)
    during = samples[int(span.start * step) : int(span.stop * step)]
    if len(during) < MIN_SAMPLES:
        during = samples
    spectrum = spectrum_of(during)

    widths: list[float] = []  # of the bands that have been given
    for scope, found in bands_of(spectrum).items():
        band = _wide_enough(found, len(during))
        if any(1 / _DISTINCT < band.width / width < _DISTINCT for width in widths):
            continue
        widths.append(band.width)
        part = excerpt
        if band.width * len(samples) > _DISTINCT * _MAX_CELLS:  # the band is wider than the rough one
            fewer = _strongest_window(samples, round(_MAX_CELLS / band.width))
            part = _excerpt_of(samples[fewer], excerpt.first + fewer.start)
        resampled, band, step = part.resampled(band)
        burst, span = _bursts(resampled)
        yield Signal(resampled, burst, span, scope, band, step, part, spectrum)


def _excerpt_of(samples: np.ndarray, first: int) -> Excerpt:
    return Excerpt(first, len(samples), fft.fft(samples, fft.next_fast_len(len(samples))))


def _strongest_window(samples: np.ndarray, length: int) -> slice:
    """The stretch of at most `length` samples that has the most power, judged from a bounded number of them."""
    if len(samples) <= length:
        return slice(0, len(samples))
    stride = 1 + len(samples) // _PROBES
    power = np.nan_to_num(np.abs(samples[::stride]).astype(float) ** 2, posinf=0)
    # Smoothing twice makes the top a point, so that a short burst comes to lie in the middle.
    level = smoothed(smoothed(power, length / stride / 2), length / stride / 2)
    start = int(np.clip(level.argmax() * stride - length // 2, 0, len(samples) - length))
    return slice(start, start + length)


def _normalised(samples: np.ndarray) -> np.ndarray | None:
    """Complex64 samples with a peak of 1, and 0 for those that are no numbers. None if there is nothing to examine."""
    if len(samples) < MIN_SAMPLES:
        return None
    peak = np.abs(samples).max()
    if not np.isfinite(peak):
        samples = np.where(np.isfinite(np.abs(samples)), samples, 0)
        peak = np.abs(samples).max()
    return np.asarray(samples * (1 / peak), np.complex64) if peak > np.finfo(np.float32).tiny else None


def _wide_enough(band: Band, length: int) -> Band:
    return band._replace(width=max(band.width, _MIN_CELLS / length))


def _bursts(samples: np.ndarray) -> tuple[slice, slice]:
    """The longest burst less its edges, and the span of all bursts. Both are everything if the power is steady."""
    reach = min(_BURST_CELLS * OVERSAMPLING, len(samples) // 4) // 2
    power = power_of(samples)
    level = smoothed(power, 2 * reach)
    levels = two_levels(level)
    if levels.high > _MIN_CONTRAST * levels.low:
        threshold = levels.low + _EDGE * (levels.high - levels.low)
        starts, stops = stretches(level > threshold)
    else:  # the power is steady
        threshold = _EDGE * np.median(level)
        starts = np.array([0])
        stops = np.array([len(samples)])

    # The sum of the power over the threshold is least where the signal comes on, and most where it goes off.
    sums = np.concatenate([[0], np.cumsum(power - threshold, dtype=float)])

    def exactly(start: int, stop: int) -> slice:
        """A stretch of the smoothed level, with its ends moved to the very samples."""
        middle = (start + stop) // 2
        earliest_start = max(0, start - reach)
        earliest_stop = max(middle + 1, stop - 2 * reach)
        exact_start = earliest_start + sums[earliest_start : min(middle, start + 2 * reach) + 1].argmin()
        exact_stop = earliest_stop + sums[earliest_stop : stop + reach + 1].argmax()
        return slice(int(exact_start), int(exact_stop))

    longest = np.argmax(stops - starts)
    burst = exactly(starts[longest], stops[longest])
    span = exactly(starts[0], stops[-1])
    length = burst.stop - burst.start
    steady_length = max(length - _UNSTEADY_CELLS * OVERSAMPLING, (length + 1) // 2)
    return middle_of(burst, steady_length), span
