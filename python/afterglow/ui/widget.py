"""The whole display: it lays out the panes, brings them frames from the queue, and hands keys to the actions."""

import time
from typing import NamedTuple

from . import fitting, markers, qt, theme
from .controls import dialogs
from .controls.actions import ACTIONS
from .controls.context_menu import open_context_menu
from .controls.emitter_list import EmitterList
from .controls.event_list import EventList
from .controls.inspector_tab import InspectorTab
from .controls.marker_tab import MarkerTab
from .controls.overview import Overview
from .controls.panel import Panel, PanelSplitter, Tab
from .controls.readouts import Readouts
from .controls.sound_bar import SoundBar
from .controls.status import StatusLine
from .controls.toolbar import Toolbar
from .controls.transmitter_tab import TransmitterTab
from .controls.transport import Transport
from .controls.tuner import Tuner
from .controls.values import ValueTab
from .host_window import make_room
from .link import DisplayLink
from .panes.spectrum import SpectrumPane
from .panes.waterfall import WaterfallPane
from .panes.zero_span import ZeroSpanPane
from .state import DisplayState

_POLLS_PER_FRAME = 2
_POLL_MILLISECONDS = 2, 50  # least and most
_MEASURING_SECONDS = 0.15  # figures that change faster cannot be read
_ZERO_SPAN_SHARE = 0.36  # of the height of spectrum and waterfall
_KEYS = {action.key: name for name, action in ACTIONS.items() if action.key} | {"Enter": "resolve", "F1": "help"}
_COMPACT_WIDTH = 660  # pixels; in a narrower display the menus and buttons fold into one
_COMPACT_HEIGHT = 320  # pixels; in a lower one they do too, and the panel stays closed
_SPLITTER_UNITS = 10_000  # into which the height is divided; Qt takes whole numbers, and keeps their proportions


class _Layout(NamedTuple):
    """What the splitter shows."""

    split: float  # the spectrum's share of its height and the waterfall's
    has_zero_span: bool


def _has_readouts(state: DisplayState) -> bool:
    return bool(state.config.markers or state.config.band or state.lookback.box)


def _has_events(state: DisplayState) -> bool:
    """Whether a trigger is armed, or a file holds the events of one."""
    lookback = state.lookback
    return bool(state.triggering.armed or (not lookback.has_now and state.triggering.event_count(lookback.live)))


def _is_pointer_busy() -> bool:
    """Whether a drag is under way or a menu is open, so that the plots must not move."""
    is_dragging = qt.QApplication.mouseButtons() != qt.Qt.MouseButton.NoButton
    return is_dragging or qt.QApplication.activePopupWidget() is not None


class AnalyzerWidget(qt.QWidget):
    """The display of one `DisplayLink`."""

    frequency_picked = qt.Signal(float)  # Hz, by a double click

    def __init__(self, link: DisplayLink, parent: qt.QWidget | None = None) -> None:
        if not isinstance(qt.QApplication.instance(), qt.QApplication):  # Qt would abort the process
            raise RuntimeError("the display needs a QApplication; create one before calling widget()")
        super().__init__(parent)
        self._link = link
        self._is_shown = False
        self._was_shown = False
        self._settings = link.control.settings
        self._measured_at = 0.0
        self._measuring_due = False
        self._refreshed_at = 0.0
        self._panel_presented_at = 0.0
        self._searched = 1.0  # the share of a recording whose emissions have been shown
        self._laid_out: _Layout | None = None

        state = DisplayState(link)
        self.state = state
        self.toolbar = Toolbar(state)
        self.readouts = Readouts(state)
        self.status = StatusLine(state)
        self.spectrum = SpectrumPane(state, "zoom")
        self.zoom_spectrum = SpectrumPane(state, "pane_zoom")
        self.waterfall = WaterfallPane(state, "zoom")
        self.zoom_waterfall = WaterfallPane(state, "pane_zoom")
        self.zero_span = ZeroSpanPane(state)
        self.event_list = EventList(state)
        self.transmitter_tab = TransmitterTab(state)
        self.emitter_list = EmitterList(state)
        self.overview = Overview(state, self.waterfall)
        self.inspector_tab = InspectorTab(state, self.perform)
        self.sound_bar: SoundBar | None = None  # made when it is first needed
        self.values = ValueTab(state)
        self.panel = Panel(state, self.perform)
        self._add_tabs()
        self._panes = self.spectrum, self.waterfall, self.zoom_spectrum, self.zoom_waterfall
        self._lay_out()
        self.setWindowTitle(link.title or "Afterglow")

        state.changed.connect(self._present_all)
        state.listening.changed.connect(self._add_sound_bar)
        state.recording.failed.connect(self._warn)
        self.toolbar.triggered.connect(self.perform)
        self.splitter.splitterMoved.connect(self._on_split)
        for pane in self._panes:
            pane.picked.connect(self.frequency_picked)
            pane.menu_wanted.connect(self._open_context_menu)

        # Polled, so that the analysis never touches a widget, which may be deleted at any time.
        self._timer = qt.QTimer(self)
        self._timer.setTimerType(qt.Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._poll)
        self._present_all()

    def _add_tabs(self) -> None:
        marker_tab = Tab(
            "Markers",
            MarkerTab(self.state, self.readouts, self.perform),
            _has_readouts,
            hint="Markers, a band and a box are read here. Shift + drag marks a band; a right click boxes a signal.",
            hint_actions=("add_marker", "find_strongest"),
            interrupts=False,  # a click in another tab may mark a box
        )
        emitter_tab = Tab(
            "Emitters",
            self.emitter_list,
            lambda state: state.emissions.is_on,
            hint="Everything that transmits is listed here, with its frequency, power, length and period.",
            hint_actions=("emissions",),
        )
        event_tab = Tab(
            "Events",
            self.event_list,
            _has_events,
            hint="A trigger's events are listed here: each time that a signal crosses a mask.",
            hint_actions=("learn", "draw_mask"),
        )
        inspector_tab = Tab(
            "Inspector",
            self.inspector_tab,
            lambda state: state.lookback.box,
            hint="A signal's amplitude, frequency and phase show here. Right-click one, or right-drag a box around it.",
            hint_actions=("find_strongest",),
            interrupts=False,  # what marks a box says whether to look into it
            is_plot=True,
        )
        self.panel.add("markers", marker_tab)
        self.panel.add("inspector", inspector_tab)
        self.panel.add("emitters", emitter_tab)
        self.panel.add("events", event_tab)
        self.panel.add("transmitter", Tab("Transmitter", self.transmitter_tab))
        self.panel.add("values", Tab("Values", self.values))

    def _lay_out(self) -> None:
        self.splitter = qt.QSplitter(qt.Qt.Orientation.Vertical)
        self.splitter.setHandleWidth(6)
        self.splitter.setChildrenCollapsible(False)
        for main, beside in ((self.spectrum, self.zoom_spectrum), (self.waterfall, self.zoom_waterfall)):
            pair = qt.QWidget()
            self.splitter.addWidget(pair)
            row = qt.QHBoxLayout(pair)
            row.setContentsMargins(0, 0, 0, 0)
            row.setSpacing(0)
            row.addWidget(main, 5)
            row.addWidget(beside, 3)
        self.splitter.addWidget(self.zero_span)
        plots = qt.QWidget()
        plot_column = qt.QVBoxLayout(plots)
        plot_column.setContentsMargins(0, 0, 0, 0)
        plot_column.setSpacing(0)
        plot_column.addWidget(self.splitter, stretch=1)
        plot_column.addWidget(self.overview)
        self._panel_splitter = PanelSplitter(self.state, plots, self.panel)

        column = qt.QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(0)
        column.addWidget(self.toolbar)
        column.addWidget(self._panel_splitter, stretch=1)
        for part in (*self._source_controls(), self.status):
            column.addWidget(part)
        self._column = column
        column.setSizeConstraint(qt.QLayout.SizeConstraint.SetNoConstraint)
        self.resize(self.sizeHint())
        self.setAttribute(qt.Qt.WidgetAttribute.WA_StyledBackground)
        self.setStyleSheet(theme.STYLE_SHEET)
        self.setSizePolicy(qt.QSizePolicy.Policy.Expanding, qt.QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(qt.Qt.FocusPolicy.StrongFocus)

    def _source_controls(self) -> list[qt.QWidget]:
        """A bar for each thing that the source can do."""
        bars: list[qt.QWidget] = []
        if self._link.player:
            bars.append(Transport(self._link.player, self.state, self.perform))
        if self._link.tuner:
            tuner = Tuner(self._link.tuner, self.state)
            self.frequency_picked.connect(tuner.tune)
            bars.append(tuner)
        return bars

    def _add_sound_bar(self) -> None:
        if not self.sound_bar:
            self.sound_bar = SoundBar(self.state, self.perform, self)
            self._column.insertWidget(self._column.indexOf(self.status), self.sound_bar)

    def sizeHint(self) -> qt.QSize:
        return qt.QSize(1000, 640)

    def minimumSizeHint(self) -> qt.QSize:
        return qt.QSize(280, 180)

    @property
    def _folds_panel(self) -> bool:
        return self.state.config.bare or self.height() < _COMPACT_HEIGHT

    @property
    def _is_compact(self) -> bool:
        return self._folds_panel or self.width() < _COMPACT_WIDTH

    def resizeEvent(self, event: qt.QResizeEvent) -> None:
        if self._is_compact != self.toolbar.is_compact or self._folds_panel != self.panel.is_folded:
            self._present_all()

    def showEvent(self, event: qt.QShowEvent) -> None:
        if not self._was_shown:
            self._was_shown = True
            make_room(self)
        self._watch(is_shown=True)
        self.refresh()
        self._timer.start()

    def hideEvent(self, event: qt.QHideEvent) -> None:
        """Qt also calls this when the window is minimised."""
        self._watch(is_shown=False)
        self._timer.stop()

    def _watch(self, is_shown: bool) -> None:
        self._is_shown = is_shown
        self._link.watch(is_shown, self.state.triggering.single_shot and not self.state.frozen)

    def _poll(self) -> None:
        """Refreshes. While the device draws the plot, most polls only look for its next picture."""
        state = self.state
        device_draws = self._ask_for_plot()
        is_refresh_due = time.monotonic() - self._refreshed_at > _MEASURING_SECONDS
        has_news = state.settings is not self._settings or not self._link.actions.empty()
        if is_refresh_due or has_news or not device_draws:
            self.refresh()
            return
        frame = state.frame
        if not self._take_updates():
            return
        if state.frame is frame and not state.shows_times:  # a time axis would move with each row
            self.spectrum.update(self.spectrum.plot)
            self.waterfall.update(self.waterfall.plot)
        else:
            self._present_frame()

    def _ask_for_plot(self) -> bool:
        """Asks the analysis to draw the spectrum's plot, unless whole updates are needed. Returns whether it does."""
        state = self.state
        needs_whole_updates = (
            state.frozen or state.lookback.view or state.config.pane_shown or state.triggering.single_shot
        )
        layout = None if needs_whole_updates else self.spectrum.device_layout
        self._link.frames.plot_request.layout = layout
        return layout is not None

    def refresh(self) -> None:
        """Takes up actions, new settings and a new frame, if there are any."""
        state = self.state
        self._refreshed_at = time.monotonic()
        while not self._link.actions.empty():
            action = self._link.actions.get()
            if isinstance(action, str):
                self.perform(action)
            else:
                self._pick(qt.QPoint(*action))
        # A frozen picture can be zoomed and measured, so it must be of a whole update. One always follows.
        stands_still = state.frozen and state.lookback.live.is_whole
        has_update = not stands_still and self._take_updates()
        state.lookback.refresh()
        state.listening.refresh()
        if time.monotonic() - self._panel_presented_at > _MEASURING_SECONDS:
            self._follow_panel()
            self._follow_recording()
        state.emissions.describe(self._link.traits)
        searched = state.emissions.report.progress
        if searched != self._searched:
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
        state = self.state
        has_update = False
        fired = []
        for number, stream in enumerate(self._link.inputs):
            update, was_held = stream.frames.get()
            if update:
                has_update = True
                state.set_update(update, number)
            if was_held:
                fired.append(number)
        if fired:
            if state.input not in fired:
                state.choose_input(fired[0])
            state.toggle_freeze()
        if has_update:
            self._measuring_due = True
        return has_update

    def perform(self, name: str) -> None:
        """Does the action of that name in ACTIONS."""
        run = ACTIONS[name].run
        if run:
            try:
                run(self.state)
            except ValueError as error:
                self.state.complain(error)
        elif name == "type":
            self._open_values()
        else:
            dialogs.run(name, self.state, self)

    def keyPressEvent(self, event: qt.QKeyEvent) -> None:
        has_control = bool(event.modifiers() & qt.Qt.KeyboardModifier.ControlModifier)
        has_alt = bool(event.modifiers() & qt.Qt.KeyboardModifier.AltModifier)
        key = qt.QKeySequence(event.key()).toString()
        if has_control != has_alt:  # both together are how some keyboards type a bracket
            key = f"Ctrl+{key}" if has_control else f"Alt+{key}"
        name = _KEYS.get(key)
        if name and ACTIONS[name].applies(self.state):
            self.perform(name)
        else:
            event.ignore()

    def _open_values(self) -> None:
        """Gives the keys to the tab of values, or to the toolbar's fields if there is no room for the panel."""
        if self.state.config.bare:
            self.state.set_config(bare=False)
        if self.panel.is_folded:
            self.toolbar.fields["center"].setFocus()
        else:
            self.values.open()

    def _open_context_menu(self, at: qt.QPoint) -> None:
        open_context_menu(self.state, self, self.perform, at)

    def _pick(self, point: qt.QPoint) -> None:
        """Picks the frequency at a point of the widget. Only the place across counts."""
        self.spectrum.pick(qt.QPointF(self.spectrum.mapFrom(self, point)))
        if self.state.config.pane_shown:
            self.zoom_spectrum.pick(qt.QPointF(self.zoom_spectrum.mapFrom(self, point)))

    def _present_frame(self) -> None:
        self.spectrum.present()
        self.waterfall.present()
        for pane in (self.zoom_spectrum, self.zoom_waterfall):
            if self.state.config.pane_shown:
                pane.present()
            else:
                pane.forget_frame()

    def _present_measurements(self) -> None:
        self._measured_at = time.monotonic()
        self._measuring_due = False
        markers.follow_peaks(self.state)
        fitting.follow(self.state)
        self.state.follow_zoom_pane()
        self.spectrum.lay_out_for_device()
        self.readouts.present()
        self.status.reading = [] if self._shows_readouts else self.readouts.summary()
        self.status.present()
        self.toolbar.present_values()
        if not self.zero_span.isHidden():
            self.zero_span.present()

    @property
    def _shows_readouts(self) -> bool:
        return self.state.tab == "markers" and not self.panel.is_folded

    def _follow_panel(self) -> None:
        """Lets the panel open or close for its tabs' contents, and brings the tab on show up to date."""
        self._panel_presented_at = time.monotonic()
        if not _is_pointer_busy() and self.panel.follow_contents():
            self._present_all()
        elif not self.panel.isHidden():
            self._present_panel()

    def _follow_recording(self) -> None:
        """Keeps its time and size running, also while the picture is frozen."""
        self.state.recording.refresh()
        if self.state.recording.is_on:
            self.status.present()

    def _warn(self, text: str) -> None:
        dialogs.warn(text, self)

    def _present_panel(self) -> None:
        was_typing = self.values.isAncestorOf(qt.QApplication.focusWidget())
        if was_typing and self.state.tab != "values":
            self.setFocus()
        was_hidden = self.panel.isHidden()
        self.panel.present()
        if was_hidden or self.panel.isHidden() or not _is_pointer_busy():
            self._panel_splitter.fit()

    def _present_all(self) -> None:
        config = self.state.config
        self._settings = self.state.settings
        self.zoom_spectrum.setVisible(config.pane_shown)
        self.zoom_waterfall.setVisible(config.pane_shown)
        self._watch(self._is_shown)
        self.panel.is_folded = self._folds_panel
        self.toolbar.is_compact = self._is_compact
        self.toolbar.setHidden(config.bare)
        self.status.setHidden(config.bare)
        if not _is_pointer_busy():
            self.panel.follow_contents()
        self._share_height()
        self.toolbar.present()
        self._present_measurements()
        self._present_panel()
        self._present_frame()
        self.overview.present()
        minimum, maximum = _POLL_MILLISECONDS
        interval = min(max(minimum, int(1000 / _POLLS_PER_FRAME / self._settings.frame_rate)), maximum)
        if interval != self._timer.interval():
            self._timer.setInterval(interval)

    def _share_height(self) -> None:
        """Shows the zero span pane if it is wanted. While that stays so, the panes keep the heights that were set."""
        config = self.state.config
        wanted = _Layout(config.split, has_zero_span=bool(config.band and config.zero_span))
        if wanted != self._laid_out:
            self._laid_out = wanted
            self.zero_span.setVisible(wanted.has_zero_span)
            shares = config.split, 1 - config.split, _ZERO_SPAN_SHARE
            self.splitter.setSizes([max(1, round(_SPLITTER_UNITS * share)) for share in shares])

    def _on_split(self) -> None:
        upper, lower, *_ = self.splitter.sizes()
        assert self._laid_out
        self._laid_out = self._laid_out._replace(split=upper / (upper + lower))
        self.state.set_config(split=self._laid_out.split)
