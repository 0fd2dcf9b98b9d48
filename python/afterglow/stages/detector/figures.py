"""Works out the figures of ended signals, in seconds, Hz and dB."""

from dataclasses import dataclass

import numpy as np

from ...core.geometry import bin_corrections, bin_width, bins_of
from ...core.measurable import measurable_range, searched_range
from ...core.settings import Settings
from ...core.windows import noise_bins
from .mirror import Mirror, Side, side_of
from .signals import Signals
from .tables import Spans, Table

_OUTSIDE = 0.005  # of the power, on each side of the band
# A real floor wanders by a decibel, so a wide rise that is smaller cannot be seen at any zoom.
_MIN_WIDE_SNR = -6.0  # dB
_WIDE_BINS = 8


@dataclass
class Pieces(Table):
    """Signals with their figures. Each becomes an emission, unless it is joined to others or split."""

    start: np.ndarray  # the fields of an `Emission`
    stop: np.ndarray
    low: np.ndarray
    high: np.ndarray
    frequency: np.ndarray
    power: np.ndarray  # without the level offset, which may change while a piece waits
    snr: np.ndarray
    bandwidth: np.ndarray  # Hz, of a flat spectrum whose power is as concentrated; splatter adds little to it
    raw_power: np.ndarray  # linear, with no offset or correction
    roughness: np.ndarray  # as in `Boxes`

    @property
    def length(self) -> np.ndarray:
        return np.asarray(self.stop - self.start)

    def emissions(self, level_offset: float) -> np.ndarray:
        """Returns a table with an emission per row."""
        power = self.power + level_offset
        return np.stack([self.start, self.stop, self.low, self.high, self.frequency, power, self.snr], axis=1)


def pieces_of(signals: Signals, settings: Settings, mirror: Mirror) -> Pieces:
    """Returns the figures of the signals that are to be listed."""
    bins = signals.energy.spans
    step = bin_width(settings)
    tone_bins = noise_bins(settings.window, settings.fft_size)
    origin = bins_of(settings)[0] - (0.5 + settings.fft_size // 2) * step  # Hz, of the lower edge of bin 0
    sides = _sides(signals, origin, settings, mirror)

    # Of a signal that reaches into a filter's skirt only the rest counts. A tone at the edge keeps its main lobe.
    flat_low, flat_high = measurable_range(settings)
    lowest = np.where(sides == Side.BOTH, settings.center_frequency, flat_low - tone_bins * step)
    lower = np.maximum(bins.places, bins.each((lowest - origin) / step))  # the edges of what counts of each bin
    upper = np.minimum(bins.places + 1, (flat_high - origin) / step + tone_bins)
    energy = signals.energy.values * np.maximum(upper - lower, 0)
    total = bins.sum(energy)
    is_mere_splatter = total < _OUTSIDE * bins.sum(signals.energy.values)  # of a signal whose band lies in the skirt
    is_listed = (total > 0) & ~is_mere_splatter & (sides != Side.IMAGE)
    total = np.where(is_listed, total, 1)
    shares = np.where(bins.each(is_listed), energy / bins.each(total), bins.each(1 / bins.counts))

    low, high = (origin + step * edge for edge in _occupied(bins, shares, lower, upper))
    weights = np.maximum(shares, 0)
    weights /= bins.each(bins.sum(weights))
    frequency = origin + step * bins.sum(weights * (lower + upper) / 2)
    power = total / (signals.stop - signals.start)
    # Spectra come without the correction, whose steps would pass for signals.
    corrections = bin_corrections(settings)
    gain = 1 if corrections is None else bins.sum(weights * 10 ** (corrections[bins.places] / 10))
    level = 10 * np.log10(gain * power / tone_bins)
    is_listed &= high > low
    snr = 10 * np.log10(power * step / (signals.noise * np.where(is_listed, high - low, 1)))

    searched_low, searched_high = searched_range(settings)
    is_listed &= (low < searched_high) & (high > searched_low) & (frequency >= flat_low) & (frequency <= flat_high)
    is_listed &= (snr >= _MIN_WIDE_SNR) | (high - low <= _WIDE_BINS * step)
    is_center = sides == Side.CENTER
    low[is_center] = frequency[is_center] = settings.center_frequency
    bandwidth = step / bins.sum(weights**2)
    times = signals.start_time, signals.stop_time
    return Pieces(*times, low, high, frequency, level, snr, bandwidth, power / tone_bins, signals.roughness)[is_listed]


def _sides(signals: Signals, origin: float, settings: Settings, mirror: Mirror) -> np.ndarray:
    """Returns what each signal is to its mirror image. One of complex samples has none."""
    sides = np.full(len(signals), Side.OWN)
    bins = signals.energy.spans
    for row in np.flatnonzero(mirror.is_real((signals.start_time + signals.stop_time) / 2)).tolist():
        edges = origin + bin_width(settings) * np.arange(bins.starts[row], bins.stops[row] + 1)
        sides[row] = side_of(edges, signals.energy.values[bins.offsets[row] :][: bins.counts[row]], settings)
    return sides


def _occupied(bins: Spans, shares: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the edges of the band that holds 99% of each signal, in bins."""
    through = shares.cumsum() - bins.owners  # of its own signal, up to each bin's upper edge
    before = through - shares
    rows = np.arange(len(bins.starts))
    first = bins.index(rows, bins.first(through >= _OUTSIDE))
    last = bins.index(rows, bins.last(before <= 1 - _OUTSIDE))
    low = lower[first] + (upper - lower)[first] * (_OUTSIDE - before[first]) / shares[first]
    high = lower[last] + (upper - lower)[last] * (1 - _OUTSIDE - before[last]) / shares[last]
    return low, high
