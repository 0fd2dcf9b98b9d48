"""Turns a radio's timestamps into lost samples, as far as its clock can be believed."""

import logging
import time
from fractions import Fraction

from ..core.quantities import MIN_DATE
from ..core.samples import SampleBlock

# SoapyRTLSDR 0.3.3 and older count bytes for samples from one buffer to the next, so their clock runs twice as fast.
# Within a buffer they count rightly, and a new rate drops one, so at a retune that is true only to two buffers.
_TWO_BUFFERS = 2**18  # samples
_MIN_LEAD_SECONDS = 0.25  # over the computer's clock; less may be the scheduler's doing

_log = logging.getLogger(__name__)


class RadioClock:
    """Times are seconds, and exact, because a float64 of Unix time is a fraction of a microsecond off: many samples."""

    def __init__(self) -> None:
        self.started: float | None = None  # the computer's clock before the first sample, if the source is surely live
        self._is_fast = False
        self._counted = Fraction()  # the length of the samples since the first timestamp
        self._first: tuple[Fraction, float] | None = None  # that timestamp, and the computer's clock when it came
        self._expected = Fraction()  # the next sample's timestamp

    def count(self, samples: int, rate: float) -> None:
        if self._first:
            length = samples / Fraction(rate)
            self._counted += length
            self._expected += length

    def stamp(self, timestamp: Fraction, rate: float, retuned: bool, trusted: bool, slack: int = 0) -> SampleBlock:
        """What the next sample's timestamp says of the stream. A `trusted` one is not from Soapy's source.

        A jump of up to `slack` samples is no loss.
        """
        expected, self._expected = self._expected, timestamp
        gap = round((timestamp - expected) * Fraction(rate))
        if gap <= slack:
            gap = 0
        # A clock that goes back, or that learns the date, has been set.
        if not self._first or timestamp < self._first[0] or expected < MIN_DATE <= timestamp:
            self._first, self._counted, gap = (timestamp, time.monotonic()), Fraction(), 0
        if gap > 0 and not (self._is_fast or trusted or timestamp >= MIN_DATE):
            elapsed, waited = float(timestamp - self._first[0]), time.monotonic() - self._first[1]
            if self._runs_twice_as_fast(elapsed, waited, rate, retuned):
                self._is_fast = True
                _log.warning("the radio's clock runs too fast, so it is ignored, and lost samples are not counted")
        if self._is_fast:
            return SampleBlock(discontinuous=True)
        return SampleBlock(utc=float(timestamp), gap=gap)

    def _runs_twice_as_fast(self, elapsed: float, waited: float, rate: float, retuned: bool) -> bool:
        """The count shows it until samples are really lost. After that, only the computer's clock can."""
        counted = float(self._counted)
        if abs(elapsed - 2 * counted) <= (min(_TWO_BUFFERS / rate, counted / 2) if retuned else 1 / rate):
            return True
        if self.started is not None:
            return elapsed > 1.1 * (time.monotonic() - self.started)
        # Samples that were stored may come at any speed, so a far greater lead says nothing.
        return elapsed > 1.5 * counted and max(1.5 * waited, waited + _MIN_LEAD_SECONDS) < elapsed < 3 * waited
