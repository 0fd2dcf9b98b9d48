"""The keyword `web`, and the addresses and host names that it takes."""
# ruff: noqa: RUF009  # `setting` returns a dataclass field, and not a default

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.declaration import REQUIRED, Commands, Flag, OnBlock, Parameter, Tab, check_declared, setting
from ..core.kinds import UNFIT, FilePath, Kind, Nested
from ..core.settings import Settings

ADDRESS = "127.0.0.1:5591"

_LOOPBACK = "127.0.0.1"
_HOST = r"\w[\w.-]*|\[[0-9a-f:.]+\]"
_ADDRESS = re.compile(rf"(?:(?P<host>\*|{_HOST})?:)?(?P<port>\d{{1,5}})", re.ASCII)
_AUTHORITY = re.compile(rf"(?P<host>{_HOST})(?::\d{{1,5}})?", re.ASCII)


def host_of(authority: str) -> str:
    """The host in a lower-case HOST or HOST:PORT, or "" if the text is neither."""
    found = _AUTHORITY.fullmatch(authority)
    return found["host"] if found else ""


def _checked_address(address: Any) -> Any:
    """Returns HOST:PORT. A port alone is on loopback."""
    text = address.strip().lower().removeprefix("http://").removesuffix("/") if isinstance(address, str) else ""
    found = _ADDRESS.fullmatch(text)
    if not (found and int(found["port"]) < 2**16):
        return UNFIT
    host = _LOOPBACK if found["host"] in (None, "localhost") else found["host"]
    return f"{host}:{int(found['port'])}"


def _checked_names(names: Any) -> Any:
    listed = names.replace(",", " ").split() if isinstance(names, str) else names or ()
    if not isinstance(listed, Iterable):
        return UNFIT
    lowered = tuple(name.lower() if isinstance(name, str) else "" for name in listed)
    return lowered if all(map(host_of, lowered)) else UNFIT


@dataclass(frozen=True)
class WebServer:
    """Where browsers get the page, and whether it is served over HTTPS."""

    address: str = setting(
        REQUIRED,
        Kind(f"HOST:PORT, as in {ADDRESS}, where the host * stands for all", _checked_address, metavar="HOST:PORT"),
        "Also serves a page for browsers, at this address.",
        "With port 0, a free one is taken.",
        flag=Flag(Commands.CHOSEN, "web", default=ADDRESS),
        parameter=Parameter(dtype="string"),
    )
    certificate: str | Path | None = setting(
        None,
        FilePath("a path", "FILE.pem"),
        "A certificate with its chain, with which the page is served over HTTPS.",
        parameter=Parameter(id="web_certificate"),
    )
    certificate_key: str | Path | None = setting(
        None,
        FilePath("a path", "FILE.pem"),
        "The certificate's private key, unless that is in the same file.",
        parameter=Parameter(id="web_certificate_key"),
    )
    names: Iterable[str] = setting(
        (),
        Kind("host names, each with any port that is typed with it", _checked_names, metavar="NAME"),
        "Further names by which browsers reach the page, such as a reverse proxy's.",
        "IP addresses, localhost and the computer's own name need none.",
        flag=Flag(Commands.CHOSEN, "web_name"),
        parameter=Parameter(label="Host Names", id="web_names", dtype="string"),
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "certificate", self.certificate or None)
        object.__setattr__(self, "certificate_key", self.certificate_key or None)
        check_declared(self)
        if self.certificate_key and not self.certificate:
            raise ValueError("a certificate's key needs the certificate too")

    @property
    def endpoint(self) -> str:
        """What two servers cannot both listen on: the port."""
        return self.address.rpartition(":")[2]


class _WebKind(Nested):
    """A `WebServer` or its address. True stands for the default address, and False for no page."""

    def checked(self, value: Any) -> Any:
        if isinstance(value, bool):
            return WebServer(ADDRESS) if value else None
        return super().checked(value)


@dataclass(frozen=True, kw_only=True)
class WebSettings(Settings):
    """The keywords of the analysis, and the one that serves it to browsers."""

    web: WebServer | None = setting(
        None,
        _WebKind("True, an address or a WebServer", WebServer, from_text=True),
        f"Serves a page for browsers, at an address such as {ADDRESS}.",
        "The link to open, with its token, is printed on stderr.",
        flag=Flag(Commands.CHOSEN),
        parameter=Parameter(Tab.OUTPUT, "Web Page On", OnBlock.IF_SET),
        local=True,
    )
