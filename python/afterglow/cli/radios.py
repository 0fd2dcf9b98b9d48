"""A radio, as the flags describe it."""

import argparse
import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..core import quantities
from ..runtime.session import Session
from ..runtime.stages import SessionSettings
from . import flags
from .terminal import say

if TYPE_CHECKING:
    from ..sources.radio import Radio
    from ..sources.stepper import Stepper

_PASSES_IN_VIEW = 50
FLAGS = ("gain", "antenna", "bandwidth", "frequency_correction", "setting", "dwell")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("radio").add_argument
    add("--gain", type=_gain, metavar="DB", help="or auto (default: the driver's)")
    add("--antenna", metavar="NAME")
    add("--bandwidth", type=flags.hertz, metavar="HZ", help="of the analogue filter (default: the driver's)")
    add("--frequency-correction", type=_ppm, metavar="PPM", help="by how much the radio's oscillator is fast")
    add("--setting", type=_setting, action="append", metavar="KEY=VALUE", help="the driver's own, such as biastee=true")
    add("--dwell", type=flags.seconds, metavar="SECONDS", help="analysed at each step of a --sweep (default 50ms)")


def _gain(text: str) -> str:
    flags.typed(quantities.gain)(text)
    return text


def _ppm(text: str) -> float:
    try:
        return float(text.lower().removesuffix("ppm").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a number such as -1.5 or 52ppm") from None


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text[:40]!r} is not a key and a value such as biastee=true")
    return key.strip(), value.strip()


def open_radio(arguments: str, options: argparse.Namespace) -> "Radio":
    os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")  # GNU Radio logs to stdout, which is for results
    from ..sources.radio import Radio, only_radio

    band, settings = (options.sample_rate, options.center_frequency), dict(options.setting or ())
    radio = Radio(arguments or only_radio(), *band, options.frequency_correction, settings)
    if options.bandwidth is not None:
        radio.set_bandwidth(options.bandwidth)
    if options.gain is None:
        radio.set_default_gain()
    else:
        radio.set_gain(quantities.gain(options.gain))
    if options.antenna is not None:
        radio.set_antenna(options.antenna)
    return radio


def radio_settings(
    radio: "Radio", options: argparse.Namespace, **keywords: Any
) -> tuple[SessionSettings, "Stepper | None"]:
    """Also what steps the radio, for a sweep. It is yet to be connected."""
    from ..sources.stepper import Stepper

    # Falling behind in "wait" would lose samples just the same, but in the radio, where nobody counts them.
    keywords |= dict(follow_tags=True, on_overload="skip")
    settings = SessionSettings(sample_rate=radio.sample_rate, center_frequency=radio.center, **keywords)
    if not settings.sweep:
        flags.refuse(options, ("dwell", "sweep_offset"), "goes with --sweep only")
        return settings, None
    flags.refuse(
        options, ("center_frequency", "sweep_offset"), "is not for a radio's --sweep, which plans its own steps"
    )
    if options.dwell is not None and not 0 < options.dwell <= 3600:
        raise ValueError(f"--dwell must be above 0 and at most 3600 seconds, not {options.dwell:g}")
    stepper = Stepper(radio, settings, options.dwell, options.settle_time)
    span = keywords.get("waterfall_span", max(settings.waterfall_span, _PASSES_IN_VIEW * stepper.pass_seconds))
    found = dict(center_frequency=radio.center, sweep_offset=stepper.offset, waterfall_span=span, settle_time=0)
    say(f"sweeping in {len(stepper.centers):,} steps")
    return replace(settings, **found), stepper


def connect(radio: "Radio", stepper: "Stepper | None", session: Session) -> None:
    radio.stream.connect(session)
    if stepper:
        stepper.connect(session)


def check_sending(radio: "Radio") -> None:
    if radio.stream.is_silent:
        raise ValueError(f"the radio {radio.name} has stopped sending; is it still plugged in?")


def describe_radio(radio: "Radio") -> None:
    """What is in force, which may not be what was asked for."""
    facts = [quantities.hertz_text(radio.sample_rate, "S/s"), f"centre {quantities.hertz_text(radio.center)}"]
    facts.append(_gain_text(radio))
    if radio.bandwidth:
        facts.append(f"bandwidth {quantities.hertz_text(round(radio.bandwidth))}")
    if radio.correction:
        facts.append(f"corrected by {radio.correction:g} ppm")
    facts += [f"{key}={value}" for key, value in radio.settings.items()]
    say(f"{radio.name}: {', '.join(facts)}")


def _gain_text(radio: "Radio") -> str:
    if radio.gain is None:
        return "automatic gain"
    if not (stages := radio.stage_gains):
        return "no gain control"
    shares = ", ".join(f"{name} {gain:.4g}" for name, gain in stages.items())
    return f"gain {radio.gain:.4g} dB" + f" ({shares})" * (len(stages) > 1)
