"""A command's remarks, which go to stderr, and the layout of its tables."""

import shutil
import sys
from collections.abc import Collection


def wipe() -> None:
    """Clears a progress bar, to make way for other output."""
    if sys.stderr.isatty():
        print("\r" + " " * (shutil.get_terminal_size().columns - 1), end="\r", file=sys.stderr, flush=True)


def say(text: str) -> None:
    wipe()
    print(f"afterglow: {text}", file=sys.stderr, flush=True)


def aligned(rows: list[list[str]], words: Collection[str] = ()) -> list[str]:
    """A table's lines. Cells stand at the right of their column, but for those under the headings in `words`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    justifiers = [str.ljust if heading in words else str.rjust for heading in rows[0]]
    lines = []
    for row in rows:
        cells = [justified(cell, width) for justified, cell, width in zip(justifiers, row, widths, strict=True)]
        lines.append("  ".join(cells).rstrip())
    return lines
