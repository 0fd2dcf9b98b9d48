"""The controls of a recording that is being played."""

import math
from collections.abc import Callable

from ..link import Playback
from ..qt import QKeySequence, QMouseEvent, QShortcut, QSlider, Qt, position_of
from ..state import DisplayState
from ..ticks import clock_text
from .bar import Bar

_SPEEDS = (0.001, 0.01, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, 100.0)
_STEPS = 10_000  # of the slider, which is more than it has pixels
_LAST_SAMPLE = 2**62  # past the end of any recording
_PAGE_SHARE = 0.8  # of the waterfall, so that something of the last page stays in view
_PAGES_IF_SHORT = 10
_CLOCK_DIGITS = 4  # significant ones, of the recording's length


class _Slider(QSlider):
    """A slider on which a click goes straight to its place, as in a media player."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(True)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.setValue(round(position_of(event).x() / self.width() * self.maximum()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)


class Transport(Bar):
    """Play, pause, seek, speed and loop."""

    def __init__(self, player: Playback, state: DisplayState, perform: Callable[[str], None]) -> None:
        """`perform` does one of the display's actions, whose keys these controls take over while they can seek."""
        super().__init__()
        self.player = player
        self._state = state
        self._perform = perform
        self._was_held = False
        self._speeds = sorted({*_SPEEDS, player.speed})

        self.play = self.add_button("Pause", "Play or pause (Space)", self._toggle)
        self.play.setMinimumWidth(self.play.sizeHint().width())
        self.slider = _Slider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, _STEPS)
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.slider.setToolTip("Seek (Page Up, Page Down, Home, End)")
        self.slider.valueChanged.connect(lambda step: self._seek(player.start + self._length * step / _STEPS))
        self.row.addWidget(self.slider, 1)
        self.clock = self.add_label()
        self.speed = self.add_choice([f"{speed:g}×" for speed in self._speeds], "Speed (-, +)", self._set_speed)
        self.loop = self.add_button("Loop", "Start again at the end", self._toggle_loop, checkable=True)
        self.whole = self.add_button("Whole", "See the whole recording", lambda: state.lookback.show_all())
        for part in (self.slider, self.loop):
            part.setEnabled(player.can_seek)

        keys: dict[str, Callable[[], None]] = {
            "Space": self._toggle,
            "Home": lambda: self._move("whole_run", 0),
            "End": lambda: self._move("now", _LAST_SAMPLE),
            "PgUp": lambda: self._move("earlier", player.position - self._page),
            "PgDown": lambda: self._move("later", player.position + self._page),
            "-": lambda: self._set_speed(self._speeds.index(player.speed) - 1),
            "+": lambda: self._set_speed(self._speeds.index(player.speed) + 1),
        }
        for key, act in keys.items():
            QShortcut(QKeySequence(key), self).activated.connect(act)
        state.changed.connect(self._follow_freeze)
        self.present()

    def present(self) -> None:
        player = self.player
        self.play.setText("Play" if player.paused or player.has_ended else "Pause")
        self.loop.setChecked(player.loops)
        self.speed.setCurrentIndex(self._speeds.index(player.speed))
        places = (place for place in (player.position, player.stop) if place is not None)
        self.clock.setText(" / ".join(clock_text(player.time_of(place), self._decimals) for place in places))
        if self._length and not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setValue(round(_STEPS * (player.position - player.start) / self._length))
            self.slider.blockSignals(False)

    @property
    def _length(self) -> int:
        """Samples, or 0 for a pipe with no end."""
        return 0 if self.player.stop is None else self.player.stop - self.player.start

    @property
    def _decimals(self) -> int:
        """The decimals of the clock: at least tenths, and at most nanoseconds."""
        if not self._length:
            return 1
        whole_digits = math.floor(math.log10(self._length / self._state.settings.sample_rate)) + 1
        return min(9, max(1, _CLOCK_DIGITS - whole_digits))

    @property
    def _page(self) -> float:
        """Samples: most of a waterfall, or a tenth of a recording that fits into two."""
        settings = self._state.settings
        shown = settings.waterfall_span * settings.sample_rate
        return _PAGE_SHARE * shown if shown < self._length / 2 else self._length / _PAGES_IF_SHORT

    def _move(self, action: str, sample: float) -> None:
        """Seeks to the sample. While looking back, and in a pipe, it does the display's action instead."""
        if self._state.lookback.view or not self.player.can_seek:
            self._perform(action)
        else:
            self._seek(sample)

    def _follow_freeze(self) -> None:
        """A frozen picture holds the playing too, so that nothing goes by unseen. So does looking back in a file."""
        lookback = self._state.lookback
        is_held = self._state.frozen or bool(lookback.view and not lookback.has_now)
        if is_held != self._was_held:
            self._was_held = is_held
            self.player.paused = is_held

    def _unfreeze(self) -> None:
        if self._state.frozen or self._state.lookback.view:
            self._was_held = False
            self._state.frozen = False
            self._state.lookback.follow()

    def _toggle(self) -> None:
        player = self.player
        view = self._state.lookback.view
        self._unfreeze()
        player.paused = not (player.paused or player.has_ended)
        if view:
            player.seek(player.sample_at(view[0]))
        if player.has_ended:
            player.seek(player.start)
        self.present()

    def _seek(self, sample: float) -> None:
        self._unfreeze()
        self.player.seek(round(sample))

    def _set_speed(self, index: int) -> None:
        self.player.speed = self._speeds[min(max(0, index), len(self._speeds) - 1)]
        self.present()

    def _toggle_loop(self) -> None:
        self.player.loops = not self.player.loops
