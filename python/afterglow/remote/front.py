"""A sensor's side of the network: it takes connections, checks keys, and hands out the requests that come."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import zmq

from . import sockets
from .connection import Connection
from .listener import Listener
from .settings import Server

# A connection that cannot be taken, as for lack of descriptors, stays ready. This pause prevents a busy loop.
_RETRY_SECONDS = 0.02


class Front:
    """A sensor's listener and its connections. Only the service's thread may use it, but any may ring `alarm`."""

    def __init__(self, server: Server, warn: Callable[[str], None]) -> None:
        """Starts listening. If it cannot, it raises ValueError and leaves nothing open."""
        self.connections: list[Connection] = []  # oldest first
        self._server = server
        self._warn = warn
        self._secret_key = sockets.secret_key_of(server)
        with ExitStack() as stack:
            self._listener = Listener(server.address)
            stack.callback(self._listener.close)
            try:
                self._context = zmq.Context()
                stack.callback(self._context.destroy, 0)
                self._gate = sockets.gate(self._context)  # on which ZeroMQ asks whether a viewer's key is allowed
                self.alarm = sockets.Alarm()  # which ends a `wait` early
                stack.callback(self.alarm.close)
                with sockets.serving(self._context, "a trial", self._secret_key) as trial:
                    sockets.private_stream(trial).close()  # so that it fails now, and not for every viewer
            except (OSError, zmq.ZMQError) as error:
                raise ValueError(f"cannot serve on {server.address}: {error}") from error
            self._close = stack.pop_all().close

    def close(self) -> None:
        for connection in list(self.connections):
            self.drop(connection)
        self._close()

    def drop(self, connection: Connection) -> None:
        self.connections.remove(connection)
        connection.close()

    def wait(self, seconds: float) -> dict[Any, int]:
        """Waits for any socket or for the alarm. Returns what is ready, for `exchange`."""
        poller = zmq.Poller()
        for source in (self._listener.descriptor, self._gate, self.alarm.descriptor):
            poller.register(source, zmq.POLLIN)
        for connection in self.connections:
            connection.register(poller)
        return dict(poller.poll(math.ceil(1000 * max(0, seconds))))

    def exchange(self, ready: dict[Any, int], receive: Callable[[Connection, list[bytes]], None]) -> None:
        """Moves bytes, and calls `receive` with the frames of each message."""
        if self.alarm.descriptor in ready:
            self.alarm.silence()
        if self._gate in ready:
            refused = sockets.admit(self._gate, self._server)
            if refused:
                self._warn(f"refused a viewer at {refused}: its key is not among those allowed")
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
