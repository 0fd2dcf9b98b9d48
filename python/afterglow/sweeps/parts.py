"""Which of a sweep's bins belong to which tuning."""

import bisect
from typing import NamedTuple

from ..core.settings import Settings, bin_count, bin_width, first_frequency

USED = 0.9  # of `sweep_offset`, to either side of it


class Part(NamedTuple):
    middle: int  # the sweep's bin that stands for the tuning
    bins: slice  # of the sweep
    own: slice  # the same bins, among the tuning's
    error: float  # bins, by which the tuning's lie above the sweep's


class Parts:
    """A bin belongs to the nearest tuning that has been seen."""

    def __init__(self) -> None:
        self._middles: list[int] = []

    def __len__(self) -> int:
        return len(self._middles)

    def of(self, settings: Settings) -> Part:
        """That of its centre. It may be empty."""
        size, width = settings.fft_size, bin_width(settings)
        place = (settings.center_frequency - first_frequency(settings)) / width
        origin, middle = round(place) - size // 2, round(place) + round(settings.sweep_offset / width)
        first, end = max(0, origin), min(bin_count(settings), origin + size)
        if reach := round(USED * abs(settings.sweep_offset) / width):
            first, end = max(first, middle - reach), min(end, middle + reach + 1)
        if below := bisect.bisect_left(self._middles, middle):
            first = max(first, (self._middles[below - 1] + middle + 1) // 2)
        if (above := bisect.bisect_right(self._middles, middle)) < len(self._middles):
            end = min(end, (middle + self._middles[above] + 1) // 2)
        end = max(first, end)
        return Part(middle, slice(first, end), slice(first - origin, end - origin), place - round(place))

    def add(self, part: Part) -> bool:
        """Returns whether it is new, and so takes its bins from others."""
        index = bisect.bisect_left(self._middles, part.middle)
        if is_new := self._middles[index : index + 1] != [part.middle]:
            self._middles.insert(index, part.middle)
        return is_new
