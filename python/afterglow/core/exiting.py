"""Steps at the program's exit, which a signal must not cut short."""

import atexit
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


@contextmanager
def signals_calling(handler: Callable[[int, Any], object]) -> Iterator[None]:
    """SIGINT and SIGTERM, on the main thread."""
    with ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM):
            restore.callback(signal.signal, number, signal.signal(number, handler) or signal.SIG_DFL)
        yield


def at_exit(step: Callable[[], None]) -> Callable[[], None]:
    """As `atexit.register`. A script's handler would raise into `step`, and the threads that it ends would crash."""
    atexit.register(signals_calling(lambda *_: None)(step))
    return step
