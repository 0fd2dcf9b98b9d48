"""Reads a table of numbers against frequency, as a lab, an instrument, a spreadsheet or a person writes it.

The table runs from the first row with two numbers to the last, and its heading is above it. Any other line above or
below is a note, such as a title or an instrument's setting.
"""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from ..core import quantities

MAX_BYTES = 2**23

_BLANK = " \t\xa0\"',;|"  # a line that has only these characters is empty
_SEPARATORS = ";\t|,"  # the comma is last, since it may be a decimal mark
_LEVEL_UNIT = r"db[\w/]{0,5}"
# A number with any marks between thousands, and perhaps a unit. The lookahead keeps out a date such as 4.3.2024.
_NUMBER = rf"[-+]?(?!\d+\.\d\d?\.\d)[.,]?\d[\d.,'’\s]{{0,80}}(e[-+]?\d+)?\s?([kmg]?(hz)?|{_LEVEL_UNIT})"
_IS_NUMBER = re.compile(_NUMBER, re.IGNORECASE).fullmatch
# A number such as 1.234 or 1,234, whose mark may be a decimal one or stand between thousands. It is not ambiguous if
# the second reading would be absurd: over 100 GHz (433.920M, 2.400G) or 1000 dB.
_AMBIGUOUS = re.compile(r"(?i)[-+]?(?!\d{3}.\d{3}\s?m)[1-9]\d{0,2}[.,]\d{3}(?![\de.,]|\s?(g|db))")
# A spreadsheet's error value, in any language: #REF!, #N/A, #NV, #####, Err:502.
_IS_ERROR = re.compile(r"#([^\sa-z#]{2,20}[!?]|\w/\w|NV|#{2,})|Err:\d+|(?i:n/a)").fullmatch
# Matches the heading of a column of frequencies. The Hz in "dBm/Hz" or "433 MHz" does not make a heading one.
_NAMES_FREQUENCY = re.compile(r"(?i)(?!.*(db.{0,20}hz|\d[\s_-]?[kmg]?hz)).*(fr[eé][qc]|frq|hz|^f$)").match
_UNIT_IN_HEADING = re.compile(r"([kKMG]|(?<![a-zA-Z])[mg])?(?i:hz)")
_UNIT_IN_NOTE = re.compile(r"(?i)(?:units?\W+|\bin |fr[eé][qc]\w*[\s_/\[(]+)([kmg]?hz)")
# Patterns for the heading of the column of levels, best first. The first pattern that any heading matches decides.
_LEVEL_WORDS = "db", "level|limit|power|ampl|thresh|pegel"
_NO_LEVEL = re.compile(r"(?i)uncert|toleran|±")  # a column of uncertainties, which may be in dB too

_Rows = dict[int, list[str]]  # cells, by the number of their line


def read_text(file: BinaryIO) -> str:
    """Returns a file's text, in UTF-8, UTF-16 or UTF-32. Raises ValueError if it is longer than MAX_BYTES."""
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is longer than {MAX_BYTES:,} bytes")
    return data.decode(json.detect_encoding(data), "replace")  # a spreadsheet may write UTF-16


@contextmanager
def at_line(line: int) -> Iterator[None]:
    """Puts that line's number before the message of any ValueError that is raised in the block."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"line {line}: {error}") from None


class Table:
    """The rows of a table, still as text, and what its heading says. Errors are ValueErrors that name their line."""

    def __init__(self, text: str) -> None:
        text = re.sub("[\0\x1a\ufeff]", " ", text)  # padding, DOS's end of file, and byte order marks
        text = re.sub("[−–]", "-", text)  # a typographic minus or dash
        lines = {number: line for number, line in enumerate(text.splitlines(), 1) if line.strip(_BLANK)}
        uncommented = {number: _without_comment(line) for number, line in lines.items()}
        rows = {number: _cells(line) for number, line in uncommented.items() if line.strip(_BLANK)}
        self.rows = _numeric_run(rows)
        first_line, first_row = next(iter(self.rows.items()))
        above = [(line, rows.get(number)) for number, line in lines.items() if number < first_line]
        self.names = _heading(above, len(_filled(first_row)))  # of the columns; empty if there is no heading
        if len(self.names) <= 2:  # with only two columns, an empty cell is an indent and not a missing value
            self.rows = {number: _filled(cells) for number, cells in self.rows.items()}

        named = [column for column, name in enumerate(self.names) if _NAMES_FREQUENCY(name)]
        self.names_frequency = bool(named)
        self._frequency_columns = named or [0]
        self.frequency_unit = _frequency_unit(self.name_of(self._frequency_columns[0]), above)  # empty if none is named
        numbers = (cell for cells in self.rows.values() for cell in cells if _IS_NUMBER(cell))
        self._decimal = _decimal_mark(numbers, may_be_comma=";" in text)

    def name_of(self, column: int) -> str:
        return self.names[column] if column < len(self.names) else ""

    @property
    def has_units(self) -> bool:
        """Whether the heading or the cells give the frequencies a unit."""
        return bool(self.frequency_unit) or any(cell[-1].isalpha() for cell in self._frequency_cells().values())

    def level_columns(self) -> list[int]:
        """The columns that may hold the levels. If some headings have a word such as "dB" or "level", only those."""
        with_numbers = {at for cells in self.rows.values() for at, cell in enumerate(cells) if _IS_NUMBER(cell)}
        others = [column for column in range(max(2, len(self.names))) if column not in self._frequency_columns]
        columns = [column for column in others if column in with_numbers and not _NO_LEVEL.search(self.name_of(column))]
        for words in _LEVEL_WORDS:
            matching = [column for column in columns if re.search(words, self.name_of(column), re.IGNORECASE)]
            if matching:
                return matching
        return columns or others[:1] or [1]  # never empty, so that `levels` can say which line lacks a level

    def columns_named(self, start: str) -> list[int]:
        """The columns whose heading begins with `start`, ignoring case. A single exact match is returned alone."""
        names = [name.casefold() for name in self.names]
        start = start.strip().casefold()
        if names.count(start) == 1:
            return [names.index(start)]
        return [column for column, name in enumerate(names) if name.startswith(start)]

    def frequencies(self, unit: str = "") -> list[float]:
        """Each row's frequency in Hz. `unit` is used where neither the cell nor the table names one."""
        texts = {}  # each frequency with its unit, by line
        frequencies = []
        for line, cell in self._frequency_cells().items():
            with at_line(line):
                has_unit = cell[-1].isalpha()
                texts[line] = self._plain(cell if has_unit else cell + (self.frequency_unit or unit))
                frequencies.append(quantities.hertz(texts[line]))
        _check_prefixes(texts)
        return frequencies

    def levels(self, column: int) -> list[float]:
        """Each row's number in that column."""
        levels = []
        for line, cell in self._cells_of(column).items():
            with at_line(line):
                levels.append(quantities.decibels(re.sub(f"(?i){_LEVEL_UNIT}$", "dB", self._plain(cell))))
        return levels

    def check_width(self) -> None:
        """Refuses a number that stands under no heading, as when decimal commas have split the cells."""
        for line, cells in self.rows.items():
            if any(map(_IS_NUMBER, cells[max(2, len(self.names)) :])):
                count = "numbers than headings" if len(self.names) > 2 else "than two numbers"
                advice = "give each column a heading, and with decimal commas put semicolons between the columns"
                raise ValueError(f"line {line}: there are more {count}; {advice}")

    def _frequency_cells(self) -> dict[int, str]:
        return self._cells_of(self._frequency_columns[0])

    def _cells_of(self, column: int) -> dict[int, str]:
        for line, cells in self.rows.items():
            if column >= len(cells) or not cells[column]:
                row = " ".join(cells).strip()[:40]
                raise ValueError(f"line {line}: a frequency and a level are needed, not {row!r}")
        return {line: cells[column] for line, cells in self.rows.items()}

    def _plain(self, cell: str) -> str:
        """Rewrites a cell's number with a decimal point, and with no marks between thousands."""
        ambiguous = _AMBIGUOUS.match(cell)
        is_in_megahertz = "m" in cell.lower()  # in 1,234M the mark is taken as a decimal one, unless the table differs
        if ambiguous and not self._decimal and not is_in_megahertz:
            raise ValueError(f"{cell!r} may hold a decimal mark or one between thousands; write it as 1234 or 1.2340")
        marks = re.findall("[.,]", cell)
        is_between_thousands = len(marks) > 1 or (ambiguous and self._decimal not in ("", marks[0]))
        between = marks[0] if is_between_thousands else ""
        grouped = re.match(rf"[-+]?[1-9]\d{{0,2}}([{between}'’\s]\d{{3}})+(?!\d)", cell)
        if grouped:
            cell = re.sub(r"[.,'’\s]", "", grouped[0]) + cell[grouped.end() :]
        return cell.replace(",", ".")


# Lines and cells.


def _without_comment(line: str) -> str:
    """Cuts a line off at its #, unless the # is part of a row's label or of a spreadsheet's error value."""
    row, mark, _ = line.partition("#")
    if mark and row.strip(_BLANK).isalpha() and _is_numeric(_cells(line)):  # channel #1,433.5M,-60
        return line
    if mark and not row.strip(_BLANK):  # #REF!,-60 is a damaged row, and must not vanish as a comment
        first, *others = _filled(_cells(line))
        if _IS_ERROR(first) and others and (_IS_ERROR(others[0]) or _IS_NUMBER(others[0])):
            return line
    return row


def _cells(line: str) -> list[str]:
    """Splits a line into cells. The separator is chosen line by line, since a title need not share the table's."""
    splits = []
    for separator in _SEPARATORS:
        if separator in line:
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            except csv.Error as error:
                raise ValueError(f"it is no CSV: {error}") from None
            splits.append([cell.strip().strip("\"'") for cell in cells])
    if not splits:  # spaces part the cells, but only before a number, so that "433 MHz" stays whole
        return [cell.strip().strip("\"'") for cell in re.split(r'\s(?="?[-+.\d])', line.strip())]
    if len(splits) == 1:
        return splits[0]
    return next(filter(_is_numeric, splits), splits[0])


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _is_numeric(cells: list[str]) -> bool:
    """Whether at least two cells are numbers, as a frequency and a level are."""
    return len([cell for cell in cells if _IS_NUMBER(cell)]) >= 2


# The run of numeric rows.


def _numeric_run(rows: _Rows) -> _Rows:
    """The rows from the first numeric one to the last, and any next to them that look like damaged ones."""
    lines = list(rows)
    cells = [_filled(row) for row in rows.values()]
    numeric = [at for at, row in enumerate(cells) if _is_numeric(row) and not _is_heading(row)]
    # A row that begins with a word is a setting, such as "Range,30,300", unless a heading comes right before it.
    starts = (at for at in numeric if _IS_NUMBER(cells[at][0]) or (at > 0 and _is_heading(cells[at - 1])))
    damaged = (at for at, row in enumerate(cells) if _may_be_damaged_row(row))
    first = next(starts, None)
    if first is None:
        first = next(damaged, None)
    if first is None:
        raise ValueError("it has no line with a frequency and a level; save it as CSV, with lines such as 433.92M,-60")
    has_labels = not _IS_NUMBER(cells[first][0])  # in its first column; otherwise settings may follow it too
    last = max([first, *(at for at in numeric if has_labels or _IS_NUMBER(cells[at][0]))])
    while first > 0 and _may_be_damaged_row(cells[first - 1]):
        first -= 1
    while last + 1 < len(cells) and _may_be_damaged_row(cells[last + 1]):
        last += 1
    return {line: rows[line] for line in lines[first : last + 1]}


def _may_be_damaged_row(cells: list[str]) -> bool:
    """Whether a line next to the table looks like a mistyped row, which must be refused and not skipped as a note."""
    if not cells or _is_heading(cells):
        return False
    first, *others = cells
    begins_like_row = _IS_NUMBER(first) or _IS_ERROR(first)  # 1M,loud
    has_negative_level = any(re.match(r"\W?-\d", cell) for cell in others)  # start,-60
    has_mistyped_frequency = re.fullmatch(r"\S*\d\S*", first) and any(map(_IS_NUMBER, others))  # O.5M,20
    has_no_separator = re.fullmatch(r"(?i)[\d.]+[kmg](hz)?-[\d.]+", first)  # 433.5M-60
    # 433.5M start,20 floor; but not a title such as 433 MHz band,10 mW
    has_remarks = others and all(re.fullmatch(rf"(?i){_NUMBER} (?!m?w\b)\D+", cell) for cell in cells)
    return bool(begins_like_row or has_negative_level or has_mistyped_frequency or has_no_separator or has_remarks)


# The heading.


def _is_heading(cells: list[str]) -> bool:
    """Whether the cells are a heading: one names a frequency, and none is a number but a distance such as "3 m"."""
    has_numbers = any(_IS_NUMBER(cell) and not re.fullmatch(r"\d\d? ?m", cell) for cell in cells)
    return len(_filled(cells)) >= 2 and not has_numbers and any(map(_NAMES_FREQUENCY, cells))


def _heading(above: list[tuple[str, list[str] | None]], width: int) -> list[str]:
    """The names of the columns, from the nearest line that gives them.

    `above` has each line above the table with its cells, or None for a comment. The first row fills `width` cells.
    """
    candidates = [_names(line, cells, width) for line, cells in above]
    for at, names in reversed(list(enumerate(candidates))):
        is_setting = bool(names) and re.search(r"(?i):$|\bunits?$", names[0])  # such as "Frequency unit,MHz"
        if _is_heading(names) and not is_setting:
            has_only_units = all(re.fullmatch(rf"(?i)\W*([kmg]?hz|{_LEVEL_UNIT})?\W*", name) for name in names)
            # "Frequency,Level" above "MHz,dB" is one heading on two lines.
            if has_only_units and at > 0 and len(candidates[at - 1]) == len(names):
                return [f"{name} {unit}".strip() for name, unit in zip(candidates[at - 1], names, strict=True)]
            return names
    # With no word for the frequency that we know, the line right above will do, if it has a name for each column.
    nearest = candidates[-1] if candidates else []
    return nearest if len(nearest) == width and not any(map(_IS_NUMBER, nearest)) else []


def _names(line: str, cells: list[str] | None, width: int) -> list[str]:
    """A line's cells as the names of columns.

    A comment or a line of one cell has no names, unless it gives the columns' units and splits into `width` parts.
    """
    if cells and len(_filled(cells)) >= 2:
        last = max(at for at, cell in enumerate(cells) if cell)
        return cells[: last + 1]
    if not (re.search("(?i)hz", line) and re.search("(?i)db|fr[eé][qc]", line)):
        return []
    text = line.strip(_BLANK + "#")
    after_units = re.split(r"(?<=[\])])\s+", text)  # Frequency [Hz] Cable loss [dB]
    between_words = re.split(r"\s+(?![\[(])", text)
    return next((names for names in (_filled(_cells(text)), after_units, between_words) if len(names) == width), [])


def _frequency_unit(name: str, above: list[tuple[str, list[str] | None]]) -> str:
    """The unit in the column's name, or else in the nearest note that gives one, such as "Frequencies in MHz"."""
    in_name = _UNIT_IN_HEADING.search(name)
    if in_name and _NAMES_FREQUENCY(name):
        return in_name[0]
    for line, cells in reversed(above):
        in_note = _UNIT_IN_NOTE.search(line)
        if in_note and not any(map(_IS_NUMBER, cells or [])):  # in "Span in MHz,20" the unit is only that setting's
            return in_note[1]
    return ""


# Numbers.


def _decimal_mark(numbers: Iterator[str], may_be_comma: bool) -> str:
    """The table's decimal mark, from the first number that leaves no doubt.

    If no number does, it is a point, unless a comma is possible too. Then it is unknown, and "" is returned.
    """
    for number in numbers:
        marks = re.findall("[.,]", number)
        if "," in marks:
            may_be_comma = True
        if not marks or _AMBIGUOUS.match(number):
            continue
        if len(marks) == 1:
            return marks[0]
        return "." if marks[0] == "," else ","  # the first of several stands between thousands
    return "" if may_be_comma else "."


def _check_prefixes(texts: dict[int, str]) -> None:
    """Refuses a frequency that has probably lost its prefix, as 433.8 has next to 434.1M. `texts` is by line."""
    prefixed = re.search(r"(?im)^(.*\d)\s?([mg])(hz)?$", "\n".join(texts.values()))
    if not prefixed:
        return
    number = prefixed[1]
    prefix = prefixed[2]
    for line, text in texts.items():
        is_bare = not text[-1].isalpha()
        if is_bare and float(number) / 2 < float(text) < float(number) * 2:
            advice = f"write {text}{prefix} or {text}Hz"
            raise ValueError(f"line {line}: {text!r} has no unit, unlike {prefixed[0]!r}; {advice}")
