"""One peer's connection to a sensor. Its bytes are relayed to and from a ZeroMQ socket of its own."""

import socket
import time
from collections import deque
from contextlib import ExitStack, suppress
from typing import Any

import zmq

from . import sockets
from .budget import QUEUED_PACKETS
from .window import FrameWindow

_RELAY_BYTES = 2**16  # that wait here, in each direction
_MAX_WAITING_PACKETS = 16  # more are dropped. Only refusals, which are short, are sent while there is no room
_UNFINISHED_SECONDS = 2.0  # a window that stays full for so long is taken to hold a message that never ends


class Connection:
    """Relays one peer's bytes, and never blocks.

    The path is: `_peer` (the network), `_inner` (a private stream), `_socket` (ZeroMQ, which hands out messages).
    ZeroMQ does the handshake and the encryption. The relay is there so that a `FrameWindow` can limit what it holds.
    """

    def __init__(self, context: zmq.Context, peer: socket.socket, origin: str, secret_key: bytes | None) -> None:
        """Takes `peer` over, and closes it if OSError or ZMQError is raised. `origin` names the peer in the log."""
        with ExitStack() as stack:
            self._peer = stack.enter_context(peer)
            sockets.set_up_accepted(peer)
            self._socket = stack.enter_context(sockets.serving(context, origin, secret_key))
            self._inner = stack.enter_context(sockets.private_stream(self._socket))
            self.close = stack.pop_all().close
        self.origin = origin
        self.has_ended = False
        self._sources = self._peer.fileno(), self._inner.fileno(), self._socket  # as a poll names them
        self._window = FrameWindow(is_encrypted=secret_key is not None)
        self._moved_at = time.monotonic()  # when the window last had room
        self._is_peer_done = False  # whether it will send no more
        self._unchecked = bytearray()  # from the peer, and not yet through the window
        self._incoming = bytearray()  # through the window, for ZeroMQ
        self._outgoing = bytearray()  # from ZeroMQ, for the peer
        self._packets: deque[bytes] = deque()  # that ZeroMQ had no room for

    @property
    def has_room(self) -> bool:
        return not self._packets

    def send(self, packet: bytes) -> bool:
        """Queues a packet for the peer, or drops it if too many wait. Returns whether there is room for another."""
        if len(self._packets) < _MAX_WAITING_PACKETS:
            self._packets.append(packet)
        self._hand_over_packets()
        return self.has_room

    def register(self, poller: zmq.Poller) -> None:
        """Registers its three sockets with a poller, each for the events that it can act on now."""
        poller.register(self._peer.fileno(), _events(self._can_read_peer, bool(self._outgoing)))
        poller.register(self._inner.fileno(), _events(not self._outgoing, bool(self._incoming)))
        poller.register(self._socket, _events(True, bool(self._packets)))

    def exchange(self, ready: dict[Any, int]) -> list[list[bytes]]:
        """Moves bytes both ways after a poll, and returns the frames of each whole message that has come.

        Raises ValueError if the peer sends too much.
        """
        if ready.keys().isdisjoint(self._sources) and not self._window.is_full:
            return []
        self._relay_outgoing(self._inner.fileno() in ready)
        messages = self._take_messages() if self._socket in ready or self.has_ended else []
        was_full = self._window.is_full
        self._relay_incoming(self._peer.fileno() in ready)
        self._hand_over_packets()
        now = time.monotonic()
        if messages or not (was_full and self._window.is_full):
            self._moved_at = now
        elif now > self._moved_at + _UNFINISHED_SECONDS:
            raise ValueError("a request must be one frame")
        return messages

    @property
    def _can_read_peer(self) -> bool:
        return not self._is_peer_done and len(self._unchecked) + len(self._incoming) < _RELAY_BYTES

    def _take_messages(self) -> list[list[bytes]]:
        messages = []
        with suppress(zmq.Again):
            while True:
                frames = self._socket.recv_multipart(zmq.NOBLOCK)
                for frame in frames:
                    self._window.release(frame)
                messages.append(frames)
        return messages

    def _hand_over_packets(self) -> None:
        with suppress(zmq.Again):
            while self._packets:
                self._socket.send(self._packets[0], zmq.NOBLOCK)
                self._packets.popleft()

    def _relay_outgoing(self, is_ready: bool) -> None:
        """Moves bytes from ZeroMQ to the peer. `is_ready` says whether the poll reported the private stream."""
        _write(self._peer, self._outgoing)
        for _ in range(QUEUED_PACKETS):
            if self._outgoing or not is_ready:
                return
            self.has_ended = not _read(self._inner, self._outgoing)
            is_ready = len(self._outgoing) == _RELAY_BYTES  # so more is likely to wait
            _write(self._peer, self._outgoing)

    def _relay_incoming(self, is_ready: bool) -> None:
        """Moves bytes from the peer to ZeroMQ, as far as the window admits them.

        The end of the peer's stream is passed on too, so that ZeroMQ hands out its last requests and then ends.
        """
        if is_ready and self._can_read_peer:
            self._is_peer_done = not _read(self._peer, self._unchecked)
        admitted = self._window.admit(self._unchecked)
        self._incoming += self._unchecked[:admitted]
        del self._unchecked[:admitted]
        _write(self._inner, self._incoming)
        if self._is_peer_done and not (self._incoming or self._window.is_full):
            with suppress(OSError):
                self._inner.shutdown(socket.SHUT_WR)


def _events(reading: bool, writing: bool) -> int:
    return (zmq.POLLIN if reading else 0) | (zmq.POLLOUT if writing else 0)


def _read(source: socket.socket, buffer: bytearray) -> bool:
    """Appends what has come. Returns whether more may come."""
    try:
        data = source.recv(_RELAY_BYTES)
    except BlockingIOError:
        return True
    except OSError:
        return False
    buffer += data
    return bool(data)


def _write(target: socket.socket, buffer: bytearray) -> None:
    """Sends what it can, and removes that from the buffer. If the far end has gone, all is dropped; `_read` tells."""
    try:
        if buffer:
            del buffer[: target.send(buffer)]
    except BlockingIOError:
        pass
    except OSError:
        buffer.clear()
