"""The thread that plays a band, live or from the past. Neither the window nor the analysis ever waits for it."""

import math
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..core.checks import sentence
from ..past.interface import Past
from ..signals.audio_modes import Squelch
from .box import Box

if TYPE_CHECKING:
    from ..signals.sound_queue import SoundQueue
    from .receiver import Receiver
    from .speaker import Speaker

_POLL_SECONDS = 0.02
_MAX_QUEUED = 0.5  # seconds of a box's sound, so that a new mode is soon heard
_FADE_SECONDS = 0.05  # for the queue to fade out


class Listener:
    """Plays a box, or its band live if it has no end. The window sets and reads its attributes as it likes."""

    def __init__(self, past: Past, box: Box, sample_rate: float, clock: Callable[[], float] | None = None) -> None:
        """A `clock` gives the second that is now, for a past that has later samples too, as a recording does."""
        self.box = box  # whose band may be changed while it is live
        self.mode: str | None = None  # None lets the description choose
        self.squelch: Squelch = None
        self.volume = 1.0
        self.receiver: Receiver | None = None
        self.problem = ""  # why nothing is heard
        self._past = past
        self._sample_rate = sample_rate
        self._clock = clock
        self._earlier: Listener | None = None
        self._stopped = threading.Event()
        # Not a daemon, since a program must not end while a thread is inside the driver.
        self._thread = threading.Thread(target=self._run, name="afterglow listener", daemon=False)

    @property
    def is_live(self) -> bool:
        return self.box.stop == math.inf

    @property
    def is_playing(self) -> bool:
        return self._thread.is_alive()

    def start(self, after: "Listener | None" = None) -> None:
        """Begins once that listener has let go of the sound device."""
        self._earlier = after
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()

    def wait(self) -> None:
        self._thread.join()

    def _run(self) -> None:
        from ..signals.sound_queue import SoundQueue  # these load scipy and GNU Radio, which takes long
        from .speaker import LEAD_SECONDS, Speaker

        if self._earlier:
            self._earlier.wait()
            self._earlier = None
        queue = SoundQueue(self.is_live)
        play = self._play_live if self.is_live else self._play_box
        try:
            with Speaker(queue) as speaker:
                try:
                    play(queue, speaker)
                finally:
                    queue.volume = 0
                    time.sleep(_FADE_SECONDS + LEAD_SECONDS)
        except (OSError, ValueError, RuntimeError, MemoryError) as error:  # also if a file or the device has failed
            self.problem = sentence(error)

    def _goes_on(self, queue: "SoundQueue", speaker: "Speaker", pause: float = _POLL_SECONDS) -> bool:
        """Waits a moment, and passes on what the user has set."""
        if self._stopped.wait(pause) or not threading.main_thread().is_alive():
            return False
        if speaker.has_failed:
            raise RuntimeError("the sound device has stopped")
        queue.volume = self.volume
        if self.receiver:
            self.receiver.mode = self.mode
            self.receiver.squelch = self.squelch
        return True

    def _new_receiver(self) -> "Receiver":
        from .receiver import Receiver

        receiver = Receiver(self._past, (self.box.low, self.box.high), self._sample_rate)
        receiver.mode = self.mode
        receiver.squelch = self.squelch
        self.receiver = receiver
        return receiver

    def _play_box(self, queue: "SoundQueue", speaker: "Speaker") -> None:
        for piece in self._new_receiver().pieces(self.box.start, self.box.stop):
            queue.put(*piece)
            if not self._goes_on(queue, speaker, pause=0):
                return
            while queue.seconds > queue.delay + _MAX_QUEUED:
                if not self._goes_on(queue, speaker):
                    return
        queue.end()
        while queue.seconds and self._goes_on(queue, speaker):
            pass

    def _play_live(self, queue: "SoundQueue", speaker: "Speaker") -> None:
        receiver = self._new_receiver()
        while self._goes_on(queue, speaker):
            if receiver.band != (self.box.low, self.box.high):
                receiver = self._new_receiver()
            try:
                piece = receiver.live_piece(self._clock or receiver.newest_sample)
            except ValueError:  # as while the radio is tuned elsewhere
                self.problem = "Waiting for samples of this band"
                continue
            if piece:
                queue.put(*piece)
                self.problem = ""
        self.problem = ""
