"""Reads a reference trace from the display's own CSV export, also after a spreadsheet has saved it again."""

import csv
import json
import re
from pathlib import Path

import numpy as np

from ..core.conversion import FLAT
from .reference import Reference

_MAX_BYTES = 2**23  # more than an export of the largest FFT takes
_MAX_DECIMATED_SHARE = 0.75  # of the sample rate; a decimated band's bins span half of it at most, and others all
_HEADING = re.compile(
    r"""
    (?! "?\# )                                              # no comment
    (?: "?frequency_Hz"? \s*? (?P<after>[,;\t])             # the first column, and the delimiter after it
      | .* (?P<before>[,;\t]) [ ]* "?frequency_Hz\b         # or a later one, and the delimiter before it
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def load_reference(path: Path, trace: str) -> Reference:
    """Reads the column of one trace. A lone column of levels stands for any trace."""
    try:
        text = _text_of(path)
        frequencies, levels = _columns(text, trace)
        step = _even_step(frequencies)
        flat = _flat_rows(text, len(levels), step)
        return Reference(path.stem, float(frequencies[flat][0]), step, tuple(levels[flat].tolist()))
    except (OSError, ValueError, csv.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ValueError(f"{path} cannot be used as a reference: {cause}") from error


def _text_of(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise ValueError(f"it is longer than {_MAX_BYTES:,} bytes")
    return data.decode(json.detect_encoding(data), "replace")  # a spreadsheet may write UTF-16, or a byte order mark


def _columns(text: str, trace: str) -> np.ndarray:
    """The frequencies in Hz and the trace's levels in dB, with the shape (2, rows), in rising frequency."""
    lines = text.splitlines()
    heading_index, delimiter = _find_heading(lines)
    headings, *rows = csv.reader(lines[heading_index:], delimiter=delimiter, skipinitialspace=True)
    names = [heading.strip().lower() for heading in headings]
    level_column = _level_column(names, trace)
    frequency_column = names.index("frequency_hz")
    points = []
    for line_number, cells in enumerate(rows, heading_index + 2):
        is_blank = not "".join(cells).strip()
        if is_blank or cells[0].startswith("# "):  # a spreadsheet's #N/A is no comment
            continue
        point = _number_in(cells, frequency_column), _number_in(cells, level_column)
        has_extra_cells = any(cell.strip() for cell in cells[len(names) :])  # as when decimal commas split numbers
        if None in point or has_extra_cells:
            raise ValueError(f"line {line_number} does not hold a number under each heading")
        points.append(point)
    if len(points) < 2:
        raise ValueError("it has fewer than two rows")
    return np.array(sorted(points)).T


def _find_heading(lines: list[str]) -> tuple[int, str]:
    """The index of the line that names the columns, and the delimiter that it has."""
    for index, line in enumerate(lines):
        match = _HEADING.match(line)
        if match:
            return index, match["after"] or match["before"]
    raise ValueError("it has no column frequency_Hz, as File > Export the traces writes it")


def _level_column(names: list[str], trace: str) -> int:
    columns = [index for index, name in enumerate(names) if "_db" in name and not name.startswith("correction")]
    for index in columns:
        if names[index].startswith(trace) or len(columns) == 1:
            return index
    raise ValueError(f"it has no column for the measured trace, which is {trace}")


def _number_in(cells: list[str], column: int) -> float | None:
    """A cell's number, which may have a decimal comma or a real minus sign. None if it holds none."""
    try:
        return float(cells[column].replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except (ValueError, IndexError):
        return None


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
