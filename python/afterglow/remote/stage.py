"""Starts and ends the service as the keyword `serve` changes."""

import logging
import weakref
from typing import TYPE_CHECKING

from ..core.settings import Settings
from ..core.stage import Stage
from .host import Host, Served
from .settings import Server, server_of

if TYPE_CHECKING:
    from .service import Service

_LINGER_SECONDS = 2.0

_log = logging.getLogger(__name__)
_stopped: "weakref.WeakSet[ServeStage]" = weakref.WeakSet()  # whose stream has ended, while they still serve


class ServeStage(Stage):
    """A sink's results stay after its stream has stopped, and so do its viewers, until another takes its address."""

    def __init__(self, session: Served, outlasts_stream: bool) -> None:
        self.host, self._outlasts_stream = Host(session), outlasts_stream
        self._session = weakref.ref(session)
        self._service: Service | None = None

    def open(self, settings: Settings) -> None:
        if (server := server_of(settings)) == (before := self._service.server if self._service else None):
            return
        self.end()
        try:
            self._begin(server)
        except ValueError:
            self._begin(before)
            raise

    def resume(self, settings: Settings) -> None:
        _stopped.discard(self)
        try:
            self.open(settings)
        except ValueError as error:
            _log.error("%s", error)

    def close(self) -> None:
        _stopped.add(self) if self._outlasts_stream else self.end()

    def end(self) -> None:
        if service := self._service:
            self._service = None
            self._finalizer.detach()
            service.close(_LINGER_SECONDS)

    def _begin(self, server: Server | None) -> None:
        if not server:
            return
        from .service import Service  # only now, since ZeroMQ takes a while to load

        for other in list(_stopped):
            if other._service and other._service.server.address == server.address:
                other.end()
        self._service = Service(self.host, server)
        self._finalizer = weakref.finalize(self._session(), self._service.close)
