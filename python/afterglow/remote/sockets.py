"""ZeroMQ's sockets, as either side sets them up."""

import errno
import os
import socket
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

import zmq
from zmq.utils import z85

from . import keys
from .messages import MAX_PACKET_BYTES, MAX_REQUEST_BYTES, PACKET
from .settings import Server

_CURVE_BYTES = 64  # which it adds to a message, at most
_QUEUED_REQUESTS, _QUEUED_PACKETS = 16, 256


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


def _socket(context: zmq.Context, kind: int, address: str, max_bytes: int) -> Any:
    made = context.socket(kind)
    made.linger, made.maxmsgsize, made.ipv6 = 0, max_bytes + _CURVE_BYTES, "[" in address
    made.tcp_keepalive, made.tcp_keepalive_idle, made.tcp_keepalive_intvl = 1, 60, 10
    return made


def listening(context: zmq.Context, server: Server) -> tuple[Any, Any]:
    """A socket for viewers, and the one on which ZeroMQ asks whether a key is allowed. Raises ValueError."""
    gate = context.socket(zmq.REP)
    gate.linger = 0
    gate.bind("inproc://zeromq.zap.01")  # first, since without it any key would do
    made = _socket(context, zmq.ROUTER, server.address, MAX_REQUEST_BYTES)
    made.rcvhwm, made.sndhwm = _QUEUED_REQUESTS, _QUEUED_PACKETS
    made.zap_domain = b"afterglow"  # which also shuts out ZeroMQ's first protocol, that a web page could imitate
    if server.key:
        if not [keys.public_key(path) for path in keys.key_files(server.viewers)]:
            places = ", ".join(map(str, server.viewers))
            raise ValueError(f"no viewer could connect: there is no {keys.PUBLIC} file in {places}")
        made.curve_secretkey, made.curve_server = keys.key_pair(Path(server.key))[1], True
    try:
        if server.address.startswith("ipc:///"):
            _check_free(server.address[6:])
        made.bind(server.address)
    except (zmq.ZMQError, OSError) as error:
        advice = "; give one of this computer's IP addresses, or * for all" * (error.errno == errno.ENODEV)
        cause = str(error.strerror).partition(" (addr=")[0]
        raise ValueError(f"cannot listen on {server.address}: {cause}{advice}") from error
    return made, gate


def _check_free(path: str) -> None:
    """ZeroMQ would remove whatever has that name."""
    if os.path.lexists(path):
        if not stat.S_ISSOCK(os.lstat(path).st_mode):
            raise OSError(0, "a file of that name exists")
        with socket.socket(socket.AF_UNIX) as probe:
            if not probe.connect_ex(path):
                raise OSError(0, "another program listens there")


def admit(gate: Any, server: Server) -> str:
    """Answers ZeroMQ's question. The keys are read each time, so no restart is needed. Returns whom it has refused."""
    version, number, _, address, _, mechanism, *credentials = gate.recv_multipart()
    allowed = set()
    for path in keys.key_files(server.viewers):
        with suppress(ValueError):
            allowed.add(keys.public_key(path))
    is_allowed = not server.key or (mechanism == b"CURVE" and z85.encode(credentials[0]) in allowed)
    gate.send_multipart([version, number, *((b"200", b"OK") if is_allowed else (b"400", b"Unknown key")), b"", b""])
    return "" if is_allowed else address.decode(errors="replace") or "this computer"


def connecting(context: zmq.Context, address: str, curve: tuple[bytes, bytes, bytes] | None) -> tuple[Any, Any]:
    """A socket for that sensor, and one that tells of its connection. `curve` is its two keys and the sensor's."""
    made = _socket(context, zmq.DEALER, address, PACKET.size + MAX_PACKET_BYTES)
    made.rcvhwm = _QUEUED_PACKETS
    if curve:
        made.curve_publickey, made.curve_secretkey, made.curve_serverkey = curve
    events = zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    monitor = made.get_monitor_socket(events, f"inproc://monitor-{os.urandom(8).hex()}")
    return made, monitor
