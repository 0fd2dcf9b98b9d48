"""Draws a cut's samples: amplitude, frequency and phase on one time axis, and a constellation if it has one."""

import io
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.lines import Line2D

from ..core.quantities import hertz_text
from ..signals.description import description_text
from ..signals.traces import TRACE_NAMES, Traces
from .artists import EnvelopeLine
from .axes import given_or_new, label_frequency, label_time

_PICTURE_INCHES = 14, 6
_PICTURE_DPI = 120
_WIDTH_RATIOS = 4, 1  # of the traces to the constellation
_MIN_PIXELS_PER_SYMBOL = 4  # for the clock's marks
_MEAN_FROM = 8  # values to a pixel, from which their mean is drawn over their range
_PHASE_TICKS = -180, -90, 0, 90, 180


class _MeanLine(Line2D):
    """A trace's mean in each column of pixels, while those hold many values. It shows a drift under the noise."""

    def __init__(self, traces: Traces, name: str, **style: Any) -> None:
        super().__init__([], [], **style)
        self._traces = traces
        self._name = name

    def draw(self, renderer: Any) -> None:
        start, stop = sorted(self.axes.get_xlim())
        pixels = max(1, round(self.axes.bbox.width))
        if (stop - start) / self._traces.step >= _MEAN_FROM * pixels:
            columns = self._traces.columns(self._name, start, stop, pixels)
            self.set_data(columns.times, columns.mean)
            super().draw(renderer)


class _ClockMarks(Line2D):
    """A dot in the middle of each symbol, while they are far enough apart to be told from each other."""

    def draw(self, renderer: Any) -> None:
        start, stop = sorted(self.axes.get_xlim())
        period = np.median(np.diff(self.get_xdata()))
        if period / (stop - start) * self.axes.bbox.width >= _MIN_PIXELS_PER_SYMBOL:
            super().draw(renderer)


def plot_traces(traces: Traces, ax: Axes | None = None) -> Axes:
    """Divides the room of `ax`, or of a new figure, among the traces. Returns the amplitude's axes, which are `ax`."""
    ax = given_or_new(ax)
    examination = traces.examination
    has_constellation = examination.constellation is not None
    grid = _grid_in(ax, _WIDTH_RATIOS if has_constellation else _WIDTH_RATIOS[:1])
    if hasattr(ax, "set_subplotspec"):
        ax.set_subplotspec(grid[0, 0])
    else:
        ax.set_position(grid[0, 0].get_position(ax.figure))
    frequency_ax, phase_ax = (ax.figure.add_subplot(grid[row, 0], sharex=ax) for row in (1, 2))

    ax.set_xlim(traces.extent)
    for name, each in zip(TRACE_NAMES, (ax, frequency_ax, phase_ax), strict=True):
        _plot_trace(each, traces, name)
        label_time(each.xaxis, *traces.extent)
        each.tick_params(labelbottom=each is phase_ax)
        each.xaxis.label.set_visible(each is phase_ax)
    ax.set_ylabel("Amplitude")
    label_frequency(frequency_ax.yaxis, *frequency_ax.get_ylim())
    phase_ax.set_ylabel("Phase (°)")
    if traces.is_wrapped:
        phase_ax.set_yticks(_PHASE_TICKS)
    said = description_text(examination.description) or "Unknown"
    ax.set_title(f"{said}, at {hertz_text(round(traces.carrier))}", loc="left")
    if examination.constellation is not None:
        _plot_constellation(ax.figure.add_subplot(grid[:, 1]), examination.constellation)
    return ax


def traces_as_png(traces: Traces) -> bytes:
    figure = Figure(_PICTURE_INCHES, _PICTURE_DPI, layout="constrained")
    plot_traces(traces, figure.add_subplot())
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


def _grid_in(ax: Axes, width_ratios: tuple[int, ...]) -> Any:
    """A grid with a row for each trace, in the room that `ax` has now."""
    shape = len(TRACE_NAMES), len(width_ratios)
    place = ax.get_subplotspec() if hasattr(ax, "get_subplotspec") else None  # before Matplotlib 3.7, not all have one
    if place:
        return place.subgridspec(*shape, width_ratios=width_ratios)
    left, bottom, right, top = ax.get_position().extents
    return GridSpec(*shape, ax.figure, left, bottom, right, top, width_ratios=width_ratios)


def _plot_trace(ax: Axes, traces: Traces, name: str) -> None:
    ax.set_ylim(traces.scale(name, *traces.extent))
    ax.grid(True, alpha=0.3)
    EnvelopeLine(getattr(traces, name), traces.extent, color="C0", linewidth=0.9).add_to(ax)
    if name == "frequency":
        ax.add_line(_MeanLine(traces, name, color="C9", linewidth=0.7))
    ticks = traces.ticks
    if len(ticks) > 1 and traces.main in (name, None):
        values = [traces.mean(name, tick, tick) for tick in ticks.tolist()]
        ax.add_line(_ClockMarks(ticks, values, linestyle="", marker=".", markersize=3, color="C1"))


def _plot_constellation(ax: Axes, points: np.ndarray) -> None:
    reach = 1.15 * np.abs(points).max()
    ax.plot(points.real, points.imag, ".", markersize=2, color="C1", alpha=0.6)
    ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", xlabel="I", ylabel="Q", xticks=[0], yticks=[0])
    ax.grid(True, alpha=0.3)
