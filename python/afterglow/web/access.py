"""Who may have the page: the checks of a request's token, its `Host` and its `Origin`."""

import hmac
import ipaddress
import socket
from collections.abc import Iterable

from .settings import host_of


def _bytes_of(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # a request may hold bytes that are not UTF-8


def _is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


class Access:
    """The rules for one page. Headers are given as they came."""

    def __init__(self, token: str, names: Iterable[str]) -> None:
        """`names` are what users have said that browsers call the sensor: HOST or HOST:PORT."""
        self._token = _bytes_of(token)
        # The cookie holds this and not the token, which its owner may use for other things too.
        self._pass = hmac.new(self._token, b"afterglow page", "sha256").hexdigest()
        self._names = set(names)
        own = socket.gethostname().lower()
        self._hosts = {"localhost", own, f"{own}.local", *map(host_of, self._names)}

    def is_our_host(self, header: str) -> bool:
        """Whether a `Host` is one of ours. Any other name may be a stranger's, who has pointed it at this computer."""
        host = host_of(header.lower())
        return host in self._hosts or _is_ip_address(host)

    def is_our_origin(self, origin: str, host_header: str) -> bool:
        """Whether a script of that `Origin` is the page's own. A reverse proxy may have changed the `Host`."""
        scheme, _, authority = origin.lower().partition("://")
        return scheme in ("http", "https") and (authority == host_header.lower() or authority in self._names)

    def is_token(self, text: str) -> bool:
        return hmac.compare_digest(_bytes_of(text), self._token)

    def has_cookie(self, header: str) -> bool:
        """Whether a `Cookie` header holds ours. Other programs on the same host may add any text to it."""
        values = (cookie.partition("=")[2].strip() for cookie in header.split(";"))
        return any(hmac.compare_digest(_bytes_of(value), self._pass.encode()) for value in values)

    def cookie(self, host_header: str, is_secure: bool) -> str:
        """The `Set-Cookie` header for a browser that has given the token.

        Browsers share cookies between a host's ports, so the name tells sensors apart by their port.
        With no `Path`, the cookie is for the page's own folder, which is right under a proxy's sub-path too.
        """
        port = host_header[len(host_of(host_header.lower())) + 1 :]
        return f"afterglow{port}={self._pass}; HttpOnly; SameSite=Strict" + ("; Secure" if is_secure else "")
