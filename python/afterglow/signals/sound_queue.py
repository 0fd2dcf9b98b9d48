"""The queue between a receiver and a sound card, which run on clocks of their own."""

import threading

import numpy as np

from .audio_modes import AUDIO_RATE
from .resampler import Resampler

CHUNK = 960  # samples that are taken at a time: 20 ms

_FIRST_DELAY = 0.25  # seconds of sound that gather before it plays
_MAX_DELAY = 1.5
_DELAY_GROWTH = 1.5  # each time that the queue runs dry
_PAUSE_SECONDS = 1.0  # a queue that is dry for longer had no more to play, so a longer delay would not have helped
_MAX_SURPLUS = 1.0  # seconds beyond the delay, past which sound is dropped
_MAX_LIVE_SAMPLES = 10 * AUDIO_RATE  # that wait for a card that has stalled

_MEAN_SECONDS = 2.0  # over which the queue's length is averaged, since sound comes in pieces
_TRIM_PER_SECOND = 0.03  # by which the speed changes, for each second that the queue is too long or too short
_MAX_TRIM = 0.003  # a twentieth of a semitone, and thirty times a usual crystal's error

_FADE = np.sin(np.linspace(0, np.pi / 2, 240, dtype=np.float32)) ** 2  # over 5 ms
_SILENT_CHUNK = np.zeros(CHUNK, np.float32)


class SoundQueue:
    """Sound that one thread puts in, and another takes at the card's pace. Every start, stop and jump is faded.

    It plays once `delay` seconds have gathered. If it then runs dry, it is silent until they have gathered again, and
    if more sound came soon after, the delay grows.
    """

    def __init__(self, is_live: bool) -> None:
        """Live sound is played a little faster or slower, so that the queue keeps its length. Other sound can wait."""
        self.volume = 1.0  # a factor
        self.delay = _FIRST_DELAY  # seconds
        self.dropouts = 0  # times that it has run dry or over
        self._is_live = is_live
        self._lock = threading.Lock()
        # The first chunk to be played is faded in as a whole. This one is spent on that, so a short burst is not.
        self._waiting: np.ndarray = _SILENT_CHUNK.copy()
        self._faded_in = 0  # samples of the fade after a break that have been put
        self._has_ended = False
        self._is_playing = False
        self._dry_seconds = _PAUSE_SECONDS  # since it ran dry; a whole pause once the delay has grown for that
        self._mean_seconds = 0.0  # of the queue's length
        self._gain = 0.0  # at the end of the last chunk
        self._resampler = Resampler(1.0)

    @property
    def seconds(self) -> float:
        """The length of the sound that waits."""
        return len(self._waiting) / AUDIO_RATE

    def put(self, sound: np.ndarray, follows: bool = True) -> None:
        """Adds float32 sound. Unless it `follows` the last with no break, the two are faded out and in."""
        with self._lock:
            if not follows:
                self._fade_out()
                self._faded_in = 0
            fade = _FADE[self._faded_in :][: len(sound)]
            self._faded_in += len(fade)
            self._waiting = np.concatenate([self._waiting, sound[: len(fade)] * fade, sound[len(fade) :]])
            if self._is_live:
                self._waiting = self._waiting[-_MAX_LIVE_SAMPLES:]

    def end(self) -> None:
        """Says that no more comes, so that what waits is played however short it is."""
        with self._lock:
            self._fade_out()
            # What is left when the queue runs dry, up to two chunks, is faded out as a whole. Let that be silence.
            self._waiting = np.concatenate([self._waiting, _SILENT_CHUNK, _SILENT_CHUNK])
            self._has_ended = True

    def _fade_out(self) -> None:
        ending = self._waiting[-len(_FADE) :]
        ending *= _FADE[: len(ending)][::-1]

    def take(self) -> np.ndarray:
        """The next CHUNK samples or so, which are silent while there is nothing to play."""
        with self._lock:
            if not self._is_playing:
                self._wait_or_start()
            chunk = self._next_chunk() if self._is_playing else _SILENT_CHUNK
        gain = self.volume if self._is_playing else 0.0
        gains = np.linspace(self._gain, gain, len(chunk), dtype=np.float32)
        self._gain = gain
        return np.clip(self._resampler.process(chunk * gains), -1, 1)

    def _wait_or_start(self) -> None:
        has_enough = self.seconds > 0 if self._has_ended else self.seconds >= self.delay
        was_late = self._dry_seconds < _PAUSE_SECONDS and not self._has_ended  # and not merely pausing
        if not has_enough:
            self._dry_seconds += CHUNK / AUDIO_RATE
        elif was_late:
            self.delay = min(_DELAY_GROWTH * self.delay, _MAX_DELAY)
            self._dry_seconds = _PAUSE_SECONDS
        else:
            self._is_playing = True
            self._mean_seconds = self.delay

    def _next_chunk(self) -> np.ndarray:
        """Takes a chunk off the queue. If the next cannot follow it, playing stops, so that this one is faded out."""
        chunk, self._waiting = np.split(self._waiting, [CHUNK])
        is_dry = len(self._waiting) < CHUNK
        is_over = self._is_live and self.seconds > self.delay + _MAX_SURPLUS
        if is_dry:
            chunk = np.concatenate([chunk, self._waiting])
            self._waiting = self._waiting[:0]
            self._dry_seconds = 0.0
        elif is_over:
            kept = round(self.delay * AUDIO_RATE) + 1  # just enough to play on at once
            self._waiting = self._waiting[-kept:]
        elif self._is_live:
            self._mean_seconds += (self.seconds - self._mean_seconds) * CHUNK / AUDIO_RATE / _MEAN_SECONDS
            trim = _TRIM_PER_SECOND * (self._mean_seconds - self.delay)
            self._resampler.step = 1 + min(max(-_MAX_TRIM, trim), _MAX_TRIM)
        if is_dry or is_over:
            self._is_playing = False
            if not self._has_ended:
                self.dropouts += 1
        return chunk
