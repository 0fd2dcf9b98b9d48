"""Being told to stop. The first signal asks a command to finish, if it can, and a second one limits the wait.

No exception is raised into the command: it might land in a Qt slot, an import or a half-written file. A thread ends the
process, so that this also works while the main thread is inside a driver.
"""

import atexit
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

from ..core import unfinished
from . import terminal

_REPEAT_SECONDS = 0.1  # `timeout` and launchers pass one request on twice
_GRACE_SECONDS = 2.0  # after a second signal
_CLEAN_UP_SECONDS = 2.0  # since the disk or stderr may be what is stuck

_finishers: list[Callable[[], object]] = []


@contextmanager
def on_first_signal(finish: Callable[[], object]) -> Iterator[None]:
    """Meanwhile a signal calls `finish`, on the main thread. At other times it ends the process at once."""
    _finishers.append(finish)
    try:
        yield
    finally:
        _finishers.pop()


@contextmanager
def handled(until_exit: bool) -> Iterator[None]:
    """Handles the signals that ask a program to stop, meanwhile or else until the process has ended."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    receiver, sender = socket.socketpair()
    request = _Request()
    sender.setblocking(False)
    threading.Thread(target=request.enforce, args=(receiver, numbers), name="afterglow signals", daemon=True).start()
    with ExitStack() as restore:
        restore.enter_context(sender)
        restore.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False))
        for number in numbers:
            restore.callback(signal.signal, number, signal.signal(number, request.handle))
        if until_exit:
            restore.pop_all()
            atexit.register(_ignore, numbers, sender)
        yield


def _ignore(numbers: list[signal.Signals], sender: socket.socket) -> None:
    """The work is done, and a late signal must not change the exit status."""
    for number in numbers:
        signal.signal(number, signal.SIG_IGN)
    signal.set_wakeup_fd(-1)
    sender.close()


class _Request:
    """A request to stop. The main thread finishes the command, and a thread of its own ends the process."""

    def __init__(self) -> None:
        self._seen: list[list[Callable[[], object]]] = []
        self._is_handled = False

    def _finishers(self) -> list[Callable[[], object]]:
        """The finishers as they were for whichever of the two threads saw the signal first."""
        self._seen.append(_finishers.copy())
        return self._seen[0]

    def handle(self, *_: object) -> None:
        if not self._is_handled:
            self._is_handled = True
            for finish in self._finishers():
                finish()

    def enforce(self, receiver: socket.socket, numbers: list[signal.Signals]) -> None:
        with receiver:
            arrivals = (byte[0] for byte in iter(lambda: receiver.recv(1), b"") if byte[0] in numbers)
            first = next(arrivals, None)
            if not first:
                return
            if not self._finishers():
                _end(first, terminal.wipe)
            repeats_until = time.monotonic() + _REPEAT_SECONDS
            for number in arrivals:
                if time.monotonic() > repeats_until:
                    time.sleep(_GRACE_SECONDS)
                    _end(number, lambda: terminal.say("a second signal cut it short, so its output is incomplete"))


def _end(number: int, last_words: Callable[[], None]) -> NoReturn:
    def clean_up() -> None:
        unfinished.abandon()
        last_words()

    try:
        thread = threading.Thread(target=clean_up, daemon=True)
        thread.start()
        thread.join(_CLEAN_UP_SECONDS)
    finally:
        os._exit(128 + number)
