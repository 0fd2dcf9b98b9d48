"""A command and its terminal: remarks and a progress bar."""

import shutil
import sys
import time

_QUIET_SECONDS, _PERIOD = 0.5, 0.1


def wipe() -> None:
    """Makes way for other output."""
    if sys.stderr.isatty():
        print("\r" + " " * (shutil.get_terminal_size().columns - 1), end="\r", file=sys.stderr, flush=True)


def say(text: str) -> None:
    wipe()
    print(f"afterglow: {text}", file=sys.stderr, flush=True)


class Progress:
    def __init__(self, label: str, samples: int | None) -> None:
        self._doing, self._samples = label, samples
        self._began = time.monotonic()
        self._due = self._began + _QUIET_SECONDS if sys.stderr.isatty() else float("inf")

    def show(self, done: int) -> None:
        if (now := time.monotonic()) < self._due:
            return
        self._due, columns = now + _PERIOD, shutil.get_terminal_size().columns - 1
        line = f"{self._doing}: {done:,} samples"
        if self._samples and done:
            share, width = done / self._samples, min(40, max(0, columns - 40))
            left = (now - self._began) * (1 - share) / share
            line = f"{self._doing} [{'#' * round(share * width):<{width}}] {share:4.0%}, {left:.0f} s left"
        print("\r" + line[:columns].ljust(columns), end="", file=sys.stderr, flush=True)
