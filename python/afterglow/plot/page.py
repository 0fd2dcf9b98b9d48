"""One page of A4 that is filled from the top down, with facts, plots and tables."""

import io
import itertools
import textwrap
import unicodedata
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D


class Theme(NamedTuple):
    """The colours of a page."""

    paper: str
    ink: str
    faint: str  # for text that only names or explains
    rule: str
    good: str
    bad: str


_LIGHT = Theme(paper="#ffffff", ink="#14161c", faint="#5b6270", rule="#c9cdd6", good="#0b7a45", bad="#c4122f")
_DARK = Theme(paper="#0c0e14", ink="#e8eaf0", faint="#9aa2b4", rule="#3a4050", good="#4fdc94", bad="#ff6b81")

# Inches.
_WIDTH = 8.27
_HEIGHT = 11.69
_MARGIN = 0.6
_FOOT = 0.55  # under the last line
LINE = 0.15  # from one line of text to the next
HEADING = 0.36  # that a heading takes, with the room above it
_FACT_INDENT = 0.85
_LEFT_OF_AXES = 0.6
_UNDER_AXES = 0.42

_POINTS = 8.0  # the size of text
_CHARACTERS_PER_INCH = 15  # at that size, with room for wide letters
_TITLE_CHARACTERS = 44
_MAX_FACT_LINES = 2
_DOTS_PER_INCH = 200


class Page:
    """A page, whose text is never read as markup. Each method draws under what has been drawn."""

    def __init__(self, title: str, subject: str, maker: str, is_dark: bool) -> None:
        self.theme = _DARK if is_dark else _LIGHT
        self._metadata = {"Title": _printable(title), "Subject": subject, "Creator": maker}
        with self._style():
            self.figure = Figure((_WIDTH, _HEIGHT), _DOTS_PER_INCH)
        self._top = _MARGIN  # inches from the top edge to the free room
        self._text(_MARGIN, subject, color=self.theme.faint, size=10)
        self._top += 0.3
        self._text(_MARGIN, _shortened(title, _TITLE_CHARACTERS), size=15, weight="bold")
        self._top += 0.2
        self._rule(*self._column(0, 1))
        self._top += 0.1
        self._text(_WIDTH - _MARGIN, maker, top=_HEIGHT - _FOOT + 0.1, color=self.theme.faint, size=7, ha="right")

    @property
    def room(self) -> float:
        """The inches that are left."""
        return _HEIGHT - _FOOT - self._top

    def verdict(self, has_passed: bool) -> None:
        """Stamps the top right corner."""
        colour = self.theme.good if has_passed else self.theme.bad
        box = dict(boxstyle="round,pad=0.35", facecolor="none", edgecolor=colour, linewidth=1.5)
        style = dict(color=colour, size=16, weight="bold", ha="right", bbox=box)
        self._text(_WIDTH - _MARGIN - 0.08, "PASS" if has_passed else "FAIL", top=_MARGIN + 0.2, **style)

    def facts(self, facts: Mapping[str, str]) -> None:
        """A line for each fact, after its name."""
        characters = int((_WIDTH - 2 * _MARGIN - _FACT_INDENT) * _CHARACTERS_PER_INCH)
        for name, fact in facts.items():
            self._text(_MARGIN, name, color=self.theme.faint)
            for line in textwrap.wrap(_printable(fact), characters, max_lines=_MAX_FACT_LINES, placeholder="…") or [""]:
                self._text(_MARGIN + _FACT_INDENT, line)
                self._top += LINE

    def heading(self, *texts: str) -> None:
        """A heading, or one over each of several columns."""
        self._top += HEADING - LINE - 0.04
        for column, text in enumerate(texts):
            self._text(self._column(column, len(texts))[0], text, size=9.5, weight="bold")
        self._top += LINE + 0.04

    def note(self, text: str) -> None:
        """A faint paragraph."""
        for line in textwrap.wrap(text, int((_WIDTH - 2 * _MARGIN) * _CHARACTERS_PER_INCH)):
            self._text(_MARGIN, line, top=self._top + 0.04, color=self.theme.faint)
            self._top += LINE

    def table(self, rows: Sequence[Sequence[str]], colours: Sequence[str] = (), has_names: bool = False) -> None:
        """A table whose first row has the headings. `colours` has one for each of the other rows.

        Cells are aligned to the right, but for the first column if that `has_names`.
        """
        self._table(rows, self._column(0, 1), colours, has_names)

    def tables(self, tables: Sequence[Sequence[Sequence[str]]]) -> None:
        """Tables side by side, as `axes` places its plots."""
        top = self._top + 0.05
        bottoms = []
        for column, rows in enumerate(tables):
            self._top = top
            self._table(rows, self._column(column, len(tables)), (), has_names=True)
            bottoms.append(self._top)
        self._top = max(bottoms)

    @contextmanager
    def axes(
        self, height: float, count: int = 1, left: float = _LEFT_OF_AXES, right: float = 0
    ) -> Iterator[list[Axes]]:
        """Axes side by side, to draw on within the `with` block. They and their labels take `height` inches.

        `left` and `right` are the inches beside each that are kept for labels.
        """
        inner = height - _UNDER_AXES
        bottom = 1 - (self._top + inner) / _HEIGHT
        self._top += height
        with self._style():
            columns = [self._column(column, count) for column in range(count)]
            yield [
                self.figure.add_axes(((x + left) / _WIDTH, bottom, (width - left - right) / _WIDTH, inner / _HEIGHT))
                for x, width in columns
            ]

    def as_file(self, kind: str) -> bytes:
        """The page as a file of the kind "pdf" or "png"."""
        file = io.BytesIO()
        with self._style():
            self.figure.savefig(file, format=kind, metadata=self._metadata)
        return file.getvalue()

    @staticmethod
    def _column(number: int, count: int) -> tuple[float, float]:
        """The left edge and the width of one of `count` columns, in inches."""
        gutter = 0.25
        pitch = (_WIDTH - 2 * _MARGIN + gutter) / count
        return _MARGIN + number * pitch, pitch - gutter

    def _table(
        self, rows: Sequence[Sequence[str]], place: tuple[float, float], colours: Sequence[str], has_names: bool
    ) -> None:
        """Draws a table at a left edge and a width, in inches."""
        left, width = place
        widths = [max(map(len, column)) + 3 for column in zip(*rows, strict=True)]  # characters
        rights = [left + width * each / sum(widths) for each in itertools.accumulate(widths)]
        row_colours = [self.theme.faint, *(colours or [self.theme.ink] * len(rows))]  # the headings' first
        for row, colour in zip(rows, row_colours, strict=False):
            for column, cell in enumerate(row):
                if has_names and not column:
                    self._text(left, cell, color=colour)
                else:
                    self._text(rights[column], cell, color=colour, ha="right")
            self._top += LINE
            if row is rows[0]:
                self._rule(left, width)
                self._top += 0.04

    def _text(self, x: float, text: str, top: float | None = None, **style: Any) -> None:
        """Draws a line of text at `x` and `top`, in inches from the top left corner. By default, in the free room."""
        baseline = (self._top if top is None else top) + 0.11
        with self._style():
            self.figure.text(x / _WIDTH, 1 - baseline / _HEIGHT, _printable(text), **style)

    def _rule(self, left: float, width: float) -> None:
        ends = left / _WIDTH, (left + width) / _WIDTH
        self.figure.add_artist(Line2D(ends, [1 - self._top / _HEIGHT] * 2, color=self.theme.rule, linewidth=0.6))

    @contextmanager
    def _style(self) -> Iterator[None]:
        """Sets the page's own style, whatever the user's matplotlibrc says."""
        theme = self.theme
        style: dict[str, Any] = {"font.size": _POINTS, "text.parse_math": False, "pdf.fonttype": 42}
        style |= dict.fromkeys(("figure.facecolor", "axes.facecolor"), theme.paper)
        style |= dict.fromkeys(("text.color", "axes.labelcolor"), theme.ink)
        style |= dict.fromkeys(("xtick.color", "ytick.color", "axes.edgecolor", "grid.color"), theme.faint)
        with matplotlib.style.context(["default", style]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            yield


def _printable(text: str) -> str:
    """The text on one line. Control characters and the bytes of a name that is no UTF-8 become a mark."""
    return "".join("\N{REPLACEMENT CHARACTER}" if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)


def _shortened(text: str, characters: int) -> str:
    """The text with its middle left out, since the names of recordings differ at both ends."""
    half = (characters - 1) // 2
    return text if len(text) <= characters else f"{text[:half]}…{text[-half:]}"
