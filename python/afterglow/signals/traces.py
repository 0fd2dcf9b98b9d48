"""A signal's amplitude, frequency and phase against time: what the inspector, `cut.plot()` and `describe -o` draw."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from ..core.samples import shifted
from .arithmetic import two_levels
from .channel_filter import ChannelFilter
from .examination import Examination
from .resampler import Resampler
from .ticks import ticks_of

_PIECE = 2**18  # samples that are filtered at a time
_VALUES_PER_SYMBOL = 8  # with fewer, straight lines between the samples hide the pulses' shape
_MAX_INTERPOLATED = 2**21  # values
_FLAT_WIDTHS = 1.5  # of the signal's band, that its filter leaves alone
_SKIRT_WIDTHS = 0.5

_AVERAGED_CELLS = 4  # independent samples, over which the power says whether the signal is on
_NOISE_PERCENTILE = 10
_OVER_NOISE = 12.0  # times that percentile, which noise alone exceeds about once in 100,000
_PEAK_PERCENTILE = 95  # of the examined signal's power
_UNDER_PEAK = 1 / 12  # of that; what is stronger is always on
_EDGE_POWER = 1 / 4  # of that peak: a burst begins and ends at half of its amplitude
_BURST_POWER = 1 / 3  # of that peak, which the averaged power must reach near an edge
_MAX_QUIET_POWER = 1 / 15  # of that peak, around a burst. Stronger noise might be taken for a part of it

_PHASES = {"BPSK": 2, "QPSK": 4, "8PSK": 8, "QAM": 4}  # the symmetry of each constellation
_MAIN_TRACES = {
    **dict.fromkeys(("AM", "OOK"), "amplitude"),
    **dict.fromkeys(("carrier", "FM", "2FSK", "4FSK", "chirp"), "frequency"),
    **dict.fromkeys(("BPSK", "QPSK", "8PSK"), "phase"),
}
_TWO_LEVELS = "OOK", "2FSK"  # not BPSK, whose phase wanders against any fixed threshold
_UPRIGHT_VALUES = 1024  # from the signal's start; over more, a carrier's phase wanders
_MAX_FITTED = 2**16  # values from which a scale is fitted
_OUTLIER_PERCENT = 0.1  # of the frequencies at either end, which are clicks
_MARGIN = 0.15  # of a scale, beyond the values

TRACE_NAMES = "amplitude", "frequency", "phase"


class Columns(NamedTuple):
    """A trace for a plot. Where values share a column it has their least, their greatest and their mean."""

    times: np.ndarray  # seconds
    least: np.ndarray
    greatest: np.ndarray
    mean: np.ndarray


@dataclass(frozen=True, eq=False)
class Traces:
    """Evenly spaced values of float32. Frequency and phase are NaN while the signal is off."""

    amplitude: np.ndarray = field(repr=False)  # of full scale
    frequency: np.ndarray = field(repr=False)  # Hz from `carrier`
    phase: np.ndarray = field(repr=False)  # degrees against `carrier`, which run on unless `is_wrapped`
    time: float  # seconds, of the first value
    step: float  # seconds from one value to the next
    values_per_sample: int  # more than 1 if they are interpolated
    carrier: float  # Hz: the description's frequency, or else the cut's centre
    examination: Examination
    ticks: np.ndarray = field(repr=False)  # seconds: the middle of each symbol, as far as their clock has been read
    burst: tuple[float, float] | None  # seconds of the signal's first and last edge, if both stand out of the noise

    @property
    def main(self) -> str | None:
        """The name of the trace that holds the modulation's information, if one alone does."""
        return _MAIN_TRACES.get(self.examination.description.modulation or "")

    @property
    def is_wrapped(self) -> bool:
        """Whether the phase stays within ±180°. Under frequency modulation it would wrap all the time."""
        return self.main != "frequency"

    @property
    def extent(self) -> tuple[float, float]:
        """Seconds, with each value in the middle of its own share."""
        start = self.time - self.step / 2
        return start, start + len(self.amplitude) * self.step

    @property
    def onset(self) -> float:
        """The second at which the signal first comes on."""
        return self.time + int(np.isfinite(self.frequency).argmax()) * self.step

    @cached_property
    def levels(self) -> np.ndarray:
        """The main trace's value at each tick. It is NaN where that has none, and empty if there is no main trace."""
        return self.at(self.main, self.ticks) if self.main else np.empty(0)

    @cached_property
    def bits(self) -> np.ndarray | None:
        """For each tick of a two-level signal: 1 at the higher level, 0 at the lower, and NaN where there is none."""
        is_known = np.isfinite(self.levels)
        if self.examination.description.modulation not in _TWO_LEVELS or is_known.sum() < 2:
            return None
        threshold = two_levels(self.levels[is_known]).middle
        return np.where(is_known, self.levels > threshold, np.nan)

    def at(self, name: str, times: np.ndarray) -> np.ndarray:
        """The named trace's nearest value to each of those seconds."""
        values = getattr(self, name)
        places = np.rint((times - self.time) / self.step).astype(int)
        return np.asarray(values[np.clip(places, 0, len(values) - 1)])

    def between(self, start: float, stop: float) -> slice:
        """The values of those seconds, with one more to either side, and at least one."""
        first = int(np.clip(math.floor((start - self.time) / self.step), 0, len(self.amplitude) - 1))
        end = int(np.clip(math.ceil((stop - self.time) / self.step) + 1, first + 1, len(self.amplitude)))
        return slice(first, end)

    def columns(self, name: str, start: float, stop: float, max_count: int) -> Columns:
        """The named trace in those seconds, in at most so many columns."""
        part = self.between(start, stop)
        values = getattr(self, name)[part]
        edges = np.linspace(0, len(values), min(max_count, len(values)) + 1).astype(int)
        firsts = edges[:-1]
        counts = np.add.reduceat(np.isfinite(values), firsts, dtype=int)
        with np.errstate(invalid="ignore"):
            mean = np.add.reduceat(np.nan_to_num(values), firsts, dtype=float) / counts
        times = self.time + (part.start + (firsts + edges[1:] - 1) / 2) * self.step
        return Columns(times, np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts), mean)

    def mean(self, name: str, start: float, stop: float) -> float:
        """The named trace's mean in those seconds, or its nearest value if they hold none. It may be NaN."""
        first = round((start - self.time) / self.step)
        last = round((stop - self.time) / self.step)
        values = getattr(self, name)[max(0, first) : max(0, last + 1)]
        values = values[np.isfinite(values)]
        return float(values.mean(dtype=float)) if len(values) else math.nan

    def scale(self, name: str, start: float, stop: float) -> tuple[float, float]:
        """The bottom and the top of an axis that suits the named trace in those seconds."""
        if name == "phase" and self.is_wrapped:
            return -180 * (1 + _MARGIN), 180 * (1 + _MARGIN)
        values = getattr(self, name)[self.between(start, stop)]
        if name == "amplitude":
            greatest = float(np.fmax.reduce(values, initial=0))
            return 0, (1 + _MARGIN) * greatest if greatest else 1
        values = values[np.isfinite(values)]
        if not len(values):
            return -1, 1
        fitted = values[:: 1 + len(values) // _MAX_FITTED]
        outliers = _OUTLIER_PERCENT if name == "frequency" else 0
        low, high = np.percentile(fitted, [outliers, 100 - outliers]).tolist()
        rounding = 1e-6 / self.step if name == "frequency" else 1e-3  # of float32
        margin = max(_MARGIN * (high - low), rounding)
        return low - margin, high + margin


def traces_of(
    samples: np.ndarray, sample_rate: float, center_frequency: float, time: float, examination: Examination
) -> Traces:
    """The traces of a cut's samples. Frequency and phase are of the examined signal alone, if its kind is known."""
    if not len(samples):
        raise ValueError("the cut has no samples to plot")
    description = examination.description
    is_valid = np.isfinite(samples)
    samples = np.where(is_valid, samples, 0).astype(np.complex64, copy=False)
    carrier = center_frequency if description.frequency is None else description.frequency
    width = sample_rate
    if description.modulation not in (None, "carrier"):  # a carrier's band is too narrow to show how it drifts
        width = min(width, 2 * max(examination.high - carrier, carrier - examination.low))
    signal = _centred(samples, sample_rate, carrier - center_frequency, width)

    # The interpolation factor, which is 1 unless there are few samples to a symbol.
    factor = math.ceil(_VALUES_PER_SYMBOL * (description.symbol_rate or 0) / sample_rate)
    factor = max(1, min(factor, _MAX_INTERPOLATED // len(samples)))
    if factor > 1:
        samples = _interpolated(samples, factor)
        signal = _interpolated(signal, factor)
    rate = factor * sample_rate

    amplitude = np.abs(samples)
    amplitude[~np.repeat(is_valid, factor)] = np.nan
    examined = slice(max(0, round((examination.start - time) * rate)), round((examination.stop - time) * rate))
    envelope = _Envelope(signal, examined, averaged=round(_AVERAGED_CELLS * rate / width) | 1)
    is_off = envelope.is_off() | np.isnan(amplitude)
    angles = np.angle(signal)
    frequency = _turns_per_value(angles) * np.float32(rate)
    if _MAIN_TRACES.get(description.modulation or "") == "frequency":
        phase = _unwrapped(angles, is_off)
    else:
        phase = _upright(angles, ~is_off, _PHASES.get(description.modulation or "", 1))
    frequency[is_off] = np.nan
    phase[is_off] = np.nan
    ticks = ticks_of(signal, is_off, rate, time, examination)
    edges = envelope.edges()
    burst = (time + edges[0] / rate, time + edges[1] / rate) if edges else None
    return Traces(amplitude, frequency, phase, time, 1 / rate, factor, carrier, examination, ticks, burst)


def _centred(samples: np.ndarray, sample_rate: float, offset: float, width: float) -> np.ndarray:
    """The samples with `offset` moved to 0 Hz, and filtered if the signal's width leaves room for that."""
    if offset > 0 and not samples.imag.any():  # real samples hold the signal's mirror image too
        samples = fft.ifft(fft.fft(samples) * (fft.fftfreq(len(samples)) > 0))
    if (_FLAT_WIDTHS + 2 * _SKIRT_WIDTHS) * width > sample_rate:
        return shifted(samples, -offset / sample_rate, 0)
    channel = ChannelFilter(sample_rate, offset, _FLAT_WIDTHS * width, _SKIRT_WIDTHS * width, decimation=1)
    pieces = [channel.process(samples[first : first + _PIECE]) for first in range(0, len(samples), _PIECE)]
    return np.concatenate([*pieces, channel.process(is_last=True)])


def _interpolated(samples: np.ndarray, factor: int) -> np.ndarray:
    """Exactly `factor` values for each sample."""
    return np.resize(Resampler(1 / factor).process(samples, is_last=True), factor * len(samples))


class _Envelope:
    """A signal's power against time, which tells when it is on."""

    def __init__(self, signal: np.ndarray, examined: slice, averaged: int) -> None:
        """The `examined` values hold the signal. Power is averaged over an odd number of values."""
        self._signal = signal
        self._averaged = averaged
        self._power = ndimage.uniform_filter1d(np.abs(signal).astype(float) ** 2, averaged)
        during = self._power[examined]
        self._peak = np.percentile(during, _PEAK_PERCENTILE) if len(during) else self._power.max()

    def is_off(self) -> np.ndarray:
        """For each value, whether only noise is there. A cut in which nothing stands out counts as on."""
        power = self._power
        noise = np.percentile(power[:: 1 + len(power) // _MAX_FITTED], _NOISE_PERCENTILE)
        threshold = min(_OVER_NOISE * noise, _UNDER_PEAK * self._peak)
        rounding = 1e-12 * power.max()  # that the running mean leaves in silence
        is_off = power <= max(threshold, rounding)
        return np.asarray(ndimage.maximum_filter1d(is_off, self._averaged))  # averaging has made each burst longer

    def edges(self) -> tuple[int, int] | None:
        """The signal's first value and the one after its last, or None unless it is quiet before and after them."""
        first, end = self._rough_edges(_BURST_POWER * self._peak)
        if first == 0 or end == len(self._power):
            return None
        noise = max(np.median(self._power[:first]), np.median(self._power[end:]))
        if noise > _MAX_QUIET_POWER * self._peak:
            return None
        # Averaging flattens a lone pulse at either end, so look again as low as the noise allows.
        first, end = self._rough_edges(max(noise / _MAX_QUIET_POWER * _BURST_POWER, _UNDER_PEAK * self._peak))
        is_high = np.abs(self._signal[first:end]) ** 2 > _EDGE_POWER * self._peak
        return first + int(is_high.argmax()), end - int(is_high[::-1].argmax())

    def _rough_edges(self, threshold: float) -> tuple[int, int]:
        """Bounds of all that lifts the averaged power over a threshold, which a brief peak of the noise does not."""
        is_over = self._power > threshold
        reach = self._averaged // 2
        first = int(is_over.argmax()) - reach
        end = len(is_over) - int(is_over[::-1].argmax()) + reach
        return max(0, first), min(end, len(is_over))


def _steps(angles: np.ndarray) -> np.ndarray:
    """The turns from each angle to the next, the shorter way round."""
    turns = np.diff(angles) / np.float32(2 * np.pi)
    return np.asarray(turns - np.rint(turns))


def _unwrapped(angles: np.ndarray, is_off: np.ndarray) -> np.ndarray:
    """Degrees from 0 on, which stand still while the signal is off."""
    return np.append(0, 360 * np.cumsum(_steps(angles) * ~is_off[1:], dtype=float)).astype(np.float32)


def _turns_per_value(angles: np.ndarray) -> np.ndarray:
    """The slope of the phase at each value: the mean of the steps before and after it."""
    if len(angles) < 2:
        return np.full(len(angles), np.nan, np.float32)
    steps = np.pad(_steps(angles), 1, mode="edge")
    return (steps[:-1] + steps[1:]) / 2


def _upright(angles: np.ndarray, is_on: np.ndarray, symmetry: int) -> np.ndarray:
    """Degrees, turned so that the phases on which the signal rests at first lie away from the plot's edges."""
    used = angles[is_on][:_UPRIGHT_VALUES]
    # Multiplying by the symmetry lays all of a constellation's phases on one, whose mean can then be taken.
    rest = np.angle(np.exp(1j * symmetry * used).sum()) / symmetry
    wanted = np.pi / symmetry if symmetry > 1 else 0
    return np.asarray((np.degrees(angles + np.float32(wanted - rest)) + 180) % 360 - 180, np.float32)
