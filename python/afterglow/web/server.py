"""The web server's thread. It takes connections, and gives each a limited time to be answered or let in."""

import asyncio
import logging
import socket
import ssl
import threading
from collections.abc import Callable
from http import HTTPStatus

from aiohttp import web

from ..remote.listener import Listener
from ..remote.sockets import set_up_accepted
from . import limits
from .access import Access
from .connection import PageConnection
from .limits import Allowance, MeteredProtocol, RationedSelector
from .site import Site

# aiohttp quotes a request that it cannot parse, token and all. So it gets a logger that leads nowhere.
_NO_LOG = logging.Logger("unheard")
_NO_LOG.disabled = True


class HttpServer:
    """Serves the site on a thread of its own, and hands over each WebSocket that is let in."""

    def __init__(
        self,
        listener: Listener,
        tls: ssl.SSLContext | None,
        access: Access,
        on_connection: Callable[[PageConnection], None],
        wake_service: Callable[[], None],
    ) -> None:
        """Both callbacks are called on its thread. Raises OSError or RuntimeError if it cannot start."""
        self._listener = listener
        self._tls = tls
        self._site = Site(access, self._run_socket)
        self._on_connection = on_connection
        self._wake_service = wake_service
        # An ordered set, oldest first, with the task of `_attend` for each unanswered connection.
        self._waiting: dict[asyncio.Task[None], None] = {}
        self._connection_allowance = Allowance(limits.CONNECTION_BURST, limits.CONNECTION_RATE)
        self._is_closing = asyncio.Event()
        self._loop = asyncio.SelectorEventLoop(RationedSelector())
        self._thread = threading.Thread(target=self._run, name="afterglow web", daemon=True)
        try:
            self._thread.start()
        except RuntimeError:
            self._loop.close()
            raise

    def close(self) -> None:
        """Ends all connections. The listener is its owner's to close."""
        self._loop.call_soon_threadsafe(self._is_closing.set)
        self._thread.join()

    def _run(self) -> None:
        try:
            self._loop.run_until_complete(self._serve())
        finally:
            self._loop.close()

    async def _serve(self) -> None:
        self._new_protocol = web.Server(self._site.answer, access_log=None, logger=_NO_LOG, lingering_time=0)
        self._listen()
        await self._is_closing.wait()
        self._loop.remove_reader(self._listener.descriptor)
        await asyncio.sleep(0)  # so that every task has begun, and closes its socket when it is cancelled
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _listen(self) -> None:
        if not self._is_closing.is_set():
            self._loop.add_reader(self._listener.descriptor, self._accept)

    def _accept(self) -> None:
        """Takes one connection. If they come too fast, it stops listening for a while after that one."""
        overdrawn = self._connection_allowance.take(1)
        if overdrawn:  # which also keeps a connection that cannot be taken from making a busy loop
            self._loop.remove_reader(self._listener.descriptor)
            self._loop.call_later(overdrawn / limits.CONNECTION_RATE, self._listen)
        try:
            peer, _ = self._listener.accept()
        except OSError:  # the peer has gone already, or there are no descriptors left
            return
        if len(self._waiting) >= limits.MAX_WAITING:
            oldest = next(iter(self._waiting))
            del self._waiting[oldest]
            oldest.cancel()
        task = self._loop.create_task(self._attend(peer))
        self._waiting[task] = None
        task.add_done_callback(lambda _: self._waiting.pop(task, None))

    async def _attend(self, peer: socket.socket) -> None:
        """Waits until a connection has been answered or has become a WebSocket, and refuses it if that takes long."""
        protocol = MeteredProtocol(self._new_protocol())

        async def settle() -> None:
            set_up_accepted(peer)
            await self._loop.connect_accepted_socket(lambda: protocol, peer, ssl=self._tls)
            await protocol.is_settled.wait()

        try:
            await asyncio.wait_for(settle(), limits.REQUEST_SECONDS)
        except asyncio.TimeoutError:
            protocol.refuse(HTTPStatus.REQUEST_TIMEOUT, f"A request may take at most {limits.REQUEST_SECONDS:g} s.")
        except asyncio.CancelledError:  # by `_accept`, to make room, or because the server is closing
            protocol.refuse(HTTPStatus.SERVICE_UNAVAILABLE, f"At most {limits.MAX_WAITING} connections may be waiting.")
        except OSError:  # such as plain HTTP where TLS is spoken
            peer.close()

    async def _run_socket(self, request: web.BaseRequest, web_socket: web.WebSocketResponse) -> None:
        """Hands over a WebSocket that has been let in, and runs it until it ends."""
        transport = request.transport
        if not transport:  # the peer has gone already
            return
        transport.get_protocol().admit_socket()
        connection = PageConnection(web_socket, self._wake_service)
        self._on_connection(connection)
        try:
            await connection.run()
        finally:
            transport.abort()  # since a closing handshake would wait for a peer that may be dead
