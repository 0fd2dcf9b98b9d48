"""The whole display: it lays out the panes, brings them frames from the queue, and hands keys to the commands."""

import queue
import time

from PyQt5.QtCore import QPoint, QPointF, QSize, Qt, QTimer, pyqtSignal
from PyQt5.QtGui import QHideEvent, QKeyEvent, QKeySequence, QShowEvent
from PyQt5.QtWidgets import QApplication, QHBoxLayout, QSizePolicy, QSplitter, QVBoxLayout, QWidget

from ..frame_queue import FrameQueue
from ..look import Look
from . import dialogs, theme
from .commands import COMMANDS
from .controls import Controls
from .desk import Desk
from .event_list import EventList
from .readouts import Readouts
from .spectrum import SpectrumPane
from .status import StatusLine
from .toolbar import Toolbar
from .waterfall import WaterfallPane
from .zero_span import ZeroSpanPane

_POLLS_PER_FRAME = 2
_POLL_MILLISECONDS = 2, 50  # least and most
_MEASURING_SECONDS = 0.15  # figures that change faster cannot be read
_ZERO_SPAN_SHARE, _EVENTS_SHARE = 0.28, 0.18  # of the height of spectrum and waterfall
_KEYS = {command.key: name for name, command in COMMANDS.items() if command.key}

Request = str | tuple[int, int]  # a command's name, or a point of the widget to pick


class AnalyzerWidget(QWidget):
    frequency_picked = pyqtSignal(float)  # Hz, by a double click

    def __init__(
        self,
        controls: Controls,
        frames: FrameQueue,
        look: Look,
        title: str = "",
        requests: "queue.SimpleQueue[Request] | None" = None,
        parent: QWidget | None = None,
        single_shot: bool = False,
    ) -> None:
        if not isinstance(QApplication.instance(), QApplication):  # Qt would abort the process
            raise RuntimeError("the display needs a QApplication; create one before calling widget()")
        super().__init__(parent)
        self._frames, self._requests = frames, requests or queue.SimpleQueue()
        self._settings = controls.settings
        self._measured_at, self._measuring_due = 0.0, False
        self._laid_out: tuple[float, bool, bool] | None = None

        self.desk = desk = Desk(controls, look, title, single_shot)
        self.toolbar, self.readouts, self.status = Toolbar(desk), Readouts(desk), StatusLine(desk)
        self.spectrum, self.zoom_spectrum = SpectrumPane(desk, "zoom"), SpectrumPane(desk, "pane_zoom")
        self.waterfall, self.zoom_waterfall = WaterfallPane(desk, "zoom"), WaterfallPane(desk, "pane_zoom")
        self.zero_span, self.event_list = ZeroSpanPane(desk), EventList(desk)
        self._panes = self.spectrum, self.waterfall, self.zoom_spectrum, self.zoom_waterfall
        self._lay_out()
        self.setWindowTitle(title or "Afterglow")

        desk.changed.connect(self._present_all)
        self.toolbar.commanded.connect(self.command)
        self.splitter.splitterMoved.connect(self._on_split)
        for pane in self._panes:
            pane.picked.connect(self.frequency_picked)
        for spin in self.toolbar.spins.values():
            spin.editingFinished.connect(self._take_keys_back)

        # Polled, so that the analysis never touches a widget, which may be deleted at any time.
        self._timer = QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.refresh)
        self._present_all()

    def _lay_out(self) -> None:
        self.splitter = QSplitter(Qt.Orientation.Vertical)
        self.splitter.setHandleWidth(6)
        self.splitter.setChildrenCollapsible(False)
        for main, beside in ((self.spectrum, self.zoom_spectrum), (self.waterfall, self.zoom_waterfall)):
            self.splitter.addWidget(pair := QWidget())
            row = QHBoxLayout(pair)
            row.setContentsMargins(0, 0, 0, 0)
            row.setSpacing(0)
            row.addWidget(main, 5)
            row.addWidget(beside, 3)
        self.splitter.addWidget(self.zero_span)
        self.splitter.addWidget(self.event_list)
        column = self._column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for part in (self.toolbar, self.splitter, self.readouts, self.status):
            column.addWidget(part, part is self.splitter)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setStyleSheet(theme.STYLE_SHEET)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def add_bar(self, bar: QWidget) -> None:
        """Further controls, over the status line."""
        self._column.insertWidget(self._column.indexOf(self.status), bar)

    def sizeHint(self) -> QSize:
        return QSize(1000, 640)

    def minimumSizeHint(self) -> QSize:
        """Companion's windows open at about their least size, which should still show something."""
        return QSize(600, max(320, super().minimumSizeHint().height()))

    def showEvent(self, event: QShowEvent | None) -> None:
        self.refresh()
        self._timer.start()

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._timer.stop()  # frames merge in the queue meanwhile

    def refresh(self) -> None:
        """Takes up requests, new settings and a new frame, if there are any."""
        desk = self.desk
        while not self._requests.empty():
            request = self._requests.get()
            self.command(request) if isinstance(request, str) else self._pick(QPoint(*request))
        if update := None if desk.frozen else self._frames.take():
            desk.take(update)
            self._measuring_due = bool(desk.look.markers or desk.look.band or self.event_list.isVisible())
        if desk.controls.settings is not self._settings:
            self._present_all()
            return
        if self._measuring_due and time.monotonic() - self._measured_at > _MEASURING_SECONDS:
            self._present_measurements()
        elif not update:
            return
        self._present_frame()

    def command(self, name: str) -> None:
        if run := COMMANDS[name].run:
            run(self.desk)
        else:
            dialogs.run(name, self.desk, self)

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        assert event
        keys = Qt.KeyboardModifier
        held = int(event.modifiers() & (keys.ControlModifier | keys.AltModifier))
        # Both together are how some keyboards type a bracket.
        if (name := _KEYS.get(QKeySequence(event.key()).toString())) and held not in (
            keys.ControlModifier,
            keys.AltModifier,
        ):
            self.command(name)
        else:
            event.ignore()

    def _pick(self, point: QPoint) -> None:
        """Only the place across counts."""
        for pane in (self.spectrum, self.zoom_spectrum)[: 1 + self.desk.look.pane_shown]:
            pane.pick(QPointF(pane.mapFrom(self, point)))

    def _present_frame(self) -> None:
        for pane in self._panes[: 4 if self.desk.look.pane_shown else 2]:
            pane.present()
        self.status.present()

    def _present_measurements(self) -> None:
        self._measured_at, self._measuring_due = time.monotonic(), False
        self.desk.follow_peaks()
        self.readouts.present()
        if not self.zero_span.isHidden():
            self.zero_span.present()
        if not self.event_list.isHidden():
            self.event_list.present()

    def _present_all(self) -> None:
        look, self._settings = self.desk.look, self.desk.controls.settings
        self.zoom_spectrum.setVisible(look.pane_shown)
        self.zoom_waterfall.setVisible(look.pane_shown)
        arming = self.desk.arming
        self._frames.catch(arming.single_shot and not self.desk.frozen)
        lists_events = arming.lists_events and self._settings.trigger is not None
        if (wanted := (look.split, bool(look.band and look.zero_span), lists_events)) != self._laid_out:
            self._laid_out = wanted
            self.zero_span.setVisible(wanted[1])
            self.event_list.setVisible(lists_events)
            shares = look.split, 1 - look.split, _ZERO_SPAN_SHARE, _EVENTS_SHARE
            self.splitter.setSizes([max(1, round(10_000 * share)) for share in shares])
        self.toolbar.present()
        self._present_measurements()
        self._present_frame()
        least, most = _POLL_MILLISECONDS
        interval = min(max(least, int(1000 / _POLLS_PER_FRAME / self._settings.frame_rate)), most)
        if interval != self._timer.interval():
            self._timer.setInterval(interval)

    def _on_split(self) -> None:
        upper, lower, *_ = self.splitter.sizes()
        self._laid_out = upper / (upper + lower), not self.zero_span.isHidden(), not self.event_list.isHidden()
        self.desk.arrange(split=self._laid_out[0])

    def _take_keys_back(self) -> None:
        if any(spin.hasFocus() for spin in self.toolbar.spins.values()):
            self.setFocus()
