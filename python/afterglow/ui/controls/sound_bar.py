"""The bar that shows while something is listened to: its mode, squelch and volume."""

import math
from collections.abc import Callable

from ...signals.audio_modes import MODES, Squelch
from ..listener import Listener
from ..qt import QHideEvent, QSizePolicy, QSlider, Qt, QWidget
from ..state import DisplayState
from ..ticks import hertz, signed
from .bar import Bar

# The squelch at each step of its slider. Off and automatic take several steps, so that they can be hit.
_OFF: list[Squelch] = [None] * 8
_AUTOMATIC: list[Squelch] = ["auto"] * 12
_SQUELCHES: list[Squelch] = [*_OFF, *_AUTOMATIC, *range(-120, 0)]
_SQUELCH_TIP = "Auto mutes FM while there is only noise. A number mutes any mode while its dBFS are under that"
_VOLUME_RANGE = -41, 12  # dB; the lowest is silent
_SLIDER_PIXELS = 80
_MODE_NAMES = [None, *MODES]


class SoundBar(Bar):
    """Hiding it, as closing the window does, stops the sound."""

    def __init__(self, state: DisplayState, perform: Callable[[str], None], parent: QWidget) -> None:
        super().__init__()
        self.setParent(parent)
        self._state = state
        self._listening = state.listening
        self.play = self.add_button("Again", "", self._stop_or_repeat)
        self.play.setMinimumWidth(self.play.sizeHint().width())
        titles = ["Automatic", *(mode.title for mode in MODES.values())]
        self.mode = self.add_choice(titles, "The mode. Automatic takes it from the description", self._set_mode)
        self.text = self.add_label()
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.row.setStretchFactor(self.text, 1)
        self.squelch_label = self.add_label(signed("Squelch -100"))
        self.squelch_label.setMinimumWidth(self.squelch_label.sizeHint().width())
        self.squelch = self._add_slider((0, len(_SQUELCHES) - 1), _SQUELCH_TIP)
        self.squelch.setValue(_SQUELCHES.index(self._listening.squelch))
        self.volume_label = self.add_label("Volume")
        self.volume = self._add_slider(_VOLUME_RANGE, "Volume")
        self.volume.setValue(0)
        self.save = self.add_button("Save WAV…", "Save this sound as a file", lambda: perform("save_sound"))
        self.close_button = self.add_button("\N{MULTIPLICATION SIGN}", "Stop listening", self._listening.close)
        self.close_button.setObjectName("flat")
        self.squelch.valueChanged.connect(self._set)
        self.volume.valueChanged.connect(self._set)
        state.changed.connect(self.present)
        self.present()

    def _add_slider(self, limits: tuple[int, int], tip: str) -> QSlider:
        slider = QSlider(Qt.Orientation.Horizontal)
        slider.setRange(*limits)
        slider.setFixedWidth(_SLIDER_PIXELS)
        slider.setToolTip(tip)
        slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.row.addWidget(slider)
        return slider

    def present(self) -> None:
        listening = self._listening
        listening.follow(self._state.config.band)
        listener = listening.listener
        self.setVisible(listener is not None)
        if not listener:
            return
        self.play.setText("Stop" if listener.is_playing else "Again")
        self.mode.setCurrentIndex(_MODE_NAMES.index(listening.mode))
        self.text.setText(_text_of(listener))
        self.text.setToolTip(self.text.text())
        self.squelch_label.setText(signed(f"Squelch {'off' if listening.squelch is None else listening.squelch}"))
        has_failed = bool(listener.problem) and not listener.is_playing
        for part in (self.squelch_label, self.squelch, self.volume_label, self.volume):
            part.setHidden(has_failed)

    def hideEvent(self, event: QHideEvent) -> None:
        """Only sets a flag, since Qt also calls this at the program's exit, when no command may be sent any more."""
        if self._listening.listener and not event.spontaneous():  # which it is when the window is minimised
            self._listening.listener.stop()

    def _stop_or_repeat(self) -> None:
        listener = self._listening.listener
        if listener and listener.is_playing:
            listener.stop()
        elif listener:
            try:
                self._listening.play(listener.box)
            except ValueError as error:
                self._state.complain(error)

    def _set_mode(self, index: int) -> None:
        self._listening.set(mode=_MODE_NAMES[index])

    def _set(self) -> None:
        is_silent = self.volume.value() == self.volume.minimum()
        volume = 0.0 if is_silent else 10 ** (self.volume.value() / 20)
        self._listening.set(squelch=_SQUELCHES[self.squelch.value()], volume=volume)
        self.present()


def _text_of(listener: Listener) -> str:
    receiver = listener.receiver
    if listener.problem:
        return listener.problem + ("" if receiver else ", but the sound can be saved as a WAV file.")
    if not receiver:
        return "Tuning…"
    facts = [f"{MODES[receiver.heard_mode].title} at {hertz(receiver.dial.carrier, 100)}"]
    if listener.is_playing and math.isfinite(receiver.power):
        facts.append(signed(f"{receiver.power:.0f} dBFS"))
    return ", ".join([*facts, "live" if listener.is_live else "from the past"])
