"""The keyword `serve`, and the addresses that it takes."""
# ruff: noqa: RUF009  # `setting` returns a dataclass field, and not a default

import ipaddress
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.checks import checked_path, refuse
from ..core.declaration import REQUIRED, Commands, Flag, OnBlock, Parameter, Tab, check_declared, setting
from ..core.kinds import UNFIT, FilePath, Kind, Nested, Switch, typed_path
from ..core.settings import Settings

ADDRESS = "tcp://127.0.0.1:5590"

_ADDRESSES = f"tcp://HOST:PORT, as in {ADDRESS}, or ipc://PATH"
_TCP = re.compile(r"tcp://(\*|\w[\w.-]*|\[[0-9a-f:.]+(?:%\w+)?\]):(\d{1,5})/?", re.ASCII | re.IGNORECASE)


def is_address(text: str) -> bool:
    return text.strip().lower().startswith(("tcp://", "ipc://"))


def checked_address(address: Any) -> str:
    """The address as ZeroMQ takes it. That cannot listen on a name, and "localhost" might be looked up as anything."""
    text = address.strip() if isinstance(address, str) else ""
    tcp = _TCP.fullmatch(text)
    if tcp and 0 < int(tcp[2]) < 2**16:
        host = "127.0.0.1" if tcp[1].lower() == "localhost" else tcp[1]
        return f"tcp://{host}:{int(tcp[2])}"
    path = text.removeprefix("ipc://")
    if not (text.startswith("ipc://") and path not in ("", "*") and path.isprintable()):
        refuse("the address", _ADDRESSES, address)
    if path.startswith("@"):  # one of Linux's abstract sockets, which is no file
        return text
    return f"ipc://{checked_path(path, 'the address')}"


def is_local(address: str) -> bool:
    """Whether only this machine can reach a checked address."""
    if address.startswith("ipc://"):
        return True
    host = address.removeprefix("tcp://").rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:  # a name
        return False


def _checked_viewers(viewers: Any) -> Any:
    paths = [viewers] if isinstance(viewers, str | os.PathLike) else viewers or ()
    if not isinstance(paths, Iterable):
        return UNFIT
    return tuple(checked_path(path, "viewers") for path in paths if path != "")


@dataclass(frozen=True)
class Server:
    """Where viewers connect. `key` is the sensor's secret key; `viewers` are public keys, or folders of them."""

    address: str = setting(
        REQUIRED,
        Kind(_ADDRESSES, checked_address, metavar="ADDRESS"),
        "Where viewers connect.",
        flag=Flag(Commands.CHOSEN, "listen", default=ADDRESS),
        parameter=Parameter(dtype="string"),
    )
    key: str | Path | None = setting(
        None,
        FilePath("a path", "NAME.key_secret"),
        "The sensor's secret key, which any address but loopback needs.",
        "`afterglow keys` makes keys.",
        parameter=Parameter(label="Secret Key", id="serve_key"),
    )
    viewers: Iterable[str | Path] = setting(
        (),
        Kind("paths of keys, or of folders of them", _checked_viewers, typed_path, "NAME.key"),
        "The public keys of the viewers that are let in.",
        "They go with the sensor's key.",
        flag=Flag(Commands.CHOSEN),
        parameter=Parameter(label="Viewers' Keys", id="serve_viewers", dtype="string"),
    )
    allow_control: bool = setting(
        False, Switch(), "Lets viewers tune, arm and change settings.", "Otherwise they only look."
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "key", self.key or None)
        check_declared(self)
        if bool(self.key) != bool(self.viewers) or not (self.key or is_local(self.address)):
            need = "with keys" if is_local(self.address) else f"on {self.address}, which others may reach,"
            raise ValueError(f"serving {need} needs the sensor's key and the viewers' keys; afterglow keys makes them")

    @property
    def endpoint(self) -> str:
        """What two servers cannot both listen on: a TCP port, or a path."""
        return self.address.rpartition(":")[2] if self.address.startswith("tcp://") else self.address


@dataclass(frozen=True, kw_only=True)
class ServeSettings(Settings):
    """The keywords of the analysis, and the one that serves it to viewers."""

    serve: Server | None = setting(
        None,
        Nested("an address or a Server", Server, from_text=True),
        f"Serves the results to viewers elsewhere, at an address such as {ADDRESS}.",
        "`afterglow view` and `afterglow.connect` can connect there.",
        flag=Flag(Commands.CHOSEN, "listen"),
        parameter=Parameter(Tab.OUTPUT, "Serve On", OnBlock.IF_SET),
        local=True,
    )
