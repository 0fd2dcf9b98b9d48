"""A frame's carrier, and its spurs: every other line, with its level relative to the carrier."""

import math
from typing import NamedTuple

import numpy as np

from ..core.geometry import bin_width, bins_of, stream_rate, window_samples
from ..core.measurable import is_one_fft, plotted_range
from ..core.windows import noise_bins
from ..frame import Frame, independent_spectra, is_mirrored, trace_levels
from .lines import Averaging, Line, Lines, find_lines
from .margin import measured_bins

_ALL_FREQUENCIES = -math.inf, math.inf
_MAX_HARMONIC = 9  # beyond that, aliases lie everywhere
_SPREAD_BINS = 25  # whose median spread counts; more than twice the widest line
_LINE_WIDTH = 2  # bins to each side of a carrier that is a line

# A wide signal is a carrier that is modulated or drifts, and so is no single line.
_WIDE_DEPTH = 0.01  # of its top's power, down to which it reaches
_WIDE_RISE = 10.0  # of its top over the floor, at least
_WIDE_FOOT = 3.0  # times the floor, down to which it reaches at most
_FLOOR_PERCENTILE = 15  # of the bins; a signal seldom fills more than the rest
_MIN_WIDE_SHARE = 0.1  # of a line's power; with less under it, that is only its skirt
_MAX_LEAK = -7.0  # dBc; a stronger line in a wide signal is its carrier, as that of AM or on-off keying is


class _SpurFields(NamedTuple):
    """The numbers of a `Spur`."""

    frequency: float  # Hz
    level: float  # dB
    dbc: float  # dB over the carrier


class Spur(_SpurFields):
    """A line that is not the carrier."""

    # "DC", "image" or such as "harmonic 3", if it lies where that does. It is no field, so the tuple is three numbers.
    kind: str | None = None


class Carrier(NamedTuple):
    """The signal with the most power: a line, or all of a wide signal."""

    frequency: float  # Hz
    level: float  # dB
    low: float  # Hz
    high: float


class Purity(NamedTuple):
    """A carrier and its spurs."""

    carrier: Carrier | None
    spurs: list[Spur]  # strongest first
    frequencies: np.ndarray  # Hz, of the bins that were searched
    faintest: np.ndarray  # dB in each of them, from which a spur would have been found; infinite if it was never seen


def spurs(frame: Frame, *, trace: str = "average") -> list[Spur]:
    """Every line but the carrier, strongest first. The carrier is the signal with the most power."""
    return purity_of(frame, trace).spurs


def purity_of(frame: Frame, trace: str = "average", band: tuple[float, float] = _ALL_FREQUENCIES) -> Purity:
    """A frame's spurs, relative to the carrier that lies in `band`, in Hz."""
    powers = 10 ** (trace_levels(frame, trace) / 10)
    found = find_lines(powers, _averaging(frame, trace), frame.settings)
    low, high = plotted_range(frame.settings, is_mirrored(frame))
    lines = [line for line in found.lines if low <= _frequency(frame, line) <= high]
    is_searched = (frame.frequencies >= low) & (frame.frequencies <= high)
    is_seen = is_searched & measured_bins(frame)
    is_candidate = is_seen & (frame.frequencies >= band[0]) & (frame.frequencies <= band[1])  # for the carrier

    strongest = _strongest_line(frame, [line for line in lines if band[0] <= _frequency(frame, line) <= band[1]])
    carrier = _wide_signal(frame, powers, found, is_candidate, is_seen, strongest)
    if strongest and not carrier:
        carrier = _narrow_carrier(frame, strongest)
    listed = []
    if carrier:
        every_line = [_spur(frame, line, carrier) for line in lines]
        listed = [spur for spur in every_line if not _is_part_of(carrier, spur)]
    faintest = np.where(is_seen, 10 * np.log10(found.faintest), np.inf)
    return Purity(carrier, listed, frame.frequencies[is_searched], faintest[is_searched])


def _is_part_of(carrier: Carrier, spur: Spur) -> bool:
    """Whether a line is the carrier, or belongs to its modulation. Weak DC in a wide signal is an oscillator's leak."""
    is_leak = spur.kind == "DC" and spur.dbc < _MAX_LEAK
    return carrier.low <= spur.frequency <= carrier.high and not is_leak


def _averaging(frame: Frame, trace: str) -> Averaging:
    """How many spectra made each bin of a trace. Noise that came in a burst is less smooth than their count implies."""
    spectra = independent_spectra(frame, trace)
    busy_share = np.ones(len(frame.frequencies))
    if trace == "average":
        # The max hold of steady noise is about this many times its mean. A bin with more was busy for less of the time.
        steady_peak = math.log(frame.spectra) + 3
        mean_over_peak = 10 ** ((frame.average.astype(float) - frame.max_hold) / 10)
        busy_share = np.minimum(1, steady_peak * mean_over_peak)
    busy_spectra = spectra * busy_share
    if not is_one_fft(frame.settings) and spectra > 1:
        busy_spectra = np.minimum(busy_spectra, _spectra_by_spread(frame))
    return Averaging(spectra, np.maximum(1, busy_spectra), frame.hop / window_samples(frame.settings))


def _spectra_by_spread(frame: Frame) -> np.ndarray:
    """How many independent spectra each bin has had, as the holds tell. A sweep's steps may differ greatly in that.

    Of n powers of noise, the highest is typically ln n + 0.4 times their mean, and the lowest 0.7 / n times.
    """
    from scipy.ndimage import median_filter

    # The ends are mirrored, or else the last bin alone would make the median there.
    spread = median_filter(frame.max_hold - frame.min_hold, _SPREAD_BINS, mode="reflect")  # dB
    counts = np.geomspace(1, 1e6, 61)
    typical_spreads = 10 * np.log10(counts * (np.log(counts) + 0.4) / 0.7)
    # Overlapping spectra find a low minimum almost as well as independent ones, and so count for too many here.
    novelty = min(1, frame.hop * frame.noise_bandwidth / stream_rate(frame.settings))
    return np.asarray(np.interp(spread, typical_spreads, counts) * novelty)


def _frequency(frame: Frame, line: Line) -> float:
    """A line's Hz. What lies under the first bin is at the top of the span, as half the rate of real samples is."""
    width = bin_width(frame.settings)
    center, span = bins_of(frame.settings)
    frequency = float(frame.frequencies[0]) + line.place * width
    if is_one_fft(frame.settings) and line.place < -0.5:
        return frequency + span
    if is_mirrored(frame) and line.place < 0.5 and center == frame.settings.center_frequency:
        return center + span / 2
    return frequency


def _strongest_line(frame: Frame, lines: list[Line]) -> Line | None:
    """The strongest of these lines, which come in that order. The DC of real samples is no carrier."""
    if is_mirrored(frame):
        width = bin_width(frame.settings)
        lines = [line for line in lines if abs(_frequency(frame, line) - frame.settings.center_frequency) > width]
    return lines[0] if lines else None


def _narrow_carrier(frame: Frame, line: Line) -> Carrier:
    frequency = _frequency(frame, line)
    reach = _LINE_WIDTH * bin_width(frame.settings)
    return Carrier(frequency, 10 * math.log10(line.power), frequency - reach, frequency + reach)


def _wide_signal(
    frame: Frame, powers: np.ndarray, found: Lines, is_candidate: np.ndarray, is_seen: np.ndarray, rival: Line | None
) -> Carrier | None:
    """The wide signal around the highest candidate bin of the trace without its lines.

    It is None if that is only noise, or if the `rival`, which is the strongest line, is the carrier.
    """
    if not is_candidate.any():
        return None
    noise = np.where(is_candidate, found.noise, 0)
    floor = np.percentile(found.noise[is_seen], _FLOOR_PERCENTILE)
    top = noise.argmax()
    if noise[top] < _WIDE_RISE * floor:
        return None
    outside = np.flatnonzero(noise < max(_WIDE_DEPTH * noise[top], _WIDE_FOOT * floor))
    first = outside[outside < top].max(initial=-1) + 1
    end = outside[outside > top].min(initial=len(noise))
    bins = slice(first, end)
    scale = noise_bins(frame.settings.window, frame.settings.fft_size)  # by which a sum of bins exceeds their power
    if rival:
        is_on_it = first <= rival.place < end
        least_power = _MIN_WIDE_SHARE * rival.power if is_on_it else rival.power
        if noise[bins].sum() / scale < least_power:
            return None
    frequencies = frame.frequencies[bins]
    half_bin = bin_width(frame.settings) / 2
    return Carrier(
        frequency=float(np.average(frequencies, weights=powers[bins])),
        level=10 * math.log10(powers[bins].sum() / scale),
        low=float(frequencies[0] - half_bin),
        high=float(frequencies[-1] + half_bin),
    )


def _spur(frame: Frame, line: Line, carrier: Carrier) -> Spur:
    level = 10 * math.log10(line.power)
    spur = Spur(_frequency(frame, line), level, level - carrier.level)
    spur.kind = _kind(frame, spur.frequency, carrier.frequency)
    return spur


def _kind(frame: Frame, frequency: float, carrier: float) -> str | None:
    """What a line at that frequency is, if it lies where the sampling puts something."""
    settings = frame.settings
    if not is_one_fft(settings):  # there is no one centre
        return None
    offset = frequency - settings.center_frequency
    carrier_offset = carrier - settings.center_frequency
    places = {"DC": 0.0}  # Hz from the centre
    if is_mirrored(frame):
        for number in range(2, _MAX_HARMONIC + 1):
            # A harmonic beyond half the rate is aliased.
            places[f"harmonic {number}"] = abs(math.remainder(number * carrier_offset, settings.sample_rate))
    else:
        places["image"] = -carrier_offset
    return next((kind for kind, place in places.items() if abs(offset - place) < bin_width(settings) / 2), None)
