"""What keeps slow, many or endless HTTP clients from taking the sensor's time or memory."""

import asyncio
import selectors
import time
from http import HTTPStatus
from typing import Any, cast

CONNECTION_RATE = 50  # new ones a second, past a burst; others wait in the system's queue
CONNECTION_BURST = 500  # a browser takes about 30 to load the page
MAX_WAITING = 64  # connections whose request has not been answered; with one more, the oldest is refused
REQUEST_SECONDS = 10.0  # from a connection's start to the end of its answer
MAX_BYTES = 2**16  # of a request; a WebSocket may then send as many again each second

_CORE_SHARE = 0.25  # that the web server's thread may take
_BURST_SECONDS = 0.05  # of processor time, by which it may be ahead of that share


class Allowance:
    """A token bucket: `size` may be taken at once, and it fills again at `rate` a second."""

    def __init__(self, size: float, rate: float) -> None:
        self.rate = rate
        self._size = size
        self._left = size
        self._taken_at = time.monotonic()

    def take(self, amount: float) -> float:
        """Takes an amount in any case. Returns by how much that has overdrawn it, or 0."""
        now = time.monotonic()
        self._left = min(self._size, self._left + self.rate * (now - self._taken_at)) - amount
        self._taken_at = now
        return max(0, -self._left)


class RationedSelector(selectors.DefaultSelector):
    """Pauses an event loop that works for more than its share of the time. The analysis needs the GIL too."""

    def __init__(self) -> None:
        super().__init__()
        self._worked = 0.0  # the thread's processor time so far
        self._allowance = Allowance(_BURST_SECONDS, _CORE_SHARE)

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        worked = time.thread_time()
        overdrawn = self._allowance.take(worked - self._worked)
        self._worked = worked
        if overdrawn:
            time.sleep(overdrawn / _CORE_SHARE)
        return super().select(timeout)


class MeteredProtocol(asyncio.Protocol):
    """Counts a connection's bytes on their way to aiohttp, which would take any number, and can end the connection."""

    def __init__(self, inner: asyncio.Protocol) -> None:
        """`inner` is aiohttp's protocol, which gets every call."""
        self.is_settled = asyncio.Event()  # set once the connection has ended, or has become a WebSocket
        self._inner = inner
        self._transport: asyncio.Transport | None = None
        self._allowance = Allowance(MAX_BYTES, rate=0)  # which fills again only for a WebSocket

    def admit_socket(self) -> None:
        """Notes that the connection has become a WebSocket, which may stay and go on sending."""
        self._allowance.rate = MAX_BYTES
        self.is_settled.set()

    def refuse(self, status: HTTPStatus, reason: str) -> None:
        """Ends the connection at once. One that still speaks HTTP is told why."""
        if not self._transport or self._transport.is_closing():
            return
        if not self.is_settled.is_set():
            head = f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: text/plain\r\nConnection: close"
            self._transport.write(f"{head}\r\nContent-Length: {len(reason)}\r\n\r\n{reason}".encode())
        self._transport.abort()

    def data_received(self, data: bytes) -> None:
        if self._allowance.take(len(data)):
            self.refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A request may have at most {MAX_BYTES:,} bytes.")
        else:
            self._inner.data_received(data)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._inner.connection_made(transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_settled.set()
        self._inner.connection_lost(exc)

    def eof_received(self) -> Any:
        return self._inner.eof_received()

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()
