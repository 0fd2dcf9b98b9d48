"""What keeps slow, many or endless HTTP clients from taking the sensor's time or memory."""

import asyncio
import selectors
import time
from http import HTTPStatus
from typing import Any, cast

MAX_WAITING = 64  # connections whose request has not been answered; with one more, the oldest is refused
REQUEST_SECONDS = 10.0  # from a connection's start to the end of its answer
MAX_BYTES = 2**16  # of a request; a WebSocket may then send as many again each second

_CORE_SHARE = 0.25  # that the web server's thread may take
_BURST_SECONDS = 0.2  # by which it may be ahead of that share


class RationedSelector(selectors.DefaultSelector):
    """Pauses an event loop that works for more than its share of the time. The analysis needs the GIL too."""

    def __init__(self) -> None:
        super().__init__()
        self._worked = 0.0  # the thread's processor time so far
        self._earned_at = 0.0  # when its share will have paid for that

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        now = time.monotonic()
        worked = time.thread_time()
        self._earned_at = max(self._earned_at, now - _BURST_SECONDS) + (worked - self._worked) / _CORE_SHARE
        self._worked = worked
        if self._earned_at > now:
            time.sleep(self._earned_at - now)
        return super().select(timeout)


class Meter(asyncio.Protocol):
    """Stands between a connection and aiohttp, which would take any number of bytes and wait for ever."""

    def __init__(self, inner: asyncio.Protocol) -> None:
        self.is_settled = asyncio.Event()  # set once the connection has ended, or has become a WebSocket
        self._inner = inner
        self._transport: asyncio.Transport | None = None
        self._room = float(MAX_BYTES)  # bytes that may still come
        self._counted_at = 0.0

    def admit_socket(self) -> None:
        """Notes that the connection has become a WebSocket, which may stay and go on sending."""
        self._counted_at = time.monotonic()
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
        if self.is_settled.is_set():
            now = time.monotonic()
            self._room = min(MAX_BYTES, self._room + MAX_BYTES * (now - self._counted_at))
            self._counted_at = now
        self._room -= len(data)
        if self._room < 0:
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
