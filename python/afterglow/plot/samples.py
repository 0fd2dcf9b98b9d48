"""Draws a cut's samples."""

import numpy as np
from matplotlib.axes import Axes

from .artists import EnvelopeLine
from .axes import given_or_new, label_time

_HEADROOM = 1.05  # of the scale's top over the greatest amplitude


def plot_amplitude(samples: np.ndarray, *, sample_rate: float, time: float, ax: Axes | None = None) -> Axes:
    """Draws amplitude against time. `time` is the first sample's, in seconds."""
    if not len(samples):
        raise ValueError("the cut has no samples to plot")
    amplitudes = np.abs(samples)
    amplitudes[np.isinf(amplitudes)] = np.nan  # an invalid sample leaves a gap
    greatest = float(np.fmax.reduce(amplitudes, initial=0))
    start = time - 0.5 / sample_rate
    extent = start, start + len(samples) / sample_rate

    ax = given_or_new(ax)
    ax.set_xlim(extent)
    ax.set_ylim(0, greatest * _HEADROOM or 1)
    label_time(ax.xaxis, *extent)
    ax.set_ylabel("Amplitude (of full scale)")
    ax.grid(True, alpha=0.3)
    EnvelopeLine(amplitudes, extent, color="C0", linewidth=0.9).add_to(ax)
    return ax
