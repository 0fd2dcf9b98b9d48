"""One component of a signal, such as a burst, a carrier or a tone of FSK, as it is followed and measured."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .extent import BAND_GAP, CLEAR, Cusum, skirt
from .pauses import Gap
from .spectra import Spectra

HEADROOM = 8.0  # over a signal's usual peaks; a line with more power holds another signal on top of it
_REACH = 256  # bins to each side of a band, besides four times its width, in which its skirts are looked for
_FLANK = 24  # bins
_FADING_BINS, _FADE = 16, 4  # a weak signal that narrow may fade into the noise for so many windows
_LEVEL_LINES = 1024  # that a level is averaged over
_MAX_GAIN_STEP = 1e4
_MAX_HIDDEN_INTERVALS = 32


class Spectrum(NamedTuple):
    """Some neighbouring bins."""

    low: int
    values: np.ndarray

    @property
    def high(self) -> int:
        return self.low + len(self.values)

    def over(self, low: int, high: int) -> np.ndarray:
        values, first, end = np.zeros(high - low), max(low, self.low), min(high, self.high)
        if first < end:
            values[first - low : end - low] = self.values[first - self.low : end - self.low]
        return values

    def plus(self, other: "Spectrum") -> "Spectrum":
        if not len(self.values):
            return other
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Spectrum(low, self.over(low, high) + other.over(low, high))


NO_SPECTRUM = Spectrum(0, np.empty(0))


@dataclass(eq=False)
class Track:
    """Times are lines, frequencies are bins, and powers are sums over its band, less the noise."""

    low: int
    high: int
    level: float  # its mean power of late
    peak: float
    gain: float  # of the noise floor, when those two were taken
    under: Spectrum = NO_SPECTRUM  # the weaker signals that it lies on
    start: int = 0
    stop: int = 0  # after the last line that is known to hold it
    followed: int = 0  # up to which line
    fall: float = 0.0  # of its cumulative sum; infinite once it has ended
    begins: float = 0.0  # `start`, moved to where it reaches half its power
    ends: float = 0.0
    vagueness: float = 0.0  # lines, by which noise may have moved its ends
    hidden: float = 0.0  # lines from `start` to `stop` that are invalid, or covered by stronger signals
    measured: int = 0  # lines
    noise: float = 0.0  # per bin
    spill: float = 0.0  # per bin, by which it raises the whole band
    is_clipped: bool = False  # whether the converter clipped while it was on
    stands_alone: bool = False  # whether it is well over the noise, and on nobody's skirts
    energy: Spectrum = NO_SPECTRUM  # summed over its lines
    recent: Spectrum = NO_SPECTRUM  # its mean of late, with its skirts
    covered: list[tuple[int, np.ndarray]] = field(default_factory=list)  # first line, and which are, of late
    _hidden_after: int = 0  # lines after `stop`

    @property
    def is_on(self) -> bool:
        return self.fall < math.inf

    @property
    def width(self) -> int:
        return self.high - self.low

    @property
    def snr(self) -> float:
        """Its level over the noise in its band, as a ratio."""
        return self.level / (self.width * self.noise) if self.noise else math.inf

    def distance(self, low: Any, high: Any, size: int) -> Any:
        """Bins between its band and others, round the ends if that is shorter. It is negative if they overlap."""
        direct = np.maximum(low - self.high, self.low - high)
        return np.minimum(direct, size - direct - self.width - (high - low))

    def spans(self, spectra: Spectra) -> bool:
        """Whether it has been followed through the whole interval under test."""
        return self.is_on and self.start < spectra.first and self.stop > spectra.first

    def is_dc_spike(self, size: int) -> bool:
        """What a radio makes at its centre. Signals are often tuned to lie on it, and are no part of it."""
        return self.start <= self.vagueness and abs(self.low + self.high - size - 1) <= 2 and self.width <= 2 * BAND_GAP

    def deviation(self, spectra: Spectra, line: int) -> float:
        """Of one line's power, through noise and through the signals under it."""
        width = self.high - self.low
        under = max(0.0, self.under.over(self.low, self.high).sum()) if len(self.under.values) else 0.0
        return (spectra.noise(line, self.low, self.high) * width + under) * math.sqrt(spectra.model.variance(1, width))

    def series(self, spectra: Spectra, start: int, stop: int) -> np.ndarray:
        power = spectra.series(start, stop, self.low, self.high)
        return power - self.under.over(self.low, self.high).sum() if len(self.under.values) else power

    def scores(self, spectra: Spectra, start: int, series: np.ndarray, gap: Gap) -> tuple[Cusum, np.ndarray]:
        """A hidden line scores 0. A step of gain may or may not have changed the signal, so both pass."""
        steps = np.maximum(spectra.gains(start, start + len(series)) / self.gain, 1 / _MAX_GAIN_STEP)
        deviation = self.deviation(spectra, start) * self.gain / spectra.gain(start)
        pause = gap.for_width(self.width)
        if self.width <= _FADING_BINS and self.level < 3 * CLEAR * deviation:
            pause = max(pause, _FADE * spectra.model.window_lines)
        cusum = Cusum.of(self.level, deviation, spectra.model.time_correlation, pause)
        ceiling = (HEADROOM * self.peak + CLEAR * deviation) * min(max(1.0, steps.max()), _MAX_GAIN_STEP)
        return cusum, np.where(series <= ceiling, cusum.scores(series / np.minimum(steps, 1)), 0)

    def follow(self, spectra: Spectra, gap: Gap) -> None:
        """To the end of the interval under test."""
        first, end = self.followed, spectra.tested_end
        if not (self.is_on and first < end):
            return
        if first < spectra.first:  # the intervals between were invalid
            self._hidden_after, first = self._hidden_after + spectra.first - first, spectra.first
        series = self.series(spectra, first, end)
        cusum, scores = self.scores(spectra, first, series, gap)
        count, self.fall = cusum.follow(scores, min(self.fall, cusum.limit))
        self.take(spectra, first, series, scores, 0, count, cusum)
        if self._hidden_after > max(gap.longest, _MAX_HIDDEN_INTERVALS * (end - spectra.first)):
            self.fall = math.inf

    def take(
        self, spectra: Spectra, first: int, series: np.ndarray, scores: np.ndarray, start: int, stop: int, cusum: Cusum
    ) -> None:
        """Adds the lines from `start` to `stop` of a series that begins at line `first`."""
        is_hidden, window = scores == 0, spectra.model.window_lines
        self.followed = first + len(series)
        self.covered = [each for each in self.covered if each[0] + len(each[1]) > spectra.first]
        if has_hidden := is_hidden.any():
            self.covered.append((first, is_hidden))
            is_hidden = with_edges(is_hidden, window, None if self.measured else slice(start, stop))
        if start < stop:
            is_used = ~is_hidden[start:stop] if has_hidden else None
            self.hidden += self._hidden_after + (is_hidden[start:stop].sum() if has_hidden else 0)
            self._hidden_after, self.stop = 0, first + stop
            own = np.where(is_hidden, 0, series)[start:stop] if has_hidden else series[start:stop]
            is_strong = self.level > CLEAR * self.deviation(spectra, first)
            if not self.measured:
                self.start, self.vagueness = first + start, 0 if is_strong else 2 * cusum.limit / cusum.threshold
                self.begins = self.start + is_strong * _rise(own, self.level, window)
            self.ends = self.stop - is_strong * _rise(own[::-1], self.level, window)
            self._set_level(own if is_used is None else own[is_used], cusum, spectra.gain(self.stop - 1))
            self._measure(spectra, first + start, is_used)
        self._hidden_after += int(is_hidden[stop:].sum()) if has_hidden else 0

    def _set_level(self, series: np.ndarray, cusum: Cusum, gain: float) -> None:
        if self.measured and len(series) and not 0.5 < gain / self.gain < 2:  # which may or may not have changed it
            last = series[-max(4, len(series) // 8) :]
            self.level = max(float(last.mean()), self.level * min(1.0, gain / self.gain))
            self.peak, self.gain = max(float(last.max()), self.level), gain
            return
        if self.measured:  # or what others spill on it would raise it beyond its own reach
            series = np.minimum(series, 2 * self.peak)
        if len(on := series[series > cusum.threshold]):
            share = len(series) / (len(series) + min(self.measured, _LEVEL_LINES))
            peak = float(np.sort(on)[len(on) * 9 // 10])
            self.level += share * (max(float(series.sum()) / len(series), cusum.threshold) - self.level)
            self.peak, self.gain = max(peak, self.peak * (1 - share)), gain

    def region(self, size: int, reach: float) -> tuple[int, int]:
        reach = int(min(reach, _REACH + 4 * self.width))
        return max(0, self.low - reach), min(size, self.high + reach)

    def _measure(self, spectra: Spectra, start: int, is_used: np.ndarray | None) -> None:
        lines = self.stop - start if is_used is None else int(is_used.sum())
        if not lines:
            return
        # Skirts fall with the square of the distance, so beyond this there is only what other signals spill.
        snr = self.level / (self.width * spectra.noise(start, self.low, self.high))
        reach = 2 if self.is_dc_spike(spectra.size) else 4 + self.width * math.sqrt(snr) / 4
        origin, end = self.region(spectra.size, reach)
        band = slice(self.low - origin, self.high - origin)
        mean, inner = spectra.means(start, self.stop, origin, end, is_used, band)
        if len(self.under.values):
            mean, inner = (each - self.under.over(origin, end) for each in (mean, inner))
        low, high, deviation = band.start, band.stop, spectra.deviation(start, lines, self.low, self.high)
        if snr > CLEAR:
            top, sides = float(mean[band].max()), (inner[:low][::-1], inner[high:])
            flank = min((_mean(side[2:_FLANK]) for side in sides if len(side) > 2), default=0.0)
            self.stands_alone = flank < max(top / 300, 2 * deviation)
            low, high = low - _drift(mean[:low][::-1][: self.width], top), high + _drift(mean[high:][: self.width], top)
        first, last = low - skirt(inner[:low][::-1], deviation), high + skirt(inner[high:], deviation)
        own = np.minimum(mean, 2 * np.maximum(inner, deviation))[first:last]
        own[low - first : high - first] = mean[low:high]
        if self.measured and snr <= CLEAR:  # what a weak signal gains all at once is most likely another's splatter
            usual = self.energy.over(origin + first, origin + last) / self.measured
            own = np.minimum(own, 2 * (np.maximum(usual, 0) + deviation))
        if first < low and last > high:  # what both ends still have is another signal's splatter
            own -= max(0.0, min(_mean(inner[first:low][:3]), _mean(inner[high:last][-3:]), _mean(mean[band]) / 2))
        self.recent, self.noise = Spectrum(origin + first, own), spectra.noise(start, self.low, self.high)
        self.energy, self.measured = self.energy.plus(Spectrum(origin + first, own * lines)), self.measured + lines


def with_edges(is_hidden: np.ndarray, window: int, needed: slice | None) -> np.ndarray:
    """The hidden lines and those that share samples with them, unless that leaves none of the `needed` ones."""
    widened = np.convolve(is_hidden, np.ones(2 * window - 1))[window - 1 :][: len(is_hidden)] > 0
    return is_hidden if needed and widened[needed].all() else widened


def _mean(values: np.ndarray) -> float:
    """Several times quicker than numpy's, for so few."""
    return float(sum(values.tolist()) / len(values))


def _drift(outwards: np.ndarray, top: float) -> int:
    """How many bins beside its band a signal has been in for a part of the time, unless a stronger one lies there."""
    taken = list(itertools.takewhile(lambda power: power >= top / 30, outwards.tolist()))
    return len(taken) if max(taken, default=0) < 4 * top else 0


def _rise(series: np.ndarray, level: float, window: int) -> float:
    """Lines before the power is half of what it reaches within a window. An edge is then in the window's middle."""
    head = series[: window + 1].tolist()
    half = min(max(head), level) / 2
    index = next(index for index, power in enumerate(head) if power >= half or half < 0)
    return index - 0.5 + (half - head[index - 1]) / (head[index] - head[index - 1]) if index else 0.0
