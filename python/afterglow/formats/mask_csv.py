"""A mask as a CSV file, as we write it, a spreadsheet saves it or a person types it."""

import csv
import json
import os
import re
from pathlib import Path

from ..core import quantities
from ..core.mask import MAX_LEVEL, MAX_POINTS, Mask, checked_mask, is_point

_MAX_BYTES = 2**23
_BLANK = " \t\xa0\"',;|"
_NUMBER = re.compile(r"(?i)[-+]?(?!\d+\.\d\d?\.\d)[.,]?\d[\d.,'’\s]{0,80}(e[-+]?\d+)?\s?([kmg]?(hz)?|db\w{0,2})")
# 1.234 or 1,234, unless a thousand times as much would be over 100 GHz or 1000 dB.
_AMBIGUOUS = re.compile(r"(?i)[-+]?(?!\d{3}.\d{3}\s?m)[1-9]\d{0,2}[.,]\d{3}(?![\de.,]|\s?(g|db))")
# A cell that begins with a number but is no date, and after it a small number that is no time, Hz or watts.
_POINT = re.compile(r"(?i)(^|,)\W{0,3}\d(?!\d*[-/]\d+[-/]).{0,80}?(,\W{0,3}|-)\d{1,3}(?!\d|\.?\d*\s?([kmg]?hz|m?w|:))")
# A spreadsheet's error value, in any language: #REF!, #N/A, #NV, #####, Err:502.
_ERROR = re.compile(r"#([^\sa-z#]{2,20}[!?]|\w/\w|NV|#{2,})|Err:\d+")
_SETTING = re.compile(r"(?i)points|values|count|rows|date|freq|span")  # which instruments write over their tables
# The Hz of "dBm/Hz" or "433 MHz" name no column.
_FREQUENCY = re.compile(r"(?i)^(?!.*(db.{0,20}hz|\d[\s_-]?[kmg]?hz)).*(fr[eé]?[qc]|hz|^f$)")
_LEVEL = re.compile(r"(?i)db|level|limit|power|ampl|thresh|pegel")
_GIVES_UNIT = re.compile(r"(?i)fr[eé][qc]|([\[(]|\bin |unit\W+)[kmg]?hz|hz\b.{0,12}db|db.{0,12}hz\b")


def mask_text(mask: Mask) -> str:
    return "frequency_Hz,level_dB\n" + "".join(f"{frequency!r},{level!r}\n" for frequency, level in mask)


def load_mask(path: str | os.PathLike[str], name: str = "mask") -> Mask:
    """Reads the points in a file. `name` says in an error what they are for."""
    try:
        with Path(os.path.expanduser(path)).open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ValueError(f"it is longer than {_MAX_BYTES:,} bytes")
        return parse_mask(data.decode(json.detect_encoding(data), "replace"))
    except (OSError, ValueError, csv.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise ValueError(f"{name} {os.fspath(path)} cannot be used: {cause}") from error


def parse_mask(text: str) -> Mask:
    rows, columns, prefix = _table(re.sub("[−–]", "-", re.sub("[\0\x1a\ufeff]", " ", text)))
    decimal = _decimal_mark([cell for cells in rows.values() for cell in cells if _NUMBER.fullmatch(cell)], ";" in text)
    points = []
    typed = {}  # each line's frequency, as text
    for line, cells in rows.items():
        try:
            frequency, level = _two_cells(cells, columns)
            has_unit = frequency[-1].isalpha()
            typed[line] = _plain(frequency if has_unit else frequency + prefix, decimal)
            points.append((quantities.hertz(typed[line]), quantities.decibels(_plain(level, decimal))))
            if not is_point(points[-1]):
                raise ValueError(f"the frequency comes first, then a level within {MAX_LEVEL:g} dB of 0")
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
    # Next to 434.1M, a bare 433.8 has probably lost its M.
    large = re.search(r"(?im)^(.*\d)\s?([mg])(hz)?$", "\n".join(typed.values()))
    if large:
        for line, bare in typed.items():
            if not bare[-1].isalpha() and float(large[1]) / 2 < float(bare) < float(large[1]) * 2:
                advice = f"write {bare}{large[2]} or {bare}Hz"
                raise ValueError(f"line {line}: {bare!r} has no unit, unlike {large[0]!r}; {advice}")
    if len({frequency for frequency, _ in points}) < 2:
        raise ValueError(f"line {max(rows)}: it needs points at two or more frequencies")
    return checked_mask(points)


def _table(text: str) -> tuple[dict[int, list[str]], list[int], str]:
    """Cells by line, from the first row that may be a point. Also the columns and the unit of the nearest header."""
    lines = {number: line for number, line in enumerate(text.splitlines(), 1) if line.strip(_BLANK)}
    rows = {number: _without_comment(line) for number, line in lines.items()}
    rows = {number: row for number, row in rows.items() if row.strip(_BLANK)}
    columns: list[int] = []
    prefix = ""
    for first, line in lines.items():
        if first in rows and _may_be_point(_cells(rows[first]), line, bool(columns)):
            if sum(number >= first for number in rows) > MAX_POINTS:
                raise ValueError(f"it has more than {MAX_POINTS:,} points")
            return {number: _cells(row) for number, row in rows.items() if number >= first}, columns, prefix
        named, units = _header(_cells(rows.get(first) or line.replace("#", "", 1)), first not in rows)
        if named:
            columns = named
        if units:
            prefix = units[0]
    raise ValueError("it has no line with a frequency and a level; save it as CSV, with lines such as 433.92M,-60")


def _without_comment(line: str) -> str:
    row, mark, _ = line.partition("#")
    if mark and not row.strip(_BLANK):
        first, *others = [cell for cell in _cells(line) if cell]
        if _ERROR.fullmatch(first) and others and (_ERROR.fullmatch(others[0]) or _NUMBER.fullmatch(others[0])):
            return line
    return row


def _cells(line: str) -> list[str]:
    """Splits a line. Each has its own separator, since a title need not share the table's."""
    separator = next((mark for mark in ";\t|," if mark in line), None)
    if separator:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = re.split(r'\s(?="?[-+.\d])', line.strip())
    return [cell.strip().strip("\"'") for cell in cells]


def _may_be_point(cells: list[str], line: str, has_header: bool) -> bool:
    """Whether a line may be a point, and so begins the table.

    It may if a number or an error value comes first, is negative, or stands under a header and is no frequency.
    It also may if it has two numbers with notes on them.
    """
    filled = [cell for cell in cells if cell]
    for at, cell in enumerate(filled):
        is_hertz = re.match(r"(?i)[\d.,]+\s*[kmg]?hz", " ".join(filled[at : at + 2]))  # as in "RBW,10,kHz"
        is_placed = at == 0 or cell[0] == "-" or (has_header and not (is_hertz or _SETTING.search(filled[0])))
        if is_placed and (_ERROR.fullmatch(cell) or _NUMBER.fullmatch(cell)):
            return True
    return bool(_POINT.search(",".join(_cells(line))))


def _header(cells: list[str], is_comment: bool) -> tuple[list[int], list[str]]:
    """The frequency's column, the level's and their count, if it names them; and the prefixes that it gives to Hz."""
    text = " ".join(cells).strip()
    filled = [cell for cell in cells if cell]
    is_prose = is_comment or len(filled) < 2
    names = re.split(r"(?<!\d)\s+(?![\[(])", text) if len(filled) < 2 else filled if is_comment else cells
    if any(map(_NUMBER.fullmatch, cells)) or (is_prose and not _GIVES_UNIT.search(text)):
        return [], []
    frequency = [at for at, name in enumerate(names) if _FREQUENCY.search(name)]
    level = [at for at, name in enumerate(names) if _LEVEL.search(name)]
    named = len(frequency) == len(level) == 1 and frequency != level
    units = re.findall(r"([kKMG]|(?<![a-zA-Z])[mg])?(?i:hz)", " ".join(names[at] for at in frequency))
    plain = not is_prose or (len(names) == 2 and "db" in text.lower())  # "limit, by freq" swaps nothing
    return [*frequency, *level, len(names)] if named and plain else [], units


def _two_cells(cells: list[str], columns: list[int]) -> list[str]:
    """The cells of the frequency and of the level. Other cells are for notes."""
    cells = [cell for cell in cells if cell] if columns in ([], [0, 1, 2]) else cells
    *places, width = columns or (0, 1, 2)
    wanted = [cells[place] for place in places if place < len(cells) and cells[place]]
    if len(wanted) < 2:
        raise ValueError(f"a frequency and a level are needed, not {' '.join(cells).strip()[:40]!r}")
    if any(map(_NUMBER.fullmatch, cells[width:])):
        raise ValueError("there are more than two numbers; with decimal commas, put a semicolon between the columns")
    return wanted


def _decimal_mark(numbers: list[str], has_semicolons: bool) -> str:
    """The decimal mark of the first number that tells it. Empty if none does, and the file may have decimal commas."""
    for number in numbers:
        marks = re.findall("[.,]", number)
        if not marks or _AMBIGUOUS.match(number):
            continue
        if len(marks) == 1:
            return marks[0]
        return "." if marks[0] == "," else ","  # the first of several stands between thousands
    return "" if has_semicolons or "," in "".join(numbers) else "."


def _plain(cell: str, decimal: str) -> str:
    """A cell's number with a decimal point, and no marks between thousands."""
    ambiguous = _AMBIGUOUS.match(cell)
    if ambiguous and not decimal and "m" not in cell.lower():
        raise ValueError(f"{cell!r} may hold a decimal mark or one between thousands; write it as 1234 or 1.2340")
    marks = re.findall("[.,]", cell)
    between = marks[0] if len(marks) > 1 or (ambiguous and decimal not in marks[0]) else ""
    grouped = re.match(rf"[-+]?[1-9]\d{{0,2}}([{between}'’\s]\d{{3}})+(?!\d)", cell)
    if grouped:
        cell = re.sub(r"[.,'’\s]", "", grouped[0]) + cell[grouped.end() :]
    return cell.replace(",", ".")
