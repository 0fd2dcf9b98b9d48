"""Says what a signal is, blind, from its samples. docs/contributing/describing.md explains the method.

Each rule demodulates the signal as one family of modulations, and answers only if what comes out is what that family
sends. The first rule that answers decides. If none does, the signal is unknown.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import fft

from .bands import Scope
from .carrier import carrier_or_am
from .chirp import chirp
from .description import UNKNOWN, Description
from .finding import Finding
from .fm import fm
from .fsk import fsk
from .isolation import MAX_SAMPLES, MIN_SAMPLES, Signal, signals_in
from .ofdm import ofdm
from .ook import ook
from .psk import psk_or_qam


class _Rule(NamedTuple):
    """A family of modulations."""

    find: Callable[[Signal], Finding | None]
    scopes: frozenset[Scope]  # the bands in which its answer is believed


_ANY_BAND = frozenset(Scope)
# One tone of FSK is keyed on and off, and one line of AM is a carrier. So these need all that rises above the noise.
_UNDIVIDED = frozenset({Scope.RAISED, Scope.WHOLE})

# The more a rule demands, the earlier it comes: FSK and chirps are FM too, and on-off keying is AM.
_RULES = (
    _Rule(psk_or_qam, _ANY_BAND),
    _Rule(chirp, _ANY_BAND),
    _Rule(fsk, _ANY_BAND),
    _Rule(ook, _UNDIVIDED),
    _Rule(ofdm, _ANY_BAND),
    _Rule(carrier_or_am, _UNDIVIDED),
    _Rule(fm, _UNDIVIDED | {Scope.DOMINANT}),
)
# A line may be a receiver's own, on top of a signal that fills the cut. Those that have no line are then looked for.
_BENEATH_A_CARRIER = tuple(rule for rule in _RULES if rule.find in (psk_or_qam, fsk, ofdm))

_MIN_SPAN = 0.25  # of the cut of a known signal: what is over sooner is a burst on top of it
_TIGHT = 1.25  # times the width of a known band, that is kept to be rid of its neighbours
_SELF_EVIDENT = {"FM", "2FSK", "4FSK", "BPSK", "QPSK", "8PSK", "QAM", "OFDM", "chirp"}  # no part of another signal


@dataclass(frozen=True, eq=False)
class Examination:
    """What was found in a cut. Times are seconds and frequencies are absolute Hz, as the cut's are.

    Of a long signal only a part is read, and the ticks and the constellation are that part's.
    """

    description: Description
    start: float  # of the signal that was examined; of the whole cut if nothing stands out
    stop: float
    low: float  # of its band
    high: float
    span: float = 0.0  # seconds from the start of its first burst to the end of its last
    ticks: np.ndarray | None = field(default=None, repr=False)  # the middle of each symbol, if they have a clock
    constellation: np.ndarray | None = field(default=None, repr=False)  # of PSK and QAM: a complex point per tick


def examine(samples: np.ndarray, sample_rate: float, center_frequency: float = 0.0, time: float = 0.0) -> Examination:
    """Examines the strongest signal in a cut's complex samples. `time` is that of the first.

    Real samples hold each signal twice, and the one above the centre is given.
    """
    found = _examine(samples, sample_rate, center_frequency, time)
    is_mirror_image = found.high <= center_frequency and not (samples[:1].imag.any() or samples.imag.any())
    return _mirrored(found, center_frequency) if is_mirror_image else found


def _mirrored(found: Examination, center: float) -> Examination:
    frequency = found.description.frequency
    return replace(
        found,
        description=found.description._replace(frequency=None if frequency is None else 2 * center - frequency),
        low=2 * center - found.high,
        high=2 * center - found.low,
        constellation=None if found.constellation is None else found.constellation.conj(),
    )


def _examine(samples: np.ndarray, sample_rate: float, center_frequency: float, time: float) -> Examination:
    placing = _Placing(sample_rate, center_frequency, time)
    likeliest = None  # stands if no other band has a better answer
    for signal in signals_in(samples):
        has_carrier = likeliest is not None and likeliest.description.modulation == "carrier"
        finding = _first_finding(signal, _BENEATH_A_CARRIER if has_carrier else _RULES)
        if finding and finding.modulation != "carrier":
            return placing.examination(signal, finding)
        if likeliest is None or (finding and not likeliest.description.modulation and signal.scope is Scope.RAISED):
            likeliest = placing.examination(signal, finding)
    stop = time + len(samples) / sample_rate
    low = center_frequency - sample_rate / 2
    return likeliest or Examination(UNKNOWN, time, stop, low, low + sample_rate)


def describe_band(
    samples: np.ndarray, sample_rate: float, center_frequency: float, low: float, high: float
) -> Description:
    """Describes the signal that lies from `low` to `high` Hz for most of a cut, which may hold other signals too."""
    middle = (low + high) / 2
    width = high - low

    def description_if_there(samples: np.ndarray) -> Description:
        found = examine(samples, sample_rate, center_frequency)
        frequency = found.description.frequency
        is_in_band = frequency is not None and abs(frequency - middle) <= width / 2
        is_lasting = found.span > _MIN_SPAN * min(len(samples), MAX_SAMPLES) / sample_rate
        return found.description if is_in_band and is_lasting else UNKNOWN

    loose = description_if_there(samples)
    if loose.modulation or len(samples) < MIN_SAMPLES:
        return loose
    offsets = fft.fftfreq(len(samples), 1 / sample_rate) + center_frequency - middle
    tight = description_if_there(fft.ifft(fft.fft(samples) * (np.abs(offsets) < _TIGHT * width / 2)))
    # What has been cut off may be the rest of the signal.
    return tight if tight.modulation in _SELF_EVIDENT else UNKNOWN


def _first_finding(signal: Signal, rules: tuple[_Rule, ...]) -> Finding | None:
    burst = signal.samples[signal.burst]
    if len(burst) < MIN_SAMPLES // 2 or not burst.any():
        return None
    findings = (rule.find(signal) for rule in rules if signal.scope in rule.scopes)
    return next(filter(None, findings), None)


class _Placing(NamedTuple):
    """Where a cut lies. It turns a signal's samples and cycles into seconds and Hz."""

    sample_rate: float
    center_frequency: float
    time: float

    def examination(self, signal: Signal, finding: Finding | None) -> Examination:
        rate = self.sample_rate / signal.step  # of the signal's samples
        origin = self.time + signal.excerpt.first / self.sample_rate
        center = self.center_frequency + signal.band.center * self.sample_rate
        half_width = signal.band.width * self.sample_rate / 2
        extent = (finding.extent or signal.burst) if finding else signal.span
        box = origin + extent.start / rate, origin + extent.stop / rate, center - half_width, center + half_width
        span = (signal.span.stop - signal.span.start) / rate
        if finding is None:
            return Examination(UNKNOWN, *box, span)
        description = Description(
            modulation=finding.modulation,
            symbol_rate=None if finding.period is None else float(rate / finding.period),
            deviation=None if finding.deviation is None else float(rate * finding.deviation),
            frequency=float(center + rate * finding.frequency),
        )
        ticks = None if finding.ticks is None else origin + finding.ticks / rate
        return Examination(description, *box, span, ticks, finding.constellation)
