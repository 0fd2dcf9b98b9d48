"""Flags that several commands share, and the numbers that people type into them."""

import argparse
import re
from collections.abc import Iterable
from typing import Any

from ..windows import WINDOWS

_EXPONENTS = {"": 0, "u": -6, "µ": -6, "m": -3, "k": 3, "K": 3, "M": 6, "G": 9}
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))(?:[eE]([-+]?\d{1,4}))?\s*([uµmkKMG]?)(?i:hz|s|s/s|sps|db)?")


def number(text: str) -> float:
    """Reads 2.4M, 2.4e6, 433.92MHz, 50ms or inf."""
    if text.strip() == "inf":
        return float(text)
    if not (match := _NUMBER.fullmatch(text.strip())):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number such as 2.5, 2.4e6 or 433.92M")
    digits, exponent, prefix = match.groups()
    return float(f"{digits}e{int(exponent or 0) + _EXPONENTS[prefix]}")


def _overlap(text: str) -> float | str:
    return text if text == "auto" else number(text)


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
