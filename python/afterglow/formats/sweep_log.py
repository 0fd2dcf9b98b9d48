"""The CSV of rtl_power, hackrf_sweep and their forks."""

import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np

from ..core.settings import MAX_BINS
from .file import File
from .pipe import Pipe

_STAMP = rb"(?P<date>\d{4}-\d\d-\d\d)[ ]*,[ ]*(?P<clock>\d\d:\d\d:\d\d)(?P<fraction>\.\d+)?"
_HERTZ = rb"-?\d{1,15}\.?\d*"
# What comes ahead of a row's levels: its time, its edges and its step in Hz, and a count of samples.
_ROW_HEAD = re.compile(
    rb"(?:\xef\xbb\xbf)?%b *, *(?P<low>%b) *, *(?P<high>%b) *, *(?P<step>%b) *,[ \d.]+,"
    % (_STAMP, _HERTZ, _HERTZ, _HERTZ)
)
_STEP_ROUNDING = 0.005  # Hz, since a step is printed with two decimals
_STEP_TOLERANCE = 0.01  # of the first row's step; a row with another step is from another run of the tool
_MAX_LINE_BYTES = 2**26
_WRITTEN_BINS = 1024  # per row, at most


class SweepLogFound(ValueError):
    """Raised in place of a recording. The commands that can read a log go on from here."""

    def __init__(self, source: File | Pipe) -> None:
        super().__init__(
            "it is not a recording that can be read, but a sweep log of rtl_power or hackrf_sweep; "
            "it holds levels, not samples, and view, render and measure open it"
        )
        self.source = source
        self.name = ""


class _LogRow(NamedTuple):
    """One line of a log: the levels of one tuning."""

    time: float  # Unix time, if the log's zone is this computer's
    first: float  # Hz, at the first bin's centre
    step: float  # Hz
    levels: np.ndarray  # dB, float32; NaN where there is none


class LogPass(NamedTuple):
    """The levels of one pass over a log's whole range."""

    time: float  # of its first row
    levels: np.ndarray  # dB, float32; NaN where there is none
    is_whole: bool  # whether it had every row


def last_time(tail: bytes) -> float | None:
    """The Unix time of the last row in a log's last bytes."""
    stamps = re.findall(_STAMP, tail)
    return _time_of(*stamps[-1]) if stamps else None


def _time_of(date: bytes, clock: bytes, fraction: bytes | None) -> float:
    return datetime.fromisoformat(f"{date.decode()} {clock.decode()}").timestamp() + float(fraction or 0)


def _level(cell: bytes) -> float:
    try:
        return float(cell)
    except ValueError:  # Windows writes -1.#J or -nan(ind)
        return np.nan


def _levels(cells: list[bytes]) -> np.ndarray:
    try:
        levels = np.array(cells, np.float32)
    except ValueError:
        levels = np.array([_level(cell) for cell in cells], np.float32)
    levels[np.isinf(levels)] = np.nan
    return levels


def _bin_count(span: float, step: float, cells: list[bytes]) -> int:
    """How many bins a row has. A fine step is printed too roughly to tell that, and then the cells tell it."""
    bins = max(1, round(span / step))
    doubt = _STEP_ROUNDING * bins / step  # bins
    if doubt < 0.5 or abs(len(cells) - bins) - 1 > doubt:
        return bins
    is_last_repeated = len(cells) > 1 and cells[-2] == cells[-1]  # as rtl_power does
    return len(cells) - 1 if is_last_repeated else len(cells)


def _row_of(line: bytes) -> _LogRow | None:
    """The row in a line. None if it is no row."""
    line = line.replace(b'"', b"")
    head = _ROW_HEAD.match(line)
    if not head:
        return None
    low = float(head["low"])
    span = float(head["high"]) - low
    printed_step = float(head["step"])
    if not (span > 0 and printed_step > 0):
        return None
    cells = line[head.end() :].rstrip(b", \r").split(b",")
    bins = _bin_count(span, printed_step, cells)
    step = span / bins
    # hackrf_sweep gives the bins' edges, and rtl_power their centres. Only hackrf_sweep's times have fractions.
    is_low_an_edge = head["fraction"] is not None or bins == 1
    first = low + step / 2 if is_low_an_edge else low
    return _LogRow(_time_of(head["date"], head["clock"], head["fraction"]), first, step, _levels(cells[:bins]))


class SweepLog:
    """Reads a log piece by piece. Its first pass gives the bins: `count` of them, `step` Hz apart from `first` on."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self.skipped_lines = 0  # that are no rows
        self.stray_rows = 0  # that do not fit the first pass's bins
        self._rows = self._read(pieces)
        self._read_ahead: list[_LogRow] = []  # the first pass, and the row that begins the second
        first_pass: dict[float, _LogRow] = {}  # by the rows' first frequencies
        for row in self._rows:
            self._read_ahead.append(row)
            if row.first in first_pass:
                break
            first_pass[row.first] = row
            if len(first_pass) > MAX_BINS:
                raise ValueError(f"a pass has more than {MAX_BINS:,} rows")
        if not first_pass:
            raise ValueError("it has no whole row")
        self._row_frequencies = set(first_pass)
        self.first = min(first_pass)
        self.step = self._read_ahead[0].step
        self.count = max(self._first_bin(row) + len(row.levels) for row in first_pass.values())
        if self.count > MAX_BINS:
            raise ValueError(f"a pass has {self.count:,} bins, and the limit is {MAX_BINS:,}")

    def passes(self) -> Iterator[LogPass]:
        """Yields every pass, once. A pass ends when it has every row, or when a row comes round again."""
        seen: set[float] = set()  # the first frequencies of this pass's rows
        time = 0.0
        levels = np.empty(0, np.float32)
        for row in itertools.chain(self._read_ahead, self._rows):
            if row.first not in self._row_frequencies or abs(row.step / self.step - 1) > _STEP_TOLERANCE:
                self.stray_rows += 1
                continue
            if row.first in seen:
                yield LogPass(time, levels, is_whole=False)
                seen.clear()
            if not seen:
                time = row.time
                levels = np.full(self.count, np.nan, np.float32)
            seen.add(row.first)
            into = levels[self._first_bin(row) :][: len(row.levels)]
            np.fmax(into, row.levels[: len(into)], out=into)  # rows may overlap
            if len(seen) == len(self._row_frequencies):
                yield LogPass(time, levels, is_whole=True)
                seen.clear()
        if seen:
            yield LogPass(time, levels, is_whole=False)

    @property
    def first_period(self) -> float:
        """Seconds from the first pass to the second, or 0."""
        has_second_pass = len(self._read_ahead) > len(self._row_frequencies)
        return self._read_ahead[-1].time - self._read_ahead[0].time if has_second_pass else 0.0

    def _first_bin(self, row: _LogRow) -> int:
        return round((row.first - self.first) / self.step)

    def _read(self, pieces: Iterable[bytes]) -> Iterator[_LogRow]:
        unfinished = bytearray()  # the line that has not ended yet
        for piece in pieces:
            unfinished += piece
            if b"\n" in piece:
                *lines, last = bytes(unfinished).split(b"\n")
                yield from self._rows_of(lines)
                unfinished = bytearray(last)
            elif len(unfinished) > _MAX_LINE_BYTES:
                raise ValueError(f"a line is longer than {_MAX_LINE_BYTES:,} bytes")
        ends_with_whole_level = re.search(rb"\.\d\d\s*\Z", unfinished[-16:])
        if ends_with_whole_level:
            yield from self._rows_of([bytes(unfinished)])
        elif unfinished.strip():
            self.skipped_lines += 1

    def _rows_of(self, lines: list[bytes]) -> Iterator[_LogRow]:
        for line in lines:
            try:
                row = _row_of(line)
            except (ValueError, OverflowError):  # no such date
                row = None
            if row:
                yield row
            elif line.strip():
                self.skipped_lines += 1


def rows_text(time: float, first: float, step: float, samples: int, levels: np.ndarray) -> str:
    """A pass as rtl_power writes it: in local time, and with each row's last value twice."""
    stamp = f"{datetime.fromtimestamp(time):%Y-%m-%d, %H:%M:%S}"
    lines = []
    for row in np.array_split(levels, -(-len(levels) // _WRITTEN_BINS)):
        values = ", ".join(f"{level:.2f}" for level in [*row.tolist(), row[-1]])
        lines.append(f"{stamp}, {first:.0f}, {first + len(row) * step:.0f}, {step:.2f}, {samples}, {values}\n")
        first += len(row) * step
    return "".join(lines)
