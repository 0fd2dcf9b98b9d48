"""A box on the waterfall. It needs no Qt."""

from typing import NamedTuple


class Box(NamedTuple):
    """A time and a band."""

    start: float  # seconds
    stop: float
    low: float  # Hz
    high: float

    def holds(self, time: float, frequency: float) -> bool:
        return self.start <= time <= self.stop and self.low <= frequency <= self.high

    def widened(self, seconds: float, hertz: float) -> "Box":
        """This box with a margin on every side."""
        return Box(self.start - seconds, self.stop + seconds, self.low - hertz, self.high + hertz)
