"""The status line."""

import functools

from PyQt5.QtCore import QSize, Qt, QTimer
from PyQt5.QtGui import QPainter, QPaintEvent
from PyQt5.QtWidgets import QSizePolicy, QWidget
from pyqtgraph import siFormat

from ..clock import utc_datetime
from ..frame import Frame
from ..frame_queue import Update
from . import theme
from .desk import Desk

_SEPARATOR = "   ·   "
_MARGIN = 8
_MESSAGE_MILLISECONDS = 5000


@functools.lru_cache(maxsize=16)
def _resolution(bandwidth: float, fft_size: int, hop: int, sample_rate: float) -> tuple[str, ...]:
    overlap = 100 - float(f"{100 * hop / fft_size:.3g}")  # enough digits never to read 100%
    return (
        f"RBW {siFormat(bandwidth, suffix='Hz')}",
        f"Overlap {overlap:g}%" if hop > 1 else "A spectrum at every sample",
        f"Intercept {siFormat((fft_size + hop - 1) / sample_rate, suffix='s')}",
    )


def facts(update: Update) -> list[str]:
    if not (frame := update.frame):
        return []
    found = list(_resolution(frame.noise_bandwidth, frame.settings.fft_size, frame.hop, frame.settings.sample_rate))
    if (origin := update.utc_origin) is not None and (runs := frame._history.runs):
        moment = utc_datetime(origin + runs[-1].end)
        found += [f"{moment:%Y-%m-%d %H:%M:%S} UTC"] if moment else []
    return [*found, update.device]


def trigger_state(desk: Desk) -> list[str]:
    settings = desk.controls.settings
    if not (settings.trigger and desk.frame):
        return []
    triggered = desk.frame._triggered
    state = f"{'Single shot' if desk.arming.single_shot else 'Armed'}: {triggered.events:,} fired"
    return [state + f", {triggered.captures:,} captured" * bool(settings.trigger.directory)]


def warnings(frame: Frame | None, top: float) -> list[str]:
    if not frame:
        return []
    found = []
    if frame.skipped_samples:
        found.append(f"{frame.skipped_samples:,} samples skipped")
    if frame.invalid_spectra:
        found.append(f"{frame.invalid_spectra:,} invalid spectra")
    if frame._triggered.standing:
        found.append("Trigger limit broken")
    if frame.lost_captures:
        found.append(f"{frame.lost_captures:,} not captured")
    if frame.spectra and (excess := frame.peak.max() - top) > 0.1:
        found.append(f"{excess:.1f} dB above the scale")
    return found


class StatusLine(QWidget):
    """Painted by hand, since a label would lay the window out again whenever a count changes."""

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self.facts = self.warnings = self._message = ""
        self._message_timer = QTimer(self)
        self._message_timer.setSingleShot(True)
        self._message_timer.timeout.connect(self._say)
        desk.said.connect(self._say)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def _say(self, message: str = "") -> None:
        self._message = message
        if message:
            self._message_timer.start(_MESSAGE_MILLISECONDS)
        self.present()

    def present(self) -> None:
        desk = self._desk
        remarks = [self._message, desk.arming.hint, "Frozen" * desk.frozen, desk.update.remark]
        remarks += warnings(desk.frame, desk.controls.settings.reference_level)
        texts = _SEPARATOR.join(trigger_state(desk) + facts(desk.update)), _SEPARATOR.join(filter(None, remarks))
        if texts != (self.facts, self.warnings):
            self.facts, self.warnings = texts
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height() + _MARGIN)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        line, metrics = self.rect().adjusted(_MARGIN, 0, -_MARGIN, 0), self.fontMetrics()
        middle = int(Qt.AlignmentFlag.AlignVCenter)
        room = line.width() - metrics.horizontalAdvance(self.warnings) - _MARGIN
        with QPainter(self) as painter:
            painter.setPen(theme.WARNING)
            painter.drawText(line, middle | int(Qt.AlignmentFlag.AlignRight), self.warnings)
            painter.setPen(theme.FAINT_TEXT)
            painter.drawText(line, middle, metrics.elidedText(self.facts, Qt.TextElideMode.ElideRight, room))
