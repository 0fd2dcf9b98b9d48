"""A command's remarks, which go to stderr."""

import shutil
import sys


def wipe() -> None:
    """Clears a progress bar, to make way for other output."""
    if sys.stderr.isatty():
        print("\r" + " " * (shutil.get_terminal_size().columns - 1), end="\r", file=sys.stderr, flush=True)


def say(text: str) -> None:
    wipe()
    print(f"afterglow: {text}", file=sys.stderr, flush=True)
