"""What the service needs of a way in from the network. ZeroMQ's viewers have one front, and the page has another."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import zmq

from .answers import Answers
from .host import Host

_LOG_SECONDS = 10.0  # between two lines about refusals

_log = logging.getLogger(__name__)


class Peer(Protocol):
    """One connection of a front."""

    @property
    def has_room(self) -> bool:
        """Whether it can take a packet now."""

    def send(self, packet: bytes) -> bool:
        """Queues a packet, and returns whether there is room for another. It never waits."""


Receiver = Callable[[Peer, list[bytes]], None]  # takes the frames of one request


class Front(Protocol):
    """A listener and its connections. Once a service has it, only that service's thread may use it."""

    @property
    def connections(self) -> Sequence[Peer]:
        """Those that have been let in, oldest first."""

    def answers_for(self, host: Host, input: int) -> Answers:
        """Makes what answers this front's viewers of one input, and so decides what they may ask."""

    def register(self, poller: zmq.Poller) -> None:
        """Registers all that it waits for."""

    def exchange(self, ready: dict[Any, int], receive: Receiver) -> None:
        """Moves bytes after a poll, and hands each request to `receive`."""

    def drop(self, connection: Any) -> None:
        """Closes one of its connections."""

    def close(self) -> None:
        """Closes every connection, and frees the address."""


class Warnings:
    """Logs warnings about peers, but so few that no peer can fill the log."""

    def __init__(self) -> None:
        self._logged_at = -math.inf

    def add(self, warning: str) -> None:
        if time.monotonic() > self._logged_at + _LOG_SECONDS:
            self._logged_at = time.monotonic()
            _log.warning("%s", warning)
