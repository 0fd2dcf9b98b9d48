"""Lets a command finish in good order when it is told to stop."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def on_first_signal(act: Callable[[], object]) -> Iterator[None]:
    """For SIGINT and SIGTERM. A second one has its usual effect."""

    def handle(number: int, _: object) -> None:
        signal.signal(number, before[number])
        act()

    before: dict[int, Any] = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
