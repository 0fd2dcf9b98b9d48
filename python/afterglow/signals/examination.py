"""Says what a signal is, blind, from its samples. docs/contributing/describing.md explains the method.

Each rule demodulates the signal as one family of modulations, and answers only if what comes out is what that family
sends. The first rule that answers decides. If none does, the signal is unknown.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .bands import Scope
from .carrier import carrier_or_am
from .chirp import chirp
from .description import UNKNOWN, Description
from .finding import Finding
from .fm import fm
from .fsk import fsk
from .isolation import MIN_SAMPLES, Signal, signals_in
from .ofdm import ofdm
from .ook import ook
from .psk import psk_or_qam


class _Rule(NamedTuple):
    """A family of modulations."""

    find: Callable[[Signal], Finding | None]
    scopes: frozenset[Scope]  # the bands in which its answer is believed


_MAX_REAL_SHARE = 0.25  # of the samples of AM at the centre; integers are real now and then by chance
_ANY_BAND = frozenset(Scope)
# One tone of FSK is keyed on and off, and one line of AM is a carrier. So these need all that rises above the noise.
_UNDIVIDED = frozenset({Scope.RAISED, Scope.WHOLE})

# The more a rule demands, the earlier it comes: a phone's OFDM is QPSK within each symbol, FSK and chirps are
# FM too, and on-off keying is AM.
_RULES = (
    _Rule(ofdm, _ANY_BAND),  # each symbol begins with a copy of its end
    _Rule(psk_or_qam, _ANY_BAND),  # the symbols gather at the points of a constellation
    _Rule(chirp, _ANY_BAND),  # the frequency has one steady slope
    _Rule(fsk, _ANY_BAND),  # the frequency jumps between two or four tones
    _Rule(ook, _UNDIVIDED),  # the amplitude jumps between on and off
    _Rule(carrier_or_am, _UNDIVIDED),  # a line has no sidebands, or sound that is in phase with it
    _Rule(fm, _UNDIVIDED | {Scope.DOMINANT}),  # the frequency is sound
)
# A line may be a receiver's own, on top of a signal that fills the cut. Those that have no line are then looked for.
_BENEATH_A_CARRIER = tuple(rule for rule in _RULES if rule.find in (psk_or_qam, fsk, ofdm))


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
    # Real noise is all in phase with an offset, so the two would pass for AM.
    is_offset = found.description.modulation == "AM" and found.low < center_frequency < found.high
    if is_offset and _real_share(samples) > _MAX_REAL_SHARE:
        return replace(found, description=UNKNOWN)
    is_mirror_image = found.high <= center_frequency and _are_real(samples)
    return _mirrored(found, center_frequency) if is_mirror_image else found


def _real_share(samples: np.ndarray) -> float:
    """The share of the samples that are real, silence aside. A stream may change its type within a cut."""
    return np.count_nonzero((samples.imag == 0) & (samples.real != 0)) / np.count_nonzero(samples)


def _are_real(samples: np.ndarray) -> bool:
    # The first sample nearly always settles it, which saves reading a long cut.
    return not (samples[:1].imag.any() or samples.imag.any())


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
    unknown = None  # the likeliest signal, for its box
    carrier = None  # stands unless a further band has a modulation
    for signal in signals_in(samples):
        finding = _first_finding(signal, _BENEATH_A_CARRIER if carrier else _RULES)
        if finding is None:
            unknown = unknown or placing.examination(signal, None)
        elif finding.modulation != "carrier":
            return placing.examination(signal, finding)
        elif signal.scope is Scope.RAISED or unknown is None:  # or else it is the line of that unknown signal
            carrier = placing.examination(signal, finding)
    stop = time + len(samples) / sample_rate
    low = center_frequency - sample_rate / 2
    return carrier or unknown or Examination(UNKNOWN, time, stop, low, low + sample_rate)


def _first_finding(signal: Signal, rules: tuple[_Rule, ...]) -> Finding | None:
    """The answer of the first rule that has one, among those that are believed in the signal's band."""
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
        # Its start, stop, low and high.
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
