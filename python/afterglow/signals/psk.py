"""The evidence for PSK and QAM: read at the right clock, the symbols gather at the points of a constellation."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from .arithmetic import central, kurtosis, middle_of, power_of, shifted, smoothed, values_at
from .bands import Scope
from .clock import MIN_SYMBOLS, Clock, clocks_in, strongest_clocks, without_preamble
from .constellation import best_constellation
from .equaliser import equalised
from .finding import Finding
from .isolation import Signal

_MAX_SAMPLES = 2**13
_MAX_SYMBOLS = 1024
_SHORTEST_PERIOD = 3.0  # samples: the band is at least about as wide as the rate
_LONGEST_PERIOD = 80.0  # square pulses have a band of up to 20 times the rate
_CLOCKS = 6  # that are tried
_FITS = 3  # of those, at which constellations are fitted
_SURE_STRENGTH = 13.0  # of a clock's line, which noise hardly reaches
_MIN_PASSED_SHARE = 0.35  # of the power, through the matched filter: less is a part of the signal, or a neighbour
_MIN_EDGE_SYMBOLS = 200  # with fewer, the edges of the band tell its centre less well than the power does
_EDGE_WIDTH = 0.2  # of the symbol rate, over which the edges of the band are compared
_ROLL_OFF = 0.4  # of the matched filter; the equaliser makes up for another
_GAIN_SYMBOLS = 200  # over which the level is held steady, against fading and automatic gain

_MIN_KURTOSIS = 1.02  # of the signal: even square pulses dip at their edges, once they are filtered to their band
_MAX_SYMBOL_KURTOSIS = 1.7  # 64-QAM has 1.38, and noise 2
# By how much the amplitude must scatter more between the symbols than at them. MSK passes through the same points as
# BPSK, and 4FSK can through those of QPSK, but their amplitude stays the same on the way.
_MIN_DIP = 0.015
_VARYING_KURTOSIS = 1.5  # QAM scatters much at its symbols too, and has more than FSK at any SNR that could mislead
_MAX_CARRIER_SHARE = 0.22  # of the symbols' power, in one line near the centre


class _Reading(NamedTuple):
    """The matched filter's output at one clock, with a mean power of 1 at the symbols."""

    clock: Clock
    center: float  # of the filter, in cycles a sample
    ticks: np.ndarray
    symbols: np.ndarray
    between: np.ndarray  # half a period after each symbol


def psk_or_qam(signal: Signal) -> Finding | None:
    """BPSK, QPSK, 8PSK or QAM: the amplitude dips between symbols, and one constellation fits far better than all."""
    if signal.kurtosis < _MIN_KURTOSIS:
        return None
    part = middle_of(signal.burst, _MAX_SAMPLES)
    centroid = _centroid(signal.samples[part])
    for reading in _likeliest_readings(shifted(signal.samples[part], centroid), signal.kurtosis):
        # A hump that is only a part of what rises above the noise may be one tone of FSK.
        is_doubtful = not _is_sure(reading.clock) or signal.scope is Scope.STRONGEST
        fit = best_constellation(equalised(reading.symbols, reading.between), is_doubtful)
        if fit:
            period = reading.clock.period
            frequency = centroid + reading.center + fit.frequency / period
            return Finding(
                fit.modulation, frequency, period, ticks=part.start + reading.ticks, constellation=fit.points
            )
    return None


def _likeliest_readings(samples: np.ndarray, envelope_kurtosis: float) -> list[_Reading]:
    """The symbols at each clock that may be the true one. Those whose amplitude scatters least come first."""
    transform = fft.fft(samples, fft.next_fast_len(len(samples)))
    amplitude = np.abs(samples) / np.sqrt(np.mean(power_of(samples)))
    readings = []
    for clock in _clocks(samples):
        is_plainly_no_fsk = envelope_kurtosis > _VARYING_KURTOSIS and _is_sure(clock)
        if is_plainly_no_fsk or _dips_between_symbols(amplitude, clock):
            reading = _read(samples, transform, clock)
            if reading and _may_be_keyed(reading.symbols):
                readings.append(reading)
    return sorted(readings, key=lambda reading: kurtosis(reading.symbols))[:_FITS]


def _centroid(samples: np.ndarray) -> float:
    """The centre of the power, in cycles a sample."""
    return float(np.angle(np.vdot(samples[:-1], samples[1:])) / (2 * np.pi))


def _clocks(samples: np.ndarray) -> list[Clock]:
    """The likeliest clocks, with their beats in the middle of the symbols."""
    limits = _SHORTEST_PERIOD, _LONGEST_PERIOD
    clocks = clocks_in(np.abs(samples), *limits)
    # The line comes from the band's two edges. The slope stresses those, which helps if the roll-off is small.
    clocks += clocks_in(-power_of(np.gradient(samples)), *limits)
    return strongest_clocks(clocks, len(samples), _CLOCKS)


def _is_sure(clock: Clock) -> bool:
    return clock.strength > _SURE_STRENGTH


def _center_bin(samples: np.ndarray, transform: np.ndarray, clock: Clock) -> int:
    """The bin midway between the two edges of the band, which are a symbol rate apart and carry the same.

    Unlike the centre of the power, that is not moved by a neighbour or an echo.
    """
    size = len(transform)
    rate = size / clock.period  # in bins
    # With the spectrum moved down by the rate, its upper edge lies on the lower one, and there the two are alike.
    higher = fft.fft(shifted(samples, 1 / clock.period), size)
    likeness = np.abs(smoothed(fft.fftshift(higher * transform.conj()), _EDGE_WIDTH * rate))
    peak = int(smoothed(likeness**2, _EDGE_WIDTH * rate).argmax())
    near = np.arange(max(0, peak - int(rate / 2)), min(size, peak + int(rate / 2) + 1))
    lower_edge = np.average(near, weights=likeness[near] ** 2 + 1e-30) - size // 2
    return round(lower_edge + rate / 2)


def _read(samples: np.ndarray, transform: np.ndarray, clock: Clock) -> _Reading | None:
    """Applies a root-raised-cosine filter to the samples, which have this transform, and reads the symbols."""
    ticks = central(clock.beats(len(samples)), _MAX_SYMBOLS)
    if len(ticks) < MIN_SYMBOLS:
        return None
    has_clear_edges = _is_sure(clock) and len(ticks) >= _MIN_EDGE_SYMBOLS
    center = _center_bin(samples, transform, clock) if has_clear_edges else 0
    cycles_per_symbol = np.abs(fft.fftfreq(len(transform)) * clock.period).astype(np.float32)
    skirt = np.clip((cycles_per_symbol - 0.5) / _ROLL_OFF + 0.5, 0, 1)
    passed = np.roll(transform, -center) * np.cos(np.pi / 2 * skirt)
    if power_of(passed).sum() < _MIN_PASSED_SHARE * power_of(transform).sum():
        return None
    filtered = fft.ifft(passed)
    ticks = ticks[without_preamble(values_at(filtered, ticks))]
    symbols = values_at(filtered, ticks)
    between = values_at(filtered, ticks + clock.period / 2)
    level = np.sqrt(np.maximum(smoothed(power_of(symbols), _GAIN_SYMBOLS), 1e-20))
    return _Reading(clock, center / len(transform), ticks, symbols / level, between / level)


def _dips_between_symbols(amplitude: np.ndarray, clock: Clock) -> bool:
    """Whether the amplitude strays further from the symbols' mean between them than at them."""
    at_symbols = values_at(amplitude, clock.beats(len(amplitude)))
    between = values_at(amplitude, clock.beats(len(amplitude), delay=0.5))
    return bool(np.mean((between - at_symbols.mean()) ** 2) - np.var(at_symbols) > _MIN_DIP)


def _may_be_keyed(symbols: np.ndarray) -> bool:
    """Whether the symbols are unlike noise, and have no carrier. On-off keying less its carrier would be BPSK."""
    if not symbols.any() or kurtosis(symbols) > _MAX_SYMBOL_KURTOSIS:
        return False
    size = 2 * len(symbols)
    shares = power_of(fft.fft(symbols, size)) / len(symbols) ** 2
    is_near_center = np.abs(fft.fftfreq(size)) < 0.25  # cycles a symbol
    return bool(shares[is_near_center].max() < _MAX_CARRIER_SHARE)
