"""Who may have the page: the checks of a request's token, its `Host` and its `Origin`."""

import hmac
import ipaddress
import socket
from collections.abc import Iterable

from .settings import host_of

_DEFAULT_PORTS = {"http": 80, "https": 443}  # which a browser leaves out of an `Origin` (RFC 6454, section 6.2)


def _bytes_of(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # a request may hold bytes that are not UTF-8


def _is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


class Access:
    """Checks requests for one web server. Its methods take headers as they came."""

    def __init__(self, token: str, names: Iterable[str]) -> None:
        """`names` are what users have said that browsers call the sensor: HOST or HOST:PORT."""
        self._token = _bytes_of(token)
        # The cookie does not hold the token itself, which its owner may use for other things too.
        self._cookie_value = hmac.new(self._token, b"afterglow page", "sha256").hexdigest()
        self._names = set(names)
        own_name = socket.gethostname().lower()
        self._hosts = {"localhost", own_name, f"{own_name}.local", *map(host_of, self._names)}

    def is_our_host(self, header: str) -> bool:
        """Whether a `Host` is one of ours. Any other name may be a stranger's, who has pointed it at this computer."""
        host = host_of(header.lower())
        return host in self._hosts or _is_ip_address(host)

    def is_our_origin(self, origin: str, host_header: str, is_secure: bool) -> bool:
        """Whether a script of that `Origin` is the page's own.

        A reverse proxy may have changed the `Host`, and may not have said that the browser speaks HTTPS. Where it
        `is_secure`, a script that came over plain HTTP is not ours, since anybody on the way could have written it.
        """
        scheme, _, authority = origin.lower().partition("://")
        schemes = ("https",) if is_secure else ("http", "https")
        if scheme not in schemes:
            return False
        ours = {host_header.lower(), *self._names}
        return authority in ours or f"{authority}:{_DEFAULT_PORTS[scheme]}" in ours

    def is_token(self, text: str) -> bool:
        return hmac.compare_digest(_bytes_of(text), self._token)

    def has_cookie(self, header: str) -> bool:
        """Whether a `Cookie` header holds our value, under any name.

        It is split here, because other programs on the same host may add text at which a cookie parser gives up.
        """
        values = (cookie.partition("=")[2].strip() for cookie in header.split(";"))
        return any(hmac.compare_digest(_bytes_of(value), self._cookie_value.encode()) for value in values)

    def cookie(self, host_header: str, is_secure: bool) -> str:
        """The `Set-Cookie` header for a browser that has given the token.

        Browsers share cookies between a host's ports, so the name tells sensors apart by their port.
        With no `Path`, the cookie is for the page's own folder, which is right under a proxy's sub-path too.
        """
        host_header = host_header.lower()
        port = host_header.removeprefix(host_of(host_header)).removeprefix(":")
        return f"afterglow{port}={self._cookie_value}; HttpOnly; SameSite=Strict" + ("; Secure" if is_secure else "")
