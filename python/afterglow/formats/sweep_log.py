"""The CSV of rtl_power, hackrf_sweep and their forks. docs/sweeps.md has the rules."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np

from ..core.settings import MAX_BINS
from .file import File
from .pipe import Pipe

_STAMP = rb"(\d{4}-\d\d-\d\d)[ ]*,[ ]*(\d\d:\d\d:\d\d)(\.\d+)?"
_ROW = re.compile(rb"(?:\xef\xbb\xbf)?" + _STAMP + rb"[ ]*" + rb",[ ]*(-?\d{1,15}\.?\d*)[ ]*" * 3 + rb",[ \d.]+,")
_MAX_LINE_BYTES = 2**26
_WRITTEN_BINS = 1024  # per row, at most


class SweepLogFound(ValueError):
    """In place of a recording. The commands that can read a log go on from here."""

    def __init__(self, source: File | Pipe) -> None:
        super().__init__(
            "it is not a recording that can be read, but a sweep log of rtl_power or hackrf_sweep; "
            "it holds levels, not samples, and view, render and measure open it"
        )
        self.source, self.name = source, ""


class Row(NamedTuple):
    time: float  # Unix time, if the log's zone is this computer's
    first: float  # Hz, at the first bin's centre
    step: float  # Hz
    levels: np.ndarray  # dB, float32; NaN where there is none


class LogPass(NamedTuple):
    time: float
    levels: np.ndarray
    is_whole: bool


def last_time(tail: bytes) -> float | None:
    stamps = re.findall(_STAMP, tail)
    return _time_of(*stamps[-1]) if stamps else None


def _time_of(date: bytes, clock: bytes, fraction: bytes | None) -> float:
    return datetime.fromisoformat(f"{date.decode()} {clock.decode()}").timestamp() + float(fraction or 0)


def _level(cell: bytes) -> float:
    try:
        return float(cell)
    except ValueError:  # Windows writes -1.#J or -nan(ind)
        return np.nan


def _row_of(line: bytes) -> Row | None:
    if not (match := _ROW.match(line := line.replace(b'"', b""))):
        return None
    (low, high, step), cells = map(float, match.groups()[3:]), line[match.end() :].rstrip(b", \r").split(b",")
    if not (high > low and step > 0):
        return None
    bins = max(1, round((high - low) / step))
    # A fine step is printed too roughly to tell the count, so the values tell it.
    if abs(len(cells) - bins) - 1 <= (doubt := 0.005 * bins / step) and doubt >= 0.5:
        bins = len(cells) - (cells[-2:] == cells[-1:] * 2)
    try:
        levels = np.array(cells[:bins], np.float32)
    except ValueError:
        levels = np.array([_level(cell) for cell in cells[:bins]], np.float32)
    levels[np.isinf(levels)], step = np.nan, (high - low) / bins
    is_centred = match[3] is not None or bins == 1  # only hackrf_sweep's times have fractions
    return Row(_time_of(*match.groups()[:3]), low + step / 2 * is_centred, step, levels)


class SweepLog:
    """Its first pass gives the bins: `count` of them, `step` Hz apart from `first` on."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self.skipped_lines = self.stray_rows = 0
        self._rows, self._ahead = self._read(pieces), list[Row]()
        firsts: dict[float, Row] = {}
        for row in self._rows:
            self._ahead.append(row)
            if firsts.setdefault(row.first, row) is not row:
                break
            if len(firsts) > MAX_BINS:
                raise ValueError(f"a pass has more than {MAX_BINS:,} rows")
        if not firsts:
            raise ValueError("it has no whole row")
        self._firsts, self.first, self.step = set(firsts), min(firsts), self._ahead[0].step
        self.count = max(self._place(row) + len(row.levels) for row in firsts.values())
        if self.count > MAX_BINS:
            raise ValueError(f"a pass has {self.count:,} bins, and the limit is {MAX_BINS:,}")

    def passes(self) -> Iterator[LogPass]:
        """One ends when it has every row, or when a row comes round again."""
        seen: set[float] = set()
        time, levels = 0.0, np.empty(0, np.float32)
        for rows in (self._ahead, self._rows):
            for row in rows:
                if row.first not in self._firsts or abs(row.step / self.step - 1) > 0.01:
                    self.stray_rows += 1
                    continue
                if row.first in seen:
                    yield LogPass(time, levels, False)
                    seen.clear()
                if not seen:
                    time, levels = row.time, np.full(self.count, np.nan, np.float32)
                seen.add(row.first)
                into = levels[self._place(row) :][: len(row.levels)]
                np.fmax(into, row.levels[: len(into)], out=into)
                if len(seen) == len(self._firsts):
                    yield LogPass(time, levels, True)
                    seen.clear()
        if seen:
            yield LogPass(time, levels, False)

    @property
    def first_period(self) -> float:
        """Seconds from the first pass to the second, or 0."""
        return self._ahead[-1].time - self._ahead[0].time if len(self._ahead) > len(self._firsts) else 0.0

    def _place(self, row: Row) -> int:
        return round((row.first - self.first) / self.step)

    def _read(self, pieces: Iterable[bytes]) -> Iterator[Row]:
        rest = bytearray()
        for piece in pieces:
            rest += piece
            if b"\n" in piece:
                *lines, last = bytes(rest).split(b"\n")
                yield from self._rows_of(lines)
                rest = bytearray(last)
            elif len(rest) > _MAX_LINE_BYTES:
                raise ValueError(f"a line is longer than {_MAX_LINE_BYTES:,} bytes")
        if re.search(rb"\.\d\d\s*\Z", rest[-16:]):  # or it was cut off within a number
            yield from self._rows_of([bytes(rest)])
        else:
            self.skipped_lines += bool(rest.strip())

    def _rows_of(self, lines: list[bytes]) -> Iterator[Row]:
        for line in lines:
            try:
                row = _row_of(line)
            except (ValueError, OverflowError):  # no such date
                row = None
            self.skipped_lines += not row and bool(line.strip())
            yield from [row] if row else []


def rows_text(time: float, first: float, step: float, samples: int, levels: np.ndarray) -> str:
    """A pass as rtl_power writes it: in local time, and with each row's last value twice."""
    stamp, lines = f"{datetime.fromtimestamp(time):%Y-%m-%d, %H:%M:%S}", []
    for row in np.array_split(levels, -(-len(levels) // _WRITTEN_BINS)):
        values = ", ".join(f"{level:.2f}" for level in [*row.tolist(), row[-1]])
        lines.append(f"{stamp}, {first:.0f}, {first + len(row) * step:.0f}, {step:.2f}, {samples}, {values}\n")
        first += len(row) * step
    return "".join(lines)
