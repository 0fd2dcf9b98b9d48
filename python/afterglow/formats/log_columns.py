"""Reads sweep logs with one line per bin: rtl_power_fftw's, and scans, which are tables exported by an instrument."""

import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from functools import partial

import numpy as np

from ..core.settings import MAX_BINS
from .log_row import LogRow
from .log_text import levels_of
from .table import Table

FFTW_TITLE = re.compile(r"# (rtl-power-fftw|soapy_power) output")

_START = re.compile(r"# Acquisition start: (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)")  # in UTC
_MIN_BARE_HERTZ = 1e7  # frequencies with no unit that reach this are in Hz, since in kHz they would pass 10 GHz
_MAX_TURNING_SHARE = 0.1  # of a scan's steps that may go against its direction; in a column of samples half do


def fftw_rows(lines: Iterable[str]) -> Iterator[LogRow]:
    """The rows of an rtl_power_fftw log. Each tuning is some comments, lines of frequency and level, and a blank."""
    time = None
    block: list[list[str]] = []
    for line in itertools.chain(lines, [""]):
        cells = line.split()
        if len(cells) == 2 and cells[0].lstrip("-")[:1].isdigit():
            block.append(cells)
            if len(block) > MAX_BINS:
                raise ValueError(f"a tuning has more than {MAX_BINS:,} bins")
            continue
        if len(block) > 1:
            first = float(block[0][0])
            step = (float(block[-1][0]) - first) / (len(block) - 1)
            if not step > 0:
                raise ValueError("its frequencies do not rise")
            yield LogRow(time, first, first, step, len(block), partial(levels_of, [level for _, level in block]))
        block = []
        start = _START.match(line)
        if start:
            time = datetime.fromisoformat(start[1]).replace(tzinfo=timezone.utc).timestamp()


def is_scan(text: str) -> bool:
    """Whether a text is a table of levels against frequency, and not of samples or of something against time."""
    try:
        table = Table(text)
        if table.names:
            return table.names_frequency
        steps = np.diff(table.frequencies())
    except ValueError:
        return False
    if len(steps) <= 1:
        return False
    turning_share = float(min(np.mean(steps <= 0), np.mean(steps >= 0)))
    return turning_share <= _MAX_TURNING_SHARE


def scan_rows(text: str, frequency_unit: str | None) -> Iterator[LogRow]:
    """Yields a row each time that a scan goes through its frequencies. Only the first column of levels is read."""
    table = Table(text)
    table.check_width()
    frequencies = np.array(table.frequencies(frequency_unit or ""))
    if not (table.has_units or frequency_unit or frequencies.max() >= _MIN_BARE_HERTZ):
        raise ValueError("its frequencies have no unit; pass --frequency-unit Hz, kHz, MHz or GHz")
    if frequency_unit and table.frequency_unit and frequency_unit.lower() != table.frequency_unit.lower():
        raise ValueError(f"it says that its frequencies are in {table.frequency_unit}; leave out --frequency-unit")
    levels = np.array(table.levels(table.level_columns()[0]), np.float32)
    first = float(frequencies.min())
    step = _step_of(np.unique(frequencies))
    places = np.rint((frequencies - first) / step).astype(np.int64)
    count = int(places.max()) + 1
    is_at_start = frequencies == frequencies[0]
    was_at_start = np.append(False, is_at_start[:-1])
    starts = np.flatnonzero(is_at_start & ~was_at_start).tolist()
    for start, stop in itertools.pairwise([*starts, len(levels)]):
        yield LogRow(None, first, first, step, count, partial(_on_grid, places[start:stop], levels[start:stop], count))


def _step_of(frequencies: np.ndarray) -> float:
    """The Hz between a scan's bins: its even step, or else its finest, which leaves holes elsewhere."""
    if len(frequencies) < 2:
        raise ValueError("it needs levels at two or more frequencies")
    span = frequencies[-1] - frequencies[0]
    even = span / (len(frequencies) - 1)
    if abs(frequencies - frequencies[0] - even * np.arange(len(frequencies))).max() < even / 4:
        return float(even)
    finest = np.diff(frequencies).min()
    if span > finest * MAX_BINS:
        raise ValueError(f"at its finest step it has more than {MAX_BINS:,} bins")
    return float(span / round(span / finest))


def _on_grid(places: np.ndarray, levels: np.ndarray, count: int) -> np.ndarray:
    """`count` bins with each level at its place. A bin with several takes the highest, and one with none is NaN."""
    grid = np.full(count, np.nan, np.float32)
    np.fmax.at(grid, places, levels)
    return grid
