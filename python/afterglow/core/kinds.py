"""The kinds of value that a setting can have: what each allows, and how it is typed on a command line."""

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import quantities
from .checks import checked_path, is_number, is_path

UNFIT: Any = object()  # what `Kind.checked` gives for a value that it does not allow
NO_LIMIT = 2**62  # of a whole number. SQLite and numpy can still add two of them.


class Unit(NamedTuple):
    """A number's unit: its symbol in messages, its placeholder in a usage line, and how it is read from text."""

    symbol: str
    metavar: str
    read: Callable[[str], float]


HERTZ = Unit("Hz", "HZ", quantities.hertz)
SECONDS = Unit("s", "SECONDS", quantities.seconds)
DECIBELS = Unit("dB", "DB", quantities.decibels)
BYTES = Unit("bytes", "BYTES", quantities.count)
THINGS = Unit("", "N", quantities.count)


def typed_path(text: str) -> Path:
    """A path from the command line. A shell leaves the ~ in --flag=~/file alone."""
    return Path(text).expanduser() if text.startswith("~/") else Path(text)


class Kind:
    """A kind of value, and the base of the others.

    `allowed` ends the sentence "x must be …". `read` turns a flag's text into a value, and `metavar` stands for that
    text. `check` returns a value as it is to be kept, or UNFIT. With no `check` any value passes, which suits a setting
    whose limits depend on another: its class checks it.
    """

    def __init__(
        self,
        allowed: str,
        check: Callable[[Any], Any] | None = None,
        read: Callable[[str], Any] = str,
        metavar: str | tuple[str, str] = "TEXT",
    ) -> None:
        self.allowed = allowed
        self.read = read
        self.metavar = metavar
        self._check = check

    def checked(self, value: Any) -> Any:
        """The value as it is kept, or UNFIT."""
        return self._check(value) if self._check else value

    def wanted_for(self, value: Any) -> str:
        """What the refusal of `value` asks for."""
        return self.allowed


class Number(Kind):
    """A float from `minimum` to `maximum`."""

    def __init__(self, minimum: float, maximum: float, unit: Unit) -> None:
        super().__init__(f"from {minimum:g} to {maximum:g} {unit.symbol}".strip(), None, unit.read, unit.metavar)
        self.minimum = minimum
        self.maximum = maximum
        self.unit = unit

    def checked(self, value: Any) -> Any:
        return float(value) if is_number(value, self.minimum, self.maximum) else UNFIT

    def wanted_for(self, value: Any) -> str:
        return self.allowed if is_number(value, -math.inf, math.inf) else f"a number {self.allowed}"

    def nearest(self, value: float) -> float:
        """The allowed value that is nearest to this one."""
        return min(max(self.minimum, value), self.maximum)


class Whole(Kind):
    """An int from `minimum` to `maximum`. A float with no fraction, such as 2e9, will do."""

    def __init__(self, minimum: int, maximum: int = NO_LIMIT, unit: Unit = THINGS) -> None:
        noun = f"a whole number of {unit.symbol}" if unit.symbol else "a whole number"
        end = "up" if maximum >= NO_LIMIT else f"to {maximum:,}"
        super().__init__(f"{noun} from {minimum:,} {end}", None, unit.read, unit.metavar)
        self.minimum = minimum
        self.maximum = maximum
        self.unit = unit

    def checked(self, value: Any) -> Any:
        return int(value) if is_number(value, self.minimum, self.maximum) and value % 1 == 0 else UNFIT


class Share(Kind):
    """A fraction under 1. A flag takes it in per cent too."""

    def __init__(self) -> None:
        super().__init__("from 0 up to but not including 1", None, quantities.share, "SHARE")

    def checked(self, value: Any) -> Any:
        return float(value) if is_number(value, 0, 1) and float(value) < 1 else UNFIT


class OrAuto(Kind):
    """The word "auto", or a value of another kind."""

    def __init__(self, other: Kind) -> None:
        super().__init__(f"'auto' or {other.allowed}", None, self._read, other.metavar)
        self.other = other

    def checked(self, value: Any) -> Any:
        return value if isinstance(value, str) and value == "auto" else self.other.checked(value)

    def _read(self, text: str) -> Any:
        return text if text == "auto" else self.other.read(text)


class Choice(Kind):
    """One of a few words, or of True and False among them. A flag takes a word in any case."""

    def __init__(self, *choices: str | bool) -> None:
        super().__init__("one of " + ", ".join(map(repr, choices)), None, self._read, "NAME")
        self.choices = choices

    def checked(self, value: Any) -> Any:
        if isinstance(value, str | int | np.bool_) and value in self.choices:
            return self.choices[self.choices.index(value)]
        return UNFIT

    def _read(self, text: str) -> Any:
        by_text = {str(choice).lower(): choice for choice in self.choices}
        return by_text.get(text.lower(), text)


class Switch(Kind):
    """On or off. Its flag takes no value."""

    def __init__(self) -> None:
        super().__init__("True or False")

    def checked(self, value: Any) -> Any:
        return bool(value) if value in (False, True) else UNFIT


class Band(Kind):
    """A low and a high frequency."""

    def __init__(self) -> None:
        super().__init__("two rising frequencies in Hz, (low, high)", None, quantities.hertz, ("LOW", "HIGH"))

    def checked(self, value: Any) -> Any:
        edges = tuple(value) if isinstance(value, Iterable) else ()
        if len(edges) == 2 and is_number(edges[0]) and is_number(edges[1]) and edges[0] < edges[1]:
            return float(edges[0]), float(edges[1])
        return UNFIT


class FilePath(Kind):
    """The path of a file or a folder, which is kept absolute. It never travels between a sensor and a viewer."""

    def __init__(self, allowed: str, metavar: str) -> None:
        super().__init__(allowed, None, typed_path, metavar)

    def checked(self, value: Any) -> Any:
        return checked_path(value, "a path") if is_path(value) else UNFIT


class Points(Kind):
    """(Hz, dB) points, which may be given as a file. They travel between a sensor and a viewer only as points."""

    def __init__(self, check: Callable[[Any], Any]) -> None:
        super().__init__("(Hz, dB) points or the path of a CSV file", check, typed_path, "FILE.csv")


class Tables(Points):
    """Points that may be given as several files, which add up. The flag may be repeated."""

    def __init__(self, check: Callable[[Any], Any]) -> None:
        super().__init__(check)
        self.allowed = "(Hz, dB) points, the path of a table, or a list of paths"
        self.metavar = "FILE[:COLUMN]"


class Nested(Kind):
    """An object of one of `classes`, which declare settings of their own.

    With `from_text`, a text or a path stands for the first class with that as its only argument, and "" for None.
    """

    def __init__(self, allowed: str, *classes: type, from_text: bool = False) -> None:
        super().__init__(allowed)
        self.classes = classes
        self._from_text = from_text

    def checked(self, value: Any) -> Any:
        if self._from_text and isinstance(value, str | os.PathLike):
            return self.classes[0](value) if value else None
        return value if isinstance(value, self.classes) else UNFIT
