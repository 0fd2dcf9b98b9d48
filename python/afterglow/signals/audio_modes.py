"""The ways to turn a signal into sound, and how each is tuned. It loads no scipy, so any command may import it."""

import math
from enum import Enum, auto
from typing import Literal, NamedTuple

from ..core.checks import require
from .description import Description

AUDIO_RATE = 48_000  # samples a second

# The dBFS under which a channel is muted. "auto" mutes FM while it holds only noise, and None nothing.
Squelch = float | Literal["auto"] | None

_VOICE_EDGE = 300.0  # Hz from a sideband's suppressed carrier to where speech begins
_MAX_NARROW_DEVIATION = 15e3  # Hz; FM that deviates further is broadcast
_MAX_MORSE_RATE = 100.0  # elements a second; on-off keying that is faster is heard best as AM
_MAX_CW_WIDTH = 1e3  # Hz
_MAX_SIDEBAND_WIDTH = 4.5e3
_MIN_BROADCAST_WIDTH = 120e3
_BROADCAST_BAND = 64e6, 108e6  # Hz, of FM anywhere in the world
_TOP_OF_HF = 30e6  # under which an unknown signal is more likely AM or a sideband than FM
_TOP_OF_LSB = 10e6  # amateurs use the lower sideband under this


class Detector(Enum):
    """What is taken from the channel's samples."""

    ENVELOPE = auto()
    DISCRIMINATOR = auto()
    PRODUCT = auto()  # the channel itself, moved to audio frequencies


class Mode(NamedTuple):
    """One kind of receiver. Its frequencies are Hz, and its channel is counted from the carrier."""

    title: str
    detector: Detector
    low: float  # of the widest channel
    high: float
    usual_width: float  # of a channel that holds a signal of this kind, however narrow it has been so far
    skirt: float  # from the channel's edge to its stopband
    audio_high: float  # where the sound is cut off
    deviation: float = 0.0  # that gives half of full scale
    de_emphasis: float = 0.0  # seconds
    pitch: float = 0.0  # at which the carrier is heard


MODES = {
    "am": Mode("AM", Detector.ENVELOPE, -6e3, 6e3, usual_width=8e3, skirt=1.5e3, audio_high=5e3),
    "fm": Mode("FM", Detector.DISCRIMINATOR, -12.5e3, 12.5e3, 12.5e3, skirt=2.5e3, audio_high=4e3, deviation=5e3),
    "wfm": Mode(
        "Broadcast FM",
        Detector.DISCRIMINATOR,
        -100e3,
        100e3,
        usual_width=200e3,
        skirt=20e3,
        audio_high=15e3,
        deviation=75e3,
        de_emphasis=75e-6,
    ),
    "usb": Mode("USB", Detector.PRODUCT, 250, 3e3, usual_width=6e3, skirt=250, audio_high=4e3),
    "lsb": Mode("LSB", Detector.PRODUCT, -3e3, -250, usual_width=6e3, skirt=250, audio_high=4e3),
    "cw": Mode("CW", Detector.PRODUCT, -300, 300, usual_width=600, skirt=200, audio_high=4e3, pitch=700),
}


def mode_named(name: str) -> Mode:
    require(isinstance(name, str) and name in MODES, "mode", f"one of {', '.join(MODES)}", name)
    return MODES[name]


def mode_for(description: Description, low: float, high: float) -> str:
    """The mode that suits a signal from `low` to `high` Hz. For one of unknown kind, its width and its place decide."""
    width = high - low
    match description.modulation:
        case "AM":
            return "am"
        case "OOK":
            return "cw" if (description.symbol_rate or math.inf) <= _MAX_MORSE_RATE else "am"
        case "FM" | "2FSK" | "4FSK" | "chirp":
            return "wfm" if (description.deviation or 0) > _MAX_NARROW_DEVIATION else "fm"
    if width > _MIN_BROADCAST_WIDTH and _BROADCAST_BAND[0] <= low <= _BROADCAST_BAND[1]:
        return "wfm"
    if low > _TOP_OF_HF:  # a bare carrier there is FM in a pause
        return "fm"
    if width <= (_MAX_SIDEBAND_WIDTH if description.modulation == "carrier" else _MAX_CW_WIDTH):
        return "cw"
    if width <= _MAX_SIDEBAND_WIDTH:
        return "lsb" if 0 < low < _TOP_OF_LSB else "usb"
    return "am"


class Dial(NamedTuple):
    """Where a receiver is tuned."""

    carrier: float  # Hz
    width: float  # Hz around it, outside of which nothing is heard

    @classmethod
    def for_signal(cls, mode: str, low: float, high: float, middle: float) -> "Dial":
        """The tuning for a signal that fills this band. The carrier is at its `middle`, or just outside a sideband."""
        carriers = {"usb": low - _VOICE_EDGE, "lsb": high + _VOICE_EDGE}
        if mode in carriers:
            return cls(carriers[mode], MODES[mode].usual_width)
        widest = MODES[mode].high - MODES[mode].low
        return cls(middle, min(max(high - low, MODES[mode].usual_width), widest))
