"""Measure a recording: its peaks, the power and width of bands, and whether a transmitter keeps its limits."""

import argparse
import bisect
import json
import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .. import measure
from ..core.geometry import bin_width, level_unit
from ..core.measurable import OutsideSpan, plotted_range
from ..core.quantities import hertz_text
from ..core.settings import Settings, band_of
from ..frame import Frame, is_mirrored
from ..sources.options import Use
from ..sources.source import Measurement, Source
from ..ui.precision import Resolution, width_text
from . import flags, measure_report, measure_transmitter, passes, report_flags, source_flags

EXAMPLE = "afterglow measure packets.sigmf-meta --band-power 433.84M 433.9M"

_PEAKS = 5  # that are listed by default
_NOT_PASSED = 3  # the exit status


class _BandMeasurement(NamedTuple):
    """A function of `measure` that has a flag."""

    arguments: list[str]
    results: list[str]
    help: str
    limit: str | None = None  # the flag that sets a limit to it


_BAND_MEASUREMENTS = {
    "band_power": _BandMeasurement(["low", "high"], ["level"], "the mean power in the band"),
    "occupied_bandwidth": _BandMeasurement(
        ["low", "high"], ["bandwidth"], "the width that holds 99%% of it", "max_bandwidth"
    ),
    "adjacent_channel_power": _BandMeasurement(
        ["center", "width", "spacing"], ["lower", "upper"], "a channel's neighbours, in dBc", "max_adjacent"
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help=source_flags.ANY_HELP)
    passes.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON object")
    parser.add_argument("--peaks", type=flags.count, default=_PEAKS, metavar="N", help="list so many (default: 5)")
    add = parser.add_argument_group("bands, in absolute Hz; each flag may be repeated").add_argument
    for name, (arguments, _, text, _) in _BAND_MEASUREMENTS.items():
        flag = "--" + name.replace("_", "-")
        metavar = tuple(map(str.upper, arguments))
        add(flag, type=flags.hertz, nargs=len(arguments), metavar=metavar, action="append", default=[], help=text)
    measure_transmitter.add_arguments(parser)
    report_flags.add_arguments(parser, "the spectrum, spurs, phase noise, CCDF and limits")
    source_flags.add_arguments(parser)
    source_flags.add_radio(parser)
    source_flags.add_sensor(parser)
    flags.add_settings(parser, flags.ANALYSIS)


def run(options: argparse.Namespace) -> None:
    measure_transmitter.check(options)
    report_flags.check(options)
    with source_flags.opened(options, Use.MEASURE) as source:
        _prepare(source, options)
        writer = passes.PassWriter(source, options.csv)
        silence = [replace(frame, spectra=1) for frame in source.empty_frames()]
        if silence:
            _bands(silence, options)  # which refuses a bad band before the long work
        if len(silence) > 1 and measure_transmitter.is_asked(options):
            raise ValueError(f"{source.name}: a transmitter is tested at one centre; --capture N chooses a part")
        measurement = source.measure()
        report = _report(measurement, options)
        writer.check()
        paragraphs = _paragraphs(report, measurement)
        if measure_transmitter.is_asked(options):
            frame = measurement.frames[0]
            findings = measure_transmitter.findings_of(source, frame, report, options)
            report |= findings.fields()
            paragraphs += findings.paragraphs()
            if options.report:
                measure_report.write(findings, measurement, _band_lines(report, frame.settings), source, options)
    text = "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
    try:
        print(json.dumps(report, indent=2) if options.json else text, flush=True)
    finally:  # a reader that leaves early must not turn a failure into a pass
        if not report.get("passed", True):
            raise SystemExit(_NOT_PASSED)


def _prepare(source: Source, options: argparse.Namespace) -> None:
    """Sets up the analysis, with the samples that the flags need."""
    needs_samples = measure_transmitter.needs_samples(options)
    if needs_samples:
        source.keep()
    source.scan(flags.given(options), as_sweep=True)
    if needs_samples:
        measure_transmitter.keep_samples(source, options)
    has_bands = options.max_bandwidth or any(getattr(options, name) for name in _BAND_MEASUREMENTS)
    if has_bands and not source.traits.can_sum_bins:
        raise ValueError(f"{source.name}: its ranges have different steps; measure a band in a log of one step")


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
        "peaks": _peaks(frames, "average", options.peaks),
        "max_hold_peaks": _peaks(frames, "max_hold", options.peaks),
    }
    return report | _bands(frames, options)


def _peaks(frames: list[Frame], trace: str, count: int) -> list[dict[str, float]]:
    """The strongest peaks of all centres. A signal that two of them hold is listed once."""
    found = (peak for frame in frames for peak in measure.peaks(frame, count, trace=trace))
    half_bin = bin_width(frames[0].settings) / 2
    peaks: list[dict[str, float]] = []
    taken = [-math.inf, math.inf]  # Hz, ascending
    for peak in sorted(found, key=lambda peak: -peak.level):
        place = bisect.bisect(taken, peak.frequency)
        if len(peaks) < count and taken[place - 1] + half_bin < peak.frequency < taken[place] - half_bin:
            taken.insert(place, peak.frequency)
            peaks.append(peak._asdict())
    return peaks


def _bands(frames: list[Frame], options: argparse.Namespace) -> dict[str, list[dict[str, float | None]]]:
    """The bands that the flags ask for. Each is measured at the centre that is nearest to it.

    One outside the span is refused, unless it has a limit. Its results are then None, and the limit does not pass.
    """
    bands: dict[str, list[dict[str, float | None]]] = {}
    centers = np.array([frame.settings.center_frequency for frame in frames])
    asked = {name: getattr(options, name) for name in _BAND_MEASUREMENTS}
    if options.max_bandwidth and not options.occupied_bandwidth:
        asked["occupied_bandwidth"] = [_whole_span(frames[0])]
    for name, (arguments, results, _, limit) in _BAND_MEASUREMENTS.items():
        for values in asked[name]:
            middle = values[0] if arguments[0] == "center" else sum(values) / 2
            frame = frames[np.abs(centers - middle).argmin()]
            try:
                measured = np.atleast_1d(getattr(measure, name)(frame, *values)).tolist()
            except OutsideSpan:
                if not limit or getattr(options, limit) is None:
                    raise
                measured = [None] * len(results)
            bands.setdefault(name, []).append(dict(zip(arguments + results, values + measured, strict=True)))
    return bands


def _whole_span(frame: Frame) -> list[float]:
    """The Hz of the first and the last bin that a plot shows."""
    low, high = plotted_range(frame.settings, is_mirrored(frame))
    shown = frame.frequencies[(frame.frequencies >= low) & (frame.frequencies <= high)]
    return [float(shown[0]), float(shown[-1])]


def _paragraphs(report: dict[str, Any], measurement: Measurement) -> list[list[str]]:
    """The report as text: the lines of each paragraph."""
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
    return paragraphs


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
    for band in _measured(report, "occupied_bandwidth"):
        width = width_text(band["bandwidth"], Resolution.of(settings), 4)
        lines.append(f"99% of the power from {_between(band['low'], band['high'])} lies in {width}")
    for band in _measured(report, "adjacent_channel_power"):
        channel = f"{hertz_text(band['width'])} at {hertz_text(band['center'])} +/- {hertz_text(band['spacing'])}"
        lines.append(f"Adjacent channels of {channel}: lower {band['lower']:.2f} dBc, upper {band['upper']:.2f} dBc")
    return lines


def _measured(report: dict[str, Any], name: str) -> list[dict[str, float]]:
    """The report's bands of that kind, but for those outside the span, which only their limit speaks of."""
    return [band for band in report.get(name, []) if None not in band.values()]


def _between(low: float, high: float) -> str:
    return f"{hertz_text(low)} to {hertz_text(high)}"
