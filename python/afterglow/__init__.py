"""A real-time spectrum analyser for GNU Radio."""

import importlib
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that nobody pays for Qt, OpenCL or GNU Radio without needing them.
_EXPORTS = {
    "Analyzer": "analyzer",
    "Frame": "frame",
    "Event": "core.event",
    "MaskTrigger": "stages.trigger.settings",
    "DensityTrigger": "stages.trigger.settings",
    "Emission": "core.emission",
    "EmissionDetector": "stages.detector.settings",
    "Emitter": "stages.detector.emitters",
    "HistoryFile": "stages.history.settings",
    "Spectrogram": "past.spectrogram",
    "Cut": "past.cut",
    "Description": "signals.description",
    "open_history": "runtime.history_file",
    "open_recording": "recording",
    "Server": "remote.settings",
    "WebServer": "web.settings",
    "connect": "remote.sensor",
    "sink_c": "blocks.sink",
    "sink_f": "blocks.sink",
    "sink_sc16": "blocks.sink",
    "sink_sc8": "blocks.sink",
    "sink_vf": "blocks.sink",
    "qt_sink_vf": "blocks.qt_sink",
    "qt_sink_c": "blocks.qt_sink",
    "qt_sink_f": "blocks.qt_sink",
    "qt_sink_sc16": "blocks.qt_sink",
    "qt_sink_sc8": "blocks.qt_sink",
}
_MODULES = ("measure", "fosphor")
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f".{name}", __name__)
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_EXPORTS[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*_EXPORTS, *_MODULES]
