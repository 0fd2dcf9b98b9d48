"""Works out the viewers' answers in turn, and only while there is room for them."""

import enum
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass


class Kind(enum.Enum):
    """Questions of one kind wait for each other, and not for those of another."""

    COMMAND = enum.auto()
    SMALL = enum.auto()
    LARGE = enum.auto()


@dataclass(eq=False, kw_only=True)
class Transfer:
    """A message on its way to a viewer."""

    data: bytes = b""
    sent: int = 0  # bytes
    advanced_at: float = 0.0  # when it was made, or last got further than ever
    _furthest: int = 0

    @property
    def is_due(self) -> bool:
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
    """A question with its answer. It stays until the viewer has that, so that a broken link goes on where it was."""

    kind: Kind
    request: bytes  # as it came, since parsed JSON can take 25 times as much; empty once its turn has come
    asked_at: float
    is_cancelled: bool = False


class Lane:
    """A thread that works out answers of one kind, one at a time. For the service's thread alone."""

    def __init__(self, on_done: Callable[[object], None]) -> None:
        self._thread = ThreadPoolExecutor(1, "afterglow answers")
        self._on_done = on_done
        self._work: tuple[Question, Future[bytes]] | None = None

    @property
    def is_free(self) -> bool:
        return self._work is None

    def start(self, question: Question, answer: Callable[[bytes], bytes]) -> None:
        """`answer` is called with the question's request."""
        future = self._thread.submit(answer, question.request)
        question.request = b""
        self._work = question, future
        future.add_done_callback(self._on_done)

    def collect(self, now: float) -> None:
        """Gives a finished answer to its question."""
        if self._work and self._work[1].done():
            question, future = self._work
            question.data = future.result()
            question.sent = 0
            question.advanced_at = now
            self._work = None

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
