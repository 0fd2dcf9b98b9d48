"""The answers to HTTP requests: the page's own files, and its WebSocket. There is nothing else."""

import gzip
from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web

from ..remote.budget import QUESTION_BYTES
from .access import Access

_FOLDER = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_SOCKET_PATH = "/socket"
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",  # so no text can become markup, even by a mistake of the page's
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Server": "afterglow",
}
_NO_TOKEN = "This page needs its token. Open the link that the sensor printed when it started, which ends in ?token=…"
_WRONG_TOKEN = "That is not this sensor's token. It has a new one each time it starts, unless AFTERGLOW_TOKEN is set."
_WRONG_HOST = "This sensor does not go by that host name. Use its IP address, or start it with --web-name."
_WRONG_ORIGIN = "This request comes from another site. If that is your reverse proxy, give its name to --web-name."

SocketRunner = Callable[[web.BaseRequest, web.WebSocketResponse], Awaitable[None]]


def _response(status: int, body: bytes, content_type: str = "text/plain") -> web.Response:
    response = web.Response(status=status, body=body, content_type=content_type, charset="utf-8", headers=_HEADERS)
    response.force_close()  # with one request for each connection, no client can make requests pile up
    return response


def _is_secure(request: web.BaseRequest) -> bool:
    """Whether the browser speaks HTTPS, to this server or to a reverse proxy."""
    return request.secure or request.headers.get("X-Forwarded-Proto") == "https"


class Site:
    """Answers requests. The files are read once, so no request names a path on the disk."""

    def __init__(self, access: Access, run_socket: SocketRunner) -> None:
        """`run_socket` runs a WebSocket that has been let in, until it ends."""
        self._access = access
        self._run_socket = run_socket
        paths = [path for path in _FOLDER.iterdir() if path.suffix in _TYPES]
        self._files = {f"/{path.name}": (path.read_bytes(), _TYPES[path.suffix]) for path in paths}
        self._files["/"] = self._files.pop("/index.html")
        self._zipped = {name: gzip.compress(data) for name, (data, _) in self._files.items()}

    async def answer(self, request: web.BaseRequest) -> web.StreamResponse:
        refusal = self._refusal(request)
        if refusal is not None:
            return refusal
        if request.method not in ("GET", "HEAD"):
            response = _response(405, b"The page only looks.")
            response.headers["Allow"] = "GET, HEAD"
            return response
        if request.path == _SOCKET_PATH:
            return await self._socket(request)
        if request.path not in self._files:
            return _response(404, b"There is nothing at this address.")
        return self._file(request)

    def _refusal(self, request: web.BaseRequest) -> web.Response | None:
        """The response for a request that may not be answered, or None for one that may."""
        access = self._access
        host = request.headers.get("Host", "")
        origin = request.headers.get("Origin")
        if not access.is_our_host(host):
            return _response(403, _WRONG_HOST.encode())
        if origin is not None and not access.is_our_origin(origin, host, _is_secure(request)):
            return _response(403, _WRONG_ORIGIN.encode())
        if "token" in request.query:
            return None if access.is_token(request.query["token"]) else _response(403, _WRONG_TOKEN.encode())
        if not access.has_cookie(request.headers.get("Cookie", "")):
            return _response(403, _NO_TOKEN.encode())
        return None

    def _file(self, request: web.BaseRequest) -> web.Response:
        data, content_type = self._files[request.path]
        is_zipped = "gzip" in request.headers.get("Accept-Encoding", "")
        response = _response(200, self._zipped[request.path] if is_zipped else data, content_type)
        if is_zipped:
            response.headers["Content-Encoding"] = "gzip"
        # The token moves to a cookie. The page takes it out of its address itself, because a redirect would fail:
        # after a click on another site the browser would not send the cookie with it.
        if "token" in request.query:
            response.headers["Set-Cookie"] = self._access.cookie(request.headers["Host"], _is_secure(request))
        return response

    async def _socket(self, request: web.BaseRequest) -> web.StreamResponse:
        # Packets are deflated already. Pings are answered by `run_socket`, which does not wait for a stalled peer.
        socket = web.WebSocketResponse(max_msg_size=QUESTION_BYTES, compress=False, autoping=False)
        if not socket.can_prepare(request):
            return _response(400, b"This address takes a WebSocket.")
        await socket.prepare(request)
        await self._run_socket(request, socket)
        return socket
