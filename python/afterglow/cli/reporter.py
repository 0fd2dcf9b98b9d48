"""Shows a source's remarks and progress at the terminal, and lets Ctrl-C end it."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ..sources.reporter import Reporter
from . import signals, terminal

QUIET_SECONDS = 0.5  # work that ends sooner shows no bar, and does not wait for tqdm to load


class TerminalReporter(Reporter):
    """The reporter of every command."""

    def say(self, text: str) -> None:
        terminal.say(text)

    @contextmanager
    def progress(self, label: str, samples: int | None) -> Iterator[Callable[[int], None]]:
        due = time.monotonic() + QUIET_SECONDS
        is_terminal = sys.stderr.isatty()
        bar = None
        done = 0

        def advance(count: int) -> None:
            nonlocal bar, done
            done += count
            if bar is not None:
                bar.update(count)
            elif is_terminal and time.monotonic() >= due:
                bar = _new_bar(label, done, samples)

        try:
            yield advance
        finally:
            if bar is not None:
                bar.close()

    def until_interrupted(self, finish: Callable[[], object]) -> AbstractContextManager[None]:
        return signals.on_first_signal(finish)


def _new_bar(label: str, done: int, samples: int | None) -> Any:
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # or it would start a thread
    tqdm.set_lock(threading.RLock())  # tqdm's own is shared among processes, and leaks if a signal ends this one
    return tqdm(desc=label, initial=done, total=samples, unit="S", unit_scale=True, miniters=1, leave=False)
