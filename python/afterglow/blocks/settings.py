"""The keywords that the sinks with a display take besides the analyser's. They have no setters and no flags."""
# ruff: noqa: RUF009  # `setting` returns a dataclass field, and not a default

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.declaration import OnBlock, Parameter, Tab, check_declared, setting
from ..core.kinds import UNFIT, Kind, Switch


def _checked_texts(texts: Any) -> Any:
    if isinstance(texts, str):
        return (texts,)
    return tuple(texts) if isinstance(texts, Iterable) else UNFIT


@dataclass(frozen=True, kw_only=True)
class QtSinkSettings:
    """How a sink's display starts."""

    title: str = setting(
        "",
        Kind("a text", str),
        "The text above the plot.",
        flag=None,
        parameter=Parameter(Tab.GENERAL, on_block=OnBlock.IF_SET, dtype="string"),
    )
    traces: Iterable[str] = setting(
        ("live", "peak"),
        Kind("names of traces", _checked_texts),
        "The traces that are shown at the start.",
        flag=None,
        parameter=Parameter(Tab.DISPLAY),
    )
    labels: Iterable[str] = setting(
        (),
        Kind("a text for each input", _checked_texts),
        "The inputs' names in the legend, such as `['Dipole', 'Yagi']`.",
        flag=None,
        parameter=Parameter(Tab.DISPLAY, "Input Labels", shown_if="inputs > 1", default="[]"),
    )
    bare: bool = setting(
        False,
        Switch(),
        "Shows the plots alone, with no toolbar, tables or status line.",
        "The keys still work.",
        flag=None,
        parameter=Parameter(Tab.DISPLAY, "Bare Plot"),
    )
    view: str | Path | None = setting(
        None,
        Kind("a file's path"),
        "A view that was saved with File, Save the view.",
        "Its scale, traces, FFT size and band replace those that are given here.",
        flag=None,
        parameter=Parameter(Tab.DISPLAY, "Saved View", OnBlock.IF_SET, dtype="file_open"),
    )
    single_shot: bool = setting(
        False,
        Switch(),
        "Freezes the picture on an event.",
        flag=None,
        parameter=Parameter(Tab.OUTPUT, shown_if="trigger != 'none'"),
    )

    def __post_init__(self) -> None:
        check_declared(self)

    def label(self, number: int) -> str:
        """The name of that input."""
        labels = dict(enumerate(self.labels))
        return str(labels.get(number) or f"In {number}")
