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
_ANY_PORT = "0"  # the endpoint for which the system chooses a free port, so that it is in nobody's way

_log = logging.getLogger(__name__)
# The entrances that still serve after their stream has ended. Each gives way to whoever wants its address.
_stopped: "weakref.WeakSet[Entrance]" = weakref.WeakSet()


class Serving:
    """The service of one session. It runs while it has a front, so all kinds of viewer share one budget."""

    def __init__(self, session: Served, outlasts_stream: bool) -> None:
        """If it `outlasts_stream`, as a sink's does, it goes on serving the last results once the stream has ended."""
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
            # A session that is dropped without being closed must not leave the service's thread behind.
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
    """The session's `Resource` for the keyword `serve` or `web`: it opens and closes the front that is asked for.

    The keyword's value, a *server*, has an `address`, and an `endpoint` that two servers cannot share.
    A sink's results stay after its stream has stopped, and so do its viewers, until another takes its address.
    """

    def __init__(self, serving: Serving, keyword: str, open_front: Callable[[Any], "Front"]) -> None:
        """`open_front` starts listening as a server says, or raises ValueError."""
        self._serving = serving
        self._keyword = keyword
        self._open_front = open_front
        self._front: Front | None = None
        self._front_server: Any = None  # for which that front was opened

    @property
    def _server(self) -> Any:
        """The server that is listening, or None. The whole service may have ended since the front was opened."""
        return self._front_server if self._front in self._serving.fronts else None

    @contextmanager
    def changing_to(self, settings: Settings) -> Iterator[None]:
        """Changes the front. Viewers stay until the new one listens, unless that needs their address.

        If the new one cannot listen, or the `with` block raises, the old one stays or is opened again.
        """
        server = getattr(settings, self._keyword, None)
        before = self._server
        if server == before:
            yield
            return
        if server and before and server.endpoint == before.endpoint and server.endpoint != _ANY_PORT:
            self._close_front()
        new_front = None
        try:
            new_front = self._open(server)
            yield
        except BaseException:
            if new_front:
                self._serving.remove(new_front)
            if not self._server:
                self._front = self._open(before)
            raise
        self._close_front()
        self._front = new_front
        self._front_server = server

    def resume(self, settings: Settings) -> None:
        """Listens again as the stream starts, if the front has gone meanwhile. A failure is only logged."""
        _stopped.discard(self)
        try:
            with self.changing_to(settings):
                pass
        except ValueError as error:
            _log.error("%s", error)

    def close(self) -> None:
        """Notes that the stream has ended. Unless the service outlasts that, it ends too."""
        if self._serving.outlasts_stream:
            _stopped.add(self)
        else:
            self._serving.end()

    def _close_front(self) -> None:
        if self._front and self._server:
            self._serving.remove(self._front)
        self._front = None

    def _open(self, server: Any) -> "Front | None":
        """Opens a front for a server, if there is one, and adds it to the service. Raises ValueError if it cannot."""
        if not server:
            return None
        for other in list(_stopped):
            if other._server and other._server.address == server.address and server.endpoint != _ANY_PORT:
                other._close_front()
        front = self._open_front(server)
        self._serving.add(front)
        return front


def open_zeromq_front(server: Server) -> "Front":
    from .zeromq_front import ZeroMQFront  # only now, since ZeroMQ takes a while to load

    return ZeroMQFront(server)
