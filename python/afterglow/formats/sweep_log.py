"""Recognises and reads the sweep log of any tool, and writes one in rtl_power's format.

A *row* is the levels of one tuning. A *pass* is one sweep over the whole range, with a row for each tuning.
A *scan* is a table of levels against frequency that an instrument has exported.
"""

import codecs
import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np

from ..core.settings import MAX_BINS
from . import log_binary, log_columns, log_text, table
from .file import HEAD_BYTES, in_memory
from .log_row import LogRow

TEXT_HEAD_BYTES = 2**16  # within which a log's first row comes, after the tool's messages

_STEP_TOLERANCE = 0.01  # of a row's step in the first pass; a row that differs more is from another run of the tool
_MAX_LINE = 2**26  # characters
_WRITTEN_BINS = 1024  # per row, at most
_POSITIVE_DB_RANGE = 1, 200  # levels that are all positive are dB only if their median lies between these


class LogPass(NamedTuple):
    """The levels of one pass over a log's whole range."""

    time: float  # of its first row: Unix time if the log `is_dated`, and else seconds from any origin
    levels: np.ndarray  # dB, float32; NaN where there is none
    is_whole: bool  # whether it had every row


def is_log(head: bytes) -> bool:
    """Whether these bytes begin the log of a sweeping tool. Scans are left to `is_scan`, which needs the whole file."""
    text = _decoded(head)
    return log_binary.is_record(head) or bool(log_text.ROW.search(text) or log_columns.FFTW_TITLE.search(text))


def is_scan(data: bytes) -> bool:
    return len(data) <= table.MAX_BYTES and log_columns.is_scan(_decoded(data))


def _decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


class SweepLog:
    """Reads a log piece by piece, so only one of `passes` and `times` can be used, and only once.

    The first pass sets the bins: there are `count` of them, `step` Hz apart, and the lowest is centred on `first` Hz.
    """

    def __init__(self, pieces: Iterable[bytes], unit: str | None = None, frequency_unit: str | None = None) -> None:
        """`unit` is that of the levels, "dB" or "power". `frequency_unit` is for a scan that names none."""
        self.stray_rows = 0  # rows that were left out, since they do not fit the first pass's bins
        self._is_linear = unit == "power"
        self._text_rows = log_text.TextRows()
        self._rows = self._read(iter(pieces), frequency_unit)
        self._read_ahead: list[LogRow] = []  # the first pass, and the row that begins the second
        self._layout: dict[float, LogRow] = {}  # the first pass, by tuning
        for row in self._rows:
            self._read_ahead.append(row)
            if row.tuning in self._layout:
                break
            self._layout[row.tuning] = row
            if len(self._layout) > MAX_BINS:
                raise ValueError(f"a pass has more than {MAX_BINS:,} rows")
        if not self._layout:
            raise ValueError(self._text_rows.cause or "it has no whole row")
        rows = self._layout.values()
        first_row = self._read_ahead[0]
        self.has_times = first_row.time is not None
        self.is_dated = self.has_times and first_row.is_dated
        self.first = min(row.first for row in rows)
        self.step = min(row.step for row in rows)
        self.has_several_steps = any(self._is_coarse(row) for row in rows)
        self.count = max(self._bins_of(row).stop for row in rows)
        if self.count > MAX_BINS:
            raise ValueError(f"a pass has {self.count:,} bins, and the limit is {MAX_BINS:,}")
        self._check_unit(unit, np.concatenate([row.levels() for row in rows]))

    @property
    def skipped_lines(self) -> int:
        """The lines so far that are no rows."""
        return self._text_rows.skipped_lines

    @property
    def first_period(self) -> float:
        """Seconds from the first pass to the second, or 0."""
        has_second_pass = len(self._read_ahead) > len(self._layout)
        if not has_second_pass:
            return 0.0
        return (self._read_ahead[-1].time or 0) - (self._read_ahead[0].time or 0)

    def passes(self) -> Iterator[LogPass]:
        for time, rows in self._grouped():
            levels = np.full(self.count, np.nan, np.float32)
            for row in rows:
                self._place(row, levels)
            whole_rows = [row for row in rows if row.bins >= self._layout[row.tuning].bins]
            yield LogPass(time, levels, is_whole=len(whole_rows) == len(self._layout))

    def times(self) -> Iterator[float]:
        """The times of the `passes`. This is quicker, since the levels are not parsed."""
        return (time for time, _ in self._grouped())

    def _grouped(self) -> Iterator[tuple[float, list[LogRow]]]:
        """Each pass's time and rows. With no times, passes are a second apart."""
        for number, rows in enumerate(self._rows_by_pass()):
            time = rows[0].time
            yield (number if time is None else time), rows

    def _rows_by_pass(self) -> Iterator[list[LogRow]]:
        """A pass ends when it has every row, or when a row comes round again."""
        rows: dict[float, LogRow] = {}
        for row in itertools.chain(self._read_ahead, self._rows):
            known = self._layout.get(row.tuning)
            if not known or abs(row.step / known.step - 1) > _STEP_TOLERANCE:
                self.stray_rows += 1
                continue
            if row.tuning in rows:
                yield list(rows.values())
                rows.clear()
            rows[row.tuning] = row
            if len(rows) == len(self._layout):
                yield list(rows.values())
                rows.clear()
        if rows:
            yield list(rows.values())

    def _is_coarse(self, row: LogRow) -> bool:
        """Whether a row's bins are wider than the pass's, which have the finest step of any row."""
        return row.step > self.step * (1 + _STEP_TOLERANCE)

    def _bins_of(self, row: LogRow) -> range:
        """The bins of a pass that a row covers."""
        start = round((row.first - self.first) / self.step)
        count = round(row.bins * row.step / self.step) if self._is_coarse(row) else row.bins
        return range(start, start + count)

    def _place(self, row: LogRow, into: np.ndarray) -> None:
        """Puts a row's levels into a pass's. In a range with a coarser step, each bin takes the nearest level."""
        levels = row.levels()
        if self._is_linear:
            with np.errstate(divide="ignore", invalid="ignore"):
                levels = 10 * np.log10(levels)
        levels[np.isinf(levels)] = np.nan
        bins = self._bins_of(self._layout[row.tuning])
        if self._is_coarse(row):
            nearest = np.rint((self.first + np.array(bins) * self.step - row.first) / row.step).astype(int)
            levels = levels[nearest[nearest < len(levels)].clip(0)]
        part = into[bins.start : bins.stop][: len(levels)]
        np.fmax(part, levels[: len(part)], out=part)  # rows may overlap

    @staticmethod
    def _check_unit(unit: str | None, levels: np.ndarray) -> None:
        """Refuses levels that do not look like their `unit`, or like dB if none is given.

        A log's own word cannot be trusted: rtl_power_fftw prints "dB/Hz" over linear power too.
        """
        levels = levels[np.isfinite(levels)]
        if not levels.any():
            return
        if unit == "power" and levels.min() < 0:
            raise ValueError("it has negative levels, so they are dB; leave out --unit power")
        if not unit and levels.min() >= 0 and not _POSITIVE_DB_RANGE[0] <= np.median(levels) <= _POSITIVE_DB_RANGE[1]:
            raise ValueError("its levels may be linear power rather than dB; pass --unit power or --unit dB")

    def _read(self, pieces: Iterator[bytes], frequency_unit: str | None) -> Iterator[LogRow]:
        """Tells the kind of log from its start, and returns its rows. Anything unrecognised is read as a scan."""
        head = b""
        for piece in pieces:
            head += piece
            is_recognised = len(head) >= HEAD_BYTES and is_log(head[:TEXT_HEAD_BYTES])
            if is_recognised or len(head) > table.MAX_BYTES:
                break
        start = head[:TEXT_HEAD_BYTES]
        if not is_log(start):
            with in_memory(head).open() as file:
                return log_columns.scan_rows(table.read_text(file), frequency_unit)
        if frequency_unit not in (None, "Hz"):
            raise ValueError("its frequencies are in Hz; --frequency-unit is for a scan that names no unit")
        pieces = itertools.chain([head], pieces)
        if log_binary.is_record(head):
            return log_binary.binary_rows(pieces)
        lines = self._lines(codecs.iterdecode(pieces, json.detect_encoding(head), "replace"))
        if log_columns.FFTW_TITLE.search(_decoded(start)):
            return log_columns.fftw_rows(lines)
        return self._text_rows.read(lines)

    def _lines(self, pieces: Iterable[str]) -> Iterator[str]:
        """Yields the lines, whether they end in CR, LF or both.

        A last line with no end may have been cut off. It is kept only if its last number has two decimals or more.
        """
        unfinished = ""
        ended_in_return = False
        for piece in pieces:
            text = piece.removeprefix("\n") if ended_in_return else piece
            ended_in_return = piece.endswith("\r")
            *lines, rest = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
            if lines:
                lines[0] = unfinished + lines[0]
                unfinished = ""
            unfinished += rest
            if len(unfinished) > _MAX_LINE:
                raise ValueError(f"a line is longer than {_MAX_LINE:,} characters")
            yield from lines
        if re.search(r'[.,]\d\d+"?\s*\Z', unfinished[-32:]):
            yield unfinished
        elif unfinished.strip():
            self._text_rows.skipped_lines += 1


def rows_text(time: float, first: float, step: float, samples: int, levels: np.ndarray) -> str:
    """A pass as rtl_power writes it: in local time, and with each row's last value twice.

    `time` is Unix time, `first` the first bin's centre in Hz, and `step` the Hz between bins. `levels` are in dB.
    """
    stamp = f"{datetime.fromtimestamp(time):%Y-%m-%d, %H:%M:%S}"
    lines = []
    row_count = math.ceil(len(levels) / _WRITTEN_BINS)
    for row in np.array_split(levels, row_count):
        values = ", ".join(f"{level:.2f}" for level in [*row.tolist(), row[-1]])
        lines.append(f"{stamp}, {first:.0f}, {first + len(row) * step:.0f}, {step:.2f}, {samples}, {values}\n")
        first += len(row) * step
    return "".join(lines)
