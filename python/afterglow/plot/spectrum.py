"""Draws a frame's spectrum: its average and its max hold, over its density."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm

from ..core.colours import DENSITY_STOPS, Palette
from ..core.geometry import FLOOR, band_edges, columns_of, level_unit
from ..core.measurable import is_one_fft, plotted_bins
from ..core.scale import PLOT_NOISE_PERCENTILE
from ..core.settings import Settings
from .artists import EnvelopeLine, PeakImage, Range
from .axes import given_or_new, label_frequency, palette_for
from .spectrogram import UNSEEN_COLOUR

_RAREST_SHARE = 1e-4  # of the spectra, at which the density has faded into the background
_DENSITY_OPACITY = 0.55  # so that the traces stand out from it
_FLOOR_MARGIN = 1.0  # dB over the floor, up to which a bin holds nothing
_UNDER_NOISE = 15.0  # dB, since single spectra of noise reach well under its mean
_MAX_DEPTH = 150.0  # dB; with more, a made signal with no noise would show its rounding errors
_HEADROOM = 0.12  # of the scale, which leaves room for the legend


def plot_spectrum(
    settings: Settings,
    *,
    average: np.ndarray,
    max_hold: np.ndarray,
    density: np.ndarray,
    density_levels: np.ndarray,
    is_real: bool,
    ax: Axes | None = None,
) -> Axes:
    """Draws level against frequency. The arrays are those of a frame."""
    bins, extent = plotted_bins(settings, is_real)

    is_seen = max_hold[bins] > FLOOR + settings.level_offset + _FLOOR_MARGIN
    if is_one_fft(settings) and density.any():  # every bin was seen, and one at the floor holds exact zeros
        is_seen[:] = True
    average = np.where(is_seen, average[bins], np.nan)
    max_hold = np.where(is_seen, max_hold[bins], np.nan)

    ax = given_or_new(ax)
    ax.set_xlim(extent)
    ax.set_ylim(_level_range(average, max_hold, density_levels[0]) if is_seen.any() else density_levels[[0, -1]])
    label_frequency(ax.xaxis, *extent)
    ax.set_ylabel(f"Level ({level_unit(settings)})")
    ax.grid(True, alpha=0.3)

    palette = palette_for(ax)
    _draw_density(ax, settings, density, density_levels, palette)
    EnvelopeLine(max_hold, extent, label="Max hold", color=palette.traces["max_hold"], linewidth=0.9).add_to(ax)
    EnvelopeLine(average, extent, label="Average", color=palette.traces["average"], linewidth=1.1).add_to(ax)
    if not is_seen.all():
        _shade_unseen(ax, is_seen, extent)
    ax.legend(loc="upper right", ncols=3, fontsize="small")
    return ax


def _level_range(average: np.ndarray, max_hold: np.ndarray, density_bottom: float) -> Range:
    """The dB of a scale that shows the strongest signal and the noise under it.

    It ends where the density does, unless that would hide the average.
    """
    strongest = float(np.nanmax(max_hold))
    noise = float(np.nanpercentile(average, PLOT_NOISE_PERCENTILE))
    bottom = max(noise - _UNDER_NOISE, strongest - _MAX_DEPTH)
    if density_bottom < noise:
        bottom = max(bottom, density_bottom)
    return bottom, bottom + (strongest - bottom) / (1 - _HEADROOM)


def _draw_density(ax: Axes, settings: Settings, density: np.ndarray, levels: np.ndarray, palette: Palette) -> None:
    colour_map = LinearSegmentedColormap.from_list("density", list(zip(DENSITY_STOPS, palette.density, strict=True)))
    half_level = (levels[1] - levels[0]) / 2
    image = PeakImage(
        ax,
        np.where(density >= _RAREST_SHARE, density, np.float32(np.nan)),
        band_edges(*columns_of(settings)),
        (levels[0] - half_level, levels[-1] + half_level),
        cmap=colour_map,
        norm=LogNorm(_RAREST_SHARE, 1),
        alpha=_DENSITY_OPACITY,
    )
    ax.add_image(image)


def _shade_unseen(ax: Axes, is_seen: np.ndarray, extent: Range) -> None:
    edges = np.linspace(*extent, len(is_seen) + 1)
    changes = np.flatnonzero(np.diff(is_seen, prepend=True, append=True))
    stretches = [(start, stop - start) for start, stop in edges[changes].reshape(-1, 2)]
    style = dict(facecolor=UNSEEN_COLOUR, alpha=0.35, linewidth=0, label="Not seen")
    ax.broken_barh(stretches, (0, 1), transform=ax.get_xaxis_transform(), **style)
