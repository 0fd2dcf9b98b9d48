"""Who gets a real-time session's updates, and when."""

import math
import time
from collections.abc import Callable

from ..core.update import Parts, Update

Subscriber = Callable[[Update], None]

_SATURATED_LOAD = 0.8
_SATURATED_FRAME_RATE = 33.0  # while the analysis holds up the stream, it comes before a smooth picture


class Subscribers:
    """They are called on the worker's thread, and share one update with the parts that any of them needs."""

    def __init__(self) -> None:
        self._wishes: dict[Subscriber, tuple[Parts, bool]] = {}  # replaced and never changed, so it needs no lock

    def add(self, subscriber: Subscriber, parts: Parts = Parts.ALL, blocking: bool = False) -> None:
        """In "wait" mode, the stream waits for an update that is due to a `blocking` subscriber."""
        self._wishes = self._wishes | {subscriber: (parts, blocking)}

    def remove(self, subscriber: Subscriber) -> None:
        self._wishes = {other: wish for other, wish in self._wishes.items() if other != subscriber}

    @property
    def blocking(self) -> bool:
        return any(blocking for _, blocking in self._wishes.values())

    def publish(self, make_update: Callable[[Parts], Update]) -> None:
        wishes, wanted = self._wishes, Parts.NONE
        for parts, _ in wishes.values():
            wanted |= parts
        if wishes:
            update = make_update(wanted)
            for subscriber in wishes:
                subscriber(update)


class FrameClock:
    def __init__(self) -> None:
        self._ticked_at = self._idle_since = 0.0
        self._load = 0.0  # the share of about the last second in which the worker was busy

    def remaining(self, frame_rate: float) -> float:
        """Seconds until the next update is due."""
        return self._ticked_at + self._period(frame_rate) - time.monotonic()

    def tick(self, frame_rate: float) -> None:
        """An update that is a little late does not delay the next, or the rate would fall short."""
        self._ticked_at = time.monotonic() - min(max(0.0, -self.remaining(frame_rate)), self._period(frame_rate) / 2)

    def record_work(self, started: float) -> None:
        now = time.monotonic()
        self._load = min(1.0, self._load * math.exp(self._idle_since - now) + now - started)
        self._idle_since = now

    def _period(self, frame_rate: float) -> float:
        return 1 / (min(frame_rate, _SATURATED_FRAME_RATE) if self._load > _SATURATED_LOAD else frame_rate)
