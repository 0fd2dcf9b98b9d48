"""One browser's WebSocket. Requests and packets wait in queues between the web server's thread and the service's."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from aiohttp import WSMsgType, web

from ..remote.budget import QUEUED_PACKETS
from ..remote.messages import PACKET, REFUSALS

_SILENT_SECONDS = 60.0  # after which a connection is closed; a page sends something every second
_REFUSED_SECONDS = 1.0  # in which a peer can read its refusal, before a reset might discard that
_PONG_SECONDS = 1.0  # a peer that pings but takes nothing is dropped after so long


class PageConnection:
    """The `Peer` for a WebSocket.

    The web server's thread makes it and calls `run`. The other public names are for the service's thread.
    """

    def __init__(self, socket: web.WebSocketResponse, wake_service: Callable[[], None]) -> None:
        self.requests: deque[bytes] = deque()  # that the service has yet to take
        self.has_ended = False
        self._socket = socket
        self._wake_service = wake_service
        self._loop = asyncio.get_running_loop()
        self._packets: deque[bytes] = deque()  # of which the first is being written
        self._has_packets = asyncio.Event()
        self._is_dropped = asyncio.Event()

    @property
    def has_room(self) -> bool:
        return len(self._packets) < QUEUED_PACKETS

    def send(self, packet: bytes) -> bool:
        """Queues a packet, and returns whether there is room for another."""
        if len(self._packets) < QUEUED_PACKETS + 1:  # the last place is for a refusal, which is sent without room
            self._packets.append(packet)
            self._loop.call_soon_threadsafe(self._has_packets.set)
        return self.has_room

    def drop(self) -> None:
        self._loop.call_soon_threadsafe(self._is_dropped.set)

    async def run(self) -> None:
        """Reads and writes until either side has had enough."""
        tasks = [asyncio.ensure_future(work) for work in (self._read(), self._write(), self._is_dropped.wait())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            self.has_ended = True
            self._wake_service()

    async def _read(self) -> None:
        """Queues requests and answers pings, until the peer closes, falls silent or breaks the protocol."""
        with suppress(asyncio.TimeoutError, ConnectionError):
            while True:
                message = await self._socket.receive(_SILENT_SECONDS)
                if message.type is WSMsgType.PING:
                    await asyncio.wait_for(self._socket.pong(message.data), _PONG_SECONDS)
                elif message.type in (WSMsgType.TEXT, WSMsgType.BINARY):
                    self.requests.append(message.data.encode() if message.type is WSMsgType.TEXT else message.data)
                    self._wake_service()
                elif message.type is not WSMsgType.PONG:
                    return

    async def _write(self) -> None:
        """Writes packets as they come. A refusal is the last."""
        with suppress(ConnectionError):
            while True:
                await self._has_packets.wait()
                self._has_packets.clear()
                while self._packets:
                    await self._socket.send_bytes(self._packets[0])
                    _, stream, _, _ = PACKET.unpack_from(self._packets.popleft())
                    if stream == REFUSALS:
                        await asyncio.sleep(_REFUSED_SECONDS)
                        return
                    if len(self._packets) == QUEUED_PACKETS - 1:  # so there is room again
                        self._wake_service()
