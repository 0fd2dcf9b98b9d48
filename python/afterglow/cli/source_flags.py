"""The flags that describe a source, and opening the one that they describe."""

import argparse
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from ..core import quantities
from ..core.kinds import Choice
from ..formats.sample_format import SampleFormat
from ..sources.opening import open_source
from ..sources.options import FREQUENCY_UNITS, LEVEL_UNITS, SourceOptions, Use
from ..sources.source import Source
from . import flags
from .reporter import TerminalReporter

FILE_HELP = "SigMF, WAV, BLUE, .iq.tar, .wv, raw samples and more, also gzip'd; - for a pipe"
STREAM_HELP = "a recording, - for a pipe, a sweep log, a radio as in driver=rtlsdr, or demo"
ANY_HELP = (
    "a recording, - for a pipe, a sweep log, a history file, a radio as in driver=rtlsdr, tcp://HOST:PORT, or demo"
)


def add_arguments(parser: argparse.ArgumentParser, files: bool = True) -> None:
    """The flags of every source, and those of recordings if the command takes `files`."""
    add = parser.add_argument_group("source").add_argument
    rate_help = "such as 2.4M; beats header and name" if files else "such as 2.4M"
    add("--sample-rate", type=flags.hertz, metavar="HZ", help=rate_help)
    add("--center-frequency", type=flags.hertz, metavar="HZ", help="such as 433.92M")
    offset_help = "added to every frequency, behind a converter: -125M for an upconverter, 9750M for an LNB"
    add("--frequency-offset", type=flags.hertz, metavar="HZ", help=offset_help)
    add("--duration", type=flags.seconds, metavar="SECONDS", help="take no more than this")
    if files:
        add("--start", type=flags.seconds, metavar="SECONDS", help="begin this far into the recording")
        add("--format", type=flags.typed(SampleFormat.named), help="of raw samples: cu8, ci8, ci16_le, cf32_le, ...")
        unit_help = "of a sweep log's levels, if they could be either"
        add("--unit", type=Choice(*LEVEL_UNITS).read, metavar="dB|power", help=unit_help)
        scan_help = "of a scan that names none"
        add("--frequency-unit", type=Choice(*FREQUENCY_UNITS).read, metavar="Hz|kHz|MHz|GHz", help=scan_help)
        add("--swap-iq", action="store_const", const=True, help="exchange I and Q, which mirrors the spectrum")
        add("--channel", type=flags.count, metavar="N", help="of several, from 0 (the default)")
        add("--capture", type=flags.count, metavar="N", help="only this one of a recording's captures, from 0")


def add_radio(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("radio").add_argument
    add("--gain", type=flags.typed(_gain), metavar="DB", help="or auto (default: the driver's)")
    add("--antenna", metavar="NAME", help="one of the radio's (default: the driver's)")
    add("--bandwidth", type=flags.hertz, metavar="HZ", help="of the analogue filter (default: the driver's)")
    add("--frequency-correction", type=_ppm, metavar="PPM", help="by how much the radio's oscillator is fast")
    add("--setting", type=_setting, action="append", metavar="KEY=VALUE", help="the driver's own, such as biastee=true")
    add("--dwell", type=flags.seconds, metavar="SECONDS", help="analysed at each step of a --sweep (default 50ms)")


def add_sensor(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sensor").add_argument
    rate_help = "such as 150k (default: 1M, and more for cuts)"
    add("--max-bit-rate", type=flags.typed(_bit_rate), metavar="RATE", help=rate_help)
    add("--key", type=flags.path, metavar="NAME.key_secret", help="the viewer's; needed for any address but loopback")
    add("--sensor-key", type=flags.path, metavar="NAME.key", help="the sensor's public key")
    add("--input", type=flags.count, metavar="N", help="of a sink with several, from 0 (the default)")


def source_options(options: argparse.Namespace, own: Collection[str] = ()) -> SourceOptions:
    """What the flags say of the source. The command's `own` flags have a meaning that is not the source's."""
    given = {name: value for name, value in vars(options).items() if _is_given(value) and name not in own}
    known = {field.name: given[field.name] for field in fields(SourceOptions) if field.name in given}
    return SourceOptions(**known, flags=frozenset(given))


def opened(options: argparse.Namespace, use: Use, own: Collection[str] = ()) -> Source:
    """The source that the command's argument names."""
    return open_source(options.source, use, source_options(options, own), TerminalReporter())


def _is_given(value: Any) -> bool:
    return value is not None and value is not False


def _gain(text: str) -> float | str:
    gain = quantities.gain(text)
    return "auto" if gain is None else gain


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


def _bit_rate(text: str) -> float:
    """Takes 150k, 150kb, 150kbps and 150kbit/s alike."""
    return quantities.hertz(text.strip().removesuffix("/s").removesuffix("ps").removesuffix("it").removesuffix("b"))
