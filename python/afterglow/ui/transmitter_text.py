"""A transmitter's figures as tables of text, for the panel, the terminal and a report. It needs no Qt.

Each table has a row of headings first, and plain minus signs.
"""

from collections.abc import Iterable

from ..core.geometry import bin_width, level_unit
from ..core.quantities import hertz_text
from ..core.settings import Settings
from ..transmitter.ccdf import PowerCounts
from ..transmitter.limits import Limit
from ..transmitter.phase_noise import PhaseNoise
from ..transmitter.spurs import Carrier, Spur
from .ticks import hertz

Rows = list[list[str]]

SHARES = 0.1, 0.01, 1e-3, 1e-4, 1e-5  # at which a CCDF is listed
DECADES = 10.0, 100.0, 1e3, 1e4, 1e5, 1e6  # Hz; the offsets that are listed unless others are asked for

_LIMIT_NAMES = {"mask": "Mask", "max_spur": "Spurs", "max_adjacent": "Adjacent channel", "max_bandwidth": "Bandwidth"}


def carrier_text(carrier: Carrier | None, settings: Settings) -> str:
    if not carrier:
        return "No carrier"
    return f"Carrier {_frequency(carrier.frequency, settings)}, {carrier.level:.2f} {level_unit(settings)}"


def spur_rows(spurs: Iterable[Spur], carrier: Carrier, settings: Settings) -> Rows:
    rows = [["Spur", "Offset", "dBc", "Kind"]]
    for spur in spurs:
        offset = _frequency(spur.frequency - carrier.frequency, settings)
        signed_offset = offset if offset.startswith("-") else f"+{offset}"
        rows.append([_frequency(spur.frequency, settings), signed_offset, f"{spur.dbc:.1f}", spur.kind or ""])
    return rows


def phase_noise_rows(readings: Iterable[PhaseNoise]) -> Rows:
    rows = [["Offset", "dBc/Hz", "Floor"]]
    for offset, level, floor, problem in readings:
        rows.append([hertz_text(offset), problem or _decibels(level), _decibels(floor)])
    return rows


def ccdf_rows(counts: PowerCounts) -> Rows:
    """The dB over the mean for each share that the samples can tell, beside those of Gaussian noise, and the peak."""
    rows = [["Share", "Over mean", "Gaussian"]]
    for share in SHARES:
        level = counts.level(share)
        if level is not None:
            rows.append([f"{100 * share:g}%", _decibels(level, " dB"), _decibels(counts.gaussian_level(share), " dB")])
    return [*rows, ["Peak", _decibels(counts.level(0), " dB"), ""]]


def limit_rows(limits: Iterable[Limit], settings: Settings) -> Rows:
    rows = [["Test", "Limit", "Measured", "At", "Margin", "Verdict"]]
    for limit in limits:
        is_known = limit.is_broken or not limit.problem  # one that is broken anywhere needs no more measuring
        measured = _value(limit.measured, limit.unit) or ("none" if is_known else "")
        place = "" if limit.frequency is None else _frequency(limit.frequency, settings)
        margin = _value(limit.margin, "Hz" if limit.unit == "Hz" else "dB") if is_known else ""
        failure = "FAIL" if is_known else f"FAIL: {limit.problem}"
        verdict = "pass" if limit.passed else failure
        rows.append([_LIMIT_NAMES[limit.name], _value(limit.limit, limit.unit), measured, place, margin, verdict])
    return rows


def _frequency(frequency: float, settings: Settings) -> str:
    return hertz(frequency, bin_width(settings) / 5).replace("\N{MINUS SIGN}", "-")


def _decibels(level: float | None, unit: str = "") -> str:
    return "" if level is None else f"{round(level, 1) + 0.0:.1f}{unit}"  # adding 0 makes -0.0 positive


def _value(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    return hertz_text(float(f"{value:.4g}")) if unit == "Hz" else f"{value:.2f} {unit}"
