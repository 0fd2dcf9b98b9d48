"""Measure a recording: its strongest peaks and, if asked, the power and the width of bands."""

import argparse
import json
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .. import measure
from ..core.geometry import bin_width, level_unit
from ..core.quantities import hertz_text
from ..core.settings import Settings, band_of
from ..frame import Frame
from ..sources.options import Use
from ..sources.source import Measurement
from ..ui.precision import Resolution, width_text
from . import flags, passes, source_flags

EXAMPLE = "afterglow measure packets.sigmf-meta --band-power 433.84M 433.9M"

_PEAKS = 5  # that are listed


class _BandMeasurement(NamedTuple):
    """A function of `measure` that has a flag."""

    arguments: list[str]
    results: list[str]
    help: str


_BAND_MEASUREMENTS = {
    "band_power": _BandMeasurement(["low", "high"], ["level"], "the mean power in the band"),
    "occupied_bandwidth": _BandMeasurement(["low", "high"], ["bandwidth"], "the width that holds 99%% of it"),
    "adjacent_channel_power": _BandMeasurement(
        ["center", "width", "spacing"], ["lower", "upper"], "a channel's neighbours, in dBc"
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=source_flags.ANY_HELP)
    passes.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON object")
    add = parser.add_argument_group("bands, in absolute Hz; each flag may be repeated").add_argument
    for name, (arguments, _, text) in _BAND_MEASUREMENTS.items():
        flag = "--" + name.replace("_", "-")
        metavar = tuple(map(str.upper, arguments))
        add(flag, type=flags.hertz, nargs=len(arguments), metavar=metavar, action="append", default=[], help=text)
    source_flags.add_arguments(parser)
    source_flags.add_radio(parser)
    source_flags.add_sensor(parser)
    flags.add_settings(parser, flags.ANALYSIS)


def run(options: argparse.Namespace) -> None:
    with source_flags.opened(options, Use.MEASURE) as source:
        source.scan(flags.given(options), as_sweep=True)
        if not source.traits.can_sum_bins and any(getattr(options, name) for name in _BAND_MEASUREMENTS):
            raise ValueError(f"{source.name}: its ranges have different steps; measure a band in a log of one step")
        writer = passes.PassWriter(source, options.csv)
        silence = [replace(frame, spectra=1) for frame in source.empty_frames()]
        if silence:
            _bands(silence, options)  # which refuses a bad band before the long work
        measurement = source.measure()
    report = _report(measurement, options)
    writer.check()
    print(json.dumps(report, indent=2) if options.json else _as_text(report, measurement))


def _report(measurement: Measurement, options: argparse.Namespace) -> dict[str, Any]:
    frames = measurement.frames
    settings = frames[0].settings
    report: dict[str, Any] = {
        "sample_rate": settings.sample_rate,
        "center_frequency": measurement.center,
        "samples": measurement.samples,
        "spectra": sum(frame.spectra for frame in frames),
        "invalid_spectra": measurement.invalid_spectra,
        "clipped_samples": measurement.clipped_samples,
    }
    if measurement.passes is not None:
        report["sweeps"] = measurement.passes
    report |= {
        "noise_bandwidth": frames[0].noise_bandwidth,
        "level_unit": level_unit(settings),
        "band": band_of(settings),
        "corrected": bool(settings.net_correction),
        "remove_dc": settings.remove_dc,
        "balance_iq": settings.balance_iq,
        "peaks": _peaks(frames, "average"),
        "max_hold_peaks": _peaks(frames, "max_hold"),
    }
    return report | _bands(frames, options)


def _peaks(frames: list[Frame], trace: str) -> list[dict[str, float]]:
    """The strongest peaks of all centres. A signal that two of them hold is listed once."""
    found = (peak for frame in frames for peak in measure.peaks(frame, _PEAKS, trace=trace))
    width = bin_width(frames[0].settings)
    peaks: list[measure.Peak] = []
    for peak in sorted(found, key=lambda peak: -peak.level):
        if len(peaks) < _PEAKS and all(abs(peak.frequency - other.frequency) > width / 2 for other in peaks):
            peaks.append(peak)
    return [peak._asdict() for peak in peaks]


def _bands(frames: list[Frame], options: argparse.Namespace) -> dict[str, list[dict[str, float]]]:
    """The bands that the flags ask for. Each is measured at the centre that is nearest to it."""
    bands: dict[str, list[dict[str, float]]] = {}
    centers = np.array([frame.settings.center_frequency for frame in frames])
    for name, (arguments, results, _) in _BAND_MEASUREMENTS.items():
        for values in getattr(options, name):
            middle = values[0] if arguments[0] == "center" else sum(values) / 2
            frame = frames[np.abs(centers - middle).argmin()]
            measured = np.atleast_1d(getattr(measure, name)(frame, *values)).tolist()
            bands.setdefault(name, []).append(dict(zip(arguments + results, values + measured, strict=True)))
    return bands


def _as_text(report: dict[str, Any], measurement: Measurement) -> str:
    resolution = hertz_text(float(f"{report['noise_bandwidth']:.4g}"))
    analysis = f"{report['spectra']:,} spectra, resolution bandwidth {resolution}"
    if report["band"]:
        analysis += f", from {_between(*report['band'])}"
    if report["corrected"]:
        analysis += ", with the correction"
    if report["remove_dc"]:
        analysis += ", DC removed"
    if report["balance_iq"]:
        analysis += ", I/Q balanced"
    paragraphs = [[measurement.summary, analysis]]
    highest = max(np.abs(frame.frequencies).max() for frame in measurement.frames)
    for title, key in (("Peaks of the average", "peaks"), ("Peaks of max hold", "max_hold_peaks")):
        paragraphs.append([title, *_peak_lines(report, key, highest)])
    paragraphs.append(_band_lines(report, measurement.frames[0].settings))
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _peak_lines(report: dict[str, Any], key: str, highest: float) -> list[str]:
    """The report's peaks under `key`, as text. `highest`, the frequency furthest from 0 Hz, chooses the unit."""
    unit = "MHz" if highest >= 1e6 else "kHz"
    size = {"MHz": 1e6, "kHz": 1e3}[unit]
    # A tone is placed to a fiftieth of a bin, which is about a hundredth of the resolution bandwidth.
    digits = max(0, int(np.ceil(np.log10(10 * size / report["noise_bandwidth"]))))
    lines = []
    for peak in report[key]:
        place = round(peak["frequency"] / size, digits) + 0.0  # never -0.00
        lines.append(f"{place:16.{digits}f} {unit} {peak['level']:9.2f} {report['level_unit']}")
    return lines or ["  none"]


def _band_lines(report: dict[str, Any], settings: Settings) -> list[str]:
    lines = []
    for band in report.get("band_power", []):
        lines.append(f"Power from {_between(band['low'], band['high'])}: {band['level']:.2f} {report['level_unit']}")
    for band in report.get("occupied_bandwidth", []):
        width = width_text(band["bandwidth"], Resolution.of(settings), 4)
        lines.append(f"99% of the power from {_between(band['low'], band['high'])} lies in {width}")
    for band in report.get("adjacent_channel_power", []):
        channel = f"{hertz_text(band['width'])} at {hertz_text(band['center'])} +/- {hertz_text(band['spacing'])}"
        lines.append(f"Adjacent channels of {channel}: lower {band['lower']:.2f} dBc, upper {band['upper']:.2f} dBc")
    return lines


def _between(low: float, high: float) -> str:
    return f"{hertz_text(low)} to {hertz_text(high)}"
