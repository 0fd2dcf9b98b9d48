"""The table of markers and band measurements."""

import itertools
import math
from collections.abc import Callable
from contextlib import suppress

from ... import measure
from ...core.geometry import MAX_COLUMNS, bin_count, bin_width, level_unit
from ...core.measurable import measurable_range
from ...frame import Frame, frame_of
from ...past.stretch import Stretch
from ..box import Box
from ..config import DisplayConfig, Marker
from ..markers import nearest_bin, reading
from ..precision import Resolution, width_text
from ..qt import QColor, QMouseEvent, QPainter, QPaintEvent, QRect, QSize, QSizePolicy, Qt, QWidget, pg, position_of
from ..state import DisplayState
from ..theme import TRACE_NAMES
from ..ticks import hertz, signed

_MARGIN = 8  # pixels
_GAP = 6  # pixels above the cells of each kind
_WIDEST_CELL = "M8   2400.00000 MHz   -100.00 dBFS   Max hold  "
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
    """Whether the trace can be summed. Rows have no min hold, and above 4096 points only each column's peak."""
    if not stretch or stretch.is_exact:
        return True
    return trace != "min_hold" and bin_count(stretch.update.settings) <= MAX_COLUMNS


def _is_measured(frame: Frame, marker: Marker) -> bool:
    return bool(frame.spectra) and nearest_bin(frame.settings, marker.frequency) is not None


def _delta_unit(marker: Marker, first: Marker, is_absolute: bool) -> str:
    if not is_absolute or marker.noise == first.noise:
        return "dB"
    return "dBc/Hz" if marker.noise else "dB·Hz"


def _marker_unit(state: DisplayState, marker: Marker) -> str:
    unit = state.spectrum_viewport().unit
    return f"{unit}/Hz" if marker.noise and not state.shows_difference else unit


def marker_rows(state: DisplayState, main: Frame, has_bins: bool) -> list[tuple[str, str, str]]:
    """Each marker's name, frequency and level."""
    markers = state.config.markers
    is_absolute = not state.shows_difference
    frames = [state.frame_at(marker.frequency) or main for marker in markers]
    levels = [
        _marker_level(frame, state, marker) if has_bins or not marker.noise else None
        for frame, marker in zip(frames, markers, strict=True)
    ]

    def is_blocked(index: int) -> bool:
        return has_bins and is_absolute and levels[index] is None and _is_measured(frames[index], markers[index])

    rows = []
    for index, marker in enumerate(markers):
        name = f"M{index + 1}"
        frequency = marker.frequency
        level = levels[index]
        unit = _marker_unit(state, marker)
        if marker.delta and index > 0:
            name = f"Δ{index + 1}"
            frequency -= markers[0].frequency
            level = None if level is None or levels[0] is None else level - levels[0]
            unit = _delta_unit(marker, markers[0], is_absolute)
        if is_blocked(index) or (marker.delta and is_blocked(0)):
            text = "signal too near"
        else:
            text = _NOTHING if level is None else signed(f"{level:.2f} {unit}")
        rows.append((name, hertz(frequency, bin_width(frames[index].settings) / 10), text))
    return rows


def input_cells(state: DisplayState, main: Frame) -> list[tuple[int, str]]:
    """What the markers read on each other input, and how far that is over the chosen one. Each has its input."""
    others = state.other_inputs()
    markers = dict(enumerate(state.config.markers))
    if len(others) * len(markers) > _MAX_INPUT_CELLS:
        markers = {state.active: markers[state.active]}
    cells = []
    for (index, marker), (number, frame) in itertools.product(markers.items(), others.items()):
        own = _marker_level(state.as_measured(main), state, marker)
        level = _marker_level(frame, state, marker)
        text = _NOTHING
        if level is not None:
            text = f"{round(level, 2) + 0.0:.2f} {_marker_unit(state, marker)}"  # adding 0 makes -0.0 positive
            if own is not None:
                text += f"   {round(level - own, 2) + 0.0:+.2f} dB"
        label = state.inputs[number].label[:_MAX_LABEL]
        cells.append((number, f"M{index + 1}   {label}   {signed(text)}"))
    return cells


def band_cells(frame: Frame, config: DisplayConfig, unit: str, has_bins: bool = True) -> list[str]:
    """The marked band's place, its power, its occupied bandwidth and the power in its two neighbours."""
    if not config.band:
        return []
    low, high = config.band
    width = high - low
    step = bin_width(frame.settings) / 10

    def measured(text: Callable[[], str]) -> str:
        try:
            return signed(text()) if has_bins else _NOTHING
        except ValueError:  # outside the span, or no spectra yet
            return _NOTHING

    def power(shift: float = 0.0) -> float:
        return measure.band_power(frame, low + shift, high + shift, trace=config.measured)

    def occupied() -> str:
        bandwidth = measure.occupied_bandwidth(frame, low, high, trace=config.measured)
        return width_text(bandwidth, Resolution.of(frame.settings), 4)

    lower = measured(lambda: f"{power(-config.spacing * width) - power():.1f}")
    upper = measured(lambda: f"{power(config.spacing * width) - power():.1f}")
    return [
        f"{hertz(width, step)} at {hertz((low + high) / 2, step)}",
        "Power " + measured(lambda: f"{power():.2f} {unit}"),
        "99% in " + measured(occupied),
        "Adjacent " + (_NOTHING if lower == upper == _NOTHING else f"{lower} / {upper} dBc"),
    ]


def box_cells(box: Box, stretch: Stretch | None, can_sum_bins: bool) -> list[str]:
    """A box's duration and band, and its mean power and strongest level once those are known."""
    width = box.high - box.low
    duration = box.stop - box.start
    cells = [
        f"Box {_seconds(duration)} \N{MULTIPLICATION SIGN} {hertz(width, width / 100)}",
        f"Centre {hertz((box.low + box.high) / 2, width / 100)}",
    ]
    frame = frame_of(stretch.update) if stretch else None
    if not (stretch and frame and frame.spectra):
        return cells
    unit = level_unit(frame.settings)
    if can_sum_bins and _has_bins(stretch, "average"):
        with suppress(ValueError):  # outside the span
            power = measure.band_power(frame, box.low, box.high, trace="average")
            over = f" over {_seconds(stretch.covered)}" if stretch.covered > _MAX_EXCESS * duration else ""
            cells.append(signed(f"Power {power:.2f} {unit}") + over)
    reach = bin_width(frame.settings) / 2
    low, high = measurable_range(frame.settings)
    is_inside = (frame.frequencies + reach > box.low) & (frame.frequencies - reach < box.high)
    is_inside &= (frame.frequencies >= low) & (frame.frequencies <= high)
    if is_inside.any():
        cells.append(signed(f"Peak {frame.max_hold[is_inside].max():.2f} {unit}"))
    return cells


def _seconds(value: float) -> str:
    return str(pg.siFormat(value, precision=3, suffix="s"))


class Readouts(QWidget):
    """The table, with as many cells side by side as fit: markers, other inputs, band and box. A click selects one."""

    def __init__(self, state: DisplayState) -> None:
        super().__init__()
        self._state = state
        self.markers: list[tuple[str, str, str]] = []
        self.inputs: list[tuple[int, str]] = []
        self.band: list[str] = []
        self.box: list[str] = []
        self.trace = ""  # the name of the one that the markers read
        self._kinds: list[list[tuple[str, QColor]]] = []  # the cells that are painted, for each of those four kinds
        policy = QSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def present(self) -> None:
        state = self._state
        unit = state.viewport().unit
        box = state.lookback.box
        has_bins = state.can_sum_bins and _has_bins(state.lookback.stretch, state.config.measured)
        self.markers = marker_rows(state, state.frame, has_bins) if state.frame else []
        self.inputs = input_cells(state, state.frame) if state.frame else []
        self.band = band_cells(state.frame, state.config, unit, has_bins) if state.frame else []
        self.box = box_cells(box, state.lookback.box_stretch, state.can_sum_bins) if box else []
        self.trace = TRACE_NAMES[state.trace_shown_for(state.config.measured)]

        theme = state.theme
        marker_texts = ["   ".join([*row, self.trace]) for row in self.markers]
        kinds = [
            [(text, theme.marker if index == state.active else theme.text) for index, text in enumerate(marker_texts)],
            [(text, theme.inputs[number]) for number, text in self.inputs],
            [(text, theme.band) for text in self.band],
            [(text, theme.marker) for text in self.box],
        ]
        if kinds == self._kinds:
            return
        has_other_shape = list(map(len, kinds)) != list(map(len, self._kinds))
        self._kinds = kinds
        self.setVisible(any(kinds))
        if has_other_shape:
            self.updateGeometry()
        self.update()

    def summary(self) -> list[str]:
        """The box's first cell and the selected marker's, which the status line shows while the table is not seen."""
        selected = self.markers[self._state.active :][:1]
        return self.box[:1] + ["  ".join([*row, self.trace]) for row in selected]

    def sizeHint(self) -> QSize:
        width = self._cell_width + _MARGIN
        return QSize(width, self.heightForWidth(width))

    def heightForWidth(self, width: int) -> int:
        return max((place.bottom() + 1 for place in self._places(width)), default=0)

    @property
    def _cell_width(self) -> int:
        return self.fontMetrics().horizontalAdvance(_WIDEST_CELL)

    def _places(self, width: int) -> list[QRect]:
        """The rectangle of each cell, in a table of that width. Each kind begins on a row of its own."""
        cell_width = self._cell_width
        line = self.fontMetrics().height() + 2
        columns = max(1, (width - _MARGIN) // cell_width)
        places = []
        top = 0
        for cells in filter(None, self._kinds):
            top += _GAP
            for index in range(len(cells)):
                row, column = divmod(index, columns)
                places.append(QRect(_MARGIN + column * cell_width, top + row * line, cell_width, line))
            top += line * math.ceil(len(cells) / columns)
        return places

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for index, place in enumerate(self._places(self.width())[: len(self.markers)]):
            if place.contains(position_of(event).toPoint()):
                self._state.select(index)

    def paintEvent(self, event: QPaintEvent) -> None:
        flags = int(Qt.AlignmentFlag.AlignLeft) | int(Qt.TextFlag.TextDontClip)
        cells = itertools.chain.from_iterable(self._kinds)
        with QPainter(self) as painter:
            for (text, colour), place in zip(cells, self._places(self.width()), strict=True):
                painter.setPen(colour)
                painter.drawText(place, flags, text)
