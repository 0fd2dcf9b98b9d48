"""An emitter as a row of a table, for the display and the terminal. It needs no Qt."""

from ..emissions.emitters import Emitter
from .ticks import hertz

# Heading: the emitter's attribute.
COLUMNS = {"Frequency": "frequency", "Width": "bandwidth", "Power": "power", "Count": "count"}
COLUMNS |= {"Length": "duration", "Period": "period", "Duty": "duty"}

_PREFIXES = (1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""), (1e-3, "m"), (1e-6, "µ")


def rounded(value: float, unit: str, digits: int = 3) -> str:
    """Such as 34.5 ms. There are no kiloseconds."""
    value = float(f"{value:.{digits}g}")
    usable = _PREFIXES[3:] if unit == "s" else _PREFIXES[:4]
    size, prefix = next((each for each in usable if value >= each[0]), usable[-1])
    return f"{value / size:g} {prefix}{unit}"


def cells_of(emitter: Emitter, bin_width: float, level_unit: str) -> list[str]:
    """In the order of COLUMNS, with plain minus signs."""
    return [
        hertz(emitter.frequency, bin_width).replace("\N{MINUS SIGN}", "-"),
        rounded(emitter.bandwidth, "Hz"),
        f"{emitter.power:.1f} {level_unit}",
        f"{emitter.count:,}",
        rounded(emitter.duration, "s"),
        "" if emitter.period is None else rounded(emitter.period, "s", 4),
        f"{100 * emitter.duty:.3g}%" if emitter.duty >= 1e-5 else "0%",
    ]
