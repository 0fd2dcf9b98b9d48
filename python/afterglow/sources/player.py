"""Plays a recording or the demo scene to a session, in real time. A seek lands on the very sample."""

import threading
import time
from collections.abc import Callable, Iterator

from ..core.commands import Remark, Reset
from ..core.samples import SampleBlock
from ..runtime.rate_check import RateCheck
from ..runtime.session import Session
from .timeline import Timeline

Blocks = Callable[[int, int | None], Iterator[SampleBlock]]  # from one sample up to another

_TICK_SECONDS = 0.01  # of wall time per piece
_MAX_LAG = 0.2  # seconds; after a longer stall the playing goes on from now, and does not race to catch up
_MAX_LEAD_IN = 2**23  # samples before a seek's target, which fill the waterfall
_MIN_LOOP_SECONDS = 0.5


class Player:
    """The attributes may be set from any thread."""

    def __init__(self, session: Session, blocks: Blocks, start: int = 0, stop: int | None = None) -> None:
        """It plays the samples from `start` up to `stop`. A pipe may lack that, and never `can_seek`."""
        self.timeline = Timeline([], 1)  # a recording's, whose gaps take no time to play
        self.start, self.stop, self.can_seek = start, stop, stop is not None
        self.speed, self.loops, self.paused = 1.0, False, False
        self.position = start  # the next sample
        self.has_ended = False
        self.failure = ""
        self._session, self._blocks, self._rate_check = session, blocks, RateCheck(session)
        self._target: int | None = start
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="afterglow player", daemon=True)

    def seek(self, sample: int) -> None:
        if self.can_seek and self.stop is not None:
            with self._lock:
                self._target = self.position = min(max(self.start, sample), self.stop)
                self.has_ended = False

    def open(self) -> None:
        self._session.start()
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._session.stop()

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
                    self._session.apply(Remark(self.failure))
                self._session.finish()
                with self._lock:
                    self.has_ended = self._target is None
            elif self.loops and not self.paused and time.monotonic() - began > _MIN_LOOP_SECONDS:
                self.seek(self.start)
            self._closed.wait(_TICK_SECONDS)

    def _play_from(self, target: int) -> None:
        rate, session = self._session.settings.sample_rate, self._session
        sample = max(self.start, target - min(_MAX_LEAD_IN, round(session.settings.waterfall_span * rate)))
        first, aim = map(self.timeline.position_of, (sample, target))
        session.apply(Reset())
        session.feed(SampleBlock(position=first, settling=(aim - first) / rate))
        due = idle_since = time.monotonic()
        for block in self._blocks(sample, self.stop):
            self._rate_check.count(len(block.samples), time.monotonic() - idle_since)
            session.feed(block.metadata)
            rest = block.samples
            while len(rest) and not self._is_interrupted:
                if sample < target:
                    count, due = session.feed(SampleBlock(rest[: target - sample])), time.monotonic()
                elif self.paused:
                    self._closed.wait(_TICK_SECONDS)
                    count, due = 0, time.monotonic()
                else:
                    count = session.feed(SampleBlock(rest[: max(1, round(rate * self.speed * _TICK_SECONDS))]))
                    due = max(due, time.monotonic() - _MAX_LAG) + count / rate / self.speed
                    self._closed.wait(due - time.monotonic())
                sample, rest = sample + count, rest[count:]
                with self._lock:
                    self.position = self.position if self._is_interrupted else max(sample, target)
            if self._is_interrupted:
                return
            idle_since = time.monotonic()

    @property
    def _is_interrupted(self) -> bool:
        return self._target is not None or self._closed.is_set()
