"""Draws a spectrogram, with boxes around emissions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patches import Patch, Rectangle

from ..core.colours import DARK, WATERFALL_STOPS
from ..core.geometry import FLOOR
from .artists import AroundBox, PeakImage, Range
from .axes import given_or_new, label_frequency, label_time

UNSEEN_COLOUR = "#8a8f98"  # a grey, which no level has

_COLOUR_MAP = LinearSegmentedColormap.from_list("afterglow", list(zip(WATERFALL_STOPS, DARK.waterfall, strict=True)))
_NOISE_PERCENTILE = 15  # of the cells; signals seldom fill more than the rest
_NOISE_SHADE = 0.1  # of the colour map, so that the noise is dark but keeps its grain
_MIN_DEPTH = 25.0  # dB from the noise to the top; with less, plain noise would look like signals
_MAX_DEPTH = 100.0  # dB; with more, a made signal with no noise would show its rounding errors
_MAX_SAMPLED_CELLS = 2**18
_MIN_NAMED_SHARE = 0.02  # of the cells that are unseen, for a legend; less is the sliver after the last spectrum


def plot_spectrogram(
    levels: np.ndarray,
    seen: np.ndarray,
    *,
    times: Range,
    frequencies: Range,
    shown: Range,
    unit: str,
    emissions: Iterable[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws levels with frequency across and time downwards, as the window and `render` show a file.

    `times` and `frequencies` are the outer edges of the cells, and only the Hz in `shown` are drawn.
    An emission is anything with a `start`, a `stop`, a `low` and a `high`.
    """
    boxes = [] if emissions is None else [_box_around(emission) for emission in emissions]
    columns, frequencies = _columns_within(shown, frequencies, levels.shape[1])
    seen = seen[:, columns]
    cells = np.where(seen, levels[:, columns], np.float32(np.nan))

    ax = given_or_new(ax)
    ax.set_xlim(frequencies)
    ax.set_ylim(times[::-1])
    label_frequency(ax.xaxis, *frequencies)
    label_time(ax.yaxis, *times)
    ax.grid(False)
    for spine in ax.spines.values():  # or the frame would hide a burst in the outermost pixels
        spine.set_position(("outward", 2 * spine.get_linewidth()))

    colour_map = _COLOUR_MAP.with_extremes(bad=UNSEEN_COLOUR)
    image = PeakImage(ax, cells, frequencies, times, cmap=colour_map, norm=Normalize(*_colour_range(cells)))
    ax.add_image(image)
    ax.figure.colorbar(image, ax=ax, label=f"Level ({unit})", pad=0.02, aspect=30)
    for box in boxes:
        ax.add_artist(box)
    if 1 - seen.mean() >= _MIN_NAMED_SHARE:
        ax.legend(handles=[Patch(color=UNSEEN_COLOUR, label="Not seen")], loc="upper right", fontsize="small")
    return ax


def _columns_within(shown: Range, frequencies: Range, count: int) -> tuple[slice, Range]:
    """The columns whose centres lie in `shown`, or all if none does, and their outer edges in Hz."""
    edges = np.linspace(*frequencies, count + 1)
    centres = (edges[:-1] + edges[1:]) / 2
    inside = np.flatnonzero((centres >= shown[0]) & (centres <= shown[1]))
    if not len(inside):
        return slice(None), frequencies
    first = inside[0]
    end = inside[-1] + 1
    return slice(first, end), (edges[first], edges[end])


def _colour_range(cells: np.ndarray) -> Range:
    """The dB at the two ends of the colour map: from a little under the noise to the strongest cell."""
    strongest = float(np.fmax.reduce(cells, axis=None))
    if np.isnan(strongest):
        return FLOOR, 0.0
    stride = cells.size // _MAX_SAMPLED_CELLS | 1  # odd, so that it does not keep to a few of 2^n columns
    sampled = cells.ravel()[::stride]
    # Exact zeros are no noise. They have the lowest level, whatever offset that was measured with.
    heard = sampled[sampled > np.fmin.reduce(sampled)]
    noise = float(np.percentile(heard, _NOISE_PERCENTILE)) if len(heard) else float(np.nanmin(cells))
    noise = max(noise, strongest - _MAX_DEPTH)
    top = max(strongest, noise + _MIN_DEPTH)
    return top - (top - noise) / (1 - _NOISE_SHADE), top


def _box_around(emission: Any) -> Rectangle:
    try:
        corner = emission.low, emission.start
        width = emission.high - emission.low
        height = emission.stop - emission.start
    except AttributeError:
        raise TypeError(f"emissions must each have a start, a stop, a low and a high, unlike {emission!r}") from None
    return Rectangle(
        corner,
        width,
        height,
        fill=False,
        edgecolor=DARK.emission,
        linewidth=0.7,
        path_effects=[AroundBox()],
        in_layout=False,
    )
