"""Where a recording's samples lie in time. After a gap, positions in the stream run ahead of the file's samples."""

import bisect
import itertools

from ..formats.container import RecordedTuning

_CLOCK_ERROR = 2e-6  # seconds, between two dates that are written to a microsecond
_MAX_ROUNDING = 1.0  # seconds; some recorders write whole ones
_MAX_POSITION = 2**62
_MAX_SECONDS = 5e11  # more than any two dates are apart, and less than a waterfall can span


class Timeline:
    """The gaps that a recording's sample counter or its dates show. The file's first sample has position 0.

    A counter that jumps ahead gives a gap's exact length. Otherwise the dates give it, since a counter may stand still
    or start again while the recorder is stopped.
    """

    def __init__(self, tunings: list[RecordedTuning], sample_rate: float) -> None:
        self.gaps: dict[int, int] = {}  # the samples missing before a sample of the file; 0 if unknown
        self._samples = [0]  # where each stretch with no gap begins, in the file
        self._positions = [0]  # and in the stream
        self._rate = sample_rate
        self._behind = 0.0  # samples by which the dates have fallen back, and may catch up
        lead = tunings[0].global_index if tunings else None  # of the counter over the position
        for earlier, later in itertools.pairwise(tunings):
            counted = 0
            if lead is not None and later.global_index is not None:
                counted = later.global_index - lead - self.position_of(later.sample)
            dated = self._missing_by_date(earlier, later)
            if counted > 0:
                self._add_gap(later.sample, counted)
                self._behind = 0.0
            elif counted < 0 or dated is not None:
                self._add_gap(later.sample, dated or 0)
            if later.global_index is not None:
                lead = later.global_index - self.position_of(later.sample)

    def _missing_by_date(self, earlier: RecordedTuning, later: RecordedTuning) -> int | None:
        """The samples that the dates say are missing between two tunings. None if the dates show no jump."""
        if earlier.utc is None or later.utc is None:
            return None
        jump = (later.utc - earlier.utc) * self._rate - (later.sample - earlier.sample)
        if abs(jump) < max(1, _CLOCK_ERROR * self._rate):
            return None
        ahead = jump - self._behind
        is_rounding = 0 < -ahead <= _MAX_ROUNDING * self._rate
        self._behind = -ahead if is_rounding else 0.0
        return max(0, round(ahead))

    def _add_gap(self, sample: int, missing: int) -> None:
        position = self.position_of(sample)
        if position + missing >= min(_MAX_POSITION, _MAX_SECONDS * self._rate):
            missing = 0
        self.gaps[sample] = missing
        self._samples.append(sample)
        self._positions.append(position + missing)

    def position_of(self, sample: int) -> int:
        index = bisect.bisect_right(self._samples, sample) - 1
        return self._positions[index] + sample - self._samples[index]

    def end_of(self, stop: int) -> int:
        """The position after the samples before `stop`, without any gap that follows them."""
        return self.position_of(stop) - self.gaps.get(stop, 0)

    def sample_at(self, position: int) -> int:
        """The file's sample at a position. Inside a gap, that is the first one after it."""
        index = bisect.bisect_right(self._positions, position) - 1
        return min([self._samples[index] + position - self._positions[index], *self._samples[index + 1 : index + 2]])
