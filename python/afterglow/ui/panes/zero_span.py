"""The marked band's power against time, from the waterfall's rows."""

import math
from typing import NamedTuple

import numpy as np

from ...core.settings import band_edges
from ...core.waterfall import Rows
from .. import theme
from ..qt import QPainter, QPen, QPointF, QRectF, pg
from ..state import DisplayState
from ..ticks import signed
from .pane import Pane

_MIN_SWING = 10.0  # dB between on and off, for there to be bursts
_DEVIATIONS = 4.0  # of the level while off, likewise; narrow-band noise swings widely by itself


class Series(NamedTuple):
    starts: np.ndarray  # seconds
    ends: np.ndarray
    levels: np.ndarray  # dBFS


def _powers(group: Rows, low: float, high: float) -> np.ndarray:
    """Shape (3, rows), as in `Series`. There are no rows where the group's band does not hold this one."""
    columns = group.levels.shape[1]
    start, _ = band_edges(group.center, group.span, group.fft_size)
    first, end = ((edge - start) / group.span * columns for edge in (low, high))
    if first < -1e-6 or end > columns + 1:
        return np.empty((3, 0))
    inside = np.arange(max(0, math.floor(first)), min(columns, math.ceil(end)))
    shares = np.minimum(inside + 1, end) - np.maximum(inside, first)
    # Where bins share a column by peak, a tone lies in fewer columns.
    power = 10 ** (group.levels[:, inside] / 10) @ shares / max(1.0, group.noise_bins * columns / group.fft_size)
    return np.array([group.times, np.append(group.times[1:], group.end), 10 * np.log10(np.maximum(power, 1e-20))])


def describe_bursts(series: Series) -> str:
    """The median length and period of whole bursts, if the levels fall into two clear groups."""
    levels, durations = series.levels, series.ends - series.starts
    if len(levels) < 3:
        return ""
    on = levels > (levels.max() + np.percentile(levels, 5)) / 2
    if not on.any() or levels[on].mean() - levels[~on].mean() < max(_MIN_SWING, _DEVIATIONS * levels[~on].std()):
        return ""
    steps = np.diff(on.astype(int))
    rises, falls = np.flatnonzero(steps > 0) + 1, np.flatnonzero(steps < 0) + 1
    bursts = [slice(*edges) for edges in zip(rises, falls[int(on[0]) :], strict=False)]
    if not bursts:
        return ""
    # A burst lasts while it is above half of its own amplitude.
    length = np.median([durations[burst][levels[burst] > levels[burst].max() - 6].sum() for burst in bursts])
    text = f"Bursts of {'at most ' * bool(length < 2.5 * np.median(durations))}{pg.siFormat(length, suffix='s')}"
    if len(rises) > 1:
        text += f" every {pg.siFormat(np.median(np.diff(series.starts[rises])), precision=4, suffix='s')}"
    return text


class ZeroSpanPane(Pane):
    """Now is at the right."""

    def __init__(self, state: DisplayState) -> None:
        super().__init__(state)
        self.series = Series(*np.empty((3, 0)))
        self.summary = ""
        self._band: tuple[float, float] | None = None
        self._known: dict[Rows, np.ndarray] = {}
        self._now = 0.0

    def present(self) -> None:
        band, waterfall = self.state.config.band, self.state.update.waterfall
        known = self._known if band == self._band else {}
        self._band, groups = band, waterfall.groups
        self._known = {each: known[each] if each in known else _powers(each, *band) for each in groups} if band else {}
        self.series = Series(*np.concatenate([np.empty((3, 0)), *self._known.values()], axis=1))
        self.summary = describe_bursts(self.series)
        self._now = waterfall.end
        if self.state.counts_from_start:
            self.relabel()
        super().present()

    def lines_around(self) -> tuple[float, float]:
        return 0.1, 1.3

    def paint_axes(self, painter: QPainter) -> None:
        viewport = self.viewport
        self.paint_side_axis(painter, self.level_labels(self.max_labels))
        ages = self.state.time_ticks(viewport.seconds, self.plot.width() // 90)
        self.paint_bottom_axis(painter, ((1 + tick.value / viewport.seconds, tick.label) for tick in ages))

    def paint_plot(self, painter: QPainter, width: int, height: int) -> None:
        viewport, (starts, ends, levels) = self.viewport, self.series
        painter.fillRect(0, 0, width, height, theme.PLOT)
        if not len(levels):
            return
        # Every row is a step of its own, so even the shortest burst stands at its full height.
        x = np.clip(1 + (np.column_stack([starts, ends]).ravel() - self._now) / viewport.seconds, -1, 2) * width
        y = np.repeat(np.clip(viewport.down(levels + viewport.level_offset), 0, 1) * (height - 1), 2)
        joined = np.ones(len(x), np.int32)
        joined[1:-1:2] = starts[1:] - ends[:-1] < viewport.seconds / width
        painter.setPen(QPen(theme.BAND, 0))
        painter.drawPath(pg.arrayToQPath(x, y, connect=joined))

    def paint_overlay(self, painter: QPainter, width: float, height: float) -> None:
        self.paint_note(painter, self.summary or "Power in the band", QRectF(0, 0, width, height), QPointF(2, height))

    def read_out(self, across: float, down: float) -> list[str]:
        viewport, series = self.viewport, self.series
        age = (across - 1) * viewport.seconds
        reach = viewport.seconds / self.plot.width() / 2
        under = series.levels[(series.ends > self._now + age - reach) & (series.starts <= self._now + age + reach)]
        level = [signed(f"{under.max() + viewport.level_offset:.1f} {viewport.unit}")] if len(under) else []
        return [signed(pg.siFormat(age + self._now * self.state.counts_from_start, precision=5, suffix="s")), *level]
