"""Emitters as the rows of a table, for the display and the terminal. It needs no Qt.

A "line" here is a spectral line, never a line of text. Weak steady lines are folded: one row stands for them all
until the user opens it. A `table` has a row for each of an emitter's emissions, with the columns of EMISSIONS.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.coverage import Visit, between, level_offsets, visits_to
from ..core.emission import EMISSIONS
from ..core.geometry import level_unit
from ..core.settings import Settings
from ..stages.detector import Emitter
from .precision import Resolution, length_text, rounded, rounded_up, width_text, within
from .ticks import hertz

# Each column's heading, and the attribute of `Emitter` that it shows.
COLUMNS = {
    "Frequency": "frequency",
    "Width": "bandwidth",
    "Power": "power",
    "Count": "count",
    "Length": "duration",
    "Period": "period",
    "Duty": "duty",
}
DESCRIPTION_HEADING = "Signal"  # of a further column, which says what each emitter is

# Columns of a table of emissions, and of a coverage.
_START = EMISSIONS.columns.index("start")
_STOP = EMISSIONS.columns.index("stop")
_SNR = EMISSIONS.columns.index("snr")
_VISIT_WINDOW = Visit._fields.index("window")

_MIN_WINDOWS = 4  # a signal must last for this many FFT windows for its power to be right

# A receiver has dozens of weak steady lines: its spurs, its DC offset, and the clocks of what stands near it.
_MIN_LINE_DUTY = 0.9  # less than 1, because a strong burst hides a line for a moment
_MAX_LINE_WIDTH = 10  # resolution bandwidths; a tone has two, and a switching supply's harmonics wander over several
_MAX_LINE_SNR = 20  # dB; a carrier that stands out further may well be what the user came for
_MIN_FOLDED_LINES = 2  # one line takes no more room than the row that would stand for it

Entry = tuple[Emitter, np.ndarray]  # an emitter, and the table of its emissions


class Listing(NamedTuple):
    """Emitters in the order in which they are listed: the transmitters, and then the weak steady lines."""

    transmitters: list[Entry]  # every emitter that is not a weak steady line
    lines: list[Entry]  # weak and steady
    fold_text: str  # of the row that stands for the lines, or "" if they are too few to fold

    def shown_lines(self, is_open: bool) -> list[Entry]:
        """The lines that have a row of their own. `is_open` is whether the user has opened the fold."""
        return self.lines if is_open or not self.fold_text else []


def listing_of(entries: list[Entry], coverage: np.ndarray, settings: Settings) -> Listing:
    """Separates the weak steady lines from the transmitters. Both lists keep the order of `entries`."""
    transmitters = []
    lines = []
    for emitter, table in entries:
        if _is_weak_line(emitter, table, coverage, settings):
            lines.append((emitter, table))
        else:
            transmitters.append((emitter, table))
    if len(lines) < _MIN_FOLDED_LINES:
        return Listing(transmitters, lines, "")
    strongest, table = max(lines, key=lambda entry: entry[0].power)
    ceiling = f"{math.floor(strongest.power) + 1} {_unit_of(table, coverage, settings)}"
    return Listing(transmitters, lines, f"{len(lines):,} steady lines under {ceiling}")


def cells_of(emitter: Emitter, table: np.ndarray, coverage: np.ndarray, settings: Settings) -> list[str]:
    """An emitter's figures in the order of COLUMNS, with plain minus signs. `table` has its emissions."""
    resolution = _resolution_of(emitter, table, coverage, settings)
    return [
        hertz(emitter.frequency, resolution.hertz / 2).replace("\N{MINUS SIGN}", "-"),
        width_text(emitter.bandwidth, resolution),
        power_text(emitter.power, emitter.duration, resolution, _unit_of(table, coverage, settings)),
        f"{emitter.count:,}",
        length_text(emitter.duration, resolution),
        _period_text(emitter, resolution),
        _duty_text(emitter, resolution),
    ]


def power_text(power: float, seconds: float, resolution: Resolution, unit: str) -> str:
    """An emission's power as text. `seconds` is how long the emission lasts.

    The FFT window spreads a short emission over more time than it lasts, so its power is marked as rough. The mark is a
    word, since a tilde before a minus sign reads as two of those.
    """
    if seconds < _MIN_WINDOWS * resolution.seconds:
        return f"about {round(power)} {unit}"
    return f"{power:.1f} {unit}"


def _is_weak_line(emitter: Emitter, table: np.ndarray, coverage: np.ndarray, settings: Settings) -> bool:
    if emitter.duty is None or emitter.duty < _MIN_LINE_DUTY:
        return False
    if np.median(table[:, _SNR]) >= _MAX_LINE_SNR:
        return False
    return emitter.bandwidth <= _MAX_LINE_WIDTH * _resolution_of(emitter, table, coverage, settings).hertz


def _resolution_of(emitter: Emitter, table: np.ndarray, coverage: np.ndarray, settings: Settings) -> Resolution:
    """The resolution at which an emitter was measured, which may not be the present one."""
    during = between(coverage, table[:, _START].min(), table[:, _STOP].max())
    visits = visits_to(during, emitter.frequency, emitter.bandwidth)
    return Resolution.of(settings, visits[:, _VISIT_WINDOW])


def _unit_of(table: np.ndarray, coverage: np.ndarray, settings: Settings) -> str:
    """The unit in which the last of these emissions was measured, which may not be the present one."""
    (level_offset,) = level_offsets(coverage, table[:, _STOP].max(keepdims=True))
    return level_unit(settings, None if math.isnan(level_offset) else level_offset)


def _period_text(emitter: Emitter, resolution: Resolution) -> str:
    if emitter.period is None:
        return ""
    intervals = emitter.count - 1
    tolerance = resolution.seconds / math.sqrt(intervals)
    return within(emitter.period, tolerance, "s", digits=4)


def _duty_text(emitter: Emitter, resolution: Resolution) -> str:
    """The duty as a percentage. Its relative error is that of the emissions' lengths, each good to one window."""
    if emitter.duty is None:
        return ""
    percent = 100 * emitter.duty
    if not emitter.duration > 0:
        return rounded(percent, "%")
    tolerance = percent * resolution.seconds / emitter.duration
    if emitter.duration < resolution.seconds:
        # Only a limit is known: the duty if each emission lasted a whole window, which `tolerance` equals.
        return "<" + rounded(min(100, rounded_up(tolerance)), "%")
    return within(percent, tolerance, "%")
