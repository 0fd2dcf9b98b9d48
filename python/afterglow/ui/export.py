"""The contents of exported files. Each carries its settings and units."""

import io
import json
import math
from dataclasses import fields
from typing import Any

import numpy as np

from ..core.settings import Settings, bin_corrections, level_unit
from ..frame import Frame
from .qt import QBuffer, QImage
from .theme import TRACE_NAMES

_VERSION = 1


def _about(frame: Frame) -> dict[str, Any]:
    """Fit for strict JSON, which has no infinity."""
    counts = ("hop", "spectra", "invalid_spectra", "skipped_samples", "clipped_samples", "noise_bandwidth")
    about = {"version": _VERSION, "level_unit": level_unit(frame.settings.level_offset)}
    about |= {field.name: getattr(frame.settings, field.name) for field in fields(Settings)}  # no stage changes a level
    about["correction"] = "applied" if frame.settings.correction else None
    about |= {name: getattr(frame, name) for name in counts}
    return {name: "inf" if value == math.inf else value for name, value in about.items()}


def as_png(picture: QImage, frame: Frame, title: str) -> bytes:
    picture.setText("Title", title)
    picture.setText("Description", json.dumps(_about(frame)))
    return encoded(picture, "png")


def encoded(picture: QImage, kind: str) -> bytes:
    buffer = QBuffer()
    if not picture.save(buffer, kind):
        raise ValueError(f"a picture cannot be saved as {kind}; name it like picture.png")
    return buffer.data().data()


def as_csv(frame: Frame) -> bytes:
    """Free text such as the device stays out, since a spreadsheet might take it for a formula."""
    about = _about(frame)
    lines = [f"# {name}: {value}" for name, value in about.items() if name != "device"]
    columns = {f"{name}_{about['level_unit']}": getattr(frame, name) for name in TRACE_NAMES}
    columns |= {"correction_dB": bin_corrections(frame.settings)} if frame.settings.correction else {}
    lines.append(",".join(["frequency_Hz", *columns]))
    levels = np.column_stack(list(columns.values())).tolist()
    for frequency, row in zip(frame.frequencies.tolist(), levels, strict=True):
        lines.append(",".join([repr(frequency), *(f"{level:.3f}" for level in row)]))
    return "\n".join([*lines, ""]).encode()


def as_npz(frame: Frame, title: str) -> bytes:
    units = dict.fromkeys(("frequencies", "column_frequencies", "waterfall_centers", "waterfall_spans"), "Hz")
    units |= dict.fromkeys((*TRACE_NAMES, "levels", "waterfall"), level_unit(frame.settings.level_offset))
    units |= {"density": "share of spectra", "waterfall_times": "s"}
    arrays = {name: getattr(frame, name) for name in units}
    if frame.settings.correction:
        arrays["correction"], units["correction"] = bin_corrections(frame.settings), "dB"
    buffer = io.BytesIO()
    np.savez(buffer, settings=json.dumps(_about(frame) | {"title": title}), units=json.dumps(units), **arrays)
    return buffer.getvalue()
