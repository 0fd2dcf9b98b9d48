"""A mask as a CSV file of two columns, as we write it, a spreadsheet saves it or a person types it."""

import csv
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..core import quantities
from ..core.mask import MAX_LEVEL, Mask, checked_mask, is_point

_MAX_BYTES = 2**23
_NUMERIC = re.compile(r"[-+−–]?[.,]?\d[\d.,'’\s]{0,80}(?:e[-+]?\d{1,3})?\s?(?:[kmg]?(?:hz)?|db\w{0,2})", re.IGNORECASE)
_STARTS_NUMERIC = re.compile(r"[-+−–]?[.,]?\d")
_FREQUENCY_HEADING = re.compile(r"(?i)fr[eé]?[qc]|hz|^f$")
_LEVEL_HEADING = re.compile(r"(?i)db|level|limit|power|ampl|thresh|pegel")
_HEADING_UNIT = re.compile(r"([kKMG]|(?<![a-zA-Z])[mg])?(?i:hz)")
_TELLS_UNIT = re.compile(r"(?i)fr[eé][qc]|[\[(][kmg]?hz")
_LARGE_UNIT = re.compile(r"(?i)\d\s?([mg])(?:hz)?$")
_COULD_BE_GROUPED = re.compile(r"[-+−–]?[1-9]\d{0,2}([.,])\d{3}(?![\deE])")


class _Row(NamedTuple):
    line: int
    cells: list[str]
    is_comment: bool


def mask_text(mask: Mask) -> str:
    return "frequency_Hz,level_dB\n" + "".join(f"{frequency!r},{level!r}\n" for frequency, level in mask)


def load_mask(path: str | os.PathLike[str]) -> Mask:
    try:
        with Path(os.path.expanduser(path)).open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ValueError(f"it is longer than {_MAX_BYTES:,} bytes")
        return parse_mask(data.decode(json.detect_encoding(data), "replace"))
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ValueError(f"mask {os.fspath(path)} cannot be used: {cause}") from error


def parse_mask(text: str) -> Mask:
    rows = list(_rows(text))
    first = next((index for index, row in enumerate(rows) if not row.is_comment and _is_data(row.cells)), len(rows))
    headings = [_as_heading(row) for row in reversed(rows[:first]) if _is_heading(row.cells)]  # the nearest first
    rows = [row for row in rows[first:] if not row.is_comment]
    if not rows:
        raise ValueError("it has no line with a frequency and a level; save it as CSV, with lines such as 433.92M,-60")
    columns = next(filter(None, map(_named_columns, headings)), None)
    prefix = next((match[1] or "" for cells in headings if (match := _HEADING_UNIT.search(" ".join(cells)))), "")
    decimal = _decimal_mark([cell for row in rows for cell in row.cells], ";" in text)

    points, typed = [], []
    for line, cells, _ in rows:
        try:
            frequency, level = _two_cells(cells, columns)
            frequency += prefix * (not frequency[-1].isalpha())
            point = quantities.hertz(_plain(frequency, decimal)), quantities.decibels(_plain(level, decimal))
            if not is_point(point):
                raise ValueError(f"the frequency comes first, then a level within {MAX_LEVEL:g} dB of 0")
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
        points.append(point)
        typed.append((line, frequency, point[0]))
    _check_units(typed)
    if len({frequency for frequency, _ in points}) < 2:
        raise ValueError(f"line {rows[-1].line}: a mask needs points at two or more frequencies")
    return checked_mask(points)


def _rows(text: str) -> Iterator[_Row]:
    """Those that hold anything. Each line has its own separator, since a title need not share the table's."""
    for number, whole_line in enumerate(text.splitlines(), 1):
        line, _, comment = whole_line.strip(" \0\x1a\ufeff").partition("#")
        is_comment = not line.strip('"')  # which may be the header, as numpy writes it
        line = (comment if is_comment else line).strip(" ")
        separator = next((mark for mark in ";\t|," if mark in line), None)
        if separator is None:
            cells = re.split(r"\s+(?=[-+−–.\d])", line)
        else:
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            except csv.Error as error:
                raise ValueError(f"line {number}: {error}") from None
        if any(cells := [cell.strip().strip("\"'") for cell in cells]):
            yield _Row(number, cells, is_comment)


def _is_data(cells: list[str]) -> bool:
    """Also a row with a slip in it, which must not pass for a title."""
    filled = [cell for cell in cells if cell]
    numeric = [bool(_NUMERIC.fullmatch(cell)) for cell in filled]
    negative = any(cell[0] in "-−–" for cell, is_numeric in zip(filled, numeric, strict=True) if is_numeric)
    return numeric[0] or negative or (any(numeric) and sum(bool(_STARTS_NUMERIC.match(cell)) for cell in filled) > 1)


def _is_heading(cells: list[str]) -> bool:
    """Unlike a title such as "Mask for 433 MHz" or a setting such as "RBW,10,kHz", which say nothing of the columns."""
    return not any(_NUMERIC.fullmatch(cell) or re.search(r"(?i)\d[\s_-]?[kmg]?hz", cell) for cell in cells)


def _as_heading(row: _Row) -> list[str]:
    """A comment or a line of words may be prose, so it names the columns only if it has just those two, with units."""
    filled = [cell for cell in row.cells if cell]
    if len(filled) > 1 and not row.is_comment:
        return row.cells
    cells = filled if len(filled) > 1 else re.split(r"\s+(?![\[(])", filled[0])
    text = " ".join(cells)
    if len(cells) == 2 and re.search("(?i)hz", text) and re.search("(?i)db", text):
        return cells
    return [text] if _TELLS_UNIT.search(text) else []


def _named_columns(cells: list[str]) -> tuple[int, int, int] | None:
    """The frequency's column, the level's, and how many there are."""
    frequency, level = (
        [index for index, cell in enumerate(cells) if heading.search(cell)]
        for heading in (_FREQUENCY_HEADING, _LEVEL_HEADING)
    )
    named = len(frequency) == len(level) == 1 and frequency != level
    return (frequency[0], level[0], len(cells)) if named else None


def _two_cells(cells: list[str], columns: tuple[int, int, int] | None) -> list[str]:
    """The frequency's and the level's. Other cells are for notes."""
    if columns:
        frequency, level, width = columns
        wanted, others = [cells[index] if index < len(cells) else "" for index in (frequency, level)], cells[width:]
    else:
        filled = [cell for cell in cells if cell]
        wanted, others = filled[:2], filled[2:]
    if len(wanted) < 2 or not all(wanted):
        raise ValueError(f"a frequency and a level are needed, not {' '.join(cells).strip()[:40]!r}")
    if any(_NUMERIC.fullmatch(cell) for cell in others):
        raise ValueError("there are more than two numbers; with decimal commas, put a semicolon between the columns")
    return wanted


def _check_units(typed: list[tuple[int, str, float]]) -> None:
    """From each point's line, frequency as typed, and Hz. Next to 434.1M, a bare 433.8 has probably lost its M."""
    large = next(((text, match[1], hertz) for _, text, hertz in typed if (match := _LARGE_UNIT.search(text))), None)
    if not large:
        return
    text, prefix, hertz = large
    for line, bare, value in typed:
        if not bare[-1].isalpha() and hertz and 0.5 < value * quantities.hertz("1" + prefix) / hertz < 2:
            raise ValueError(f"line {line}: {bare!r} has no unit, unlike {text!r}; write {bare}{prefix} or {bare}Hz")


def _decimal_mark(cells: list[str], has_semicolons: bool) -> str | None:
    """None if no cell tells, in a file that may come from a land of decimal commas."""
    for cell in filter(_NUMERIC.fullmatch, cells):
        if marks := re.findall("[.,]", cell):
            if len(marks) > 1 and marks[-1] == marks[0]:
                return ",."[marks[0] == ","]
            if len(marks) > 1 or not _COULD_BE_GROUPED.match(cell):
                return marks[-1]
    return None if has_semicolons or any("," in cell for cell in filter(_NUMERIC.fullmatch, cells)) else "."


def _plain(cell: str, decimal: str | None) -> str:
    """With a decimal point, and no marks between thousands."""
    if decimal is None and _COULD_BE_GROUPED.match(cell) and not re.search(r"(?i)\d\s?[mg]|db", cell):
        raise ValueError(f"{cell!r} may hold a decimal mark or one between thousands; write it as 1234 or 1.2340")
    groups = {".": ",", ",": ".", None: ""}[decimal]
    if match := re.match(rf"[-+−–]?[1-9]\d{{0,2}}(?:[{groups}'’\s]\d{{3}})+(?!\d)", cell):
        cell = re.sub(r"[.,'’\s]", "", match[0]) + cell[match.end() :]
    return cell.replace(",", ".")
