"""Listening as the display sees it: what plays, how, and everything that a user can do to it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..core.commands import Configure, Control
from ..formats.sound import save_sound
from ..signals.audio_modes import AUDIO_RATE, Squelch
from ..stages.history.settings import rewind_in_force
from .background import Background
from .box import Box
from .link import Playback
from .listener import Listener
from .lookback import LookBack
from .qt import QObject, Signal

_REWIND_SECONDS = 1.0  # that live sound needs


class Listening(QObject):
    """The listener that is on, if one is, and the controls, which outlast it."""

    changed = Signal()
    notified = Signal(str)

    def __init__(self, control: Control, lookback: LookBack, player: Playback | None) -> None:
        super().__init__()
        self.listener: Listener | None = None
        self.mode: str | None = None  # None lets the description choose
        self.squelch: Squelch = "auto"
        self.volume = 1.0  # a factor
        self._control = control
        self._lookback = lookback
        self._player = player
        self._last: Listener | None = None  # which may still have the sound device
        self._has_raised_rewind = False
        self._saves: Background[str] = Background()

    @property
    def is_playing(self) -> bool:
        return bool(self.listener and self.listener.is_playing)

    @property
    def is_saving(self) -> bool:
        return self._saves.is_busy

    def play(self, box: Box) -> None:
        """Plays a box, or its band live if it has no end. Raises ValueError if there are no samples for that."""
        lookback = self._lookback
        past = lookback.past
        assert past
        self._stop()
        if box.stop != math.inf:
            self.check_kept(box)
            lookback.hold_samples(box.start)
        elif lookback.has_now:
            self._keep_samples()
        clock = None if lookback.has_now else self._played_to
        self.listener = Listener(past, box, self._control.settings.sample_rate, clock)
        self.set()
        self.listener.start(after=self._last)
        self._last = self.listener
        self.changed.emit()

    def close(self) -> None:
        """Stops the sound, and puts the controls away. The next signal's description chooses its mode."""
        if self.listener:
            self._stop()
            self.listener = None
            self.mode = None
            self.changed.emit()

    def set(self, **changes: str | float | None) -> None:
        """Changes `mode`, `squelch` or `volume`."""
        vars(self).update(changes)
        if self.listener:
            self.listener.mode = self.mode
            self.listener.squelch = self.squelch
            self.listener.volume = self.volume

    def follow(self, band: tuple[float, float] | None) -> None:
        """Moves live sound to the marked band, or ends it once there is none. Tidies up after sound that has ended."""
        listener = self.listener
        if not self.is_playing:
            self._restore_rewind()
        if listener and listener.is_live:
            if band:
                listener.box = listener.box._replace(low=band[0], high=band[1])
            else:
                self.close()

    def check_kept(self, box: Box) -> None:
        """Raises ValueError, with advice, if none of a box's samples are kept."""
        past = self._lookback.past
        assert past
        try:
            past.kept_part(*box)
        except ValueError as error:
            raise ValueError(". ".join(filter(None, [str(error), past.advice]))) from error

    def save(self, box: Box, path: Path) -> None:
        """Writes a box's sound as a WAV file, in the background."""
        past = self._lookback.past
        sample_rate = self._control.settings.sample_rate
        mode = self.mode
        squelch = self.squelch
        assert past

        def write(is_cancelled: object) -> Iterator[str]:
            from .receiver import Receiver  # scipy takes long to load

            receiver = Receiver(past, (box.low, box.high), sample_rate)
            receiver.mode = mode
            receiver.squelch = squelch
            seconds = save_sound(path, (piece.sound for piece in receiver.pieces(box.start, box.stop)), AUDIO_RATE)
            yield f"Saved {path.name}: {seconds:.3g} s of {receiver.heard_mode.upper()}"

        self._saves.submit(write)

    def refresh(self) -> None:
        """Tells how a save has ended."""
        try:
            message = self._saves.collect()
        except (OSError, ValueError, RuntimeError, MemoryError) as error:
            message = str(error) or "There is not enough memory"
        if message:
            self.notified.emit(message)

    def _played_to(self) -> float:
        assert self._player
        return self._player.time_of(self._player.position)

    def _keep_samples(self) -> None:
        """Raises the stream's `rewind` for as long as live sound needs it."""
        if rewind_in_force(self._control.settings):
            return
        try:
            self._control.apply(Configure({"rewind": _REWIND_SECONDS}))
        except ValueError as error:
            raise ValueError("no samples are kept, and sound needs them; raise the sensor's --rewind") from error
        self._has_raised_rewind = True

    def _stop(self) -> None:
        if self.listener:
            self.listener.stop()
        self._restore_rewind()

    def _restore_rewind(self) -> None:
        if self._has_raised_rewind and rewind_in_force(self._control.settings) == _REWIND_SECONDS:
            with suppress(ValueError):
                self._control.apply(Configure({"rewind": 0}))
        self._has_raised_rewind = False
