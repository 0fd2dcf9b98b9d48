"""A sensor in `view`, in place of a file."""

import argparse
from contextlib import closing

from ..core import quantities
from . import flags, terminal

FLAGS = "max_bit_rate", "key", "sensor_key", "input"

_OWN_FLAGS = {*FLAGS, "file", "run", "view", "duration", "reference_level", "db_per_div"}
_TIMEOUT = 15.0  # seconds


def _bit_rate(text: str) -> float:
    return quantities.hertz(text.strip().removesuffix("/s").removesuffix("ps").removesuffix("it").removesuffix("b"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sensor").add_argument
    add(
        "--max-bit-rate",
        type=flags.typed(_bit_rate),
        metavar="RATE",
        help="such as 150k (default: 1M, and more for cuts)",
    )
    add("--key", type=flags.path, metavar="NAME.key_secret", help="the viewer's; needed for any address but loopback")
    add("--sensor-key", type=flags.path, metavar="NAME.key", help="the sensor's public key")
    add("--input", type=flags.count, metavar="N", help="of a sink with several, from 0 (the default)")


def view(options: argparse.Namespace) -> None:
    from ..remote.display import RemoteDisplay
    from ..remote.link import Link
    from .tuner import Tuner
    from .window import Window, require_display

    others = [name for name, value in vars(options).items() if name not in _OWN_FLAGS and value is not False]
    flags.refuse(options, others, "is not for a sensor; give it to afterglow serve")
    require_display(advice := "afterglow.connect needs none")
    config, given = flags.display(options)
    scale = {keyword: value for keyword, value in given.items() if keyword in _OWN_FLAGS}
    link = Link(options.file, options.max_bit_rate, options.key, options.sensor_key, options.input or 0, _TIMEOUT)
    terminal.say(f"connecting to {link.address}")
    with closing(link), closing(sensor := RemoteDisplay(link, scale)):
        window = Window(sensor, config, link.address, options.duration, advice)
        state = window.widget.state
        state.is_remote, state.is_read_only = True, sensor.is_read_only
        if sensor.has_radio:
            window.widget.add_bar(tuner := Tuner(sensor, state))
            window.widget.frequency_picked.connect(tuner.tune)
        window.run(lambda: None, lambda: None)
