"""The whole display: it lays out the panes, brings them frames from the queue, and hands keys to the actions."""

import time

from ..stages.trigger.event import trigger_report
from ..stages.trigger.settings import trigger_of
from . import markers, qt, theme
from .controls import dialogs
from .controls.actions import ACTIONS
from .controls.emitter_list import EmitterList
from .controls.event_list import EventList
from .controls.overview import Overview
from .controls.readouts import Readouts
from .controls.status import StatusLine
from .controls.toolbar import Toolbar
from .controls.values import ValuePanel
from .link import DisplayLink
from .panes.spectrum import SpectrumPane
from .panes.waterfall import WaterfallPane
from .panes.zero_span import ZeroSpanPane
from .state import DisplayState

_POLLS_PER_FRAME = 2
_POLL_MILLISECONDS = 2, 50  # least and most
_MEASURING_SECONDS = 0.15  # figures that change faster cannot be read
_EXTRA_SHARES = 0.28, 0.18, 0.28  # zero span, events and emitters, of the height of spectrum and waterfall
_KEYS = {action.key: name for name, action in ACTIONS.items() if action.key} | {"Enter": "resolve"}
_COMPACT = 560, 320  # pixels; in a narrower display the toolbar folds away, and in a lower one the tables too


class AnalyzerWidget(qt.QWidget):
    frequency_picked = qt.Signal(float)  # Hz, by a double click

    def __init__(self, link: DisplayLink, parent: qt.QWidget | None = None) -> None:
        if not isinstance(qt.QApplication.instance(), qt.QApplication):  # Qt would abort the process
            raise RuntimeError("the display needs a QApplication; create one before calling widget()")
        super().__init__(parent)
        self._link, self._is_shown = link, False
        self._settings = link.control.settings
        self._measured_at, self._measuring_due = 0.0, False
        self._laid_out: tuple[float, bool, bool, bool] | None = None

        self.state = state = DisplayState(link)
        self.toolbar, self.readouts, self.status = Toolbar(state), Readouts(state), StatusLine(state)
        self.spectrum, self.zoom_spectrum = SpectrumPane(state, "zoom"), SpectrumPane(state, "pane_zoom")
        self.waterfall, self.zoom_waterfall = WaterfallPane(state, "zoom"), WaterfallPane(state, "pane_zoom")
        self.zero_span, self.event_list = ZeroSpanPane(state), EventList(state)
        self.emitter_list, self._searched = EmitterList(state), 1.0
        self.overview = Overview(state, self.waterfall)
        self.values = ValuePanel(state)
        self._panes = self.spectrum, self.waterfall, self.zoom_spectrum, self.zoom_waterfall
        self._lay_out()
        self.setWindowTitle(link.title or "Afterglow")

        state.changed.connect(self._present_all)
        self.toolbar.triggered.connect(self.perform)
        self.splitter.splitterMoved.connect(self._on_split)
        for pane in self._panes:
            pane.picked.connect(self.frequency_picked)
        for spin in self.toolbar.spins.values():
            spin.editingFinished.connect(self._take_keys_back)

        # Polled, so that the analysis never touches a widget, which may be deleted at any time.
        self._timer = qt.QTimer(self)
        self._timer.setTimerType(qt.Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self.refresh)
        self._present_all()

    def _lay_out(self) -> None:
        self.splitter = qt.QSplitter(qt.Qt.Orientation.Vertical)
        self.splitter.setHandleWidth(6)
        self.splitter.setChildrenCollapsible(False)
        for main, beside in ((self.spectrum, self.zoom_spectrum), (self.waterfall, self.zoom_waterfall)):
            self.splitter.addWidget(pair := qt.QWidget())
            row = qt.QHBoxLayout(pair)
            row.setContentsMargins(0, 0, 0, 0)
            row.setSpacing(0)
            row.addWidget(main, 5)
            row.addWidget(beside, 3)
        self._extras = self.zero_span, self.event_list, self.emitter_list
        for extra in self._extras:
            self.splitter.addWidget(extra)
        column = self._column = qt.QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        for part in (self.toolbar, self.splitter, self.overview, self.readouts, self.values, self.status):
            column.addWidget(part, part is self.splitter)
        self.menu_button = self.toolbar.folded(self)
        self.menu_button.setGeometry(2, 1, 20, 17)
        column.setSizeConstraint(qt.QLayout.SizeConstraint.SetNoConstraint)
        self.resize(self.sizeHint())
        self.setAttribute(qt.Qt.WidgetAttribute.WA_StyledBackground)
        self.setStyleSheet(theme.STYLE_SHEET)
        self.setSizePolicy(qt.QSizePolicy.Policy.Expanding, qt.QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(qt.Qt.FocusPolicy.StrongFocus)

    def add_bar(self, bar: qt.QWidget) -> None:
        """Further controls, over the status line."""
        self._column.insertWidget(self._column.indexOf(self.status), bar)

    def sizeHint(self) -> qt.QSize:
        return qt.QSize(1000, 640)

    def minimumSizeHint(self) -> qt.QSize:
        return qt.QSize(280, 180)

    @property
    def _folds(self) -> tuple[bool, bool]:
        """Whether the toolbar does, and whether the tables do."""
        is_low = self.state.config.bare or self.height() < _COMPACT[1]
        return is_low or self.width() < _COMPACT[0], is_low

    def resizeEvent(self, event: qt.QResizeEvent) -> None:
        if self._folds != (self.toolbar.isHidden(), self.readouts.is_folded):
            self._present_all()

    def showEvent(self, event: qt.QShowEvent) -> None:
        self._watch(is_shown=True)
        self.refresh()
        self._timer.start()

    def hideEvent(self, event: qt.QHideEvent) -> None:
        """Also when its window is minimised."""
        self._watch(is_shown=False)
        self._timer.stop()

    def _watch(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._link.watch(is_shown, self.state.triggering.single_shot and not self.state.frozen)

    def refresh(self) -> None:
        """Takes up actions, new settings and a new frame, if there are any."""
        state, link = self.state, self._link
        while not link.actions.empty():
            action = link.actions.get()
            self.perform(action) if isinstance(action, str) else self._pick(qt.QPoint(*action))
        has_update = not state.frozen and self._take_updates()
        state.lookback.refresh()
        if not self.emitter_list.isHidden():
            self.emitter_list.present()
        if (searched := state.emissions.report.progress) != self._searched:
            self._searched = searched
            self._present_frame()
            self.status.present()
        if state.settings is not self._settings:
            self._present_all()
            return
        if self._measuring_due and time.monotonic() - self._measured_at > _MEASURING_SECONDS:
            self._present_measurements()
            if state.config.markers:  # which may have moved
                self._present_frame()
                return
        if has_update and not state.lookback.stretch:
            self._present_frame()

    def _take_updates(self) -> bool:
        """Returns whether there was any. A single shot stops on the input that fired."""
        state, taken = self.state, [each.frames.get() for each in self._link.inputs]
        for number, (update, _) in enumerate(taken):
            if update:
                state.set_update(update, number)
        if held := [number for number, (_, was_held) in enumerate(taken) if was_held]:
            if state.input not in held:
                state.choose_input(held[0])
            state.toggle_freeze()
        self._measuring_due |= (has_update := any(update for update, _ in taken))
        return has_update

    def perform(self, name: str) -> None:
        if run := ACTIONS[name].run:
            try:
                run(self.state)
            except ValueError as error:
                self.state.complain(error)
        elif name == "type":
            self.values.open()
        else:
            dialogs.run(name, self.state, self)

    def keyPressEvent(self, event: qt.QKeyEvent) -> None:
        keys = qt.Qt.KeyboardModifier
        control, alt = (bool(event.modifiers() & key) for key in (keys.ControlModifier, keys.AltModifier))
        # Both together are how some keyboards type a bracket.
        if (name := _KEYS.get(qt.QKeySequence(event.key()).toString())) and control == alt:
            self.perform(name)
        else:
            event.ignore()

    def _pick(self, point: qt.QPoint) -> None:
        """Only the place across counts."""
        for pane in (self.spectrum, self.zoom_spectrum)[: 1 + self.state.config.pane_shown]:
            pane.pick(qt.QPointF(pane.mapFrom(self, point)))

    def _present_frame(self) -> None:
        for pane in self._panes[: 4 if self.state.config.pane_shown else 2]:
            pane.present()

    def _present_measurements(self) -> None:
        self._measured_at, self._measuring_due = time.monotonic(), False
        markers.follow_peaks(self.state)
        self.state.follow_zoom_pane()
        self.readouts.present()
        rows = self.readouts.markers[self.state.active :][:1] * self.readouts.is_folded
        self.status.reading = ["  ".join(row) for row in rows]
        self.status.present()
        for part in (self.zero_span, self.event_list, self.values):
            if not part.isHidden():
                part.present()

    def _present_all(self) -> None:
        config, self._settings = self.state.config, self.state.settings
        self.zoom_spectrum.setVisible(config.pane_shown)
        self.zoom_waterfall.setVisible(config.pane_shown)
        self._watch(self._is_shown)
        folds_toolbar, self.readouts.is_folded = self._folds
        self.toolbar.setHidden(folds_toolbar)
        self.menu_button.setVisible(folds_toolbar and not config.bare)
        self.status.setHidden(config.bare)
        lookback = self.state.lookback
        has_events = trigger_of(self._settings) or (not lookback.has_now and trigger_report(lookback.live).events)
        lists_events = self.state.triggering.lists_events and bool(has_events) and not self.readouts.is_folded
        lists_emitters = (
            self.state.emissions.is_on and self.state.emissions.lists_emitters and not self.readouts.is_folded
        )
        wanted = config.split, bool(config.band and config.zero_span), lists_events, lists_emitters
        if wanted != self._laid_out:
            self._laid_out = wanted
            for extra, is_shown in zip(self._extras, wanted[1:], strict=True):
                extra.setVisible(is_shown)
            shares = config.split, 1 - config.split, *_EXTRA_SHARES
            self.splitter.setSizes([max(1, round(10_000 * share)) for share in shares])
        self.toolbar.present()
        self._present_measurements()
        self._present_frame()
        self.overview.present()
        minimum, maximum = _POLL_MILLISECONDS
        interval = min(max(minimum, int(1000 / _POLLS_PER_FRAME / self._settings.frame_rate)), maximum)
        if interval != self._timer.interval():
            self._timer.setInterval(interval)

    def _on_split(self) -> None:
        upper, lower, *_ = self.splitter.sizes()
        assert self._laid_out
        self._laid_out = upper / (upper + lower), *self._laid_out[1:]
        self.state.set_config(split=self._laid_out[0])

    def _take_keys_back(self) -> None:
        if any(spin.hasFocus() for spin in self.toolbar.spins.values()):
            self.setFocus()
