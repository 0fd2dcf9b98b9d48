"""A sweep log of any tool: its kind, and its rows joined into passes. Also the writing of one."""

import codecs
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np

from ..core.settings import MAX_BINS
from . import log_binary, log_columns, log_text, table
from .file import HEAD_BYTES, File, in_memory
from .log_row import LogRow
from .pipe import Pipe

TEXT_HEAD_BYTES = 2**16  # within which a log's first row comes, after the tool's messages

_STEP_TOLERANCE = 0.01  # of a row's step in the first pass; with another it is from another run of the tool
_MAX_LINE = 2**26  # characters
_WRITTEN_BINS = 1024  # per row, at most
_DECIBELS = 1, 200  # levels that are all positive are dB only if their median lies between these


class SweepLogFound(ValueError):
    """Raised in place of a recording. The commands that can read a log go on from here."""

    def __init__(self, source: File | Pipe) -> None:
        super().__init__(
            "it is not a recording that can be read, but a sweep log; "
            "it holds levels, not samples, and view, render and measure open it"
        )
        self.source = source
        self.name = ""


class LogPass(NamedTuple):
    """The levels of one pass over a log's whole range."""

    time: float  # of its first row: Unix time if the log `is_dated`, and else seconds from any origin
    levels: np.ndarray  # dB, float32; NaN where there is none
    is_whole: bool  # whether it had every row


def is_log(head: bytes) -> bool:
    """Whether what begins with these bytes is the log of a sweeping tool. A scan can be told only from all of it."""
    text = _decoded(head)
    return log_binary.is_record(head) or bool(log_text.ROW.search(text) or log_columns.FFTW_TITLE.search(text))


def is_scan(data: bytes) -> bool:
    return len(data) <= table.MAX_BYTES and log_columns.is_scan(_decoded(data))


def _decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


class SweepLog:
    """Reads a log piece by piece, once. Its first pass gives the `count` of bins, their `step` and the `first`."""

    def __init__(self, pieces: Iterable[bytes], unit: str | None = None, frequency_unit: str | None = None) -> None:
        """`unit` is "dB" or "power". `frequency_unit` is for a scan that names none."""
        self.stray_rows = 0  # that do not fit the first pass's bins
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
        leader = self._read_ahead[0]
        self.has_times = leader.time is not None
        self.is_dated = self.has_times and leader.is_dated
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
        return (self._read_ahead[-1].time or 0) - (self._read_ahead[0].time or 0) if has_second_pass else 0.0

    def passes(self) -> Iterator[LogPass]:
        for time, rows in self._grouped():
            levels = np.full(self.count, np.nan, np.float32)
            for row in rows:
                self._place(row, levels)
            yield LogPass(time, levels, is_whole=len(rows) == len(self._layout))

    def times(self) -> Iterator[float]:
        """The times of the `passes`, which is quicker."""
        return (time for time, _ in self._grouped())

    def _grouped(self) -> Iterator[tuple[float, list[LogRow]]]:
        """Each pass's time and rows. With no times, passes are a second apart."""
        for number, rows in enumerate(self._rows_by_pass()):
            yield number if rows[0].time is None else rows[0].time, rows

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
        return row.step > self.step * (1 + _STEP_TOLERANCE)

    def _bins_of(self, row: LogRow) -> range:
        start = round((row.first - self.first) / self.step)
        return range(start, start + (round(row.bins * row.step / self.step) if self._is_coarse(row) else row.bins))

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
        """No log says truly whether it is in dB: rtl_power_fftw prints "dB/Hz" over linear power too."""
        levels = levels[np.isfinite(levels)]
        if not levels.any():
            return
        if unit == "power" and levels.min() < 0:
            raise ValueError("it has negative levels, so they are dB; leave out --unit power")
        if not unit and levels.min() >= 0 and not _DECIBELS[0] <= np.median(levels) <= _DECIBELS[1]:
            raise ValueError("its levels may be linear power rather than dB; pass --unit power or --unit dB")

    def _read(self, pieces: Iterator[bytes], frequency_unit: str | None) -> Iterator[LogRow]:
        head = b""
        for piece in pieces:
            head += piece
            is_told = len(head) >= HEAD_BYTES and is_log(head[:TEXT_HEAD_BYTES])
            if is_told or len(head) > table.MAX_BYTES:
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
        """The lines, however they end. A last one that is cut off in a number is left out."""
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
    """A pass as rtl_power writes it: in local time, and with each row's last value twice."""
    stamp = f"{datetime.fromtimestamp(time):%Y-%m-%d, %H:%M:%S}"
    lines = []
    for row in np.array_split(levels, -(-len(levels) // _WRITTEN_BINS)):
        values = ", ".join(f"{level:.2f}" for level in [*row.tolist(), row[-1]])
        lines.append(f"{stamp}, {first:.0f}, {first + len(row) * step:.0f}, {step:.2f}, {samples}, {values}\n")
        first += len(row) * step
    return "".join(lines)
