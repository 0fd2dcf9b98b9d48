"""The ways to turn a signal into sound, and how each is tuned. It loads no scipy, so any command may import it."""

from enum import Enum, auto
from typing import NamedTuple

from ..core.checks import require

AUDIO_RATE = 48_000  # samples a second

_VOICE_EDGE = 300.0  # Hz from a sideband's suppressed carrier to where speech begins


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
