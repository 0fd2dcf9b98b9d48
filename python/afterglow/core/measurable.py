"""What the bins of an analysis stand for: which of them are measured and shown, and how they adjoin."""

import math

from .conversion import FLAT
from .geometry import bin_frequencies, bin_width, bins_of
from .settings import Settings, band_of, decimation


class OutsideSpan(ValueError):
    """A band lies where nothing is measured."""


def is_one_fft(settings: Settings) -> bool:
    """Whether all the bins come from one FFT of the analyser's own.

    Then every spectrum fills every bin, and the last bin is a neighbour of the first. Otherwise the bins are joined
    from a sweep's tunings, or come as ready-made spectra (`spectrum_rate`). Those do not wrap round, and some of them
    may never have been measured.
    """
    return not (settings.sweep or settings.spectrum_rate)


def is_window_known(settings: Settings) -> bool:
    """Whether `window` tells the shape of a tone. Ready-made spectra that name no window count as "rectangular"."""
    return not (settings.spectrum_rate and settings.window == "rectangular")


def measurable_range(settings: Settings) -> tuple[float, float]:
    """The Hz between which levels are true: all the bins, less the skirts of a band's filter."""
    center, span = bins_of(settings)
    half_bin = bin_width(settings) / 2
    if decimation(settings) == 1:
        return center - span / 2 - half_bin, center + span / 2
    reach = FLAT * span / 2 + half_bin  # FLAT is the share of the span that the filter passes unchanged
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


def plotted_range(settings: Settings, is_real: bool) -> tuple[float, float]:
    """The Hz that a plot shows: the measurable range, cut to the band if there is one.

    Real samples have a mirrored spectrum, so without a band only its upper half is shown.
    """
    low, high = measurable_range(settings)
    if is_real and is_one_fft(settings) and not settings.band:
        low = max(low, settings.center_frequency - bin_width(settings) / 2)
    band_low, band_high = searched_range(settings)
    if band_high <= low or band_low >= high:  # the stream is tuned away from the band
        return low, high
    return max(low, band_low), min(high, band_high)


def plotted_bins(settings: Settings, is_real: bool) -> tuple[slice, tuple[float, float]]:
    """The bins whose centres lie in the plotted range, and the Hz at their outer edges."""
    low, high = plotted_range(settings, is_real)
    frequencies = bin_frequencies(settings)
    bins = slice(frequencies.searchsorted(low), frequencies.searchsorted(high, "right"))
    half_bin = bin_width(settings) / 2
    return bins, (frequencies[bins][0] - half_bin, frequencies[bins][-1] + half_bin)
