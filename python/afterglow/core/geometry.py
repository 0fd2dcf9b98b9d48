"""What follows from the settings: where bins and columns lie, how far apart spectra and rows are, and the scale."""

import math

import numpy as np

from .conversion import Conversion
from .quantities import hertz_text
from .rounding import divide_up
from .settings import LIMITS, Settings, band_of, decimation, sweep_bins

DIVISIONS = 10
DENSITY_LEVELS = 256
MAX_COLUMNS = 4096
FLOOR = -200.0  # dBFS

_AUTO_SPECTRA_PER_SECOND = 120  # at least, which is two for each frame of a display
_AUTO_HOPS_PER_WINDOW = 4  # at least, which is an overlap of 75%
_ROWS_PER_SPAN = 1000  # of the waterfall, which is about the lines of a screen
_SPAN_SLACK = 1e-9  # of a span, so that rounding does not put the stream's own edges outside it


def bin_width(settings: Settings) -> float:
    """Hz from one bin to the next."""
    return settings.sample_rate / settings.fft_size / decimation(settings)


def bin_count(settings: Settings) -> int:
    if settings.sweep:
        return sweep_bins(settings.sweep, bin_width(settings))
    return settings.fft_size


def bins_of(settings: Settings) -> tuple[float, float]:
    """The centre and the span of the bins, in Hz. A band too wide to be decimated has those of the stream."""
    if settings.sweep:
        span = bin_count(settings) * bin_width(settings)
        return settings.sweep[0] + span / 2, span
    band = band_of(settings)
    factor = decimation(settings)
    center = sum(band) / 2 if band and factor > 1 else settings.center_frequency
    if settings.fft_size % 2:  # a ready-made spectrum of odd length has as many bins above its middle one as below
        center += bin_width(settings) / 2
    return center, settings.sample_rate / factor


def first_frequency(settings: Settings) -> float:
    """The centre of the lowest bin, in Hz."""
    if settings.sweep:
        return settings.sweep[0]
    center, span = bins_of(settings)
    return center - span / 2


def bin_frequencies(settings: Settings) -> np.ndarray:
    """The centre of each bin in Hz, ascending."""
    center, _ = bins_of(settings)
    count = bin_count(settings)
    return center + (np.arange(count) - count / 2) * bin_width(settings)


def bin_corrections(settings: Settings) -> np.ndarray | None:
    """The correction of each bin in dB, if there is one."""
    correction = settings.net_correction
    return correction.levels(bin_frequencies(settings)) if correction else None


def band_edges(center: float, span: float, fft_size: int) -> tuple[float, float]:
    """The first bin's lower edge and the last one's upper edge, in Hz: half a bin under the nominal band."""
    low = center - span / 2 - span / fft_size / 2
    return low, low + span


def bins_per_column(bins: int) -> int:
    return divide_up(bins, MAX_COLUMNS)


def column_count(bins: int) -> int:
    return divide_up(bins, bins_per_column(bins))


def columns_of(settings: Settings) -> tuple[float, float, int]:
    """The centre, the span and the number of the bins, with as many more as would fill the last column."""
    center, span = bins_of(settings)
    count = bin_count(settings)
    missing = -count % bins_per_column(count)
    added_span = missing * span / count
    return center + added_span / 2, span + added_span, count + missing


def outside_span(band: tuple[float, float] | None, center: float, span: float) -> str:
    """Why a stream does not hold that band, or "" if it does."""
    if not band:
        return ""
    low, high = band
    if max(center - low, high - center) <= span / 2 + _SPAN_SLACK * span + math.ulp(center):
        return ""
    wanted = f"{hertz_text(low)} to {hertz_text(high)}"
    held = f"{hertz_text(center - span / 2)} to {hertz_text(center + span / 2)}"
    return f"the band {wanted} reaches outside the stream, which holds {held}"


def band_problem(settings: Settings) -> str:
    """Why the stream does not hold the keyword `band`, or "" if it does."""
    return outside_span(settings.band, settings.center_frequency, settings.sample_rate)


def conversion_of(settings: Settings) -> Conversion:
    """The shift and the decimation that bring the band to the FFT."""
    center, _ = bins_of(settings)
    offset = center - settings.center_frequency if band_of(settings) else 0
    return Conversion.of(offset, settings.sample_rate, decimation(settings))


def stream_rate(settings: Settings) -> float:
    """Samples per second. A ready-made spectrum counts as one."""
    return settings.spectrum_rate or settings.sample_rate


def window_samples(settings: Settings) -> int:
    """The stream's samples in one spectrum."""
    return 1 if settings.spectrum_rate else settings.fft_size * decimation(settings)


def spectrum_samples(settings: Settings) -> int:
    """The stream's samples in one spectrum, with those that a band's filters take in around it."""
    return window_samples(settings) + 2 * conversion_of(settings).delay


def nominal_hop(settings: Settings) -> int:
    """Samples from one spectrum to the next, on a device that keeps up."""
    if settings.spectrum_rate:
        return 1
    factor = decimation(settings)
    if isinstance(settings.overlap, str):
        frequent_enough = int(settings.sample_rate / factor / _AUTO_SPECTRA_PER_SECOND)
        decimated_hop = min(settings.fft_size // _AUTO_HOPS_PER_WINDOW, frequent_enough)
    else:
        decimated_hop = round(settings.fft_size * (1 - settings.overlap))
    return factor * max(1, decimated_hop)


def spectra_per_row(settings: Settings, hop: int) -> int:
    return max(1, round(settings.waterfall_span * stream_rate(settings) / (_ROWS_PER_SPAN * hop)))


def span_for_rows(settings: Settings, row_seconds: float) -> float:
    """The `waterfall_span` whose rows last at most that long, or else for one spectrum."""
    hop_seconds = nominal_hop(settings) / stream_rate(settings)
    spectra = max(1, row_seconds // hop_seconds)
    return LIMITS["waterfall_span"].nearest(spectra * hop_seconds * _ROWS_PER_SPAN)


def density_levels(settings: Settings) -> np.ndarray:
    """Each density row's centre in dB, ascending: from the bottom of the scale to its top."""
    top = settings.reference_level
    return np.linspace(top - DIVISIONS * settings.db_per_div, top, DENSITY_LEVELS)


def level_unit(settings: Settings, level_offset: float | None = None) -> str:
    """The unit of levels, or of those that were measured with another `level_offset`."""
    offset = settings.level_offset if level_offset is None else level_offset
    if offset:
        return "dBm"
    return "dB" if settings.spectrum_rate else "dBFS"  # ready-made spectra, such as a log's, have no known full scale
