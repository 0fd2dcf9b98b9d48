"""The whole display: it takes frames from the queue, and turns keys and controls into changes."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from PyQt5.QtCore import QSize, Qt, QTimer, pyqtSignal
from PyQt5.QtGui import QHideEvent, QKeyEvent, QShowEvent
from PyQt5.QtWidgets import QApplication, QSizePolicy, QSplitter, QVBoxLayout, QWidget

from ..frame_queue import FrameQueue, Update
from ..settings import LIMITS, Settings
from . import theme
from .spectrum import SpectrumPane
from .status import StatusLine
from .toolbar import Toolbar
from .view import DIVISION_STEPS, View, Zoom, automatic_scale
from .waterfall import WaterfallPane

_POLLS_PER_FRAME = 2
_POLL_MILLISECONDS = 2, 50  # least and most
_SPLIT_STEP = 0.05  # of the height


class Controls(Protocol):
    """The analysis behind the display. No call may wait for it."""

    @property
    def settings(self) -> Settings: ...

    def change(self, **changes: Any) -> None: ...

    def clear(self) -> None: ...


class AnalyzerWidget(QWidget):
    frequency_picked = pyqtSignal(float)  # Hz, by a double click

    def __init__(
        self, controls: Controls, frames: FrameQueue, title: str, traces: Sequence[str], parent: QWidget | None = None
    ) -> None:
        if not isinstance(QApplication.instance(), QApplication):  # Qt would abort the process
            raise RuntimeError("the display needs a QApplication; create one before calling widget()")
        super().__init__(parent)
        self._controls, self._frames = controls, frames
        self._settings = controls.settings
        self._update = Update()
        self._zoom = Zoom()

        self.toolbar = Toolbar(traces)
        self.spectrum = SpectrumPane(self._view(), title, traces)
        self.waterfall = WaterfallPane(self._view())
        self.status = StatusLine()
        self._lay_out()
        self.setWindowTitle(title or "Afterglow")

        for pane in (self.spectrum, self.waterfall):
            pane.zoomed.connect(self._scale_zoom)
            pane.dragged.connect(self._pan)
            pane.picked.connect(self.frequency_picked)
        self.toolbar.changed.connect(self._change)
        self.toolbar.trace_toggled.connect(self.spectrum.show_trace)
        self.toolbar.auto_scale.clicked.connect(self._auto_scale)
        self.toolbar.full_span.clicked.connect(self._full_span)
        self.toolbar.clear.clicked.connect(self._clear)
        self.toolbar.freeze.clicked.connect(self._present)
        for spin in self.toolbar.spins.values():
            spin.editingFinished.connect(self._take_keys_back)

        # Polled, so that the analysis never touches a widget, which may be deleted at any time.
        self._timer = QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.refresh)
        self._present()

    def _lay_out(self) -> None:
        self.splitter = QSplitter(Qt.Orientation.Vertical)
        self.splitter.addWidget(self.spectrum)
        self.splitter.addWidget(self.waterfall)
        self.splitter.setSizes([5600, 4400])
        self.splitter.setHandleWidth(6)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.toolbar)
        column.addWidget(self.splitter, 1)
        column.addWidget(self.status)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setStyleSheet(theme.STYLE_SHEET)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def sizeHint(self) -> QSize:
        return QSize(1000, 640)

    def minimumSizeHint(self) -> QSize:
        """Companion's windows open at about their least size, which should still show something."""
        return super().minimumSizeHint().expandedTo(QSize(0, 320))

    def showEvent(self, event: QShowEvent | None) -> None:
        self.refresh()
        self._timer.start()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._timer.stop()  # frames merge in the queue meanwhile

    def refresh(self) -> None:
        """Takes up a new frame or new settings, if there are any."""
        update = None if self.toolbar.freeze.isChecked() else self._frames.take()
        if update or self._controls.settings is not self._settings:
            self._update = update or self._update
            self._present()

    def _view(self) -> View:
        frame = self._update.frame
        return View.of(frame.settings if frame else self._settings, self._settings, self._zoom)

    def _present(self) -> None:
        self._settings = self._controls.settings
        update, view = self._update, self._view()
        self.spectrum.notice = update.notice
        self.spectrum.present(update.frame, view)
        self.waterfall.present(update.frame, view)
        self.toolbar.present(self._settings)
        self.status.present(update, view.top, self.toolbar.freeze.isChecked())
        least, most = _POLL_MILLISECONDS
        interval = min(max(least, int(1000 / _POLLS_PER_FRAME / self._settings.frame_rate)), most)
        if interval != self._timer.interval():
            self._timer.setInterval(interval)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event
        settings, toolbar, key = self._controls.settings, self.toolbar, Qt.Key
        reference, step = settings.reference_level, settings.db_per_div
        actions: dict[int, Callable[[], None]] = {
            key.Key_Up: lambda: self._set_scale(reference - step, step),  # the picture moves up
            key.Key_Down: lambda: self._set_scale(reference + step, step),
            key.Key_Left: lambda: self._set_scale(
                reference, max((s for s in DIVISION_STEPS if s < step), default=step)
            ),
            key.Key_Right: lambda: self._set_scale(
                reference, min((s for s in DIVISION_STEPS if s > step), default=step)
            ),
            key.Key_W: lambda: self._scale_zoom(1.5, 0.5),
            key.Key_S: lambda: self._scale_zoom(1 / 1.5, 0.5),
            key.Key_A: lambda: self._pan(-0.125),
            key.Key_D: lambda: self._pan(0.125),
            key.Key_Q: lambda: self._move_split(_SPLIT_STEP),
            key.Key_E: lambda: self._move_split(-_SPLIT_STEP),
            key.Key_0: self._full_span,
            key.Key_R: self._auto_scale,
            key.Key_C: self._clear,
            key.Key_Space: toolbar.freeze.click,
        }
        actions |= {key.Key_1 + n: trace.trigger for n, trace in enumerate(toolbar.traces.values())}
        commands = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
        if event.key() in actions and not event.modifiers() & commands:
            actions[event.key()]()
        else:
            event.ignore()

    def _take_keys_back(self) -> None:
        if any(spin.hasFocus() for spin in self.toolbar.spins.values()):
            self.setFocus()

    def _change(self, keyword: str, value: Any) -> None:
        self._controls.change(**{keyword: value})
        self._present()

    def _clear(self) -> None:
        self._controls.clear()

    def _set_scale(self, reference_level: float, db_per_div: float) -> None:
        least, most, _ = LIMITS["reference_level"]
        self._controls.change(reference_level=min(max(least, reference_level), most), db_per_div=db_per_div)
        self._present()

    def _auto_scale(self) -> None:
        if (frame := self._update.frame) and frame.spectra:
            self._set_scale(*automatic_scale(frame))

    def _scale_zoom(self, factor: float, anchor: float) -> None:
        self._zoom = self._zoom.scaled(factor, anchor, self._settings.fft_size)
        self._present()

    def _pan(self, pictures: float) -> None:
        self._zoom = self._zoom.panned(pictures)
        self._present()

    def _full_span(self) -> None:
        self._zoom = Zoom()
        self._present()

    def _move_split(self, share: float) -> None:
        upper, lower = self.splitter.sizes()
        pixels = round(share * (upper + lower))
        self.splitter.setSizes([max(1, upper + pixels), max(1, lower - pixels)])
