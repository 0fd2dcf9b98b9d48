"""The marked band's power against time, from the waterfall's rows."""

import numpy as np

from ...core.settings import MAX_COLUMNS, bin_count, level_unit, stream_rate, window_samples
from ...core.waterfall import Rows
from ..bursts import Bursts, Series, band_series, reaches_skirt, time_bursts
from ..precision import rounded, rounded_up, within
from ..qt import QPainter, QPen, QPointF, QRectF, pg
from ..state import DisplayState
from ..ticks import signed
from .pane import Pane


def _describe(bursts: Bursts) -> str:
    if bursts.resolved:
        text = f"Bursts of {within(bursts.length, bursts.tolerance, 's')}"
    else:
        text = f"Bursts of at most {rounded(rounded_up(bursts.length, 2), 's')}"
    return f"{text} every {within(bursts.period, bursts.tolerance, 's', 4)}" if bursts.period else text


class ZeroSpanPane(Pane):
    """Now is at the right."""

    def __init__(self, state: DisplayState) -> None:
        super().__init__(state)
        self.series = Series(*np.empty((3, 0)))
        self.bursts: Bursts | None = None
        self.summary = ""
        self._band: tuple[float, float] | None = None
        self._known: dict[Rows, np.ndarray] = {}
        self._offsets: np.ndarray = np.empty(0)  # dB per row: the level offset that it was measured with
        self._now = 0.0

    def present(self) -> None:
        band, update = self.state.config.band, self.state.update
        known = self._known if band == self._band else {}
        self._band, groups = band, update.waterfall.groups
        flat = [g for g in groups if not reaches_skirt(g, *band, update.settings)] if band else []
        self._known = {g: known[g] if g in known else band_series(g, *band) for g in flat} if band else {}
        self.series = Series(*np.concatenate([np.empty((3, 0)), *self._known.values()], axis=1))
        counts = [series.shape[1] for series in self._known.values()]
        self._offsets = np.repeat([group.level_offset for group in self._known], counts)
        window, settings = max((group.fft_size / group.span for group in groups), default=0), update.settings
        window = window_samples(settings) / stream_rate(settings) if settings.spectrum_rate else window
        self.bursts = time_bursts(self.series, window, update.hop / stream_rate(settings), settings.waterfall_detector)
        self.summary = _describe(self.bursts) if self.bursts else ""
        self._now = update.waterfall.end
        if self.state.shows_times:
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

    def paint_overlay(self, painter: QPainter, width: float, height: float) -> None:
        if self.bursts:
            note = f"{self.summary}  (±{rounded(self.bursts.tolerance, 's', 2)})"
        else:
            note = ", ".join(filter(None, ["Power in the band", self._qualifier]))
        self.paint_note(painter, note, QRectF(0, 0, width, height), QPointF(2, height))

    def read_out(self, across: float, down: float) -> list[str]:
        viewport, series = self.viewport, self.series
        age = (across - 1) * viewport.seconds
        reach = viewport.seconds / self.plot.width() / 2
        time = self._now + age
        texts = [signed(pg.siFormat(time if self.state.shows_times else age, precision=5, suffix="s"))]
        under = np.flatnonzero((series.ends > time - reach) & (series.starts <= time + reach))
        if len(under):
            levels = series.levels[under] + self._offsets[under]
            unit = level_unit(self._offsets[under[levels.argmax()]])
            texts.append(signed(f"{self._qualifier} {levels.max():.1f} {unit}".strip()))
        return texts

    @property
    def _qualifier(self) -> str:
        """What a level's text begins with. Rows of peaks, in time or across bins, do not add up to a mean power."""
        settings = self.state.update.settings
        if bin_count(settings) > MAX_COLUMNS:
            return "roughly"
        return "at most" if settings.waterfall_detector == "peak" else ""
