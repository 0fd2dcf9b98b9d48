"""Starts and ends the service, and its fronts, as the keywords `serve` and `web` change."""

import logging
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..core.settings import Settings
from .host import Host, Served
from .settings import Server

if TYPE_CHECKING:
    from .front import Front
    from .service import Service

_LINGER_SECONDS = 2.0  # in which viewers get the last results

_log = logging.getLogger(__name__)
_stopped: "weakref.WeakSet[Entrance]" = weakref.WeakSet()  # whose stream has ended, while they still serve


class Serving:
    """The service of one session. It runs while it has a front, so all kinds of viewer share one budget."""

    def __init__(self, session: Served, outlasts_stream: bool) -> None:
        self.host = Host(session)
        self.outlasts_stream = outlasts_stream
        self.fronts: list[Front] = []
        self._session = weakref.ref(session)
        self._service: Service | None = None

    def add(self, front: "Front") -> None:
        """Serves the viewers of a further front. If it cannot, it closes the front and raises ValueError."""
        from .service import Service  # only now, since ZeroMQ takes a while to load

        if self._service:
            self._service.set_fronts([*self.fronts, front])
        else:
            self._service = Service(self.host, front)
            self._finalizer = weakref.finalize(self._session(), self._service.close)
        self.fronts.append(front)

    def remove(self, front: "Front") -> None:
        """Closes a front. The viewers of the others notice nothing."""
        if self.fronts == [front]:
            self.end()
        elif self._service:
            self.fronts.remove(front)
            self._service.set_fronts(self.fronts)

    def end(self) -> None:
        """Closes all fronts, once their viewers have the last results."""
        service = self._service
        if service:
            self._service = None
            self.fronts = []
            self._finalizer.detach()
            service.close(_LINGER_SECONDS)


class Entrance:
    """The front that one keyword asks for. The keyword's value, a *server*, has an `address` and an `endpoint`.

    A sink's results stay after its stream has stopped, and so do its viewers, until another takes its address.
    """

    def __init__(self, serving: Serving, keyword: str, open_front: Callable[[Any], "Front"]) -> None:
        """`open_front` starts listening as a server says, or raises ValueError."""
        self._serving = serving
        self._keyword = keyword
        self._open_front = open_front
        self._front: Front | None = None
        self._front_server: Any = None

    @property
    def _server(self) -> Any:
        """The server that is listening, or None."""
        return self._front_server if self._front in self._serving.fronts else None

    @contextmanager
    def changing_to(self, settings: Settings) -> Iterator[None]:
        """Changes the front. Viewers stay until the new one listens, unless that needs their address."""
        server = getattr(settings, self._keyword, None)
        before = self._server
        if server == before:
            yield
            return
        if server and before and server.endpoint == before.endpoint:
            self._end()
        new = None
        try:
            new = self._listening(server)
            yield
        except BaseException:
            if new:
                self._serving.remove(new)
            if not self._server:
                self._front = self._listening(before)
            raise
        self._end()
        self._front = new
        self._front_server = server

    def resume(self, settings: Settings) -> None:
        _stopped.discard(self)
        try:
            with self.changing_to(settings):
                pass
        except ValueError as error:
            _log.error("%s", error)

    def close(self) -> None:
        if self._serving.outlasts_stream:
            _stopped.add(self)
        else:
            self._serving.end()

    def _end(self) -> None:
        if self._front and self._server:
            self._serving.remove(self._front)
        self._front = None

    def _listening(self, server: Any) -> "Front | None":
        if not server:
            return None
        takes_any_port = server.endpoint == "0"
        for other in list(_stopped):
            if other._server and other._server.address == server.address and not takes_any_port:
                other._end()
        front = self._open_front(server)
        self._serving.add(front)
        return front


def open_zeromq_front(server: Server) -> "Front":
    from .zeromq_front import ZeroMQFront  # only now, since ZeroMQ takes a while to load

    return ZeroMQFront(server)
