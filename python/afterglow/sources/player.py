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

_TICK_SECONDS = 0.01  # of wall time per piece, which is less than a frame
_MAX_LAG = 0.2  # seconds; after a longer stall the playing goes on from now, and does not race to catch up
_MAX_LEAD_IN = 2**23  # samples before a seek's target, which fill the waterfall
_MIN_LOOP_SECONDS = 0.5  # so that a very short recording does not flicker


class Player:
    """Feeds a session on a thread of its own. Its attributes may be set from any thread."""

    def __init__(
        self,
        session: Session,
        blocks: Blocks,
        start: int = 0,
        stop: int | None = None,
        timeline: Timeline | None = None,
    ) -> None:
        """Plays the samples from `start` up to `stop`, which a pipe may lack. The `timeline`'s gaps take no time."""
        self.start = start
        self.stop = stop
        self.can_seek = stop is not None
        self.speed = 1.0
        self.loops = False
        self.paused = False
        self.position = start  # the next sample
        self.has_ended = False
        self.failure = ""
        self._session = session
        self._blocks = blocks
        self._timeline = timeline or Timeline([], 1)
        self._rate_check = RateCheck(session)
        self._target: int | None = start  # of a seek that is yet to be made
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="afterglow player", daemon=True)

    def seek(self, sample: int) -> None:
        if self.can_seek and self.stop is not None:
            with self._lock:
                self.position = min(max(self.start, sample), self.stop)
                self._target = self.position
                self.has_ended = False

    def time_of(self, sample: int) -> float:
        """Seconds of signal when the samples before that one have been played."""
        return self._timeline.end_of(sample) / self._session.settings.sample_rate

    def sample_at(self, seconds: float) -> int:
        return self._timeline.sample_at(max(0, round(seconds * self._session.settings.sample_rate)))

    def open(self) -> None:
        self._session.start()
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()
        self._session.stop()

    def _run(self) -> None:
        began = 0.0
        while not self._closed.is_set():
            with self._lock:
                target = self._target
                self._target = None
            if target is not None:
                began = time.monotonic()
                try:
                    self._play_from(target)
                except ValueError as error:  # the file has changed or gone
                    self.failure = str(error)
                    self.loops = False
                    self._session.apply(Remark(self.failure))
                self._session.finish()
                with self._lock:
                    self.has_ended = self._target is None
            elif self.loops and not self.paused and time.monotonic() - began > _MIN_LOOP_SECONDS:
                self.seek(self.start)
            self._closed.wait(_TICK_SECONDS)

    def _play_from(self, target: int) -> None:
        session = self._session
        rate = session.settings.sample_rate
        lead_in = min(_MAX_LEAD_IN, round(session.settings.waterfall_span * rate))
        sample = max(self.start, target - lead_in)
        first = self._timeline.position_of(sample)
        session.apply(Reset())
        session.feed(SampleBlock(position=first, settling=(self._timeline.position_of(target) - first) / rate))
        due = time.monotonic()  # when the next piece is
        idle_since = due
        for block in self._blocks(sample, self.stop):
            self._rate_check.count(len(block.samples), time.monotonic() - idle_since)
            session.feed(block.metadata)
            rest = block.samples
            while len(rest) and not self._is_interrupted:
                if sample < target:
                    count = session.feed(SampleBlock(rest[: target - sample]))
                    due = time.monotonic()
                elif self.paused:
                    self._closed.wait(_TICK_SECONDS)
                    count = 0
                    due = time.monotonic()
                else:
                    count = session.feed(SampleBlock(rest[: max(1, round(rate * self.speed * _TICK_SECONDS))]))
                    due = max(due, time.monotonic() - _MAX_LAG) + count / rate / self.speed
                    self._closed.wait(due - time.monotonic())
                sample += count
                rest = rest[count:]
                with self._lock:
                    if not self._is_interrupted:
                        self.position = max(sample, target)
            if self._is_interrupted:
                return
            idle_since = time.monotonic()

    @property
    def _is_interrupted(self) -> bool:
        return self._target is not None or self._closed.is_set()
