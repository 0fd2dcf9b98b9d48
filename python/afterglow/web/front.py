"""The front of the keyword `web`. It gives the service the WebSockets that the web server has let in."""

import ipaddress
import socket
import ssl
from collections import deque
from contextlib import ExitStack
from typing import Any
from urllib.parse import quote

import zmq

from ..remote.front import Receiver
from ..remote.host import Host
from ..remote.listener import Listener
from ..remote.sockets import Alarm
from .access import Access
from .answers import PageAnswers
from .connection import PageConnection
from .server import HttpServer
from .settings import WebServer, host_of


def _tls_context(server: WebServer) -> ssl.SSLContext | None:
    """The context for the server's certificate, if it has one. Raises ValueError if that cannot be used."""
    if not server.certificate:
        return None

    def refuse_password() -> str:  # or OpenSSL would ask on the terminal, where a service has nobody to answer
        raise ValueError(f"cannot use the certificate {server.certificate}: its key has a password")

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    files = " with the key ".join(str(path) for path in (server.certificate, server.certificate_key) if path)
    try:
        context.load_cert_chain(server.certificate, server.certificate_key, refuse_password)
    except ssl.SSLError as error:
        cause = "it takes a certificate and its own private key, both in PEM"
        raise ValueError(f"cannot use the certificate {files}: {cause}") from error
    except OSError as error:
        raise ValueError(f"cannot read the certificate {files}: {error.strerror}") from error
    return context


def site_in_link(server: WebServer, ip_address: str, port: int) -> str:
    """The printed link's scheme, host and port, for a server that listens there.

    The address that was given may be one that no browser knows, such as `eth0`. On a network the first name comes
    before it, since that is what a certificate is for. On loopback a name is a proxy's, whose path is not known.
    """
    scheme = "https" if server.certificate else "http"
    address = ipaddress.ip_address(ip_address)
    name = next(iter(server.names), None)
    if name and not address.is_loopback:
        if name.endswith(":443"):
            return f"https://{host_of(name)}"
        has_port = name != host_of(name)
        return f"{scheme}://{name}" if has_port else f"{scheme}://{name}:{port}"
    if address.is_unspecified:
        return f"{scheme}://{socket.gethostname()}:{port}"
    host = f"[{address}]" if address.version == 6 else str(address)
    return f"{scheme}://{host}:{port}"


class PageFront:
    """The `Front` for browsers. Its `link` opens the page, and holds the token."""

    def __init__(self, server: WebServer, token: str) -> None:
        """Starts listening. If it cannot, it raises ValueError and leaves nothing open."""
        self.connections: list[PageConnection] = []  # oldest first
        self._new_connections: deque[PageConnection] = deque()  # from the web server's thread
        tls = _tls_context(server)
        with ExitStack() as stack:
            listener = Listener(f"tcp://{server.address}")
            stack.callback(listener.close)
            try:
                self._alarm = Alarm()  # by which the web server's thread wakes the service's
                stack.callback(self._alarm.close)
                access = Access(token, server.names)
                http = HttpServer(listener, tls, access, self._add, self._alarm.ring)
                stack.callback(http.close)
            except (OSError, RuntimeError) as error:
                raise ValueError(f"cannot serve the page on {server.address}: {error}") from error
            self._close = stack.pop_all().close
        quoted_token = quote(token, safe="", errors="backslashreplace")
        self.link = f"{site_in_link(server, listener.ip_address, listener.port)}/?token={quoted_token}"

    def answers_for(self, host: Host, input: int) -> PageAnswers:
        return PageAnswers(host, input)

    def register(self, poller: zmq.Poller) -> None:
        poller.register(self._alarm.descriptor, zmq.POLLIN)

    def exchange(self, ready: dict[Any, int], receive: Receiver) -> None:
        if self._alarm.descriptor not in ready:
            return
        self._alarm.silence()
        while self._new_connections:
            self.connections.append(self._new_connections.popleft())
        for connection in list(self.connections):
            has_ended = connection.has_ended  # read first, so that its last requests are not left behind
            for _ in range(len(connection.requests)):
                receive(connection, [connection.requests.popleft()])
            if has_ended:
                self.connections.remove(connection)

    def drop(self, connection: PageConnection) -> None:
        self.connections.remove(connection)
        connection.drop()

    def close(self) -> None:
        self.connections.clear()
        self._close()

    def _add(self, connection: PageConnection) -> None:
        """Takes a new connection, on the web server's thread."""
        self._new_connections.append(connection)
        self._alarm.ring()
