"""Counts lost samples from the jumps in a radio's timestamps, unless its clock is found to run too fast.

SoapyRTLSDR 0.3.3 and older have such a clock. From one buffer to the next they count bytes as samples, so their
timestamps advance twice as fast as they should.
"""

import logging
import time
from fractions import Fraction
from typing import NamedTuple

from ..core.quantities import MIN_DATE
from ..core.samples import SampleBlock

# That driver counts rightly within a buffer, and drops one at a new rate. So at a retune its time may miss twice the
# counted time by this much.
_TWO_BUFFERS = 2**18  # samples
# Ratios of the time that has passed by the radio's clock to that by the computer's.
_MAX_LIVE_RATIO = 1.1  # a live radio cannot be ahead of the computer, but for the error of its crystal
_MIN_FAST_RATIO = 1.5  # half way to twice as fast
_MAX_FAST_RATIO = 3.0  # samples that were stored may come at any speed, so a far greater lead says nothing
_MIN_LEAD_SECONDS = 0.25  # over the computer's clock; less may be the scheduler's doing

_log = logging.getLogger(__name__)


class _Origin(NamedTuple):
    """The first timestamp since the radio's clock was set."""

    timestamp: Fraction
    arrival: float  # by the computer's monotonic clock


class RadioClock:
    """Compares each timestamp with the samples counted since the one before.

    Times are in seconds, and exact. A float64 of Unix time is a fraction of a microsecond off, which is many samples.
    """

    def __init__(self) -> None:
        self.started: float | None = None  # the computer's clock before the first sample, if the source is surely live
        self.lost_seconds = 0.0  # in all the gaps so far
        self._origin: _Origin | None = None
        self._counted = Fraction()  # the length of the samples since the origin
        self._expected = Fraction()  # the next sample's timestamp
        self._is_fast = False

    def count(self, samples: int, rate: float) -> None:
        """Notes that so many samples have passed."""
        if self._origin:
            length = samples / Fraction(rate)
            self._counted += length
            self._expected += length

    def count_lost(self, samples: int, rate: float) -> None:
        """Notes a gap that was found by other means, so that the next timestamp does not count it again."""
        self.count(samples, rate)
        self.lost_seconds += samples / rate

    def stamp(self, timestamp: Fraction, rate: float, retuned: bool, trusted: bool, slack: int = 0) -> SampleBlock:
        """Takes the next sample's timestamp, and returns an empty block with what that says of the stream.

        `retuned` says that the source was retuned at that sample. A `trusted` timestamp is known not to come from
        Soapy's source, so its clock is never suspected. A jump of up to `slack` samples is no loss.
        """
        expected = self._expected
        self._expected = timestamp
        gap = round((timestamp - expected) * Fraction(rate))
        has_learnt_date = expected < MIN_DATE <= timestamp  # it went from seconds since the start to Unix time
        if not self._origin or timestamp < self._origin.timestamp or has_learnt_date:  # the clock has been set
            self._origin = _Origin(timestamp, time.monotonic())
            self._counted = Fraction()
            gap = 0
        elif gap <= slack:
            gap = 0
        may_be_fast = not trusted and timestamp < MIN_DATE  # SoapyRTLSDR counts from its start, and knows no date
        if gap and may_be_fast and not self._is_fast and self._runs_twice_as_fast(timestamp, rate, retuned):
            self._is_fast = True
            _log.warning("the radio's clock runs too fast, so it is ignored, and lost samples are not counted")
        if self._is_fast:
            return SampleBlock(discontinuous=True)
        self.lost_seconds += gap / rate
        return SampleBlock(utc=float(timestamp), gap=gap)

    def _runs_twice_as_fast(self, timestamp: Fraction, rate: float, retuned: bool) -> bool:
        """Whether the radio's clock is the fast one of SoapyRTLSDR.

        With no loss, its time is twice that of the counted samples. After a loss, only the computer's clock can tell.
        """
        assert self._origin
        now = time.monotonic()
        by_radio = float(timestamp - self._origin.timestamp)
        by_count = float(self._counted)
        by_computer = now - self._origin.arrival

        tolerance = min(_TWO_BUFFERS / rate, by_count / 2) if retuned else 1 / rate
        if abs(by_radio - 2 * by_count) <= tolerance:
            return True
        if self.started is not None:
            return by_radio > _MAX_LIVE_RATIO * (now - self.started)
        least = max(_MIN_FAST_RATIO * by_count, _MIN_FAST_RATIO * by_computer, by_computer + _MIN_LEAD_SECONDS)
        return least < by_radio < _MAX_FAST_RATIO * by_computer
