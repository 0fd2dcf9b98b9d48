"""The frequencies of an analysis at which results are taken."""

import math

from .conversion import FLAT
from .settings import Settings, band_of, bin_width, bins_of, decimation


def measurable_range(settings: Settings) -> tuple[float, float]:
    """The Hz between which levels are true: all the bins, less the skirts of a band's filter."""
    center, span = bins_of(settings)
    half_bin = bin_width(settings) / 2
    if decimation(settings) == 1:
        return center - span / 2 - half_bin, center + span / 2
    reach = FLAT * span / 2 + half_bin
    return center - reach, center + reach


def searched_range(settings: Settings) -> tuple[float, float]:
    """The Hz between which signals are looked for: the band that was asked for, or without one, everywhere.

    It reaches half a bin further to each side, so that a tone on the band's edge is found.
    """
    band = band_of(settings)
    if not band:
        return -math.inf, math.inf
    half_bin = bin_width(settings) / 2
    return band[0] - half_bin, band[1] + half_bin
