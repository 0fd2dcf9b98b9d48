"""Measurements on a frame. Each reads the `average` trace unless `trace` names another."""

import functools
import math
from typing import NamedTuple

import numpy as np

from .core.measurable import measurable_range, searched_range
from .core.noise_floor import noise_floor
from .core.quantities import hertz_text
from .core.settings import FLOOR, Settings, bin_width, bins_of, decimation, spectrum_samples, stream_rate
from .core.update import TRACES
from .core.windows import noise_bins, window_taps
from .frame import Frame, is_mirrored
from .stages.detector.emitters import emitters

__all__ = ["Peak", "adjacent_channel_power", "band_power", "emitters", "noise_density", "occupied_bandwidth", "peaks"]

_OFFSETS = np.linspace(-0.75, 0.75, 301)  # bins; past a half, since a flat top's ripple can pick the other bin


class Peak(NamedTuple):
    frequency: float  # Hz
    level: float  # dB


def peaks(
    frame: Frame,
    count: int = 5,
    *,
    trace: str = "average",
    low: float = -math.inf,
    high: float = math.inf,
    excursion: float = 0,
) -> list[Peak]:
    """The strongest local maxima from `low` to `high` Hz, strongest first, interpolated between bins.

    Without `low` and `high` they are those of the analysed band. Those of real samples are listed once.
    With `excursion`, only those from which the trace falls by that many dB before it rises higher, on both sides.
    """
    if not (isinstance(count, int | np.integer) and count >= 0):
        raise ValueError(f"count must be a whole number from 0 up, not {count!r}")
    levels = _levels(frame, trace)
    bins, offsets, heights = _maxima(levels, frame.settings)
    frequencies = frame.frequencies[bins] + offsets * bin_width(frame.settings)
    frequencies[bins + offsets < -0.5] += bins_of(frame.settings)[1]
    low, high = _search_limits(frame.settings, low, high)
    wanted = np.ones(len(bins), bool)
    if is_mirrored(frame):
        frequencies = _folded(frequencies, frame.settings)
        twins = 2 * frame.settings.center_frequency - frequencies
        wanted &= (twins <= frequencies) | (twins > high)
    wanted &= (frequencies >= low) & (frequencies <= high)
    if excursion:
        wanted &= np.minimum(_falls(levels), _falls(levels[::-1])[::-1])[bins] >= excursion
    inside = np.flatnonzero(wanted)
    strongest = inside[np.argsort(-heights[inside], kind="stable")[:count]]
    return [Peak(float(frequencies[index]), float(heights[index])) for index in strongest]


def band_power(frame: Frame, low: float, high: float, *, trace: str = "average") -> float:
    """dB from `low` to `high` Hz, corrected for the window's noise bandwidth."""
    _, powers = _band(frame, low, high, trace)
    return 10 * math.log10(powers.sum() / noise_bins(frame.settings.window, frame.settings.fft_size))


def noise_density(frame: Frame, frequency: float, *, trace: str = "average") -> float:
    """dB/Hz: the mean of up to 17 bins around `frequency`, without those that hold a signal or its leakage."""
    start, stop = measurable_range(frame.settings)
    if not start <= frequency <= stop:
        raise ValueError(f"{hertz_text(frequency)} is outside the span, which is {_between(start, stop)}")
    levels = _levels(frame, trace)
    bins, offsets, heights = _maxima(levels, frame.settings)
    maxima = bins + offsets, 10 ** (heights / 10)
    place = (frequency - frame.frequencies[0]) / bin_width(frame.settings)
    # Bins without power are left out of the mean.
    powers = np.where((frame.frequencies >= start) & (frame.frequencies <= stop), 10 ** (levels / 10), 0)
    power = noise_floor(powers, place, maxima, frame.settings.window, _independent_spectra(frame, trace))
    if power is None:
        raise ValueError(f"no bin near {hertz_text(frequency)} is clear of signals; move away, or raise fft_size")
    return 10 * math.log10(power / frame.noise_bandwidth)


def occupied_bandwidth(frame: Frame, low: float, high: float, share: float = 0.99, *, trace: str = "average") -> float:
    """Hz that hold `share` of the power from `low` to `high`, with half of the rest on each side."""
    if not 0 < share <= 1:
        raise ValueError(f"share must be above 0 and at most 1, not {share!r}")
    edges, powers = _band(frame, low, high, trace)
    rising = np.concatenate([[0], np.cumsum(powers)])
    start, stop = np.interp([(1 - share) / 2, (1 + share) / 2], rising / rising[-1], edges)
    return float(stop - start) * bin_width(frame.settings)


def adjacent_channel_power(
    frame: Frame, center: float, width: float, spacing: float, *, trace: str = "average"
) -> tuple[float, float]:
    """dBc in the channels `spacing` Hz under and over the one at `center`, all `width` Hz wide."""
    if not (width > 0 and spacing > 0):
        raise ValueError(f"width and spacing must be above 0 Hz, not {width!r} and {spacing!r}")
    lower, main, upper = (
        band_power(frame, middle - width / 2, middle + width / 2, trace=trace)
        for middle in (center - spacing, center, center + spacing)
    )
    return lower - main, upper - main


def _between(low: float, high: float) -> str:
    return f"{hertz_text(low)} to {hertz_text(high)}"


def _levels(frame: Frame, trace: str) -> np.ndarray:
    if trace not in TRACES:
        raise ValueError(f"trace must be one of {', '.join(map(repr, TRACES))}, not {trace!r}")
    if not frame.spectra:
        needed = spectrum_samples(frame.settings)
        raise ValueError(f"the frame has no spectra to measure; one takes {needed} valid samples")
    return getattr(frame, trace).astype(float)


def _search_limits(settings: Settings, low: float, high: float) -> tuple[float, float]:
    """Hz between which peaks are listed. A limit that is not given is the band's, and none lies in its skirt."""
    searched_low, searched_high = searched_range(settings)
    measurable_low, measurable_high = measurable_range(settings)
    low = searched_low if low == -math.inf else low
    high = searched_high if high == math.inf else high
    return max(low, measurable_low), min(high, measurable_high)


def _folded(frequencies: np.ndarray, settings: Settings) -> np.ndarray:
    """Peaks of real samples, with those moved up that are their own images: at the centre and at half the rate."""
    distances = np.abs(frequencies - settings.center_frequency)
    half_bin = bin_width(settings) / 2
    is_at_end = (distances > settings.sample_rate / 2 - half_bin) & (decimation(settings) == 1)
    folded = settings.center_frequency + np.minimum(distances, settings.sample_rate / 2)
    return np.where((distances < half_bin) | is_at_end, folded, frequencies)


def _band(frame: Frame, low: float, high: float, trace: str) -> tuple[np.ndarray, np.ndarray]:
    """Edges in bins, and the linear power between each two. A bin that the band cuts counts in proportion."""
    levels = _levels(frame, trace)
    start, stop = measurable_range(frame.settings)
    width = bin_width(frame.settings)
    if not low < high:
        raise ValueError(f"a band's low must be under its high, not {_between(low, high)}")
    if low < start - 1e-6 * width or high > stop + 1e-6 * width:
        raise ValueError(f"{_between(low, high)} is outside the span, which is {_between(start, stop)}")
    origin = frame.frequencies[0] - width / 2
    first = (low - origin) / width
    end = (high - origin) / width
    bins = np.arange(math.floor(first), math.floor(end) + 1)
    edges = np.clip(np.append(bins, bins[-1] + 1), first, end)
    # The band's last half bin is the other half of its first.
    return edges, np.diff(edges) * 10 ** (levels.take(bins, mode="wrap") / 10)


def _independent_spectra(frame: Frame, trace: str) -> float:
    """How many a trace averages, at least. Overlapping spectra count for less, and a hold counts as one."""
    settings, count = frame.settings, float(frame.spectra)
    if trace == "live":
        fading = frame.hop / stream_rate(settings) / settings.average_time / 2
        count = math.tanh(count * fading) / math.tanh(fading) if fading else count  # of exponential weights
    elif trace != "average":
        return 1
    count /= max(1, len(frame.frequencies) / settings.fft_size)  # a sweep's are shared among its tunings
    return 1 + max(0, count - 1) * min(1, frame.hop * frame.noise_bandwidth / stream_rate(settings))


def _maxima(levels: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each local maximum's bin, and the offset from it and the dB of a tone that would make it."""
    before, after = np.roll(levels, 1), np.roll(levels, -1)  # the band's two ends are neighbours
    if is_open := bool(settings.sweep or settings.spectrum_rate):  # these are not
        before[0] = after[-1] = FLOOR + settings.level_offset
    bins = np.flatnonzero((levels > before) & (levels >= after))
    offsets, losses = _between_bins(settings.window, before[bins], levels[bins], after[bins])
    if is_open:  # beside a bin that is not known, or with a window that is not, nothing lies between bins
        is_known = np.minimum(before[bins], after[bins]) > FLOOR + settings.level_offset + 0.01
        is_known &= not (settings.spectrum_rate and settings.window == "rectangular")
        offsets, losses = offsets * is_known, losses * is_known
    return bins, offsets, levels[bins] + losses


def _falls(levels: np.ndarray) -> np.ndarray:
    """For each bin, the dB that the trace falls to its left before it rises higher or has come full circle."""
    falls: list[float] = []
    stack: list[tuple[float, float]] = []  # a level, and the least since the higher one before it
    for level in levels.tolist() * 2:
        minimum = level
        while stack and stack[-1][0] <= level:
            minimum = min(minimum, stack.pop()[1])
        stack.append((level, minimum))
        falls.append(level - minimum)
    return np.array(falls[len(levels) :])


@functools.cache
def _main_lobe(window: str) -> tuple[np.ndarray, np.ndarray]:
    """For a tone at each of `_OFFSETS` from a bin: the dB by which the next bin tops the last, and the bin's loss."""
    size = 256  # the lobe's shape, in bins, hardly depends on it

    def response(offsets: np.ndarray) -> np.ndarray:
        turns = np.outer(offsets, np.arange(size) / size)
        return 20 * np.log10(np.abs(np.exp(2j * np.pi * turns) @ window_taps(window, size)) + 1e-30)

    return response(_OFFSETS - 1) - response(_OFFSETS + 1), -response(_OFFSETS)


def _between_bins(window: str, before: np.ndarray, top: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bins from `top` to the tone, and the dB that it loses there. A parabola would fit no window exactly."""
    tilts, losses = _main_lobe(window)
    if window == "rectangular":  # its neighbours' tilt does not grow steadily, but the larger one does
        smaller, larger = (10 ** ((side - top) / 20) for side in (np.minimum(before, after), np.maximum(before, after)))
        distance = larger / (1 + larger)
        # A tone also fixes the smaller one. Noise, which is flat, would read as a tone between two bins.
        offsets = np.sign(after - before) * distance * (np.abs(smaller - distance / (1 + distance)) < 0.15)
    else:
        offsets = np.interp(after - before, tilts, _OFFSETS)
    offsets = np.clip(offsets, -0.55, 0.55)
    return offsets, np.interp(offsets, _OFFSETS, losses)
