"""Reads a reference trace from a table: the display's own CSV export, or another instrument's trace."""

import re
from pathlib import Path

import numpy as np

from ..core.conversion import FLAT
from ..formats.table import Table, read_text
from .reference import Reference

_MAX_DECIMATED_SHARE = 0.75  # of the sample rate; a decimated band's bins span half of it at most, and others all


def load_reference(path: Path, trace: str) -> Reference:
    """Reads the column of one trace. A lone column of levels stands for any trace."""
    try:
        with path.open("rb") as file:
            text = read_text(file)
        frequencies, levels = _columns(Table(text), trace)
        step = _even_step(frequencies)
        flat = _flat_rows(text, len(levels), step)
        return Reference(path.stem, float(frequencies[flat][0]), step, tuple(levels[flat].tolist()))
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ValueError(f"{path} cannot be used as a reference: {cause}") from error


def _columns(table: Table, trace: str) -> np.ndarray:
    """The frequencies in Hz and the trace's levels in dB, with the shape (2, rows), in rising frequency."""
    if not table.has_units:
        raise ValueError("it has no column frequency_Hz, nor another heading with a unit, such as Frequency (MHz)")
    columns = [column for column in table.level_columns() if column not in table.columns_named("correction")]
    if len(columns) > 1:
        columns = [column for column in columns if column in table.columns_named(trace)]
    if not columns:
        raise ValueError(f"it has no column for the measured trace, which is {trace}")
    table.check_width()
    points = sorted(zip(table.frequencies(), table.levels(columns[0]), strict=True))
    if len(points) < 2:
        raise ValueError("it has fewer than two rows")
    return np.array(points).T


def _even_step(frequencies: np.ndarray) -> float:
    """The Hz from one row to the next. Each row must lie within half of that of its place."""
    step = (frequencies[-1] - frequencies[0]) / (len(frequencies) - 1)
    errors = frequencies - frequencies[0] - step * np.arange(len(frequencies))
    if not (step > 0 and abs(errors).max() < step / 2):
        raise ValueError("its frequencies are not evenly spaced; have rows been removed, or digits rounded away?")
    return float(step)


def _flat_rows(text: str, rows: int, step: float) -> slice:
    """The rows of an export that are not in a filter's skirt. Its comments tell whether it is of a decimated band."""
    fft_size = re.search(r"# fft_size: (\d{1,9})", text)
    sample_rate = re.search(r"# sample_rate: (\d[\d.e+-]*)", text)
    if not (fft_size and sample_rate):
        return slice(None)
    has_every_bin = int(fft_size[1]) == rows
    if not (has_every_bin and rows * step < _MAX_DECIMATED_SHARE * float(sample_rate[1])):
        return slice(None)
    reach = round(FLAT * rows / 2)
    return slice(rows // 2 - reach, rows // 2 + reach + 1)
