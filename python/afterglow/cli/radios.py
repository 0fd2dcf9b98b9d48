"""A radio, as the flags describe it."""

import argparse
from typing import TYPE_CHECKING, Any

from ..core import quantities
from ..runtime.stages import SessionSettings
from . import flags
from .terminal import say

if TYPE_CHECKING:
    from ..sources.radio import Radio

FLAGS = ("gain", "antenna")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("radio").add_argument
    add("--gain", type=_gain, metavar="DB", help="or auto")
    add("--antenna", metavar="NAME")


def _gain(text: str) -> str:
    flags.typed(quantities.gain)(text)
    return text


def open_radio(arguments: str, options: argparse.Namespace) -> "Radio":
    from ..sources.radio import Radio, only_radio

    radio = Radio(arguments or only_radio(), options.sample_rate, options.center_frequency)
    if options.gain is not None:
        radio.set_gain(quantities.gain(options.gain))
    if options.antenna is not None:
        radio.set_antenna(options.antenna)
    return radio


def radio_settings(radio: "Radio", **keywords: Any) -> SessionSettings:
    """Falling behind in "wait" would lose samples just the same, but in the radio, where nobody counts them."""
    keywords |= dict(follow_tags=True, on_overload="skip")
    return SessionSettings(sample_rate=radio.sample_rate, center_frequency=radio.center, **keywords)


def describe_radio(radio: "Radio") -> None:
    gain = "automatic gain" if radio.gain is None else f"gain {radio.gain:.4g} dB"
    rate, center = quantities.hertz_text(radio.sample_rate, "S/s"), quantities.hertz_text(radio.center)
    say(f"{radio.name}: {rate}, centre {center}, {gain}")
