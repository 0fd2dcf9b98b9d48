"""Plays a recording to a block's worker, in real time. It needs no flowgraph, so seeks land on the very sample."""

import threading
import time

from ..frame_queue import FrameQueue
from ..recordings.recording import Recording
from ..settings import Settings
from .updates import display_update
from .worker import Worker

_TICK_SECONDS = 0.01  # of wall time per piece
_MOST_LAG = 0.2  # seconds; after a longer stall the playing goes on from now, and does not race to catch up
_MOST_LEAD_IN = 2**23  # samples before a seek's target, which fill the waterfall
_LEAST_LOOP_SECONDS = 0.5


class Player:
    """Plays the samples from `start` up to `stop`, which a pipe may lack. The attributes may be set from any thread."""

    def __init__(self, recording: Recording, start: int, stop: int | None, settings: Settings) -> None:
        self.recording, self.start, self.stop = recording, start, stop
        self.speed, self.loops, self.paused = 1.0, False, False
        self.position = start  # the next sample
        self.has_ended = False
        self.failure = ""
        self.frames = FrameQueue()
        self.worker = Worker(settings, self._publish, None)
        self.worker.supervisor.open()
        self._target: int | None = start
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="afterglow player", daemon=True)

    @property
    def can_seek(self) -> bool:
        return self.recording.samples is not None

    def seek(self, sample: int) -> None:
        if self.can_seek and self.stop is not None:
            with self._lock:
                self._target = self.position = min(max(self.start, sample), self.stop)
                self.has_ended = False

    def open(self) -> None:
        self.worker.start()
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self.worker.stop()

    def _publish(self) -> None:
        self.frames.put(display_update(self.worker.supervisor, self.failure))

    def _run(self) -> None:
        began = 0.0
        while not self._closed.is_set():
            with self._lock:
                target, self._target = self._target, None
            if target is not None:
                began = time.monotonic()
                try:
                    self._play_from(target)
                except ValueError as error:  # the file has changed or gone
                    self.failure, self.loops = str(error), False
                self.worker.end_stream()
                with self._lock:
                    self.has_ended = self._target is None
            elif self.loops and not self.paused and time.monotonic() - began > _LEAST_LOOP_SECONDS:
                self.seek(self.start)
            self._closed.wait(_TICK_SECONDS)

    def _play_from(self, target: int) -> None:
        rate, worker = self.recording.sample_rate, self.worker
        first = max(self.start, target - min(_MOST_LEAD_IN, round(worker.settings.waterfall_span * rate)))
        worker.reset(first)
        worker.hold_trigger((target - first) / rate)
        due, tuning = time.monotonic(), None
        for sample, block in self.recording.blocks(first, self.stop):
            if tuning is not (tuning := self.recording.tuning_of(sample)):
                worker.change(center_frequency=tuning.center)
                worker.skip(0, self.recording.utc_at(sample))
            while len(block) and not self._is_interrupted:
                if sample < target:
                    count, due = worker.take(block[: target - sample]), time.monotonic()
                elif self.paused:
                    self._closed.wait(_TICK_SECONDS)
                    count, due = 0, time.monotonic()
                else:
                    count = worker.take(block[: max(1, round(rate * self.speed * _TICK_SECONDS))])
                    due = max(due, time.monotonic() - _MOST_LAG) + count / rate / self.speed
                    self._closed.wait(due - time.monotonic())
                sample, block = sample + count, block[count:]
                with self._lock:
                    self.position = self.position if self._is_interrupted else max(sample, target)
            if self._is_interrupted:
                return

    @property
    def _is_interrupted(self) -> bool:
        return self._target is not None or self._closed.is_set()
