"""Touchstone files, versions 1 and 2: the S-parameters that a network analyser measures of a cable or an amplifier."""

import math
import re

from ..core import quantities
from .table import at_line

_OPTION_LINE = re.compile(r"(?im)^[ \t]*#[ \t]*[kmg]?hz[ \t]+[szyhg][ \t]+(db|ma|ri)[ \t]+R[ \t]+\d")
_NOISE_VALUES = 5  # on a line of noise parameters, which may follow a two-port's data


def ports_of(suffix: str, text: str) -> int:
    """The number of ports of a file with that suffix and text, or 0 if it is no Touchstone file."""
    stated = re.search(r"(?im)^\[number of ports\]\s*(\d\d?)", text) or re.fullmatch(r"(?i)\.s(\d\d?)p", suffix)
    if stated:
        return int(stated[1])
    return 2 if _OPTION_LINE.search(text) else 0


def read_gains(text: str, ports: int, parameter: str, floor: float) -> list[tuple[float, float]]:
    """The (Hz, dB) points of one `parameter`, or of S21 if that is empty. Levels under `floor` are raised to it."""
    lines = {number: line.partition("!")[0].strip().lower() for number, line in enumerate(text.splitlines(), 1)}
    options = next((line[1:].split() for line in lines.values() if line.startswith("#")), [])
    unit = next((word for word in options if word.endswith("hz")), "ghz")
    form = next((word for word in options if word in ("db", "ri")), "ma")
    if set(options) & {"z", "y", "h", "g"}:  # the other kinds of parameter
        raise ValueError("it holds no S-parameters; export those")
    keywords = " ".join(line for line in lines.values() if line.startswith("["))
    if re.search(r"\[matrix format\]\s*(lower|upper)|\[mixed-mode", keywords):
        raise ValueError("it holds half a matrix, or mixed modes; export it as Touchstone 1")
    is_by_column = ports == 2 and "12_21" not in keywords  # a two-port's order is S11 S21 S12 S22, unless it says so
    place = 1 + 2 * _index(parameter or "S21", ports, is_by_column)
    record_length = 1 + 2 * ports**2  # the frequency, and then a pair of numbers for each parameter

    points = []
    for line, values in _records(lines, record_length).items():
        with at_line(line):
            first, second = map(quantities.number, values[place : place + 2])
            points.append((quantities.hertz(values[0] + unit), max(floor, _decibels(first, second, form))))
    if not points:
        raise ValueError("it has no data")
    if all(level == floor for _, level in points):
        raise ValueError(f"its {parameter or 'S21'} is zero throughout, so it was not measured")
    return points


def _index(parameter: str, ports: int, is_by_column: bool) -> int:
    """The place of a parameter such as S21 among a frequency's pairs of numbers."""
    match = re.fullmatch(r"[Ss]([1-9])([1-9])", parameter.strip())
    if not match or max(map(int, match.groups())) > ports:
        raise ValueError(f"it has no {parameter[:40]}, only S11 to S{ports}{ports}")
    row = int(match[1]) - 1
    column = int(match[2]) - 1
    return column * ports + row if is_by_column else row * ports + column


def _records(lines: dict[int, str], length: int) -> dict[int, list[str]]:
    """Each frequency's record of `length` numbers. It may span several lines, and is keyed by its first line."""
    start = next((number for number, line in lines.items() if line.startswith("[network data]")), 0)
    records: dict[int, list[str]] = {}
    record: list[str] = []
    for number, line in lines.items():
        if number <= start or not line or line.startswith("#"):
            continue
        values = line.replace(",", ".").split()  # some programs write the decimal comma of their locale
        is_between_records = len(record) in (0, length)
        # In version 1 nothing announces the noise parameters, but their frequencies start again from below.
        is_noise = len(record) == length and len(values) == _NOISE_VALUES and _is_not_above(values[0], record[0])
        if line.startswith(("[noise data]", "[end]")) or is_noise:
            break
        if is_between_records:
            record = []
            records[number] = record
        record += values
    for number, record in records.items():
        if len(record) != length:
            raise ValueError(f"line {number}: a frequency and {length - 1} numbers are needed")
    return records


def _is_not_above(frequency: str, previous: str) -> bool:
    return quantities.number(frequency) <= quantities.number(previous)


def _decibels(first: float, second: float, form: str) -> float:
    """The magnitude of a pair: dB and angle, magnitude and angle, or real and imaginary part."""
    if form == "db":
        return first
    magnitude = math.hypot(first, second) if form == "ri" else abs(first)
    return 20 * math.log10(magnitude) if magnitude else -math.inf
