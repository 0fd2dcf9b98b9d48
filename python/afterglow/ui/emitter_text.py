"""An emitter as a row of a table, for the display and the terminal. It needs no Qt."""

import math

import numpy as np

from ..core.coverage import between, level_offsets, visits_to
from ..core.geometry import level_unit
from ..core.settings import Settings
from ..stages.detector import Emitter
from .precision import Resolution, length_text, rounded, rounded_up, width_text, within
from .ticks import hertz

# Heading: the emitter's attribute.
COLUMNS = {
    "Frequency": "frequency",
    "Width": "bandwidth",
    "Power": "power",
    "Count": "count",
    "Length": "duration",
    "Period": "period",
    "Duty": "duty",
}

_MIN_WINDOWS = 4  # that a signal must last for its power to be right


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
    """An emission's power, which the window spreads over more time than a short one lasts."""
    if seconds < _MIN_WINDOWS * resolution.seconds:
        return f"~{round(power)} {unit}"
    return f"{power:.1f} {unit}"


def _resolution_of(emitter: Emitter, table: np.ndarray, coverage: np.ndarray, settings: Settings) -> Resolution:
    """The resolution at which an emitter was measured, which may not be the present one."""
    during = between(coverage, table[:, 0].min(), table[:, 1].max())
    return Resolution.of(settings, visits_to(during, emitter.frequency, emitter.bandwidth)[:, 5])


def _unit_of(table: np.ndarray, coverage: np.ndarray, settings: Settings) -> str:
    """The unit in which the last of these emissions was measured, which may not be the present one."""
    (offset,) = level_offsets(coverage, table[:, 1].max(keepdims=True))
    return level_unit(settings.level_offset if math.isnan(offset) else offset)


def _period_text(emitter: Emitter, resolution: Resolution) -> str:
    if emitter.period is None:
        return ""
    return within(emitter.period, resolution.seconds / math.sqrt(emitter.count - 1), "s", 4)


def _duty_text(emitter: Emitter, resolution: Resolution) -> str:
    """The duty is off by the same share as the lengths that add up to it."""
    if emitter.duty is None:
        return ""
    percent = 100 * emitter.duty
    if not emitter.duration > 0:
        return rounded(percent, "%")
    tolerance = percent * resolution.seconds / emitter.duration
    if emitter.duration < resolution.seconds:
        return "<" + rounded(min(100, rounded_up(tolerance)), "%")
    return within(percent, tolerance, "%")
