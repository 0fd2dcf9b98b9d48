"""Opens the page's front when the keyword `web` asks for it. Nothing of the web server is imported before."""

import importlib.util
import os
import secrets
import sys
from typing import TYPE_CHECKING

from .settings import WebServer

if TYPE_CHECKING:
    from .front import PageFront

_TOKEN_BYTES = 16


class PageOpener:
    """Opens the fronts of one session. They all take the same token, so a change of `web` shuts no browser out."""

    def __init__(self) -> None:
        self._random_token = secrets.token_urlsafe(_TOKEN_BYTES)

    def open(self, server: WebServer) -> "PageFront":
        """Starts listening, and prints the link. Raises ValueError if it cannot."""
        if not importlib.util.find_spec("aiohttp"):
            raise ValueError("the page needs aiohttp; install python3-aiohttp with apt, or aiohttp with conda or pip")
        from .front import PageFront

        front = PageFront(server, os.environ.get("AFTERGLOW_TOKEN", "").strip() or self._random_token)
        # Not through `logging`, which a program may send to a file or to another computer.
        print(f"afterglow: the page is at {front.link}", file=sys.stderr, flush=True)
        return front
