"""The evidence for on-off keying: the amplitude jumps between two levels, and each pulse is a plain carrier."""

import numpy as np

from .arithmetic import frequency_of, middle_of, power_of, shifted, smoothed, stretches, strongest_frequency, two_levels
from .eye import clocks_of, open_eyes
from .finding import Finding
from .isolation import OVERSAMPLING, Signal
from .runs import runs_in

_MAX_SAMPLES = 2**14  # in which a carrier and an eye are looked for
_MAX_ROUGH_OFF_LEVEL = 0.5  # of the amplitude when on, with the slopes and the noise
_COHERENT_CELLS = 16  # independent samples over which a carrier is averaged
_MIN_CARRIER_SHARE = 0.1  # of the power, that is then left. Noise leaves 0.05
_MAX_OFF_LEVEL = 0.4  # of the amplitude when on
_MAX_PULSE_SWEEP = 2.5  # cycles over the shortest element, by which the frequency may scatter during the pulses
_SLOPE = 1.5 * OVERSAMPLING  # samples that the filter spreads an edge over
_MIN_DEPTH = 0.45  # the amplitude's variance over its squared mean. Keying has up to 1, and AM by a tone up to 0.5
_WIDENING = 3  # the edges of pulses reach far beyond the band in which they rise above the noise
_MIN_ALIGNMENT = 0.7  # more than FSK needs, since pulse widths often come near to a clock that is not theirs
_MIN_SHORT_RUN = 0.93  # of a period
_MIN_STEADY_SHARE = 0.5  # of the power between the pulses, for a line to be taken out
_MIN_REST = 24  # periods for which a carrier stays on between frames. A time signal's stays on for 19
_MIN_REST_RATIO = 4  # of a rest to the longest gap within the frames


def ook(signal: Signal) -> Finding | None:
    """OOK: the amplitude has two flat levels or an open eye, and the lower level is faint."""
    part = middle_of(signal.span, _MAX_SAMPLES)
    samples = signal.samples[part]
    levels = two_levels(np.abs(samples))
    if levels.low >= _MAX_ROUGH_OFF_LEVEL * levels.high:
        return None
    carrier = strongest_frequency(samples * power_of(samples))  # the pulses count most
    coherent = smoothed(shifted(samples, carrier), _COHERENT_CELLS * OVERSAMPLING)
    if np.mean(power_of(coherent)) < _MIN_CARRIER_SHARE * np.mean(power_of(samples)):
        return None
    found = _sharper_pulses(signal) or _flat_pulses(signal.samples) or _shaped_pulses(signal, part)
    if found is None or (found.period and _rests_on(np.abs(signal.samples), found.period)):
        return None
    return found._replace(frequency=carrier)


def _rests_on(amplitude: np.ndarray, period: float) -> bool:
    """Whether the carrier stays on between frames, where a transmitter's would be off.

    That is a steady line, such as a receiver's DC, which vanishes while another signal's pulses overload the receiver.
    """
    level = smoothed(amplitude, period)
    starts, stops = stretches(level > two_levels(level).middle)
    longest_gap = np.max(starts[1:] - stops[:-1], initial=0)
    is_rest = stops - starts > max(_MIN_REST * period, _MIN_REST_RATIO * longest_gap)
    return np.count_nonzero(is_rest) > 1  # one may be a transmitter's lead-in


def _flat_pulses(samples: np.ndarray) -> Finding | None:
    """Pulses with flat tops, which need no clock."""
    samples = _without_steady_line(samples)
    amplitude = np.abs(samples)
    runs = runs_in(amplitude, _SLOPE)
    if runs and not _is_deep(amplitude[runs.extent], float(runs.is_high[runs.extent].mean())):
        runs = runs_in(amplitude)  # tones on AM have flat tops too, but only keying has steep edges
    if runs is None or runs.levels.low > _MAX_OFF_LEVEL * runs.levels.high:
        return None
    if not _has_plain_pulses(samples, runs.is_high, runs.element):
        return None
    return Finding("OOK", period=runs.element, ticks=runs.ticks, extent=runs.extent)


def _sharper_pulses(signal: Signal) -> Finding | None:
    """Pulses whose tops are flat in a wider band."""
    if signal.band.width > 2 / 3 or len(signal.samples) > 2 * _MAX_SAMPLES:  # it would gain little, or cost too much
        return None
    wide = signal.widened(_WIDENING)
    found = _flat_pulses(wide.samples)
    if not (found and found.period and found.extent):
        return None
    scale = wide.step / signal.step
    extent = slice(int(found.extent.start * scale), int(found.extent.stop * scale))
    ticks = None if found.ticks is None else found.ticks * scale
    return Finding("OOK", period=found.period * scale, ticks=ticks, extent=extent)


def _shaped_pulses(signal: Signal, part: slice) -> Finding | None:
    """Pulses with no flat tops, which must then have a clock."""
    samples = signal.samples[part]
    amplitude = np.abs(samples)
    if not _is_deep(amplitude, duty=0.5):
        return None
    eye = next(open_eyes(amplitude, clocks_of(amplitude), 2, _MIN_ALIGNMENT), None)
    if eye is None or eye.center - eye.swing > _MAX_OFF_LEVEL * (eye.center + eye.swing):
        return None
    is_on = smoothed(amplitude, eye.period / 3) > eye.center
    if not (_has_plain_pulses(samples, is_on, eye.period) and _has_whole_symbols(is_on, eye.period)):
        return None
    return Finding("OOK", period=eye.period, ticks=part.start + eye.ticks, extent=signal.span)


def _has_whole_symbols(is_on: np.ndarray, period: float) -> bool:
    """Whether the short runs last a period. Pulse widths of 1 and 2.5 come near to a clock of 1.17, but not to this."""
    lengths = np.diff(np.flatnonzero(np.diff(is_on))) / period
    short = lengths[(lengths > 0.5) & (lengths < 1.5)]
    return len(short) > 0 and bool(short.mean() > _MIN_SHORT_RUN)


def _is_deep(amplitude: np.ndarray, duty: float) -> bool:
    """Whether the amplitude varies nearly as much as that of a carrier that is on for this share of the time."""
    expected = min(1, (1 - duty) / duty)
    return bool(np.var(amplitude) > _MIN_DEPTH * expected * np.mean(amplitude) ** 2)


def _without_steady_line(samples: np.ndarray) -> np.ndarray:
    """The samples without a line that stays on between the pulses and beats with them, as a receiver's DC does."""
    amplitude = np.abs(samples)
    is_off = amplitude < two_levels(amplitude).middle
    off = samples[is_off]
    if len(off) < len(samples) / 8:
        return samples
    between = samples * is_off
    # Even a rough look shows whether the samples between the pulses are more than noise.
    coherent_energy = abs(np.sum(between[:-OVERSAMPLING].conj() * between[OVERSAMPLING:]))
    if coherent_energy < _MIN_STEADY_SHARE * power_of(off).sum():
        return samples
    frequency = strongest_frequency(between)
    centred = shifted(samples, frequency)
    line = centred[is_off].mean()
    is_own_carrier = abs(centred[~is_off].mean()) > 1.5 * abs(line)  # keying that never quite turns it off
    if is_own_carrier or abs(line) ** 2 < _MIN_STEADY_SHARE * np.mean(power_of(off)):
        return samples
    return np.asarray(centred - line)


def _has_plain_pulses(samples: np.ndarray, is_on: np.ndarray, element: float) -> bool:
    """Whether the pulses are a bare carrier, unlike packets that come in time slots or a radar's chirps."""
    frequency = smoothed(frequency_of(samples), element / 16)[is_on]
    some = frequency[:: 1 + len(frequency) // 2048]
    return bool(np.median(np.abs(some - np.median(some))) * element < _MAX_PULSE_SWEEP)
