"""The keyword `serve`, and the addresses that it takes. docs/remote.md describes them."""

import ipaddress
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.checks import checked_path, refuse, require
from ..core.settings import Settings

ADDRESS = "tcp://127.0.0.1:5590"

_TCP = re.compile(r"tcp://(\*|\w[\w.-]*|\[[0-9a-f:.]+(?:%\w+)?\]):(\d{1,5})/?", re.ASCII | re.IGNORECASE)


def is_address(text: str) -> bool:
    return text.strip().lower().startswith(("tcp://", "ipc://"))


def checked_address(address: Any) -> str:
    """As ZeroMQ takes it. It cannot listen on a host's name, and "localhost" might be looked up as anything."""
    text = address.strip() if isinstance(address, str) else ""
    if (found := _TCP.fullmatch(text)) and 0 < int(found[2]) < 2**16:
        return f"tcp://{'127.0.0.1' if found[1].lower() == 'localhost' else found[1]}:{int(found[2])}"
    if not (text.startswith("ipc://") and text[6:] not in ("", "*") and text.isprintable()):
        refuse("the address", f"tcp://HOST:PORT, as in {ADDRESS}, or ipc://PATH", address)
    return text if text[6] == "@" else f"ipc://{checked_path(text[6:], 'the address')}"


def is_local(address: str) -> bool:
    try:
        return (
            address.startswith("ipc://") or ipaddress.ip_address(address[6:].rpartition(":")[0].strip("[]")).is_loopback
        )
    except ValueError:  # a name
        return False


@dataclass(frozen=True)
class Server:
    """Where viewers connect. `key` is the sensor's secret key; `viewers` are public keys, or folders of them."""

    address: str
    key: str | Path | None = None
    viewers: Iterable[str | Path] = ()
    allow_control: bool = False

    def __post_init__(self) -> None:
        viewers: Any = [self.viewers] if isinstance(self.viewers, str | os.PathLike) else self.viewers or ()
        require(isinstance(viewers, Iterable), "viewers", "paths of keys, or of folders of them", viewers)
        require(self.allow_control in (False, True), "allow_control", "True or False", self.allow_control)
        vars(self).update(
            address=checked_address(self.address),
            key=checked_path(self.key, "key") if self.key else None,
            viewers=tuple(checked_path(each, "viewers") for each in viewers if each != ""),
            allow_control=bool(self.allow_control),
        )
        if bool(self.key) != bool(self.viewers) or not (self.key or is_local(self.address)):
            need = "with keys" if is_local(self.address) else f"on {self.address}, which others may reach,"
            raise ValueError(f"serving {need} needs the sensor's key and the viewers' keys; afterglow keys makes them")


@dataclass(frozen=True, kw_only=True)
class ServeSettings(Settings):
    serve: Server | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        serve: object = self.serve
        if isinstance(serve, str):
            object.__setattr__(self, "serve", Server(serve) if serve else None)
        else:
            require(isinstance(serve, Server | None), "serve", "an address, a Server or None", serve)


def server_of(settings: Settings) -> Server | None:
    return settings.serve if isinstance(settings, ServeSettings) else None
