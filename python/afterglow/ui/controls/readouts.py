"""The table of markers and band measurements."""

import itertools
from collections.abc import Callable
from contextlib import suppress

from ... import measure
from ...core.measurable import measurable_range
from ...core.settings import MAX_COLUMNS, bin_count, bin_width, level_unit
from ...frame import Frame, frame_of
from ...past.stretch import Stretch
from ..config import DisplayConfig, Marker
from ..lookback import Box
from ..markers import nearest_bin, reading
from ..precision import Resolution, width_text
from ..qt import QMouseEvent, QPainter, QPaintEvent, QPoint, QSize, QSizePolicy, Qt, QWidget, pg, position_of
from ..state import DisplayState
from ..ticks import hertz, signed

_MARGIN = 8
_MAX_INPUT_CELLS = 8  # with more, only the selected marker reads the other inputs
_MAX_LABEL = 10  # characters
_MAX_EXCESS = 1.2  # by which the rows under a box may outlast it unmentioned
_NOTHING = "\N{EM DASH}"


def _marker_level(frame: Frame, state: DisplayState, marker: Marker) -> float | None:
    trace = state.config.measured
    try:
        if marker.noise and not state.shows_difference:
            return measure.noise_density(frame, marker.frequency, trace=trace)
        return reading(frame, trace, marker.frequency, state.shows_difference)
    except ValueError:  # outside the span, no spectra yet, or no clean bin
        return None


def _has_bins(stretch: Stretch | None, trace: str) -> bool:
    """Rows have no min hold, and above 4096 points only the strongest bin of each column, which is no use for sums."""
    if not stretch or stretch.is_exact:
        return True
    return trace != "min_hold" and bin_count(stretch.update.settings) <= MAX_COLUMNS


def _is_measured(frame: Frame, marker: Marker) -> bool:
    return bool(frame.spectra) and nearest_bin(frame.settings, marker.frequency) is not None


def marker_rows(state: DisplayState, main: Frame, has_bins: bool) -> list[tuple[str, str, str]]:
    """Each marker's name, frequency and level."""
    config, unit, is_absolute = state.config, state.spectrum_viewport().unit, not state.shows_difference
    frames = [state.frame_at(marker.frequency) or main for marker in config.markers]
    pairs = zip(frames, config.markers, strict=True)
    levels = [_marker_level(frame, state, m) if has_bins or not m.noise else None for frame, m in pairs]
    rows = []
    for number, (marker, level) in enumerate(zip(config.markers, levels, strict=True), 1):
        name, frequency, suffix = f"M{number}", marker.frequency, unit + "/Hz" * (marker.noise and is_absolute)
        if marker.delta and number > 1:
            first = config.markers[0]
            name, frequency = f"Δ{number}", frequency - first.frequency
            level = None if level is None or levels[0] is None else level - levels[0]
            suffix = {1: "dBc/Hz", 0: "dB", -1: "dB·Hz"}[(marker.noise - first.noise) * is_absolute]
        text = signed(f"{level:.2f} {suffix}") if level is not None else _NOTHING
        sources = (0, number - 1) if marker.delta else (number - 1,)
        is_blocked = (levels[index] is None and _is_measured(frames[index], config.markers[index]) for index in sources)
        if has_bins and is_absolute and any(is_blocked):
            text = "signal too near"
        rows.append((name, hertz(frequency, bin_width(frames[number - 1].settings) / 10), text))
    return rows


def input_cells(state: DisplayState, main: Frame) -> list[tuple[int, str]]:
    """What the markers read on each other input, and how far that is over the chosen one. Each has its input."""
    others, markers, cells = state.other_inputs(), dict(enumerate(state.config.markers)), []
    if len(others) * len(markers) > _MAX_INPUT_CELLS:
        markers = {state.active: markers[state.active]}
    for (index, marker), (number, frame) in itertools.product(markers.items(), others.items()):
        own, level = (_marker_level(each, state, marker) for each in (state.as_measured(main), frame))
        unit = state.spectrum_viewport().unit + "/Hz" * (marker.noise and not state.shows_difference)
        text = (
            _NOTHING
            if level is None
            else f"{round(level, 2) + 0.0:.2f} {unit}"
            + ("" if own is None else f"   {round(level - own, 2) + 0.0:+.2f} dB")
        )
        label = state.inputs[number].label[:_MAX_LABEL]
        cells.append((number, f"M{index + 1}   {label}   {signed(text)}"))
    return cells


def band_cells(frame: Frame, config: DisplayConfig, unit: str, has_bins: bool = True) -> list[str]:
    if not config.band:
        return []
    (low, high), trace = config.band, config.measured
    center, width, step = (low + high) / 2, high - low, bin_width(frame.settings) / 10

    def measured(text: Callable[[], str]) -> str:
        try:
            return signed(text()) if has_bins else _NOTHING
        except ValueError:  # outside the span, or no spectra yet
            return _NOTHING

    def adjacent(side: int) -> str:
        shift = side * config.spacing * width
        main, other = (measure.band_power(frame, low + each, high + each, trace=trace) for each in (0, shift))
        return f"{other - main:.1f}"

    def occupied() -> str:
        return width_text(measure.occupied_bandwidth(frame, low, high, trace=trace), Resolution.of(frame.settings), 4)

    lower, upper = measured(lambda: adjacent(-1)), measured(lambda: adjacent(1))
    return [
        f"{hertz(width, step)} at {hertz(center, step)}",
        "Power " + measured(lambda: f"{measure.band_power(frame, low, high, trace=trace):.2f} {unit}"),
        "99% in " + measured(occupied),
        "Adjacent " + (_NOTHING if lower == upper == _NOTHING else f"{lower} / {upper} dBc"),
    ]


def box_cells(box: Box, stretch: Stretch | None) -> list[str]:
    """Its duration, its band, and its mean and strongest level once those are known."""
    width, duration = box.high - box.low, box.stop - box.start
    cells = [f"Box {_seconds(duration)} \N{MULTIPLICATION SIGN} {hertz(width, width / 100)}"]
    cells += [f"Centre {hertz((box.low + box.high) / 2, width / 100)}"]
    if not (stretch and (frame := frame_of(stretch.update)).spectra):
        return cells
    unit = level_unit(frame.settings.level_offset)
    reach = bin_width(frame.settings) / 2
    inside = (frame.frequencies + reach > box.low) & (frame.frequencies - reach < box.high)
    low, high = measurable_range(frame.settings)
    inside &= (frame.frequencies >= low) & (frame.frequencies <= high)
    with suppress(ValueError):  # outside the span
        if _has_bins(stretch, "average"):
            power = measure.band_power(frame, box.low, box.high, trace="average")
            over = f" over {_seconds(stretch.covered)}" * (stretch.covered > _MAX_EXCESS * duration)
            cells += [signed(f"Power {power:.2f} {unit}") + over]
    return [*cells, signed(f"Peak {frame.max_hold[inside].max():.2f} {unit}")] if inside.any() else cells


def _seconds(value: float) -> str:
    return str(pg.siFormat(value, precision=3, suffix="s"))


class Readouts(QWidget):
    """As many cells side by side as fit: markers, other inputs, band and box. A click selects a marker."""

    def __init__(self, state: DisplayState) -> None:
        super().__init__()
        self._state = state
        self.markers: list[tuple[str, str, str]] = []
        self.inputs: list[tuple[int, str]] = []
        self.band: list[str] = []
        self.box: list[str] = []
        self.is_folded = False
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def present(self) -> None:
        state, unit = self._state, self._state.viewport().unit
        has_bins = _has_bins(state.lookback.stretch, state.config.measured)
        self.markers = marker_rows(state, state.frame, has_bins) if state.frame else []
        self.inputs = input_cells(state, state.frame) if state.frame else []
        self.band = band_cells(state.frame, state.config, unit, has_bins) if state.frame else []
        self.box = box_cells(box, state.lookback.box_stretch) if (box := state.lookback.box) else []
        self.setVisible(bool(self.markers or self.band or self.box) and not self.is_folded)
        if self.sizeHint().height() != self.height():
            self.updateGeometry()
        self.update()

    @property
    def _cell(self) -> QSize:
        metrics = self.fontMetrics()
        return QSize(metrics.horizontalAdvance("M8  2400.000000 MHz  -100.00 dBFS/Hz   "), metrics.height() + 2)

    def _place(self, index: int) -> QPoint:
        """The corner of a cell. Each kind begins on a row of its own."""
        columns = max(1, (self.width() - _MARGIN) // self._cell.width())
        counts = len(self.markers), len(self.inputs), len(self.band)
        index += sum(-count % columns for n, count in enumerate(counts) if index >= sum(counts[: n + 1]))
        return QPoint(_MARGIN + index % columns * self._cell.width(), 4 + index // columns * self._cell.height())

    def sizeHint(self) -> QSize:
        return QSize(
            0, self._place(len([*self.markers, *self.inputs, *self.band, *self.box]) - 1).y() + self._cell.height()
        )

    def resizeEvent(self, event: object) -> None:
        self.updateGeometry()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for index in range(len(self.markers)):
            offset = position_of(event).toPoint() - self._place(index)
            if 0 <= offset.x() < self._cell.width() and 0 <= offset.y() < self._cell.height():
                self._state.select(index)

    def paintEvent(self, event: QPaintEvent) -> None:
        cell, left = self._cell, int(Qt.AlignmentFlag.AlignLeft)
        theme, active = self._state.theme, self._state.active
        cells = [("   ".join(row), theme.marker if n == active else theme.text) for n, row in enumerate(self.markers)]
        cells += [(text, theme.inputs[number]) for number, text in self.inputs]
        cells += [(text, theme.band) for text in self.band] + [(text, theme.marker) for text in self.box]
        with QPainter(self) as painter:
            for index, (text, colour) in enumerate(cells):
                painter.setPen(colour)
                corner = self._place(index)
                painter.drawText(corner.x(), corner.y(), cell.width(), cell.height(), left, text)
