"""The whole run in one slim strip, with its events and the stretch that is in view."""

import numpy as np

from ...core.pixels import map_to_pixels
from ...core.report import records_of
from ...past.spectrogram import Spectrogram
from .. import qt, theme
from ..panes.pane import Pane
from ..state import DisplayState
from ..ticks import clock_text

_HEIGHT = 30  # pixels
_MARGIN = 4
_GRAB = 4  # pixels from an event's tick, within which a click goes to it
_USUAL_ROWS = 100  # about, of which the median is a frequency's usual level
_CODES_PER_DB = 2
_DARK_PERCENTILE = 30  # of the pixels, which have the darkest shade
_DARK_SHADE = 24  # which is still told from where nothing was analysed
_RANGE = 25  # dB from the darkest shade to the brightest
_BUSY_STRENGTH = 0.5  # of that range, over which a pixel counts as busy
_BUSY_SHARES = 0.1, 0.3  # of a line's pixels that are busy: where its dimming begins, and where that is whole
_BUSY_DIMMING = 0.25
_TIP = "The whole run, bright where more than usual was on the air. Click or drag to move, and turn the wheel to zoom"


def _shades(picture: Spectrogram, size: qt.QSize) -> np.ndarray:
    """Shades from 1 to 255, in the shape (height, width), and 0 where nothing was analysed.

    A pixel holds so many bins that on a busy band its peak is always high. So a shade is not a level, but the dB by
    which a level is over what is usual at its frequency.
    Lines that are often busy are dimmed, so rare signals stand out.
    """
    seen = picture.seen
    levels: np.ma.MaskedArray = np.ma.masked_array(picture.levels, ~seen)
    usual = np.ma.median(levels[:: 1 + len(levels) // _USUAL_ROWS], axis=0)
    excess = np.maximum((levels - usual).filled(0), 0)
    codes = np.where(seen, 1 + np.minimum(excess * _CODES_PER_DB, 254), 0).astype(np.uint8)
    for axis, count in ((1, size.height()), (0, size.width())):
        cells = map_to_pixels(codes.shape[axis], 0, count, count, True)
        if cells:
            codes = cells.apply(codes, axis)
    darkest = float(np.percentile(codes[codes > 0], _DARK_PERCENTILE)) if codes.any() else 1.0
    strength = np.clip((codes - darkest) / (_RANGE * _CODES_PER_DB), 0, 1)
    busy_share = (strength > _BUSY_STRENGTH).mean(axis=0)
    strength *= np.interp(busy_share, _BUSY_SHARES, (1, _BUSY_DIMMING))
    shades = (_DARK_SHADE + (255 - _DARK_SHADE) * strength).astype(np.uint8)
    return np.where(codes > 0, shades, 0).T[::-1]


class Overview(qt.QWidget):
    """The strip, which lines up with the waterfall's plot. Time runs across it, and frequency up."""

    def __init__(self, state: DisplayState, above: Pane) -> None:
        super().__init__()
        self._state = state
        self._above = above
        self._extent = 0.0, 1.0  # seconds
        self._shaded: Spectrogram | None = None  # the picture that `_shades` are of
        self._shades: np.ndarray = np.empty((0, 0), np.uint8)
        self.setFixedHeight(_HEIGHT)
        self.setToolTip(_TIP)

    def present(self) -> None:
        lookback = self._state.lookback
        self.setVisible(bool(lookback.view))
        picture = lookback.overview
        if lookback.view and picture:
            start = float(picture.times[0])
            step = float(picture.times[1]) - start
            self._extent = start, start + step * len(picture.times)
        else:
            self._shaded = None
        self.update()

    @property
    def strip(self) -> qt.QRect:
        plot = self._above.plot
        right = self._above.width() - plot.right() - 1
        return qt.QRect(plot.left(), _MARGIN + 2, max(1, self.width() - plot.left() - right), _HEIGHT - 2 * _MARGIN)

    def x_of(self, time: np.ndarray | float) -> np.ndarray:
        start, stop = self._extent
        strip = self.strip
        return strip.left() + np.clip((np.asarray(time) - start) / (stop - start), 0, 1) * (strip.width() - 1)

    def paintEvent(self, event: qt.QPaintEvent) -> None:
        lookback = self._state.lookback
        strip = self.strip
        if not (lookback.view and lookback.overview):
            return
        with qt.QPainter(self) as painter:
            painter.fillRect(strip.adjusted(-1, -1, 1, 1), theme.DARK.border)
            pixels = self._pixels(lookback.overview, strip.size())
            painter.drawImage(strip, qt.pg.functions.ndarray_to_qimage(pixels, qt.QImage.Format.Format_RGB32))
            for x in np.unique(self.x_of(self._event_times()).astype(int)).tolist():
                painter.fillRect(x, 0, 1, _MARGIN + 3, theme.DARK.trigger)
            left, right = (round(float(self.x_of(time))) for time in lookback.view)
            painter.setPen(qt.QPen(theme.DARK.title, 0))
            painter.drawRect(qt.QRect(left - 1, strip.top() - 1, right - left + 2, strip.height() + 1))

            painter.setPen(theme.DARK.faint_text)
            flags = qt.Qt.AlignmentFlag
            room = strip.left() - 6
            start, stop = self._extent
            digits = int(np.clip(1 - np.floor(np.log10(stop - start)), 0, 3))
            for time, x, side in ((start, 0, flags.AlignRight), (stop, strip.right() + 6, flags.AlignLeft)):
                place = qt.QRect(x, strip.top(), room, strip.height())
                text = clock_text(time, digits) if stop >= 1 else qt.pg.siFormat(time, suffix="s")
                painter.drawText(place, int(side) | int(flags.AlignVCenter), text)

    def _pixels(self, picture: Spectrogram, size: qt.QSize) -> np.ndarray:
        """The strip's colours. Its shades are worked out once for each picture and size."""
        if picture is not self._shaded or self._shades.shape != (size.height(), size.width()):
            self._shaded = picture
            self._shades = _shades(picture, size)
        colours = theme.waterfall_colours(self._state.config.colours)
        return np.ascontiguousarray(np.append(theme.DARK.background.rgb(), colours[1:]).astype(np.uint32)[self._shades])

    def _event_times(self) -> np.ndarray:
        return records_of(self._state.lookback.live, "events").column("time")

    def mousePressEvent(self, event: qt.QMouseEvent) -> None:
        times = self._event_times()
        position = qt.position_of(event)
        distances = np.abs(self.x_of(times) - position.x())
        if len(times) and distances.min() <= _GRAB and position.y() < self.strip.center().y():
            self._state.lookback.go_to(float(times[distances.argmin()]))
        else:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: qt.QMouseEvent) -> None:
        first, last = self._extent
        start, stop = self._state.lookback.times
        strip = self.strip
        middle = first + (qt.position_of(event).x() - strip.left()) / strip.width() * (last - first)
        self._state.lookback.show(middle - (stop - start) / 2, middle + (stop - start) / 2)

    def wheelEvent(self, event: qt.QWheelEvent) -> None:
        self._state.lookback.zoom(0.5 ** (event.angleDelta().y() / 120))
