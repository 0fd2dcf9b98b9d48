"""What a signal is, as figures and as text. This module is quick to import: it needs neither numpy nor scipy."""

from typing import NamedTuple

MODULATIONS = ("carrier", "AM", "FM", "OOK", "2FSK", "4FSK", "BPSK", "QPSK", "8PSK", "QAM", "OFDM", "chirp")

# A figure is shown with the fewest digits that move it by less than this share, which suits its accuracy.
_RATE_ROUNDING = 0.0025
_DEVIATION_ROUNDING = 0.02
_RATE_DIGITS = 3  # at most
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
        parts.append(_with_prefix(_rounded(description.symbol_rate, _RATE_DIGITS, _RATE_ROUNDING), "Bd"))
    if description.deviation is not None:
        parts.append("±" + _with_prefix(_rounded(description.deviation, _DEVIATION_DIGITS, _DEVIATION_ROUNDING), "Hz"))
    return ", ".join(parts)


def _rounded(value: float, max_digits: int, share: float) -> float:
    choices = [float(f"{value:.{digits}g}") for digits in range(1, max_digits + 1)]
    return next((choice for choice in choices if abs(choice - value) <= share * value), choices[-1])


def _with_prefix(value: float, unit: str) -> str:
    for scale, prefix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= scale:
            return f"{value / scale:g} {prefix}{unit}"
    return f"{value:g} {unit}"
