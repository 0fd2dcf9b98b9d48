"""Describes an emission from the samples that are kept of it."""

from collections.abc import Callable
from typing import NamedTuple

from ..core.emission import Emission
from ..core.sample_ring import Extent, unbroken
from ..signals.description import Description
from .cut import Cut

Describer = Callable[[], Description | None]  # works a description out, on any thread; None if there are no samples

MAX_CELLS = 2**13  # independent samples of an emission that are cut: its seconds times its Hz
MAX_STREAM_SAMPLES = 2**23  # that are read for one cut

_WIDTHS = 3  # of the emission, that the cut is wide: keying has sidebands beyond 99% of its power
_MIN_CELLS = 1000  # of the cut; of weak on-off keying the detector sees only the carrier
_MARGIN = 0.05  # of the emission's length, before and after it
_MIN_KEPT_CELLS = 24  # of an emission that is only partly kept


class Box(NamedTuple):
    """What is cut: seconds, and absolute Hz."""

    start: float
    stop: float
    low: float
    high: float


def box_around(emission: Emission, extents: list[Extent]) -> Box | None:
    """A loose box around an emission, within the kept samples. Of a long one it is the middle. None if it is gone."""
    width = emission.high - emission.low
    choices = [extent for extent in unbroken(extents) if _holds(extent, emission.frequency)]
    if not choices or not width > 0:
        return None
    extent = max(choices, key=lambda each: _overlap(each, emission))
    first, last = extent.times
    start = max(first, emission.start)
    stop = min(last, emission.stop)
    is_whole = (start, stop) == (emission.start, emission.stop)
    if stop <= start or not (is_whole or (stop - start) * width > _MIN_KEPT_CELLS):
        return None

    settings = extent.grid.settings
    length = min((1 + 2 * _MARGIN) * (stop - start), MAX_CELLS / width, MAX_STREAM_SAMPLES / settings.sample_rate)
    middle = (start + stop) / 2
    center = (emission.low + emission.high) / 2
    reach = max(_WIDTHS * width, _MIN_CELLS / length) / 2
    return Box(
        start=max(first, middle - length / 2),
        stop=min(last, middle + length / 2),
        low=max(center - reach, settings.center_frequency - settings.sample_rate / 2),
        high=min(center + reach, settings.center_frequency + settings.sample_rate / 2),
    )


def _overlap(extent: Extent, emission: Emission) -> float:
    """The seconds of the emission that the extent has. It is negative if they are apart."""
    first, last = extent.times
    return min(last, emission.stop) - max(first, emission.start)


def _holds(extent: Extent, frequency: float) -> bool:
    settings = extent.grid.settings
    return abs(frequency - settings.center_frequency) < settings.sample_rate / 2


def description_of(emission: Emission, cut: Cut) -> Description:
    """Describes the emission in a cut of its loose box, and never a neighbour that the box holds too."""
    from ..signals.known_band import describe_band  # which takes a while to load scipy

    return describe_band(cut.samples, cut.sample_rate, cut.center_frequency, emission.low, emission.high)


def no_description() -> None:
    """The `Describer` of an emission whose samples are not kept."""
