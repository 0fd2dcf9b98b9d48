"""The socket on which a sensor takes connections.

It is not ZeroMQ's, which would delete whatever has the name of an ipc address, and would take any number of peers.
"""

import errno
import os
import socket
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import zmq

_BACKLOG = 64  # connections
_LOCK_SECONDS = 1.0  # a sensor holds the lock for far less, so then it is some other program's
_LOCK_TRIES = 100


class Listener:
    """A listening socket, for TCP or for a path."""

    def __init__(self, address: str) -> None:
        """`address` has been checked. Raises ValueError, and then leaves nothing behind."""
        self._path = ""  # of the socket's file, if it has one
        try:
            if address.startswith("tcp://"):
                self._socket = _tcp_socket(address.removeprefix("tcp://"))
            elif address.startswith("ipc://@"):
                self._socket = _unix_socket("\0" + address.removeprefix("ipc://@"))
            else:
                self._path = address.removeprefix("ipc://")
                with _folder_locked(self._path):
                    _remove_if_stale(self._path)
                    self._socket = _unix_socket(self._path)
                    self._file = os.lstat(self._path)
        except (OSError, zmq.ZMQError) as error:
            raise ValueError(f"cannot listen on {address}: {_cause(error)}") from error
        self._socket.setblocking(False)
        self.descriptor = self._socket.fileno()

    @property
    def ip_address(self) -> str:
        """The IP address that it listens on, which is 0.0.0.0 or :: for all."""
        return str(self._socket.getsockname()[0])

    @property
    def port(self) -> int:
        """The TCP port, which the system has chosen if the address gave 0."""
        return int(self._socket.getsockname()[1])

    def accept(self) -> tuple[socket.socket, str]:
        """The next connection, and where it comes from. Raises OSError."""
        accepted, peer = self._socket.accept()
        return accepted, peer[0] if isinstance(peer, tuple) else "this computer"

    def close(self) -> None:
        """Removes the socket's file, unless something else has taken its name."""
        with suppress(OSError):
            if self._path and os.path.samestat(self._file, os.lstat(self._path)):
                os.unlink(self._path)
        self._socket.close()


def _cause(error: OSError | zmq.ZMQError) -> str:
    if not error.errno:
        return str(error)
    if error.errno in (errno.ENODEV, errno.EADDRNOTAVAIL):
        return f"{os.strerror(error.errno)}; give one of this computer's IP addresses, or * for all"
    return os.strerror(error.errno) if error.errno > 0 else str(error.strerror)


def _tcp_socket(host_and_port: str) -> socket.socket:
    host, _, port = host_and_port.rpartition(":")
    found = socket.getaddrinfo(_ip_address(host), port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
    family, *_, place = found[0]
    is_dual = family == socket.AF_INET6 and socket.has_dualstack_ipv6()
    return socket.create_server(place, family=family, backlog=_BACKLOG, dualstack_ipv6=is_dual)


def _ip_address(host: str) -> str:
    """The IP address that a host in ZeroMQ's notation stands for, which may also be a network interface's name."""
    if host == "*":
        return "0.0.0.0"
    if host.startswith("[") or host.replace(".", "").isdigit():
        return host.strip("[]")
    with zmq.Context() as context, context.socket(zmq.PUSH) as probe:  # which can receive nothing
        probe.bind(f"tcp://{host}:*")
        return probe.getsockopt_string(zmq.LAST_ENDPOINT).removeprefix("tcp://").rpartition(":")[0]


def _unix_socket(name: str) -> socket.socket:
    """Returns a listening socket. The system refuses a name that is taken."""
    with ExitStack() as undo:
        made = undo.enter_context(socket.socket(socket.AF_UNIX))
        made.bind(name)
        made.listen(_BACKLOG)
        undo.pop_all()
    return made


@contextmanager
def _folder_locked(path: str) -> Iterator[None]:
    """Keeps two sensors that start at once apart. A socket that is bound and not yet listening would look stale."""
    if not hasattr(socket, "AF_UNIX"):
        raise OSError("this system has no ipc sockets")
    import fcntl  # which such a system lacks too

    with ExitStack() as stack:
        with suppress(OSError):  # some folders cannot be read, and some file systems have no locks
            folder = os.open(os.path.dirname(path), os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, folder)
            for _ in range(_LOCK_TRIES):
                with suppress(BlockingIOError):
                    fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(_LOCK_SECONDS / _LOCK_TRIES)
        yield


def _remove_if_stale(path: str) -> None:
    """Removes a socket that a killed program has left. Raises OSError if anything else has that name."""
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(os.lstat(path).st_mode):
        raise OSError("a file of that name exists")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        # Any other failure may come from a live socket: one that is busy, of another kind, or another user's.
        if probe.connect_ex(path) != errno.ECONNREFUSED:
            raise OSError("another program listens there")
    os.unlink(path)
