"""Reads sweep logs with one line per tuning: those of rtl_power, rx_power, soapy_power, hackrf_sweep and powers.

A row is: date, time, low edge in Hz, high edge, step, count of samples, and then a level for each bin.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timezone
from functools import lru_cache, partial

import numpy as np

from .log_row import LogRow

_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|(?:\w{3} )?\d\d?[- ]\w{3}[- ]\d{2,4}"
_CLOCK = r"\d\d?:\d\d(?::\d\d)?"
# Finds the start of a row, even of a damaged one, anywhere in a text. The tool's messages may come before the first.
ROW = re.compile(rf'(?m)(?:^|\r)[ "]*(?:{_DATE})[T ,;\t"]+{_CLOCK}[^,;\t]{{0,12}}(?:[ ,;\t"]+-?\d[\d.eE+]*){{5}}')
_STAMP = re.compile(
    rf" *(?P<date>{_DATE})[T ,]+(?P<clock>{_CLOCK})(?P<fraction>\.\d+)? ?(?P<half>[AP]M)?(?P<zone>Z|UTC)? *,"
)
_DATE_FORMS = "%Y-%m-%d", "%m-%d-%Y", "%d-%m-%Y", "%m-%d-%y", "%d-%m-%y", "%d-%b-%Y", "%d-%b-%y", "%a-%d-%b-%Y"
_STEP_ROUNDING = 0.005  # Hz, since a step is printed with two decimals
_MAX_EXTRA_VALUES = 3  # rtl_power may print two bins beyond a cropped row's edges, and then the last bin again
_HACKRF_ROW = 5e6  # Hz in a row of hackrf_sweep. That is a quarter of its FFT, whose size it prints as the samples
_MAX_HERTZ = 1e15


class TextRows:
    """Reads the rows in a log's lines, and counts the other lines."""

    def __init__(self) -> None:
        self.skipped_lines = 0
        self.cause = ""  # why the last line that began like a row could not be read
        self._may_repeat = True  # whether the tool may print each row's last value twice, as rtl_power does
        self._readings: tuple[date, ...] = ()  # every date that the latest row's date may mean
        self._date = date.min  # the date that it is taken as

    def read(self, lines: Iterable[str]) -> Iterator[LogRow]:
        for line in lines:
            row = None
            try:
                row = self._row_of(_with_plain_commas(line))
            except (ValueError, OverflowError, csv.Error) as error:
                self.cause = str(error)[:200]
            if row:
                yield row
            elif line.strip(' \t,;"'):
                self.skipped_lines += 1

    def _row_of(self, line: str) -> LogRow | None:
        stamp = _STAMP.match(line)
        if not stamp:
            return None
        cells = line[stamp.end() :].rstrip(", ").split(",")
        values = cells[4:]
        if not values:
            return None
        low, high, printed_step, samples = map(float, cells[:4])
        if not (0 < printed_step < _MAX_HERTZ and abs(low) < _MAX_HERTZ and low < high < _MAX_HERTZ):
            raise ValueError("a row's edges do not rise; has a spreadsheet rounded them?")
        span = high - low
        count = len(values)
        if stamp["zone"] and samples == count > 1:  # ka9q-radio's powers gives the outer bins' centres
            first = low
            step = span / (count - 1)
        else:
            bins, count = self._counts(span, printed_step, values)
            step = span / bins
            is_from_hackrf = bool(stamp["fraction"]) or (span == _HACKRF_ROW and samples == 4 * bins)
            if count > bins:  # rtl_power's crop keeps more bins than its edges say, about the same centre
                first = (low + high) / 2 - count / 2 * step
            elif is_from_hackrf or bins == 1:  # `low` is the first bin's edge here, and otherwise its centre
                first = low + step / 2
            else:
                first = low
        is_from_soapy_power = cells[0].endswith(".0")  # it prints Hz as floats, and UTC without saying so
        moment = self._time_of(stamp, is_utc=bool(stamp["zone"]) or is_from_soapy_power)
        is_dated = len(self._readings) == 1
        return LogRow(moment, low, first, step, count, partial(levels_of, values[:count]), is_dated)

    def _counts(self, span: float, step: float, values: list[str]) -> tuple[int, int]:
        """Returns the number of bins between a row's edges, and the number of its values that are levels of bins.

        The second leaves out a last value that rtl_power has printed twice. In a cropped row it exceeds the first.
        """
        count = len(values)
        if count < 2 or values[-1].strip() != values[-2].strip():
            self._may_repeat = False
        bins = max(1, round(span / step))
        # A fine step is printed too roughly to give the number of bins. Then the number of values gives it.
        uncertain_bins = _STEP_ROUNDING * bins / step
        if uncertain_bins >= 0.5 and abs(count - bins) - 1 <= uncertain_bins:
            bins = count - 1 if self._may_repeat else count
        if count > bins + _MAX_EXTRA_VALUES:
            advice = "with decimal commas, put semicolons between the columns"
            raise ValueError(f"a row has {count:,} values for {bins:,} bins; {advice}")
        if count <= bins:
            return bins, count
        # A cropped row has an even number of bins, so an odd count holds the repeated one.
        is_repeated = count % 2 == 1 or (count == bins + 1 and (self._may_repeat or bins == 1))
        return bins, count - 1 if is_repeated else count

    def _time_of(self, stamp: re.Match[str], is_utc: bool) -> float:
        """A row's Unix time. An ambiguous date, such as 3/4/2024, moves on from the last by the fewest days it can."""
        readings = _dates(stamp["date"])
        if not self._readings:
            self._date = readings[0]
        elif readings != self._readings:
            self._date += min((new - old for new in readings for old in self._readings), key=abs)
        self._readings = readings
        hour, minute, second = map(int, f"{stamp['clock']}:0".split(":")[:3])
        if stamp["half"]:
            hour = hour % 12 + (12 if stamp["half"] == "PM" else 0)
        moment = datetime.combine(self._date, time(hour, minute, second), timezone.utc if is_utc else None)
        return moment.timestamp() + float(stamp["fraction"] or 0)


@lru_cache(maxsize=16)
def _dates(text: str) -> tuple[date, ...]:
    """Every date that a text may mean."""
    forms = [form for form in _DATE_FORMS if not ("." in text and form.startswith("%m"))]  # 4.3.2024 is in March
    dates = []
    for form in forms:
        with suppress(ValueError):
            dates.append(datetime.strptime(re.sub("[/. ]", "-", text), form).date())
    if not dates:
        raise ValueError(f"{text!r} is no date")
    return tuple(dict.fromkeys(dates))


def _with_plain_commas(line: str) -> str:
    """Rewrites a line with commas between its cells, and with decimal points."""
    if ";" in line or "\t" in line:
        return line.replace('"', "").replace(",", ".").replace(";", ",").replace("\t", ",")
    if '"' in line:
        return ",".join(cell.replace(",", ".") for cell in next(csv.reader([line], skipinitialspace=True)))
    if re.search(r", \d+,\d+, ", line[:100]):  # the step, in a locale with decimal commas
        return line.replace(", ", ";").replace(",", ".").replace(";", ",")
    return line


def levels_of(cells: list[str]) -> np.ndarray:
    """The cells as float32, with NaN for any that is not a number."""
    try:
        return np.array(cells, np.float32)
    except ValueError:
        return np.array([_level(cell) for cell in cells], np.float32)


def _level(cell: str) -> float:
    try:
        return float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:  # Windows writes -1.#J or -nan(ind)
        return np.nan
