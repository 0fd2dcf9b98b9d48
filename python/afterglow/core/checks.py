"""Refuses bad values, always in the same words."""

import os
from numbers import Real
from pathlib import Path
from typing import Any, NoReturn


def is_number(value: Any, minimum: float = -1e16, maximum: float = 1e16) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and bool(minimum <= value <= maximum)  # type: ignore


def refuse(name: str, allowed: str, value: Any) -> NoReturn:
    shown = repr(value)
    raise ValueError(f"{name} must be {allowed}, not {shown if len(shown) <= 80 else shown[:77] + '...'}")


def require(condition: object, name: str, allowed: str, value: Any) -> None:
    if not condition:
        refuse(name, allowed, value)


def checked_path(path: Any, name: str, allowed: str = "a path") -> Path:
    """Absolute, so that it stays the same if the program changes its working directory."""
    require(isinstance(path, str | os.PathLike) and path != "" and "\0" not in str(path), name, allowed, path)
    return Path(os.path.expanduser(path)).absolute()


def sentence(cause: object) -> str:
    """A message that stands alone, and so begins with a capital."""
    return str(cause)[:1].upper() + str(cause)[1:]
