"""Numbers as people type and read them: 2.4M, 2.4e6, 433.92MHz, 50ms, -60 dBm, a date."""

import re
from datetime import datetime, timedelta, timezone

_NUMBER = r"([-+]?(?:\d{1,40}\.?\d{0,40}|\.\d{1,40}))(?:e([-+]?\d{1,3}))?\s*"
# The prefixes, each with its power of ten.
_LARGE = {"": 0, "k": 3, "m": 6, "g": 9, "t": 12}
_SMALL = {"": 0, "ms": -3, "us": -6, "µs": -6, "μs": -6, "ns": -9}  # a bare m might mean minutes
_SECONDS_IN = {"min": 60, "h": 3600}
_TIMES = "2.5, 50ms, 10min or 1:30"
_DASHES = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_CALENDAR_SECONDS = 2**34  # five hundred years; a radio that says more means no date
# A radio or a flowgraph that knows no date counts from its own start, and has not run for thirty years.
MIN_DATE = 1e9


def _read(text: str, prefixes: dict[str, int], units: str, examples: str) -> float:
    """Reads a number with an optional prefix and unit. Case never matters: nobody means millihertz or megaseconds."""
    pattern = f"{_NUMBER}({'|'.join(prefixes)})(?:{units})?"
    match = re.fullmatch(pattern, text.strip().lower().translate(_DASHES))
    if not match:
        raise ValueError(f"{text[:40]!r} is not a number such as {examples}")
    digits, exponent, prefix = match.groups()
    return float(f"{digits}e{int(exponent or 0) + prefixes[prefix]}")  # in one step, so that 433.92M is exact


def hertz(text: str) -> float:
    return _read(text, _LARGE, "hz|s/s|sps|s", "2400000, 2.4e6 or 433.92M")


def seconds(text: str) -> float:
    word = text.strip().lower()
    if word == "inf":
        return float("inf")
    clock = re.fullmatch(r"(?:(\d{1,6}):)?(\d{1,6}):(\d\d(?:\.\d*)?)", word)
    if clock:
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    long_time = re.fullmatch(r"(.*\d)\s*(min|h)", word)
    if long_time:
        return _read(long_time[1], {"": 0}, "", _TIMES) * _SECONDS_IN[long_time[2]]
    return _read(text, _SMALL, "s|sec", _TIMES)


def decibels(text: str) -> float:
    return _read(text, {"": 0}, "db|dbm|dbfs", "-60 or -60dB")


def gain(text: str) -> float | None:
    """A radio's gain in dB, or None for automatic gain."""
    return None if text.strip().lower() == "auto" else _read(text, {"": 0}, "db", "30, or auto")


def share(text: str) -> float:
    value = _read(text, {"": 0}, "%", "0.75 or 75%")
    return value / 100 if "%" in text else value


def number(text: str) -> float:
    return _read(text, {"": 0}, "", "10 or 0.01")


def count(text: str) -> int:
    """A whole number of things or of bytes. A k is 1000, and a Ki 1024."""
    binary = re.fullmatch(r"(.*?)([kmgt])ib?", text.strip().lower())
    value = _read(binary[1] if binary else text, _LARGE, "b", "100, 500M or 2GiB")
    if binary:
        value *= 1024 ** (_LARGE[binary[2]] // 3)
    if not (0 <= value < 2**63 and (binary or value % 1 == 0)):
        raise ValueError(f"{text[:40]!r} is not a whole number from 0 up")
    return int(value)


def hertz_text(value: float, unit: str = "Hz") -> str:
    """A frequency with all its digits, as a person would type it."""
    if abs(value) >= 1e6:
        return f"{value / 1e6:.12g} M{unit}"
    if abs(value) >= 1e3:
        return f"{value / 1e3:.12g} k{unit}"
    return f"{value:.12g} {unit}"


def utc_datetime(seconds: float) -> datetime | None:
    return _EPOCH + timedelta(seconds=seconds) if abs(seconds) < _CALENDAR_SECONDS else None
