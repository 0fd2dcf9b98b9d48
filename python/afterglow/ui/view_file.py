"""The view file: JSON that keeps how the display is arranged, its scale, and how finely it analyses."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from ..core.checks import require
from ..core.settings import Settings, band_of
from .config import SCALE_KEYWORDS, DisplayConfig, Marker, Zoom, scale_of
from .reference import Reference

_FORMAT = "gr-afterglow view"
_VERSION = 2
_MAX_BYTES = 2**24  # far more than a view with the longest reference takes
_SWITCHES = "remove_dc", "balance_iq"
_ANALYSIS_KEYWORDS = {"fft_size", "band", "correction", "response", *_SWITCHES}
_LOWEST_RATE = 1e-6  # Hz; no band is too narrow for it

_Part = TypeVar("_Part", DisplayConfig, Marker, Reference, Zoom)


def view_text(config: DisplayConfig, settings: Settings) -> str:
    """The contents of a view file."""
    analysis = view_settings({"fft_size": settings.fft_size, "band": band_of(settings)}, vars(settings))
    if settings.correction:  # a null would undo the calibration of whoever loads the view
        analysis["correction"] = settings.correction
    if settings.response:
        analysis["response"] = settings.response
    analysis |= {keyword: True for keyword in _SWITCHES if getattr(settings, keyword)}
    header = {"format": _FORMAT, "version": _VERSION, **scale_of(settings), "analysis": analysis}
    fields = dataclasses.asdict(config)
    del fields["is_zoom_chosen"]
    return json.dumps(header | fields, indent=2) + "\n"


def load_view(path: str | Path) -> tuple[DisplayConfig, dict[str, Any]]:
    """Reads a view file's config, and its settings by keyword. A field that the file leaves out has its default."""
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ValueError(f"it is longer than {_MAX_BYTES:,} bytes")
        return _parse(json.loads(data))
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"view must be a saved view, but {path} cannot be used: {error}") from error


def view_settings(saved: Mapping[str, Any], others: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a view that can be combined with the `others`, which are keywords too."""
    if others.get("spectrum_rate"):
        left_out = {"band", "fft_size", *_SWITCHES}  # ready-made spectra keep their bins
    elif others.get("sweep"):
        left_out = {"band"}
    else:
        left_out = set()
    return {keyword: value for keyword, value in saved.items() if keyword not in left_out}


def _parse(saved: Any) -> tuple[DisplayConfig, dict[str, Any]]:
    if not isinstance(saved, dict) or saved.pop("format", None) != _FORMAT:
        raise ValueError(f'it does not say "format": "{_FORMAT}"')
    version = saved.pop("version", None)
    if version not in range(1, _VERSION + 1):
        raise ValueError(f"its version is {version!r}, and this gr-afterglow reads up to {_VERSION}")
    settings = _pop_settings(saved)
    return _config_of(saved), settings


def _pop_settings(saved: dict[str, Any]) -> dict[str, Any]:
    """Takes the settings out of a parsed file, and checks them as far as can be done with no stream."""
    scale = {keyword: saved.pop(keyword) for keyword in SCALE_KEYWORDS if keyword in saved}
    analysis = saved.pop("analysis", {})
    is_known = isinstance(analysis, dict) and analysis.keys() <= _ANALYSIS_KEYWORDS
    require(is_known, "analysis", "an object with some of " + ", ".join(sorted(_ANALYSIS_KEYWORDS)), analysis)
    Settings(sample_rate=_LOWEST_RATE, **scale, **analysis)
    return scale | analysis


def _config_of(saved: dict[str, Any]) -> DisplayConfig:
    fields = {name: tuple(value) if isinstance(value, list) else value for name, value in saved.items()}
    fields["is_zoom_chosen"] = "zoom" in fields
    for name in ("zoom", "pane_zoom"):
        if name in fields:
            fields[name] = _create(Zoom, name, fields[name])
    markers = fields.get("markers", ())
    require(isinstance(markers, tuple), "markers", "a list", markers)
    fields["markers"] = tuple(_create(Marker, "a marker", marker) for marker in markers)
    if fields.get("reference") is not None:
        fields["reference"] = _create(Reference, "reference", fields["reference"])
    return _create(DisplayConfig, "the view", fields)


def _create(kind: type[_Part], name: str, values: Any) -> _Part:
    """Makes a dataclass from a JSON object. `name` is what an error calls it."""
    require(isinstance(values, dict), name, "an object", values)
    fields = dataclasses.fields(kind)
    unknown = values.keys() - {field.name for field in fields}
    if unknown:
        raise ValueError(f"{name} has no field {min(unknown)!r}")
    # A field that is needed and missing becomes None, which the class refuses by that field's name.
    needed = dict.fromkeys(field.name for field in fields if field.default is dataclasses.MISSING)
    return kind(**needed | values)
