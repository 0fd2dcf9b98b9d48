"""What a signal is, as figures and as text. This module is quick to import: it needs neither numpy nor scipy."""

from typing import NamedTuple

MODULATIONS = ("carrier", "AM", "FM", "OOK", "2FSK", "4FSK", "BPSK", "QPSK", "8PSK", "QAM", "OFDM", "chirp")

# Significant digits, to suit the accuracy of each figure.
_RATE_DIGITS = 3
_DEVIATION_DIGITS = 2


class Description(NamedTuple):
    """A signal's modulation and its figures. What cannot be told is None."""

    modulation: str | None = None  # one of MODULATIONS
    symbol_rate: float | None = None  # symbols a second; of a pulse-width or Manchester code, its shortest elements
    deviation: float | None = None  # Hz from the centre to the outermost tone, or the peak of FM
    frequency: float | None = None  # Hz: the carrier, or the middle of the tones


UNKNOWN = Description()


def description_text(description: Description) -> str:
    """A description as in "2FSK, 9.6 kBd, ±4.8 kHz", or "" if the modulation is unknown."""
    if description.modulation is None:
        return ""
    parts = [description.modulation]
    if description.symbol_rate is not None:
        parts.append(_with_prefix(description.symbol_rate, _RATE_DIGITS, "Bd"))
    if description.deviation is not None:
        parts.append("±" + _with_prefix(description.deviation, _DEVIATION_DIGITS, "Hz"))
    return ", ".join(parts)


def _with_prefix(value: float, digits: int, unit: str) -> str:
    rounded = float(f"{value:.{digits}g}")
    for scale, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if rounded >= scale:
            return f"{rounded / scale:g} {prefix}{unit}"
    return f"{rounded:g} {unit}"
