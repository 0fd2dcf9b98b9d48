"""The contents of exported files. Each carries its settings and units."""

import io
import json
import math
from dataclasses import fields
from typing import Any

import numpy as np

from ..core.geometry import bin_corrections, level_unit
from ..core.settings import Settings
from ..frame import Frame
from .qt import QBuffer, QImage
from .theme import TRACE_NAMES

_VERSION = 1
_FRAME_FACTS = "hop", "spectra", "invalid_spectra", "skipped_samples", "clipped_samples", "noise_bandwidth"


def _about(frame: Frame) -> dict[str, Any]:
    """How a frame was measured, by name, as values that strict JSON can hold. That has no infinity."""
    about = {"version": _VERSION, "level_unit": level_unit(frame.settings)}
    about |= {field.name: getattr(frame.settings, field.name) for field in fields(Settings)}  # no stage changes a level
    about["correction"] = "applied" if frame.settings.net_correction else None
    about["response"] = "applied" if frame.settings.response else None
    about |= {name: getattr(frame, name) for name in _FRAME_FACTS}
    return {name: "inf" if value == math.inf else value for name, value in about.items()}


def as_png(picture: QImage, frame: Frame, title: str) -> bytes:
    """A picture as a PNG file, with the frame's settings as JSON in its description."""
    picture.setText("Title", title)
    picture.setText("Description", json.dumps(_about(frame)))
    return encoded(picture, "png")


def encoded(picture: QImage, kind: str) -> bytes:
    """A picture as a file of the kind that a suffix names, such as "png"."""
    buffer = QBuffer()
    if not picture.save(buffer, kind):
        raise ValueError(f"a picture cannot be saved as {kind}; name it like picture.png")
    return buffer.data().data()


def as_csv(frame: Frame) -> bytes:
    """A frame's traces as a CSV file: the settings as comments, and then a row per bin."""
    about = _about(frame)
    # The device is free text, which a spreadsheet might take for a formula.
    lines = [f"# {name}: {value}" for name, value in about.items() if name != "device"]
    columns = {f"{name}_{about['level_unit']}": getattr(frame, name) for name in TRACE_NAMES}
    if frame.settings.net_correction:
        columns["correction_dB"] = bin_corrections(frame.settings)
    lines.append(",".join(["frequency_Hz", *columns]))
    rows = np.column_stack(list(columns.values())).tolist()
    for frequency, levels in zip(frame.frequencies.tolist(), rows, strict=True):
        cells = [f"{level:.3f}" for level in levels]
        lines.append(",".join([repr(frequency), *cells]))
    return ("\n".join(lines) + "\n").encode()


def as_npz(frame: Frame, title: str) -> bytes:
    """A frame's arrays as numpy's npz file, with `settings` and `units` as JSON texts beside them."""
    units = dict.fromkeys(("frequencies", "column_frequencies", "waterfall_centers", "waterfall_spans"), "Hz")
    units |= dict.fromkeys((*TRACE_NAMES, "levels", "waterfall"), level_unit(frame.settings))
    units |= {"density": "share of spectra", "waterfall_times": "s"}
    arrays = {name: getattr(frame, name) for name in units}
    if frame.settings.net_correction:
        arrays["correction"] = bin_corrections(frame.settings)
        units["correction"] = "dB"
    buffer = io.BytesIO()
    np.savez(buffer, settings=json.dumps(_about(frame) | {"title": title}), units=json.dumps(units), **arrays)
    return buffer.getvalue()
