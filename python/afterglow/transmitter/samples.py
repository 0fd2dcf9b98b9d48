"""Phase noise and CCDF from the samples that a past keeps, cut so that memory stays small."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..past.cut import Cut
from ..past.interface import Past
from .ccdf import PowerCounts
from .phase_noise import PhaseNoise, phase_noise_readings

_WANTED_CYCLES = 700  # of an offset in a cut; more would hardly make its level surer
_FILTER_CYCLES = 48  # of a band's width, for which its filter reaches to each side
_MAX_OVERSAMPLING = 2.5  # of a cut's rate over its band's width
_CLEAR_SHARE = 0.5  # of a narrow cut's half width, up to which its offsets are read


class PastSamples(NamedTuple):
    """Some seconds of a past, and how many of their samples may be used."""

    past: Past
    start: float  # seconds
    stop: float
    sample_rate: float  # Hz, of the stream
    max_cut: int  # samples in one cut
    max_read: float = math.inf  # samples of the stream for one measurement; the newest are taken

    def phase_noise(self, frequency: float, offsets: Sequence[float]) -> list[PhaseNoise]:
        """The phase noise of the carrier at `frequency`. Raises ValueError if its samples are not kept.

        A short cut of the whole stream gives the far offsets, and a long, narrow one those near the carrier.
        """
        start, stop = self._kept_times(frequency)
        short = min(stop - start, self.max_cut / self.sample_rate)  # seconds, as is `long`
        readings = phase_noise_readings(self._middle(start, stop, short), offsets, frequency)
        start, stop = self._kept_times(frequency)  # again, since a stream has gone on meanwhile
        long = min(stop - start, _WANTED_CYCLES / min(offsets))
        if long <= short:
            return readings
        widest = self.max_cut / long / _MAX_OVERSAMPLING  # Hz, of a band whose long cut has max_cut samples
        nearest_by_short_cut = _WANTED_CYCLES / short  # Hz; from this offset on, the short cut is long enough
        half_width = min(widest / 2, nearest_by_short_cut / _CLEAR_SHARE)
        *_, low, high = self.past.kept_part(start, stop, frequency - half_width, frequency + half_width)
        near = phase_noise_readings(self._middle(start, stop, long, low, high), offsets, frequency)
        # A reading has a floor if its cut was long, wide and steady enough.
        return [
            closer if closer.offset <= _CLEAR_SHARE * half_width and closer.floor is not None else farther
            for closer, farther in zip(near, readings, strict=True)
        ]

    def power_counts(self, frequency: float, band: tuple[float, float] | None) -> PowerCounts:
        """The powers of a band, or of the whole stream while it held `frequency`. Raises ValueError as above."""
        start, stop = self._kept_times(frequency)
        low = high = None
        rate = self.sample_rate  # Hz, of a cut, at most
        if band:  # where the kept samples end, the band's filter rings, which would be taken for peaks
            reach = min(_FILTER_CYCLES / (band[1] - band[0]), (stop - start) / 4)
            start, stop, low, high = self.past.kept_part(start - reach, stop + reach, *band)
            start += reach
            stop -= reach
            rate = min(rate, _MAX_OVERSAMPLING * (band[1] - band[0]))
        pieces = math.ceil((stop - start) * rate / self.max_cut)
        counts = PowerCounts()
        for first, last in itertools.pairwise(np.linspace(start, stop, pieces + 1).tolist()):
            counts.add(self.past.cut(first, last, low, high, held=True).samples)
        return counts

    def _kept_times(self, frequency: float) -> tuple[float, float]:
        """The longest time with no gap or retune in which the stream held that frequency."""
        start, stop, _, _ = self.past.kept_part(self.start, self.stop, frequency, frequency)
        return max(start, stop - self.max_read / self.sample_rate), stop

    def _middle(
        self, start: float, stop: float, seconds: float, low: float | None = None, high: float | None = None
    ) -> Cut:
        """A cut from the middle of that time, since a transmitter may be keyed near its ends."""
        spare = (stop - start - seconds) / 2
        return self.past.cut(start + spare, stop - spare, low, high, held=True)
