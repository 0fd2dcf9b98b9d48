"""Work under way, which a program that is cut short has to remove or to report."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_LOCK_SECONDS = 1.0  # its holder may be waiting for a dead disk

lock = threading.RLock()  # for steps that must not be cut in two
_actions: dict[object, Callable[[], object]] = {}


@contextmanager
def if_abandoned(action: Callable[[], object]) -> Iterator[None]:
    """Has `action` called, on any thread, if the program is cut short during the `with` block."""
    key = object()
    _actions[key] = action
    try:
        yield
    finally:
        del _actions[key]


@contextmanager
def temporary_file(path: Path) -> Iterator[BinaryIO]:
    """Opens a new file, which is removed at the end unless it has been renamed. Raises FileExistsError."""
    made: list[Path] = []

    def remove() -> None:
        for path in made:
            path.unlink(missing_ok=True)

    with if_abandoned(remove):
        try:
            with lock:
                file = path.open("xb")
                made.append(path)
            with file:
                yield file
        finally:
            remove()


def abandon() -> None:
    """Removes or reports all work under way, just before the process ends. No other thread can then begin a file."""
    lock.acquire(timeout=_LOCK_SECONDS)
    for action in reversed(_actions.copy().values()):
        with suppress(OSError):
            action()
