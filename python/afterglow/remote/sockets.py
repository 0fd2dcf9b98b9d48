"""ZeroMQ's sockets, as either side sets them up."""

import os
import socket
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import zmq
from zmq.utils import z85

from . import keys
from .budget import QUEUED_PACKETS
from .messages import MAX_PACKET_BYTES, MAX_REQUEST_BYTES, PACKET
from .settings import Server

_CURVE_BYTES = 64  # which it adds to a message, at most
_RECEIVED_PACKETS = 256  # that wait in a viewer
_SYSTEM_BYTES = 2**17  # of a connection, in the system's buffers: requests, and packets that are not on their way yet
_KEEPALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPINTVL": 10}  # seconds
_MAX_FOLDER_BYTES = 80  # so that a socket's path in it fits in the system's 104 or 108


class Alarm:
    """Wakes a thread that polls, from any other."""

    def __init__(self) -> None:
        self._receiver, self._sender = socket.socketpair()
        self._receiver.setblocking(False)
        self._sender.setblocking(False)
        self.descriptor = self._receiver.fileno()

    def ring(self, *_: object) -> None:
        with suppress(OSError):  # it is ringing already, or closed
            self._sender.send(b"!")

    def silence(self) -> None:
        with suppress(BlockingIOError):
            self._receiver.recv(4096)

    def close(self) -> None:
        self._receiver.close()
        self._sender.close()


def _dealer(context: zmq.Context, max_bytes: int) -> Any:
    made = context.socket(zmq.DEALER)
    made.linger = 0
    made.maxmsgsize = max_bytes + _CURVE_BYTES
    return made


def secret_key_of(server: Server) -> bytes | None:
    """The sensor's secret key, if it has one. Raises ValueError if that or any viewer's key is bad."""
    if not server.key:
        return None
    if not [keys.public_key(path) for path in keys.key_files(server.viewers)]:
        places = ", ".join(map(str, server.viewers))
        raise ValueError(f"no viewer could connect: there is no {keys.PUBLIC} file in {places}")
    _, secret = keys.key_pair(Path(server.key))
    return secret


def gate(context: zmq.Context) -> Any:
    """The socket on which ZeroMQ asks whether a key is allowed. It must come first: without it any key would do."""
    made = context.socket(zmq.REP)
    made.linger = 0
    made.bind("inproc://zeromq.zap.01")
    return made


def admit(gate: Any, server: Server) -> str:
    """Answers ZeroMQ's question. The keys are read each time, so no restart is needed. Returns whom it has refused."""
    version, number, origin, _, _, mechanism, *credentials = gate.recv_multipart()
    allowed = set()
    for path in keys.key_files(server.viewers):
        with suppress(ValueError):
            allowed.add(keys.public_key(path))
    is_allowed = not server.key or (mechanism == b"CURVE" and z85.encode(credentials[0]) in allowed)
    gate.send_multipart([version, number, *((b"200", b"OK") if is_allowed else (b"400", b"Unknown key")), b"", b""])
    return "" if is_allowed else origin.decode()


def serving(context: zmq.Context, origin: str, secret_key: bytes | None) -> Any:
    """A sensor's socket for one connection, which comes from `origin`."""
    made = _dealer(context, MAX_REQUEST_BYTES)
    made.sndhwm = QUEUED_PACKETS
    # The gate is told the domain. Having one also shuts out ZeroMQ's first protocol, that a web page could imitate.
    made.zap_domain = origin.encode()
    if secret_key:
        made.curve_secretkey = secret_key
        made.curve_server = True
    return made


def private_stream(made: Any) -> socket.socket:
    """A plain connection to a ZeroMQ socket. Its address is gone on return, so nothing else can get in that way."""
    with ExitStack() as undo:
        if hasattr(socket, "AF_UNIX"):
            stream = undo.enter_context(socket.socket(socket.AF_UNIX))
            fits = len(os.fsencode(tempfile.gettempdir())) <= _MAX_FOLDER_BYTES
            with tempfile.TemporaryDirectory(dir=None if fits else "/tmp") as folder:
                made.bind(f"ipc://{folder}/s")
                stream.connect(f"{folder}/s")
        else:  # where the port stays open, though only on loopback and with the same check of keys
            port = made.bind_to_random_port("tcp://127.0.0.1")
            stream = undo.enter_context(socket.create_connection(("127.0.0.1", port)))
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        stream.setblocking(False)
        undo.pop_all()
    return stream


def set_up_accepted(peer: socket.socket) -> None:
    """Sets the options of a viewer's connection, as far as the system has them."""
    peer.setblocking(False)
    if peer.family not in (socket.AF_INET, socket.AF_INET6):
        return
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _SYSTEM_BYTES)
    for name, value in {"TCP_NODELAY": 1, "TCP_NOTSENT_LOWAT": _SYSTEM_BYTES, **_KEEPALIVE}.items():
        with suppress(AttributeError, OSError):
            peer.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def dialled(address: str) -> str:
    """The address for ZeroMQ. A name that has only IPv6 addresses is replaced by the first of them.

    ZeroMQ finds no such name with IPv6 off. With IPv6 on, it would never try IPv4 for a name that has both.
    """
    host, _, port = address.removeprefix("tcp://").rpartition(":")
    if not address.startswith("tcp://") or host.startswith("["):
        return address
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):  # ZeroMQ will not find it either, and keeps trying
        return address
    if any(family == socket.AF_INET for family, *_ in found):
        return address
    *_, place = found[0]
    numeric, _ = socket.getnameinfo(place, socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)
    return f"tcp://[{numeric}]:{port}"


def connecting(context: zmq.Context, address: str, curve: tuple[bytes, bytes, bytes] | None) -> tuple[Any, Any]:
    """A socket for that sensor, and one that tells of its connection. `curve` is its two keys and the sensor's."""
    made = _dealer(context, PACKET.size + MAX_PACKET_BYTES)
    made.ipv6 = "[" in address
    made.tcp_keepalive = 1
    made.tcp_keepalive_idle = _KEEPALIVE["TCP_KEEPIDLE"]
    made.tcp_keepalive_intvl = _KEEPALIVE["TCP_KEEPINTVL"]
    made.rcvhwm = _RECEIVED_PACKETS
    if curve:
        made.curve_publickey, made.curve_secretkey, made.curve_serverkey = curve
    events = zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    monitor = made.get_monitor_socket(events, f"inproc://monitor-{os.urandom(8).hex()}")
    return made, monitor
