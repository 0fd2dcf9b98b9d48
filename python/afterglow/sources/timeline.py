"""Where a recording's samples lie in time. After a jump of its clock, positions in the stream run ahead."""

import bisect
import itertools

from ..formats.container import Tuning

_CLOCK_ERROR = 2e-6  # seconds, between two dates that are written to a microsecond
_MAX_ROUNDING = 1.0  # seconds; some recorders write whole ones
_MAX_POSITION = 2**62


class Timeline:
    def __init__(self, tunings: list[Tuning], sample_rate: float) -> None:
        self.gaps: dict[int, int] = {}  # the samples missing before a sample of the file; 0 if unknown
        self._samples, self._positions = [0], [0]  # where each stretch with no gap begins
        behind = 0.0  # samples by which the clock has fallen back, and may catch up
        for earlier, later in itertools.pairwise(tunings):
            if earlier.utc is None or later.utc is None:
                continue
            jump = (later.utc - earlier.utc) * sample_rate - (later.sample - earlier.sample)
            if abs(jump) >= max(1, _CLOCK_ERROR * sample_rate):
                position, missing = self.position_of(later.sample), max(0, round(jump - behind))
                behind = max(0, behind - jump) * (behind - jump <= _MAX_ROUNDING * sample_rate)
                self.gaps[later.sample] = missing = missing * (position + missing < _MAX_POSITION)
                self._samples.append(later.sample)
                self._positions.append(position + missing)

    def position_of(self, sample: int) -> int:
        index = bisect.bisect_right(self._samples, sample) - 1
        return self._positions[index] + sample - self._samples[index]

    def end_of(self, stop: int) -> int:
        """The position after the samples before `stop`, without any gap that follows them."""
        return self.position_of(stop) - self.gaps.get(stop, 0)

    def sample_at(self, position: int) -> int:
        """Inside a gap, it is the first one after it."""
        index = bisect.bisect_right(self._positions, position) - 1
        return min([self._samples[index] + position - self._positions[index], *self._samples[index + 1 : index + 2]])
