"""Viewers' questions, their answers on the way back, and the threads that work the answers out."""

import enum
import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

_LOAD_SECONDS = 30.0  # the time constant of a load, so that some seconds of hard work cost nobody a wait


class Kind(enum.Enum):
    """Questions of one kind wait for each other, and not for those of another."""

    COMMAND = enum.auto()
    SMALL = enum.auto()  # by the size that the answer may have; see `budget.LARGE_FROM_BYTES`
    LARGE = enum.auto()


@dataclass(eq=False, kw_only=True)
class Transfer:
    """A message on its way to a viewer."""

    data: bytes = b""
    sent: int = 0  # bytes; it is set back when a viewer asks for the rest again
    advanced_at: float = 0.0  # when the data was made, or `sent` last passed `_furthest`
    _furthest: int = 0  # the most that `sent` has been, so that sending a part again is no progress

    @property
    def is_due(self) -> bool:
        """Whether some bytes are still to be sent."""
        return self.sent < len(self.data)

    def take(self, size: int, now: float) -> bytes:
        """The next bytes to send."""
        part = self.data[self.sent : self.sent + size]
        self.sent += len(part)
        if self.sent > self._furthest:
            self._furthest = self.sent
            self.advanced_at = now
        return part


@dataclass(eq=False, kw_only=True)
class Question(Transfer):
    """A question, whose `data` is its answer. It is kept until the viewer has that, so a broken link can resume."""

    kind: Kind
    request: bytes  # as it came, since parsed JSON can take 25 times as much; empty once its turn has come
    asked_at: float
    is_cancelled: bool = False


class Load:
    """The share of the recent time that went into working out answers."""

    def __init__(self) -> None:
        self._share = 0.0
        self._added_at = 0.0

    def add(self, seconds: float, now: float) -> None:
        """Counts work that has just ended."""
        self._share = self.share(now) + 1 - math.exp(-seconds / _LOAD_SECONDS)
        self._added_at = now

    def share(self, now: float) -> float:
        return self._share * math.exp((self._added_at - now) / _LOAD_SECONDS)


class Lane:
    """A thread that works out answers of one kind, one at a time. Only the service's thread may call its methods."""

    def __init__(self, on_done: Callable[[object], None]) -> None:
        self._thread = ThreadPoolExecutor(1, "afterglow answers")
        self._on_done = on_done
        self._work: tuple[Question, Future[bytes]] | None = None
        self._loads: Sequence[Load] = ()  # to which that work is added
        self._started_at = 0.0

    @property
    def is_free(self) -> bool:
        return self._work is None

    def start(self, question: Question, answer: Callable[[bytes], bytes], loads: Sequence[Load], now: float) -> None:
        """Calls `answer` with the question's request, in the lane's thread. The lane must be free."""
        future = self._thread.submit(answer, question.request)
        question.request = b""
        self._work = question, future
        self._loads = loads
        self._started_at = now
        future.add_done_callback(self._on_done)

    def collect(self, now: float) -> None:
        """Gives a finished answer to its question."""
        if self._work and self._work[1].done():
            question, future = self._work
            question.data = future.result()
            question.sent = 0
            question.advanced_at = now
            for load in self._loads:
                load.add(now - self._started_at, now)
            self._work = None

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
