"""Describes a signal whose band is known, such as an emission, and never a neighbour that is in the same cut."""

import numpy as np
from scipy import fft

from .description import UNKNOWN, Description
from .examination import Examination, examine
from .isolation import MAX_SAMPLES, MIN_SAMPLES

_MIN_SPAN = 0.25  # of the cut: what is over sooner is a burst on top of the signal
_TIGHT = 1.25  # times the band's width, that is kept to be rid of its neighbours
# One sideband of these, taken by itself, looks like another modulation. That of on-off keying is BPSK.
_WITH_SIDEBANDS = {"AM", "OOK", "2FSK", "4FSK"}
# And a part of another signal may look like these. One tone of FSK is keyed on and off.
_LIKE_A_PART = {"carrier", "AM", "OOK"}


def describe_band(
    samples: np.ndarray, sample_rate: float, center_frequency: float, low: float, high: float
) -> Description:
    """Describes the signal that lies from `low` to `high` Hz for most of a cut."""
    middle = (low + high) / 2
    width = high - low

    def is_wanted(found: Examination) -> bool:
        frequency = found.description.frequency
        is_lasting = found.span > _MIN_SPAN * min(len(samples), MAX_SAMPLES) / sample_rate
        return frequency is not None and abs(frequency - middle) <= width / 2 and is_lasting

    loose = examine(samples, sample_rate, center_frequency)
    if is_wanted(loose):
        return loose.description
    is_sideband = loose.description.modulation in _WITH_SIDEBANDS and loose.low < middle < loose.high
    if is_sideband or len(samples) < MIN_SAMPLES:
        return UNKNOWN

    offsets = fft.fftfreq(len(samples), 1 / sample_rate) + center_frequency - middle
    narrowed = fft.ifft(fft.fft(samples) * (np.abs(offsets) < _TIGHT * width / 2))
    tight = examine(narrowed, sample_rate, center_frequency)
    return tight.description if is_wanted(tight) and tight.description.modulation not in _LIKE_A_PART else UNKNOWN
