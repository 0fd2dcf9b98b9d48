"""Refuses bad values, always in the same words."""

from numbers import Real
from typing import Any, NoReturn


def is_number(value: Any, minimum: float = -1e16, maximum: float = 1e16) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and bool(minimum <= value <= maximum)  # type: ignore


def refuse(name: str, allowed: str, value: Any) -> NoReturn:
    shown = repr(value)
    raise ValueError(f"{name} must be {allowed}, not {shown if len(shown) <= 80 else shown[:77] + '...'}")


def require(condition: object, name: str, allowed: str, value: Any) -> None:
    if not condition:
        refuse(name, allowed, value)
