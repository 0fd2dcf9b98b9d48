"""Measurements of a frame, a cut or emissions. Those of a frame read `average`, unless `trace` names another."""

import math
from typing import NamedTuple

import numpy as np

from .core.geometry import bin_width, bins_of
from .core.maxima import excursions, find_maxima
from .core.measurable import OutsideSpan, measurable_range, searched_range
from .core.noise_floor import Tones, noise_floor
from .core.quantities import hertz_text
from .core.settings import Settings, decimation
from .core.windows import noise_bins
from .frame import Frame, independent_spectra, is_mirrored, trace_levels
from .stages.detector.emitters import emitters
from .stages.detector.occupancy import occupancy
from .transmitter.ccdf import ccdf
from .transmitter.margin import Margin, margin
from .transmitter.phase_noise import phase_noise
from .transmitter.spurs import Spur, spurs

__all__ = [
    "Margin",
    "Peak",
    "Spur",
    "adjacent_channel_power",
    "band_power",
    "ccdf",
    "emitters",
    "margin",
    "noise_density",
    "occupancy",
    "occupied_bandwidth",
    "peaks",
    "phase_noise",
    "spurs",
]

_EDGE_ROUNDING = 1e-6  # bins, by which a band may reach over the span's edge


class Peak(NamedTuple):
    """A local maximum of a trace, as the tone that would make it."""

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
    levels = trace_levels(frame, trace)
    settings = frame.settings
    maxima = find_maxima(levels, settings)
    frequencies = frame.frequencies[maxima.bins] + maxima.offsets * bin_width(settings)
    _, span = bins_of(settings)
    frequencies[maxima.places < -0.5] += span  # what lies under the first bin is at the top of the span
    low, high = _search_limits(settings, low, high)

    is_wanted = np.ones(len(frequencies), bool)
    if is_mirrored(frame):
        frequencies = _folded(frequencies, settings)
        images = 2 * settings.center_frequency - frequencies
        is_wanted &= (images <= frequencies) | (images > high)  # the upper of a pair, unless that is not searched
    is_wanted &= (frequencies >= low) & (frequencies <= high)
    if excursion:
        is_wanted &= excursions(levels)[maxima.bins] >= excursion
    wanted = np.flatnonzero(is_wanted)
    strongest = wanted[np.argsort(-maxima.levels[wanted], kind="stable")[:count]]
    return [Peak(float(frequencies[index]), float(maxima.levels[index])) for index in strongest]


def band_power(frame: Frame, low: float, high: float, *, trace: str = "average") -> float:
    """The power in dB from `low` to `high` Hz, corrected for the window's noise bandwidth."""
    _, powers = _band(frame, low, high, trace)
    return 10 * math.log10(powers.sum() / noise_bins(frame.settings.window, frame.settings.fft_size))


def noise_density(frame: Frame, frequency: float, *, trace: str = "average") -> float:
    """The noise in dB/Hz: the mean of up to 17 bins around `frequency`, less those with a signal or its leakage."""
    start, stop = measurable_range(frame.settings)
    if not start <= frequency <= stop:
        raise ValueError(f"{hertz_text(frequency)} is outside the span, which is {_between(start, stop)}")
    levels = trace_levels(frame, trace)
    maxima = find_maxima(levels, frame.settings)
    tones = Tones(maxima.places, 10 ** (maxima.levels / 10))
    place = (frequency - frame.frequencies[0]) / bin_width(frame.settings)
    # Bins without power are left out of the mean.
    powers = np.where((frame.frequencies >= start) & (frame.frequencies <= stop), 10 ** (levels / 10), 0)
    power = noise_floor(powers, place, tones, frame.settings.window, independent_spectra(frame, trace))
    if power is None:
        raise ValueError(f"no bin near {hertz_text(frequency)} is clear of signals; move away, or raise fft_size")
    return 10 * math.log10(power / frame.noise_bandwidth)


def occupied_bandwidth(frame: Frame, low: float, high: float, share: float = 0.99, *, trace: str = "average") -> float:
    """The Hz that hold `share` of the power from `low` to `high`, with half of the rest on each side."""
    if not 0 < share <= 1:
        raise ValueError(f"share must be above 0 and at most 1, not {share!r}")
    edges, powers = _band(frame, low, high, trace)
    power_below = np.concatenate([[0], np.cumsum(powers)])  # each edge
    start, stop = np.interp([(1 - share) / 2, (1 + share) / 2], power_below / power_below[-1], edges)
    return float(stop - start) * bin_width(frame.settings)


def adjacent_channel_power(
    frame: Frame, center: float, width: float, spacing: float, *, trace: str = "average"
) -> tuple[float, float]:
    """The dBc in the channels `spacing` Hz under and over the one at `center`, all `width` Hz wide."""
    if not (width > 0 and spacing > 0):
        raise ValueError(f"width and spacing must be above 0 Hz, not {width!r} and {spacing!r}")

    def channel_power(middle: float) -> float:
        return band_power(frame, middle - width / 2, middle + width / 2, trace=trace)

    lower = channel_power(center - spacing)
    main = channel_power(center)
    upper = channel_power(center + spacing)
    return lower - main, upper - main


def _between(low: float, high: float) -> str:
    return f"{hertz_text(low)} to {hertz_text(high)}"


def _search_limits(settings: Settings, low: float, high: float) -> tuple[float, float]:
    """The Hz between which peaks are listed. A limit that is not given is the band's, and none lies in its skirt."""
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
    levels = trace_levels(frame, trace)
    start, stop = measurable_range(frame.settings)
    width = bin_width(frame.settings)
    if not low < high:
        raise ValueError(f"a band's low must be under its high, not {_between(low, high)}")
    if low < start - _EDGE_ROUNDING * width or high > stop + _EDGE_ROUNDING * width:
        raise OutsideSpan(f"{_between(low, high)} is outside the span, which is {_between(start, stop)}")
    origin = frame.frequencies[0] - width / 2
    first = (low - origin) / width
    end = (high - origin) / width
    bins = np.arange(math.floor(first), math.floor(end) + 1)
    edges = np.clip(np.append(bins, bins[-1] + 1), first, end)
    # The band's last half bin is the other half of its first.
    return edges, np.diff(edges) * 10 ** (levels.take(bins, mode="wrap") / 10)
