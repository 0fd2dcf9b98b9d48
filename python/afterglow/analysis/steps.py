"""Which of a sweep's bins belong to which of its steps."""

import bisect
from typing import NamedTuple

from ..core.geometry import bin_count, bin_width, first_frequency
from ..core.settings import Settings

USED = 0.9  # of `sweep_offset`, to either side of it


class Step(NamedTuple):
    """One centre frequency of a sweep, and the bins that it fills."""

    middle: int  # the sweep's bin that stands for it
    bins: slice  # of the sweep
    own: slice  # the same bins, among those of its spectra
    error: float  # bins, by which its spectra's lie above the sweep's

    @property
    def width(self) -> int:
        """The number of its bins, which may be 0."""
        return int(self.bins.stop - self.bins.start)


class SweepSteps:
    """The steps that a sweep has been to. A bin belongs to the nearest of them."""

    def __init__(self) -> None:
        self._middles: list[int] = []  # ascending

    def __len__(self) -> int:
        return len(self._middles)

    def at_center_of(self, settings: Settings) -> Step:
        """The step at the settings' centre frequency."""
        width = bin_width(settings)
        center = (settings.center_frequency - first_frequency(settings)) / width  # in the sweep's bins
        lowest = round(center) - settings.fft_size // 2
        middle = round(center) + round(settings.sweep_offset / width)
        first = max(0, lowest)
        end = min(bin_count(settings), lowest + settings.fft_size)

        reach = round(USED * abs(settings.sweep_offset) / width)
        if reach:
            first = max(first, middle - reach)
            end = min(end, middle + reach + 1)

        below = bisect.bisect_left(self._middles, middle) - 1
        if below >= 0:
            first = max(first, (self._middles[below] + middle + 1) // 2)
        above = bisect.bisect_right(self._middles, middle)
        if above < len(self._middles):
            end = min(end, (middle + self._middles[above] + 1) // 2)

        end = max(first, end)
        return Step(middle, slice(first, end), slice(first - lowest, end - lowest), center - round(center))

    def add(self, step: Step) -> bool:
        """Notes a visit. Returns whether the step is new, and so takes its bins from others."""
        index = bisect.bisect_left(self._middles, step.middle)
        is_new = self._middles[index : index + 1] != [step.middle]
        if is_new:
            self._middles.insert(index, step.middle)
        return is_new
