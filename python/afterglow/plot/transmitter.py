"""The plots of a transmitter's report: its spectrum with the limits, its phase noise, and its CCDF."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullFormatter

from ..core.geometry import FLOOR, level_unit
from ..core.mask import Mask
from ..core.measurable import plotted_bins
from ..core.settings import Settings
from .artists import EnvelopeLine
from .axes import label_frequency, palette_for
from .spectrogram import UNSEEN_COLOUR

_TRACE_NAMES = {"average": "Average", "max_hold": "Max hold"}
_MAX_DEPTH = 140.0  # dB; with more, a made signal with no noise would show its rounding errors
_ROOM = 8.0  # dB, above and below what is drawn
_CCDF_SHARES = np.geomspace(0.999, 1e-6, 120).tolist()


def draw_spectrum(ax: Axes, settings: Settings, traces: Mapping[str, np.ndarray], is_real: bool) -> None:
    """Draws a frame's traces, by their names, each over the one before."""
    bins, extent = plotted_bins(settings, is_real)
    levels = np.array([trace[bins] for trace in traces.values()])
    is_seen = levels > FLOOR + settings.level_offset + 1
    top = float(levels.max())
    bottom = max(top - _MAX_DEPTH, float(np.percentile(levels[is_seen], 2)) if is_seen.any() else top)
    ax.set(xlim=extent, ylim=(bottom - _ROOM, top + _ROOM), ylabel=f"Level ({level_unit(settings)})")
    label_frequency(ax.xaxis, *extent)
    ax.grid(True, alpha=0.25)
    for name, values in zip(traces, np.where(is_seen, levels, np.nan), strict=True):
        EnvelopeLine(values, extent, label=_TRACE_NAMES[name], color=palette_for(ax).traces[name], lw=0.8).add_to(ax)


def mark_spurs(ax: Axes, spurs: Sequence[tuple[float, float]]) -> None:
    """Rings and numbers each (Hz, dB)."""
    ink = ax.xaxis.label.get_color()
    for number, place in enumerate(spurs, 1):
        ax.plot(*place, "o", markersize=4, markerfacecolor="none", color=ink, markeredgewidth=0.7)
        ax.annotate(str(number), place, (3, 3), textcoords="offset points", fontsize=7)


def draw_mask(ax: Axes, mask: Mask, colour: str) -> None:
    """Draws the part of a mask that lies in the span."""
    hertz, levels = np.array(mask).T
    low, high = ax.get_xlim()
    first = max(low, hertz[0])
    last = min(high, hertz[-1])
    if first < last:
        is_inside = (hertz > first) & (hertz < last)
        ends = np.interp([first, last], hertz, levels)
        shown = [ends[0], *levels[is_inside], ends[1]]
        ax.plot([first, *hertz[is_inside], last], shown, color=colour, linewidth=1.1, label="Mask")
        _include(ax, shown)


def draw_spur_limit(ax: Axes, level: float, colour: str) -> None:
    ax.axhline(level, color=colour, linewidth=0.9, linestyle="--", label="Spur limit")
    _include(ax, [level])


def add_legend(ax: Axes) -> None:
    """Puts the legend above the axes, where it hides nothing."""
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False, borderaxespad=0, handlelength=1.5)


def draw_phase_noise(ax: Axes, readings: Sequence[tuple[float, float | None, float | None]]) -> None:
    """Draws (offset, level, floor) in Hz and dBc/Hz."""
    offsets, levels, floors = np.array(readings, float).reshape(-1, 3).T
    measured = offsets[np.isfinite(floors)]
    if len(measured) < 2:
        _say(ax, "No steady carrier that lasts long enough")
        return
    ax.semilogx(offsets, levels, ".-", color=palette_for(ax).traces["average"], markersize=2.5, lw=1.1, label="Carrier")
    ax.semilogx(offsets, floors, "--", color=UNSEEN_COLOUR, linewidth=0.9, label="Floor")
    ax.set(xlim=measured[[0, -1]], xlabel="Offset (Hz)", ylabel="dBc/Hz")
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.grid(True, alpha=0.25)
    add_legend(ax)


def draw_ccdf(ax: Axes, level_at: Callable[[float], float | None], gaussian_at: Callable[[float], float]) -> None:
    """Each function gives the dB over the mean power that a share of the samples exceeds."""
    levels = np.array([level_at(share) for share in _CCDF_SHARES], float)
    gaussian = [gaussian_at(share) for share in _CCDF_SHARES]
    ax.semilogy(levels, _CCDF_SHARES, color=palette_for(ax).traces["average"], lw=1.1, label="Signal", zorder=3)
    ax.semilogy(gaussian, _CCDF_SHARES, "--", color=UNSEEN_COLOUR, linewidth=0.9, label="Gaussian")
    ax.set(xlim=(-0.3, np.nanmax([*levels, *gaussian]) + 0.5), ylim=(1e-6, 1), xlabel="Over the mean power (dB)")
    ax.set_yticks([1, 1e-2, 1e-4, 1e-6], ["100%", "1%", "0.01%", "0.0001%"])
    ax.minorticks_off()
    ax.grid(True, alpha=0.25)
    add_legend(ax)


def _include(ax: Axes, levels: Sequence[float]) -> None:
    """Widens the scale to show a limit, unless that would squash the traces."""
    bottom, top = ax.get_ylim()
    height = top - bottom
    ax.set_ylim(
        max(bottom - height / 2, min(bottom, min(levels) - _ROOM / 2)),
        min(top + height / 2, max(top, max(levels) + _ROOM / 2)),
    )


def _say(ax: Axes, text: str) -> None:
    ax.set(xticks=[], yticks=[])
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=UNSEEN_COLOUR)
