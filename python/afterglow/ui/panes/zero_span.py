"""The marked band's power against time, from the waterfall's rows."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...analysis import choice
from ...core.geometry import MAX_COLUMNS, bin_count, level_unit, stream_rate, window_samples
from ...core.rows import Rows
from ..bursts import Bursts, Series, band_series, reaches_skirt, time_bursts
from ..precision import rounded, rounded_up, within
from ..qt import QPainter, QPen, pg
from ..state import DisplayState
from ..ticks import round_steps, signed
from ..viewport import Viewport
from .pane import Pane

# The pane's own scale.
_STEP = 5.0  # dB, of which its ends are multiples
_MARGIN = 1.0  # dB, at least, from either end to the trace
_MAX_RANGE = 120.0  # dB under the highest level; lower ones are silence
_MAX_SLACK = 1.5  # times the trace's range, beyond which it is fitted anew
_LOWEST_PERCENTILE = 1  # of the rows, so that one deep null does not stretch it


class _GroupPower(NamedTuple):
    """The band's series in one group of rows."""

    mean: np.ndarray  # which is drawn
    as_shown: np.ndarray  # from which bursts are timed


def _group_power(group: Rows, low: float, high: float) -> _GroupPower:
    mean = band_series(group, low, high)
    return _GroupPower(mean, mean if group.shown is group.mean else band_series(group, low, high, as_shown=True))


def _joined(parts: list[np.ndarray]) -> Series:
    starts, ends, levels = np.concatenate([np.empty((3, 0)), *parts], axis=1)
    return Series(starts, ends, levels)


def _fitted_scale(levels: np.ndarray, present: tuple[float, float] | None) -> tuple[float, float] | None:
    """The bottom and the top of a scale that those dB fill. The present one stays for as long as it suits them."""
    if not len(levels):
        return present
    highest = float(levels.max())
    lowest = max(float(np.percentile(levels, _LOWEST_PERCENTILE)), highest - _MAX_RANGE)
    if present:
        bottom, top = present
        needed = max(highest - lowest, _STEP)
        if bottom <= lowest and highest <= top and top - bottom <= _MAX_SLACK * needed + 2 * _STEP:
            return present
    bottom = _STEP * math.floor((lowest - _MARGIN) / _STEP)
    top = _STEP * math.ceil((highest + _MARGIN) / _STEP)
    return bottom, top


def _describe(bursts: Bursts) -> str:
    if bursts.resolved:
        text = f"Bursts of {within(bursts.length, bursts.tolerance, 's')}"
    else:
        text = f"Bursts of at most {rounded(rounded_up(bursts.length, 2), 's')}"
    return f"{text} every {within(bursts.period, bursts.tolerance, 's', 4)}" if bursts.period else text


class ZeroSpanPane(Pane):
    """The pane of the marked band's mean power in each row. Now is at the right."""

    def __init__(self, state: DisplayState) -> None:
        self._scale: tuple[float, float] | None = None  # its own, in dB at the bottom and at the top
        super().__init__(state)
        self.series = _joined([])
        self.bursts: Bursts | None = None
        self.summary = ""
        self._caption = ""  # over the plot, where it hides nothing of the trace
        self._band: tuple[float, float] | None = None
        self._known: dict[Rows, _GroupPower] = {}
        self._offsets: np.ndarray = np.empty(0)  # dB per row: the level offset that it was measured with
        self._now = 0.0

    def present(self) -> None:
        update = self.state.update
        settings = update.settings
        groups = update.waterfall.groups
        self._measure(groups, self.state.config.band)
        powers = self._known.values()
        self.series = _joined([power.mean for power in powers])
        counts = [power.mean.shape[1] for power in powers]
        self._offsets = np.repeat([group.level_offset for group in self._known], counts)

        self._scale = _fitted_scale(self.series.levels + self._offsets, self._scale)

        if choice.takes_samples(settings):
            window = max((group.header.fft_size / group.header.span for group in groups), default=0)
        else:
            window = window_samples(settings) / stream_rate(settings)
        as_shown = _joined([power.as_shown for power in powers])
        self.bursts = time_bursts(as_shown, window, update.hop / stream_rate(settings), settings.waterfall_detector)
        self.summary = _describe(self.bursts) if self.bursts else ""
        self._now = update.waterfall.end
        caption = self._new_caption()
        if self.state.shows_times or caption != self._caption:
            self._caption = caption
            self.relabel()
        super().present()

    def new_viewport(self) -> Viewport:
        viewport = super().new_viewport()
        if not self._scale:
            return viewport
        bottom, top = self._scale
        return replace(viewport, bottom=bottom, top=top)

    def _measure(self, groups: tuple[Rows, ...], band: tuple[float, float] | None) -> None:
        """Works out the power in the groups that are flat in the band, unless it is known from the last frame."""
        known = self._known if band == self._band else {}
        self._band = band
        self._known = {}
        if not band:
            return
        low, high = band
        for group in groups:
            if not reaches_skirt(group, low, high, self.state.update.settings):
                self._known[group] = known.get(group) or _group_power(group, low, high)

    def lines_around(self) -> tuple[float, float]:
        return 1.2, 1.3

    def paint_axes(self, painter: QPainter) -> None:
        viewport = self.viewport
        step = next(round_steps((viewport.top - viewport.bottom) / max(1, self.max_labels - 1)))
        levels = step * np.arange(math.ceil(viewport.bottom / step), math.floor(viewport.top / step) + 1)
        if len(levels) < 2:
            levels = np.array([viewport.bottom, viewport.top])
        self.paint_side_axis(painter, ((float(viewport.down(level)), signed(f"{level:g}")) for level in levels))
        ages = self.state.time_ticks(viewport.seconds, self.plot.width() // 90)
        self.paint_bottom_axis(painter, ((1 + tick.value / viewport.seconds, tick.label) for tick in ages))
        painter.setPen(self.theme.title)
        self.label(painter, self._caption, self.plot.left(), self.plot.top() / 2, 0)

    def paint_plot(self, painter: QPainter, width: int, height: int) -> None:
        viewport = self.viewport
        starts, ends, levels = self.series
        painter.fillRect(0, 0, width, height, self.theme.plot)
        if not len(levels):
            return
        # Every row is a step of its own, so even the shortest burst stands at its full height.
        x = np.clip(1 + (np.column_stack([starts, ends]).ravel() - self._now) / viewport.seconds, -1, 2) * width
        y = np.repeat(np.clip(viewport.down(levels + self._offsets), 0, 1) * (height - 1), 2)
        joined = np.ones(len(x), np.int32)
        joined[1:-1:2] = starts[1:] - ends[:-1] < viewport.seconds / width
        painter.setPen(QPen(self.theme.band, 0))
        painter.drawPath(pg.arrayToQPath(x, y, connect=joined))

    def _new_caption(self) -> str:
        if self.bursts:
            return f"{self.summary}  (±{rounded(self.bursts.tolerance, 's', 2)})"
        return ", ".join(filter(None, ["Power in the band", self._qualifier]))

    def read_out(self, across: float, down: float) -> list[str]:
        viewport = self.viewport
        series = self.series
        age = (across - 1) * viewport.seconds
        reach = viewport.seconds / self.plot.width() / 2
        time = self._now + age
        texts = [signed(pg.siFormat(time if self.state.shows_times else age, precision=5, suffix="s"))]
        under = np.flatnonzero((series.ends > time - reach) & (series.starts <= time + reach))
        if len(under):
            levels = series.levels[under] + self._offsets[under]
            unit = level_unit(self.state.settings, self._offsets[under[levels.argmax()]])
            texts.append(signed(f"{self._qualifier} {levels.max():.1f} {unit}".strip()))
        return texts

    @property
    def _qualifier(self) -> str:
        """What a level's text begins with. Peaks, across bins or in a sensor's rows, do not add up to a mean power."""
        settings = self.state.update.settings
        if bin_count(settings) > MAX_COLUMNS:
            return "roughly"
        lacks_mean = not all(group.has_both for group in self._known)
        return "at most" if lacks_mean and settings.waterfall_detector == "peak" else ""
