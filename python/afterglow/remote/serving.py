"""Starts and ends the service as the keyword `serve` changes."""

import logging
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..core.settings import Settings
from .host import Host, Served
from .settings import Server, server_of

if TYPE_CHECKING:
    from .service import Service

_LINGER_SECONDS = 2.0  # in which viewers get the last results

_log = logging.getLogger(__name__)
_stopped: "weakref.WeakSet[Serving]" = weakref.WeakSet()  # whose stream has ended, while they still serve


class Serving:
    """The service of one session, if it has any.

    A sink's results stay after its stream has stopped, and so do its viewers, until another takes its address.
    """

    def __init__(self, session: Served, outlasts_stream: bool) -> None:
        self.host = Host(session)
        self._outlasts_stream = outlasts_stream
        self._session = weakref.ref(session)
        self._service: Service | None = None

    @contextmanager
    def changing_to(self, settings: Settings) -> Iterator[None]:
        """Changes the service. Viewers stay until the new one listens, unless that needs their address."""
        server = server_of(settings)
        before = self._service.server if self._service else None
        if server == before:
            yield
            return
        if server and before and _port_of(server.address) == _port_of(before.address):
            self.end()
        new = None
        try:
            new = self._listening(server)
            yield
        except BaseException:
            if new:
                new.close()
            if not self._service:
                self._keep(self._listening(before))
            raise
        self.end()
        self._keep(new)

    def resume(self, settings: Settings) -> None:
        _stopped.discard(self)
        try:
            with self.changing_to(settings):
                pass
        except ValueError as error:
            _log.error("%s", error)

    def close(self) -> None:
        if self._outlasts_stream:
            _stopped.add(self)
        else:
            self.end()

    def end(self) -> None:
        service = self._service
        if service:
            self._service = None
            self._finalizer.detach()
            service.close(_LINGER_SECONDS)

    def _listening(self, server: Server | None) -> "Service | None":
        if not server:
            return None
        from .service import Service  # only now, since ZeroMQ takes a while to load

        for other in list(_stopped):
            if other._service and other._service.server.address == server.address:
                other.end()
        return Service(self.host, server)

    def _keep(self, service: "Service | None") -> None:
        self._service = service
        if service:
            self._finalizer = weakref.finalize(self._session(), service.close)


def _port_of(address: str) -> str:
    """What two addresses cannot both listen on: a TCP port, or a path."""
    return address.rpartition(":")[2] if address.startswith("tcp://") else address
