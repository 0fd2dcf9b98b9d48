"""Flags that several commands share, and the numbers that people type into them."""

import argparse
from collections.abc import Callable, Iterable
from typing import Any

from .. import quantities
from ..windows import WINDOWS


def _typed(read: Callable[[str], Any]) -> Callable[[str], Any]:
    """argparse would hide a ValueError's message."""

    def convert(text: str) -> Any:
        try:
            return read(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(error) from None

    return convert


hertz, seconds, decibels, share, count = map(
    _typed, (quantities.hertz, quantities.seconds, quantities.decibels, quantities.share, quantities.count)
)


def _overlap(text: str) -> float | str:
    return text if text == "auto" else share(text)


_SETTINGS: dict[str, dict[str, Any]] = {
    "fft_size": {"type": int, "metavar": "POINTS", "help": "a power of two from 64 to 65536 (default 1024)"},
    "overlap": {"type": _overlap, "metavar": "SHARE", "help": "from 0 up to 1, or auto (the default)"},
    "window": {"choices": WINDOWS, "metavar": "NAME", "help": f"one of {', '.join(WINDOWS)} (default: the first)"},
    "device": {"help": "cpu, gpu, platform:device indices or part of a name (default: the best that works)"},
}


def add_settings(parser: argparse.ArgumentParser, keywords: Iterable[str] = _SETTINGS) -> None:
    for keyword in keywords:
        parser.add_argument("--" + keyword.replace("_", "-"), **_SETTINGS[keyword])


def given_settings(options: argparse.Namespace) -> dict[str, Any]:
    return {keyword: value for keyword, value in vars(options).items() if keyword in _SETTINGS and value is not None}
