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
    """`action` may be called on any thread."""
    _actions[key := object()] = action
    try:
        yield
    finally:
        del _actions[key]


@contextmanager
def temporary_file(path: Path) -> Iterator[BinaryIO]:
    """A new file, which is removed at the end unless it has been renamed. Raises FileExistsError."""
    made: list[Path] = []

    def remove() -> None:
        for each in made:
            each.unlink(missing_ok=True)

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
    """For just before the process ends. It keeps the lock, so that no other thread begins a file."""
    lock.acquire(timeout=_LOCK_SECONDS)
    for action in reversed(_actions.copy().values()):
        with suppress(OSError):
            action()
