"""The controls of a recording that is being played."""

import math
from collections.abc import Callable

from ..sources.player import Player
from ..ui.controls.bar import Bar
from ..ui.qt import QKeySequence, QMouseEvent, QShortcut, QSlider, Qt, position_of
from ..ui.ticks import clock_text
from ..ui.widget import AnalyzerWidget

_SPEEDS = (0.001, 0.01, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, 100.0)
_STEPS = 10_000  # of the slider


class _Slider(QSlider):
    """A click goes straight to its place, as in a media player."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(True)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.setValue(round(position_of(event).x() / self.width() * self.maximum()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)


class Transport(Bar):
    def __init__(self, player: Player, widget: AnalyzerWidget) -> None:
        super().__init__()
        state = widget.state
        self._player, self._state, self._rate = player, state, state.settings.sample_rate
        self.play = self.add_button("Pause", "Play or pause (Space)", self._toggle)
        self.play.setMinimumWidth(self.play.sizeHint().width())
        self.slider = _Slider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, _STEPS)
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.slider.setToolTip("Seek (Page Up, Page Down, Home, End)")
        self.slider.valueChanged.connect(lambda step: self._seek(player.start + self._length * step / _STEPS))
        self.row.addWidget(self.slider, 1)
        self.clock = self.add_label()
        self._speeds = sorted({*_SPEEDS, player.speed})
        self.speed = self.add_choice([f"{speed:g}×" for speed in self._speeds], "Speed (-, +)", self._set_speed)
        self.loop = self.add_button("Loop", "Start again at the end", self._toggle_loop, checkable=True)
        self.whole = self.add_button("Whole", "See the whole recording", lambda: state.lookback.show_all())
        for part in (self.slider, self.loop):
            part.setEnabled(player.can_seek)

        def move(action: str, sample: float) -> None:
            widget.perform(action) if state.lookback.view or not player.can_seek else self._seek(sample)

        keys: dict[str, Callable[[], None]] = {
            "Space": self._toggle,
            "Home": lambda: move("whole_run", -math.inf),
            "End": lambda: move("now", math.inf),
            "PgUp": lambda: move("earlier", player.position - self._page),
            "PgDown": lambda: move("later", player.position + self._page),
            "-": lambda: self._set_speed(self._speeds.index(player.speed) - 1),
            "+": lambda: self._set_speed(self._speeds.index(player.speed) + 1),
        }
        for key, act in keys.items():
            QShortcut(QKeySequence(key), self).activated.connect(act)
        self._was_frozen = False
        state.changed.connect(self._follow_freeze)
        self.present()

    def present(self) -> None:
        player, seconds = self._player, self._length / self._rate
        self.play.setText("Play" if player.paused or player.has_ended else "Pause")
        self.loop.setChecked(player.loops)
        self.speed.setCurrentIndex(self._speeds.index(player.speed))
        digits = min(9, max(1, 3 - math.floor(math.log10(seconds)))) if seconds else 1
        places = (player.timeline.end_of(place) for place in (player.position, player.stop) if place is not None)
        self.clock.setText(" / ".join(clock_text(place / self._rate, digits) for place in places))
        if self._length and not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setValue(round(_STEPS * (player.position - player.start) / self._length))
            self.slider.blockSignals(False)

    @property
    def _length(self) -> int:
        return 0 if self._player.stop is None else self._player.stop - self._player.start

    @property
    def _page(self) -> float:
        """Most of a waterfall, or a tenth of a recording that fits into one."""
        shown = self._state.settings.waterfall_span * self._rate
        return 0.8 * shown if shown < self._length / 2 else self._length / 10

    def _follow_freeze(self) -> None:
        """A frozen picture holds the playing too, so that nothing goes by unseen. So does looking back in a file."""
        lookback = self._state.lookback
        if (is_held := self._state.frozen or bool(lookback.view and not lookback.has_now)) != self._was_frozen:
            self._was_frozen = self._player.paused = is_held

    def _unfreeze(self) -> None:
        if self._state.frozen or self._state.lookback.view:
            self._was_frozen = self._state.frozen = False
            self._state.lookback.follow()

    def _toggle(self) -> None:
        player, view = self._player, self._state.lookback.view
        self._unfreeze()
        player.paused = not (player.paused or player.has_ended)
        if view:
            player.seek(player.timeline.sample_at(max(0, round(view[0] * self._rate))))
        if player.has_ended:
            player.seek(player.start)
        self.present()

    def _seek(self, sample: float) -> None:
        self._unfreeze()
        self._player.seek(round(min(max(0, sample), 2**62)))

    def _set_speed(self, index: int) -> None:
        self._player.speed = self._speeds[min(max(0, index), len(self._speeds) - 1)]
        self.present()

    def _toggle_loop(self) -> None:
        self._player.loops = not self._player.loops
