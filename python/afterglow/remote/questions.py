"""What a viewer asks its sensor, and the results that it makes of the answers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.checks import is_number, require
from ..core.commands import Configure, Request
from ..core.emission import Emission
from ..core.settings import Settings
from ..formats.points import CALIBRATIONS, load_calibration, names_files
from ..past.cut import Cut
from ..past.spectrogram import Spectrogram, check_edges, check_times, plotted_of
from ..past.stretch import Stretch
from ..signals.description import MODULATIONS, UNKNOWN, Description
from .answers import LOOK_ONLY
from .decoder import Decoder
from .keywords import CAPTURE_TERMS, KEYWORDS, NotAllowed, plain_keywords
from .levels import ROW_STEP, checked_offset, levels_of, unpacked_rows
from .link import Link
from .messages import number, optional, table, whole


def _edges(low: float | None, high: float | None) -> dict[str, float | None]:
    check_edges(low, high)
    return {"low": None if low is None else float(low), "high": None if high is None else float(high)}


def spectrogram(
    link: Link,
    start: float,
    stop: float,
    rows: int,
    low: float | None = None,
    high: float | None = None,
    detector: str = "peak",
    columns: int | None = None,
    afresh: bool = True,
) -> Spectrogram:
    check_times(start, stop)
    require(is_number(rows, 1) and rows % 1 == 0, "rows", "a whole number from 1 up", rows)
    terms = dict(start=float(start), stop=float(stop), rows=int(rows), detector=str(detector), **_edges(low, high))
    answer = link.ask("spectrogram", **terms, columns=columns, afresh=afresh)
    with link.checking():
        codes = unpacked_rows(answer["levels"], answer["levels"][1].shape[1])
        require(len(codes) == rows and codes.size, "a spectrogram", f"{rows} rows", len(codes))
        step = number(answer["step"])
        frequencies = number(answer["low"]) + (np.arange(codes.shape[1]) + 0.5) * step
        level_offset = checked_offset(answer["level_offset"])
        levels = levels_of(codes, ROW_STEP, level_offset)
        if "unseen_level" in answer:
            levels[codes < 0] = number(answer["unseen_level"], -1e4, 1e4)
    times = np.linspace(float(start), float(stop), int(rows) + 1)[:-1]
    link.wait_for(lambda: link.update)
    assert link.update
    plotted = plotted_of(link.update.settings, link.update.is_real, low, high)
    return Spectrogram(levels, times, frequencies, codes >= 0, float(stop), step, plotted)


def cut(link: Link, start: float, stop: float, low: float | None, high: float | None) -> Cut:
    check_times(start, stop)
    answer = link.ask("cut", start=float(start), stop=float(stop), **_edges(low, high))
    with link.checking():
        samples = table(answer["samples"], "f", 2).astype(np.float32, copy=False).view(np.complex64)[:, 0]
        return Cut(
            samples,
            number(answer["sample_rate"]),
            number(answer["center_frequency"]),
            number(answer["time"]),
            whole(answer["position"]),
            optional(answer["utc"]),
        )


def description(link: Link, emission: Emission) -> Description | None:
    if not link.describes:
        return None
    answer = link.ask("describe", emission=[float(figure) for figure in emission])
    if not answer:
        return None
    with link.checking():
        modulation = answer["modulation"]
        if modulation not in MODULATIONS:  # a later sensor may know more of them
            return UNKNOWN
        rate, deviation = (
            None if answer[key] is None else number(answer[key], 0) for key in ("symbol_rate", "deviation")
        )
        return Description(modulation, rate, deviation, number(answer["frequency"]))


def stretch(
    link: Link, start: float, stop: float, settings: Settings, cells: int, quick: bool, is_cancelled: Callable[[], bool]
) -> Stretch:
    scale = settings.reference_level, settings.db_per_div
    answer = link.ask("stretch", is_cancelled, start=start, stop=stop, scale=scale, cells=cells, quick=quick)
    with link.checking():
        update = replace(Decoder().update(answer["picture"]), reports={})
        return Stretch(update, bool(answer["is_exact"]), number(answer["covered"], 0), bool(answer["is_complete"]))


def command(link: Link, name: str, /, **arguments: Any) -> None:
    """Sends a command, and returns once a picture shows its effect."""
    answer = link.ask(name, **arguments)
    restarts = link.restarts
    with link.checking():
        serial = whole(answer["serial"])
    link.wait_for(lambda: link.serial >= serial or link.restarts != restarts)


def require_control(link: Link) -> None:
    if not link.allows_control:
        raise NotAllowed(LOOK_ONLY)


def checked_changes(settings: Settings, changes: dict[str, Any]) -> tuple[Settings, dict[str, Any]]:
    """The settings after some changes, and the changes as they travel. Files are read here, on the viewer's side."""
    refused = changes.keys() - KEYWORDS
    if refused:
        raise NotAllowed(f"a viewer cannot set {min(refused)}")
    if any(getattr(changes.get("trigger"), name, None) is not None for name in CAPTURE_TERMS):
        raise NotAllowed("a viewer cannot name a folder on the sensor, or its caps; captures go where its own would")
    for keyword in CALIBRATIONS:
        if names_files(changes.get(keyword)):
            changes = changes | {keyword: load_calibration(changes[keyword], keyword, settings)}
    new = Request(settings).after(Configure(changes)).settings
    return new, {keyword: value for keyword, value in plain_keywords(new).items() if keyword in changes}
