"""What follows from the settings for whoever draws a picture, so that no viewer has to work it out again."""

from ..core.geometry import (
    bin_count,
    bin_width,
    bins_per_column,
    first_frequency,
    level_unit,
    stream_rate,
    window_samples,
)
from ..core.measurable import plotted_range
from ..core.update import Update
from ..core.windows import noise_bins


def axis_of(update: Update) -> dict[str, float | str]:
    """Returns a picture's field `axis`, as docs/contributing/protocol.md has it. Frequencies are Hz."""
    settings = update.settings
    low, high = plotted_range(settings, update.is_real)
    return {
        "first": first_frequency(settings),  # at the middle of the lowest bin
        "step": bin_width(settings),
        "bins": bin_count(settings),
        "bins_per_column": bins_per_column(bin_count(settings)),
        "low": low,  # and `high`: the edges of the plots
        "high": high,
        "bandwidth": noise_bins(settings.window, settings.fft_size) * bin_width(settings),
        "window_seconds": window_samples(settings) / stream_rate(settings),
        "unit": level_unit(settings),
    }
