"""The Markdown that both pages of the reference use."""

from collections.abc import Iterable, Sequence

NOTICE = "<!-- Written by scripts/generate.py. Change the code that it describes, and run it again. -->"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [_row(headings), "|" + "---|" * len(headings), *map(_row, rows)]
    return "\n".join(lines)


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def page(paragraphs: Iterable[str]) -> str:
    return "\n\n".join(paragraphs) + "\n"
