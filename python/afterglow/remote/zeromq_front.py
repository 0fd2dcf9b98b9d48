"""The front of the keyword `serve`: it takes connections, checks keys, and hands out the requests that come."""

import time
from contextlib import ExitStack
from typing import Any

import zmq

from . import sockets
from .answers import Answers
from .connection import Connection
from .front import Receiver, Warnings
from .host import Host
from .listener import Listener
from .settings import Server

# A connection that cannot be taken, as for lack of descriptors, stays ready. This pause prevents a busy loop.
_RETRY_SECONDS = 0.02


class ZeroMQFront:
    """The `Front` for viewers that speak ZeroMQ."""

    def __init__(self, server: Server) -> None:
        """Starts listening. If it cannot, it raises ValueError and leaves nothing open."""
        self.connections: list[Connection] = []  # oldest first
        self._server = server
        self._warn = Warnings().add
        self._secret_key = sockets.secret_key_of(server)
        with ExitStack() as stack:
            self._listener = Listener(server.address)
            stack.callback(self._listener.close)
            try:
                self._context = zmq.Context()
                stack.callback(self._context.destroy, 0)
                self._gate = sockets.gate(self._context)  # on which ZeroMQ asks whether a viewer's key is allowed
                # Each connection is relayed to a socket like this. If none can be made, that is said now, and once.
                with sockets.serving(self._context, "a trial", self._secret_key) as trial:
                    sockets.private_stream(trial).close()
            except (OSError, zmq.ZMQError) as error:
                raise ValueError(f"cannot serve on {server.address}: {error}") from error
            self._close = stack.pop_all().close

    def answers_for(self, host: Host, input: int) -> Answers:
        return Answers(host, input, self._server.allow_control)

    def close(self) -> None:
        for connection in list(self.connections):
            self.drop(connection)
        self._close()

    def drop(self, connection: Connection) -> None:
        self.connections.remove(connection)
        connection.close()

    def register(self, poller: zmq.Poller) -> None:
        poller.register(self._listener.descriptor, zmq.POLLIN)
        poller.register(self._gate, zmq.POLLIN)
        for connection in self.connections:
            connection.register(poller)

    def exchange(self, ready: dict[Any, int], receive: Receiver) -> None:
        if self._gate in ready:
            refused_origin = sockets.admit(self._gate, self._server)
            if refused_origin:
                self._warn(f"refused a viewer at {refused_origin}: its key is not among those allowed")
        for connection in list(self.connections):
            try:
                messages = connection.exchange(ready)
            except ValueError as error:
                self._warn(f"dropped a connection from {connection.origin}: {error}")
                self.drop(connection)
                continue
            for frames in messages:
                receive(connection, frames)
            if connection.has_ended:
                self.drop(connection)
        if self._listener.descriptor in ready:
            self._accept()

    def _accept(self) -> None:
        try:
            peer, origin = self._listener.accept()
            self.connections.append(Connection(self._context, peer, origin, self._secret_key))
        except (BlockingIOError, ConnectionError):  # the peer has gone already
            pass
        except (OSError, zmq.ZMQError) as error:
            self._warn(f"could not take a viewer's connection: {error}")
            time.sleep(_RETRY_SECONDS)
