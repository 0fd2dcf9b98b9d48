"""Measure a recording: its strongest peaks and, if asked, the power and the width of bands."""

import argparse
import json
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from .. import measure
from ..core.quantities import hertz_text
from ..core.settings import Settings, band_of, bin_width, level_unit
from ..core.update import Parts
from ..formats.pipe import Pipe
from ..formats.sweep_log import SweepLogFound
from ..frame import Frame, frame_of
from ..runtime.session import Session
from ..ui.precision import Resolution, width_text
from . import flags, sources, sweep_logs
from .signals import on_first_signal
from .totals import TotalsByCenter

EXAMPLE = "afterglow measure g001_433.92M_250k.cu8 --band-power 433.8M 433.83M"

_PEAKS = 5

# A function of `measure`: the names of its arguments and of its results, and the help for its flag.
_BAND_MEASUREMENTS = {
    "band_power": (["low", "high"], ["level"], "the mean power in the band"),
    "occupied_bandwidth": (["low", "high"], ["bandwidth"], "the width that holds 99%% of it"),
    "adjacent_channel_power": (["center", "width", "spacing"], ["lower", "upper"], "a channel's neighbours, in dBc"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=f"a sweep log, or {sources.FILE_HELP}")
    sweep_logs.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON object")
    add = parser.add_argument_group("bands, in absolute Hz; each flag may be repeated").add_argument
    for name, (arguments, _, text) in _BAND_MEASUREMENTS.items():
        flag, metavar = "--" + name.replace("_", "-"), tuple(map(str.upper, arguments))
        add(flag, type=flags.hertz, nargs=len(arguments), metavar=metavar, action="append", default=[], help=text)
    sources.add_arguments(parser)
    flags.add_settings(parser, flags.ANALYSIS)


def run(options: argparse.Namespace) -> None:
    try:
        excerpt = sources.Excerpt(options.file, options)
    except SweepLogFound as found:
        _measure_log(found, options)
    else:
        _measure_recording(excerpt, options)


def _measure_log(found: SweepLogFound, options: argparse.Namespace) -> None:
    source = sweep_logs.opened(found, options)
    settings = sweep_logs.settings_for(source, flags.given(options) | sources.NO_WATERFALL)
    session = Session(settings).open()
    _bands([replace(frame_of(session.update()), spectra=1)], options)
    with on_first_signal(found.source.end) if isinstance(found.source, Pipe) else nullcontext():
        for _ in sweep_logs.feed(found, source, session):
            pass
    if not (frame := frame_of(session.update())).spectra:
        raise ValueError(f"{found.name}: it has no level" + " from --start on" * bool(options.start))
    report: dict[str, Any] = {"sample_rate": settings.sample_rate, "center_frequency": settings.center_frequency}
    report |= {"samples": 0, "clipped_samples": 0, "spectra": frame.spectra, "invalid_spectra": frame.invalid_spectra}
    report |= {"sweeps": source.whole_passes} | _results([frame], options)
    ends = " to ".join(hertz_text(round(end, 2)) for end in frame.frequencies[[0, -1]])
    heading = f"{source.whole_passes:,} whole passes of {settings.fft_size:,} bins, from {ends}"
    highest = np.abs(frame.frequencies).max()
    print(json.dumps(report, indent=2) if options.json else _as_text(report, heading, highest, settings))


def _measure_recording(excerpt: sources.Excerpt, options: argparse.Namespace) -> None:
    settings = excerpt.as_sweep(excerpt.settings(**flags.given(options), **sources.NO_WATERFALL))
    session = Session(settings).open()
    writer = sweep_logs.PassWriter(session, options.csv)
    silence = replace(frame_of(session.update()), spectra=1)
    # A bad band is refused before the long work.
    _bands([_tuned(silence, center) for center in excerpt.centers_for(settings)], options)

    if len(centers := excerpt.centers()) > 1:
        ends = f"from {hertz_text(min(centers))} to {hertz_text(max(centers))}"
        excerpt.recording.notes.append(f"it is tuned to {len(centers):,} centres {ends}; --capture N measures one part")
    excerpt.describe()
    totals = TotalsByCenter(session)
    with excerpt.ending_on_signal():
        for block in excerpt.blocks("Measuring"):
            totals.feed(block)
    traces_by_center = totals.finish()
    last = frame_of(session.update())  # which knows whether the samples were real
    frames = [_tuned(last, center, **traces) for center, traces in traces_by_center.items()]
    spectra = sum(frame.spectra for frame in frames)
    excerpt.check_analysed(spectra, totals.invalid_spectra, totals.clipped_samples, session.update(Parts.NONE))

    report: dict[str, Any] = {"sample_rate": settings.sample_rate, "center_frequency": centers[0]}
    report |= {"samples": totals.samples, "spectra": spectra, "invalid_spectra": totals.invalid_spectra}
    report |= {"clipped_samples": totals.clipped_samples}
    report |= ({"sweeps": writer.passes} if settings.sweep else {}) | _results(frames, options)
    writer.check()
    rate, tuning = settings.sample_rate, f"centre {hertz_text(centers[0])}"
    heading = f"{totals.samples:,} samples, {totals.samples / rate:.6g} s at {hertz_text(rate, 'S/s')}, "
    heading += tuning if len(centers) == 1 else f"{len(centers):,} centres in turn"
    highest = max(map(abs, centers)) + rate / 2
    print(json.dumps(report, indent=2) if options.json else _as_text(report, heading, highest, settings))


def _results(frames: list[Frame], options: argparse.Namespace) -> dict[str, Any]:
    settings = frames[0].settings
    report: dict[str, Any] = {
        "noise_bandwidth": frames[0].noise_bandwidth,
        "level_unit": level_unit(settings.level_offset),
    }
    report |= {"band": band_of(settings), "corrected": bool(settings.correction)}
    report |= {"peaks": _peaks(frames, "average"), "max_hold_peaks": _peaks(frames, "max_hold")}
    return report | _bands(frames, options)


def _tuned(frame: Frame, center: float, **changes: Any) -> Frame:
    return replace(frame, settings=replace(frame.settings, center_frequency=center), **changes)


def _peaks(frames: list[Frame], trace: str) -> list[dict[str, float]]:
    """The strongest of all centres. A signal that two of them hold is listed once."""
    found = (peak for frame in frames for peak in measure.peaks(frame, _PEAKS, trace=trace))
    peaks, width = list[measure.Peak](), bin_width(frames[0].settings)
    for peak in sorted(found, key=lambda peak: -peak.level):
        if len(peaks) < _PEAKS and all(abs(peak.frequency - other.frequency) > width / 2 for other in peaks):
            peaks.append(peak)
    return [peak._asdict() for peak in peaks]


def _bands(frames: list[Frame], options: argparse.Namespace) -> dict[str, list[dict[str, float]]]:
    """Each is measured at the centre that is nearest to it."""
    bands: dict[str, list[dict[str, float]]] = {}
    centers = np.array([frame.settings.center_frequency for frame in frames])
    for name, (arguments, results, _) in _BAND_MEASUREMENTS.items():
        for values in getattr(options, name):
            middle = values[0] if arguments[0] == "center" else sum(values) / 2
            frame = frames[np.abs(centers - middle).argmin()]
            measured = np.atleast_1d(getattr(measure, name)(frame, *values)).tolist()
            bands.setdefault(name, []).append(dict(zip(arguments + results, values + measured, strict=True)))
    return bands


def _as_text(report: dict[str, Any], heading: str, highest: float, settings: Settings) -> str:
    """`highest` is the frequency that is furthest from 0 Hz."""
    unit = report["level_unit"]
    size, prefix = (1e6, "M") if highest >= 1e6 else (1e3, "k")
    # A tone is placed to a fiftieth of a bin, which is about a hundredth of the resolution bandwidth.
    digits = max(0, int(np.ceil(np.log10(10 * size / report["noise_bandwidth"]))))

    def rounded(width: float) -> str:
        return hertz_text(float(f"{width:.4g}"))

    def between(band: dict[str, float]) -> str:
        return f"{hertz_text(band['low'])} to {hertz_text(band['high'])}"

    lines = [
        heading,
        f"{report['spectra']:,} spectra, resolution bandwidth {rounded(report['noise_bandwidth'])}"
        + (f", from {hertz_text(report['band'][0])} to {hertz_text(report['band'][1])}" if report["band"] else "")
        + ", with the correction" * report["corrected"],
    ]
    for title, key in (("Peaks of the average", "peaks"), ("Peaks of max hold", "max_hold_peaks")):
        peaks = ((round(peak["frequency"] / size, digits) + 0.0, peak["level"]) for peak in report[key])  # never -0.00
        rows = [f"{place:16.{digits}f} {prefix}Hz {level:9.2f} {unit}" for place, level in peaks]
        lines += ["", title, *(rows or ["  none"])]
    bands = [f"Power from {between(band)}: {band['level']:.2f} {unit}" for band in report.get("band_power", [])]
    for band in report.get("occupied_bandwidth", []):
        width = width_text(band["bandwidth"], Resolution.of(settings), 4)
        bands.append(f"99% of the power from {between(band)} lies in {width}")
    for band in report.get("adjacent_channel_power", []):
        channel = f"{hertz_text(band['width'])} at {hertz_text(band['center'])} +/- {hertz_text(band['spacing'])}"
        bands.append(f"Adjacent channels of {channel}: lower {band['lower']:.2f} dBc, upper {band['upper']:.2f} dBc")
    return "\n".join(lines + [""] * bool(bands) + bands)
