"""Checks that refuse a bad value, always in the same words."""

import os
from numbers import Real
from pathlib import Path
from typing import Any, NoReturn

_MAX_SHOWN = 80  # characters of a refused value, so that a long list does not bury the message


def is_number(value: Any, minimum: float = -1e16, maximum: float = 1e16) -> bool:
    """Whether `value` is a real number within the limits. A boolean and NaN are not."""
    if type(value) in (float, int):  # asking `Real` takes several times as long
        return minimum <= value <= maximum
    return isinstance(value, Real) and not isinstance(value, bool) and bool(minimum <= value <= maximum)  # type: ignore


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and value != "" and "\0" not in str(value)


def refuse(name: str, allowed: str, value: Any) -> NoReturn:
    shown = repr(value)
    if len(shown) > _MAX_SHOWN:
        shown = shown[: _MAX_SHOWN - 3] + "..."
    raise ValueError(f"{name} must be {allowed}, not {shown}")


def require(condition: object, name: str, allowed: str, value: Any) -> None:
    if not condition:
        refuse(name, allowed, value)


def checked_path(path: Any, name: str, allowed: str = "a path") -> Path:
    """The path made absolute, so that it stays the same if the program changes its working directory."""
    require(is_path(path), name, allowed, path)
    return Path(os.path.expanduser(path)).absolute()


def sentence(cause: object) -> str:
    """A message that stands alone, and so begins with a capital."""
    text = str(cause)
    return text[:1].upper() + text[1:]
