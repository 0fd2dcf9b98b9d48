"""A reference trace: one that was kept, or read from our own CSV export."""

import csv
import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ..core.checks import is_number, require
from ..core.conversion import FLAT
from ..core.measurable import measurable_range
from ..core.settings import FFT_SIZES, bin_width
from ..frame import Frame

_MAX_BYTES = 2**23
_HEADING = re.compile(r'(?i)(?!"?#)(?:"?frequency_Hz"?\s*?([,;\t])|.*([,;\t]) *"?frequency_Hz\b)')  # with its delimiter


@dataclass(frozen=True)
class Reference:
    name: str
    start: float  # Hz, of the first level
    step: float  # Hz
    levels: tuple[float, ...]  # dB

    def __post_init__(self) -> None:
        require(isinstance(self.name, str), "a reference's name", "text", self.name)
        require(is_number(self.start), "a reference's start", "a number of Hz", self.start)
        require(is_number(self.step, 1e-20), "a reference's step", "a number of Hz above 0", self.step)
        is_list = isinstance(self.levels, tuple | list) and 2 <= len(self.levels) <= FFT_SIZES[-1]
        is_valid = is_list and all(is_number(level, -2000, 2000) for level in self.levels)
        require(is_valid, "a reference's levels", f"2 to {FFT_SIZES[-1]} numbers of dB", self.levels)
        object.__setattr__(self, "levels", tuple(self.levels))

    @classmethod
    def of(cls, frame: Frame, trace: str, name: str) -> "Reference":
        """A frame's trace, without the skirts of a band's filter."""
        low, high = measurable_range(frame.settings)
        is_flat = (frame.frequencies >= low) & (frame.frequencies <= high)
        levels = getattr(frame, trace)[is_flat].astype(float).round(3)
        return cls(name, float(frame.frequencies[is_flat][0]), bin_width(frame.settings), tuple(levels.tolist()))

    @cached_property
    def array(self) -> np.ndarray:
        return np.array(self.levels, np.float32)

    def at(self, frequencies: np.ndarray) -> np.ndarray:
        """dB, and NaN where it has none."""
        places = ((frequencies - self.start) / self.step).round(3)
        return np.asarray(np.interp(places, np.arange(len(self.levels)), self.array, np.nan, np.nan), np.float32)


def load_reference(path: Path, trace: str) -> Reference:
    """That trace of an export, also as a spreadsheet has saved it again. A lone column of levels stands for any."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ValueError(f"it is longer than {_MAX_BYTES:,} bytes")
        text = data.decode(json.detect_encoding(data), "replace")
        frequencies, levels = _columns(text, trace)
        step = (frequencies[-1] - frequencies[0]) / (len(frequencies) - 1)
        if not (step > 0 and abs(frequencies - frequencies[0] - step * np.arange(len(levels))).max() < step / 2):
            raise ValueError("its frequencies are not evenly spaced; have rows been removed, or digits rounded away?")
        flat = _flat_rows(text, len(levels), step)
        return Reference(path.stem, float(frequencies[flat][0]), float(step), tuple(levels[flat].tolist()))
    except (OSError, ValueError, csv.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ValueError(f"{path} cannot be used as a reference: {cause}") from error


def _flat_rows(text: str, rows: int, step: float) -> slice:
    """The rows of an export that are not in a filter's skirt. Its settings tell whether it is of a decimated band."""
    size = re.search(r"# fft_size: (\d{1,9})", text)
    rate = re.search(r"# sample_rate: (\d[\d.e+-]*)", text)
    if not (size and rate and int(size[1]) == rows and rows * step < 0.75 * float(rate[1])):
        return slice(None)
    reach = round(FLAT * rows / 2)
    return slice(rows // 2 - reach, rows // 2 + reach + 1)


def _columns(text: str, trace: str) -> np.ndarray:
    """Hz and dB, of shape (2, rows), in rising frequency."""
    lines = text.splitlines()
    if not (found := next(((n, match) for n, line in enumerate(lines) if (match := _HEADING.match(line))), None)):
        raise ValueError("it has no column frequency_Hz, as File > Export the traces writes it")
    first, heading = found
    names, *rows = csv.reader(lines[first:], delimiter=heading[1] or heading[2], skipinitialspace=True)
    names = [name.strip().lower() for name in names]
    columns = [n for n, name in enumerate(names) if "_db" in name and not name.startswith("correction")]
    if not (wanted := [n for n in columns if names[n].startswith(trace) or len(columns) == 1]):
        raise ValueError(f"it has no column for the measured trace, which is {trace}")
    points, used = [], (names.index("frequency_hz"), wanted[0])
    for number, cells in enumerate(rows, first + 2):
        if "".join(cells).strip() and not cells[0].startswith("# "):  # a spreadsheet's #N/A is no comment
            try:
                if any(cell.strip() for cell in cells[len(names) :]):
                    raise ValueError
                points.append([float(cells[n].replace(",", ".").replace("\N{MINUS SIGN}", "-")) for n in used])
            except (ValueError, IndexError):
                raise ValueError(f"line {number} does not hold a number under each heading") from None
    if len(points) < 2:
        raise ValueError("it has fewer than two rows")
    return np.array(sorted(points)).T
