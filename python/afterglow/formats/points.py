"""Reads files of (Hz, dB) points: masks, corrections and responses.

A file with several columns of levels is named as FILE:COLUMN, where COLUMN is the start of the wanted heading.
"""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.correction import MAX_CORRECTION, Correction, checked_correction, total_of
from ..core.mask import MAX_LEVEL, MAX_POINTS, Mask, checked_mask, is_point
from ..core.quantities import hertz_text
from ..core.settings import Settings
from . import touchstone
from .table import Table, read_text

CALIBRATIONS = "correction", "response"  # the keywords: the first is added to every level, and the second subtracted

# For telling several curves in one file from rows in no order. In a run of points, the frequencies go one way.
_MIN_CURVE_POINTS = 3  # in a run that counts as a curve
_MIN_MEAN_RUN = 2.5  # points per run in a file of curves; rows in random order average 2
# Frequencies with no unit are refused if the top of the band is over this many times the highest of them.
_MAX_SHORTFALL = 100  # taking kHz for Hz gives 1000
# Headings that say what a column holds.
_GAIN = re.compile(r"(?i)(?!.*(corr|factor|loss|offset)).*(gain|s21|transfer|db\W?(ohm|Ω))")
_LOSS = re.compile(r"(?i)(?!.*gain).*(loss|atten|antenna factor|\baf\b|db/m\b)")
_NOT_DECIBELS = re.compile(r"(?i)(?!.*db).*(linear|ohm|Ω|vswr)")
_AS_CORRECTION = "which must be added; give it as a correction (--correction)"
_AS_RESPONSE = "which must be subtracted; give it as the response (--response)"

_Points = list[tuple[float, float]]
_Name = str | os.PathLike[str]


def path_and_column(name: _Name) -> tuple[Path, str]:
    """Splits FILE:COLUMN. The path is the longest part that exists, so it may hold colons. COLUMN may be empty."""
    drive, rest = os.path.splitdrive(os.path.expanduser(name))
    ends = [len(rest), *reversed([at for at, character in enumerate(rest) if character == ":"])]
    end = next((end for end in ends if _is_file_or_pipe(drive + rest[:end])), len(rest))
    return Path(drive + rest[:end]), rest[end + 1 :]


def _is_file_or_pipe(path: str) -> bool:
    return os.path.exists(path) and not os.path.isdir(path)


def mask_text(mask: Mask) -> str:
    return "frequency_Hz,level_dB\n" + "".join(f"{frequency!r},{level!r}\n" for frequency, level in mask)


def load_mask(name: _Name) -> Mask:
    with _opened(name, "mask") as (text, column):
        return parse_mask(text, column)


def parse_mask(text: str, column: str = "") -> Mask:
    table = Table(text)
    return checked_mask(_points(table, _level_column(table, column)))


def names_files(value: Any) -> bool:
    """Whether the value of one of CALIBRATIONS is a path or a list of paths, rather than points."""
    names = value if isinstance(value, list | tuple) and value else [value]
    return all(isinstance(name, str | os.PathLike) for name in names)


def load_calibration(names: Any, keyword: str, settings: Settings) -> Correction | None:
    """Reads the files that `names` gives, as one path or a list, and returns their sum. None if there are none.

    `keyword` is one of CALIBRATIONS. `settings` give the band, against which frequencies with no unit are checked.
    """
    edges = settings.sweep or (abs(settings.center_frequency) + settings.sample_rate / 2,)
    tables = []
    for name in names if isinstance(names, list | tuple) else [names]:
        if not name:  # a field in GNU Radio Companion that was left empty
            continue
        with _opened(name, keyword) as (text, column):
            ports = touchstone.ports_of(path_and_column(name)[0].suffix, text)
            if not ports:
                points = _calibration_points(Table(text), column, keyword, max(edges))
            elif keyword == "response":
                points = touchstone.read_gains(text, ports, column, floor=-MAX_CORRECTION)
            else:
                raise ValueError(f"it is a Touchstone file, and holds a gain, {_AS_RESPONSE}")
            tables.append(checked_correction(points, keyword))
    return total_of(tables)


@contextmanager
def _opened(name: _Name, purpose: str) -> Iterator[tuple[str, str]]:
    """Yields a file's text and its COLUMN. An error in the block becomes a ValueError that names file and `purpose`."""
    try:
        path, column = path_and_column(name)
        with path.open("rb") as file:
            text = read_text(file)
        yield text, column
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ValueError(f"{purpose} {os.fspath(name)} cannot be used: {cause}") from error


def _level_column(table: Table, wanted: str) -> int:
    """The one column of levels: that whose heading begins with `wanted`, or the only candidate if that is empty."""
    columns = table.columns_named(wanted) if wanted else table.level_columns()
    if not columns:
        headings = ", ".join(repr(name[:40]) for name in table.names[:20] if name) or "missing"
        raise ValueError(f"no heading begins with {wanted!r}; its headings are {headings}")
    if len(columns) > 1:
        headings = ", ".join(repr(table.name_of(column)[:40]) for column in columns[:20])
        raise ValueError(f"the levels may be any of {headings}; name it as FILE:COLUMN, with the start of a heading")
    return columns[0]


def _points(table: Table, column: int) -> _Points:
    if len(table.rows) > MAX_POINTS:
        raise ValueError(f"it has more than {MAX_POINTS:,} points")
    table.check_width()
    points = list(zip(table.frequencies(), table.levels(column), strict=True))
    for line, point in zip(table.rows, points, strict=True):
        if not is_point(point):
            raise ValueError(f"line {line}: the frequency comes first, then a level within {MAX_LEVEL:g} dB of 0")
    if len({frequency for frequency, _ in points}) < 2:
        raise ValueError(f"line {max(table.rows)}: it needs points at two or more frequencies")
    _check_one_curve(dict(zip(points, table.rows, strict=True)))
    return points


def _check_one_curve(lines: dict[tuple[float, float], int]) -> None:
    """Refuses curves that follow each other over the same frequencies. `lines` has the line of each point."""
    points = list(lines)
    steps = [later[0] - earlier[0] for earlier, later in itertools.pairwise(points)]
    direction = 1 if sum(step > 0 for step in steps) >= sum(step < 0 for step in steps) else -1
    turns = [at + 1 for at, step in enumerate(steps) if direction * step < 0]
    runs = [points[start:stop] for start, stop in itertools.pairwise([0, *turns, len(points)])]
    if len(points) < _MIN_MEAN_RUN * len(runs):
        return
    curves = [run for run in runs if len(run) >= _MIN_CURVE_POINTS]
    for earlier, later in itertools.pairwise(curves):
        shared_low = max(min(earlier)[0], min(later)[0])
        shared_high = min(max(earlier)[0], max(later)[0])
        if shared_low < shared_high:
            raise _second_curve(lines[later[0]])


def _second_curve(line: int) -> ValueError:
    return ValueError(f"line {line}: a second curve begins, over the same frequencies; keep one curve to a file")


def _calibration_points(table: Table, wanted: str, keyword: str, highest: float) -> _Points:
    """Reads a correction or a response, and refuses what is probably the other one, not in dB, or in the wrong unit.

    `wanted` is the user's COLUMN, which overrules the check for gain or loss. `highest` is the band's top, in Hz.
    """
    column = _level_column(table, wanted)
    points = _points(table, column)
    heading = table.name_of(column)
    if _NOT_DECIBELS.match(heading):
        raise ValueError(f"its column {heading!r} is not in dB")
    if keyword == "correction" and _GAIN.match(heading) and not wanted:
        raise ValueError(f"its column {heading!r} is a gain, {_AS_RESPONSE}")
    if keyword == "response" and _LOSS.match(heading) and not wanted and min(level for _, level in points) > 0:
        raise ValueError(f"its column {heading!r} is a loss, {_AS_CORRECTION}")

    # A mask may begin and end with a step. A calibration that has two levels at every frequency is two curves.
    frequencies = [frequency for frequency, _ in points]
    if len(set(points)) >= 2 * len(set(frequencies)) and frequencies[0] in frequencies[1:]:
        raise _second_curve(list(table.rows)[frequencies.index(frequencies[0], 1)])

    last = max(map(abs, frequencies))
    is_flat = len({level for _, level in points}) == 1
    if not table.has_units and last * _MAX_SHORTFALL < highest and not is_flat:
        doubt = f"its frequencies have no unit, and as Hz they end at {hertz_text(last)}, far below the band"
        raise ValueError(f"{doubt}; name the unit in a heading, such as Frequency (MHz),Factor (dB)")
    return points
