"""Measure a recording: its strongest peaks and, if asked, the power and the width of bands."""

import argparse
import json
from typing import Any

import numpy as np

from .. import measure
from ..core.quantities import hertz_text
from ..core.samples import SampleBlock
from ..core.settings import level_unit
from ..frame import Frame, frame_of
from ..runtime.session import Session
from . import flags, sources

EXAMPLE = "afterglow measure g001_433.92M_250k.cu8 --band-power 433.8M 433.83M"

# A function of `measure`: the names of its arguments and of its results, and the help for its flag.
_BAND_MEASUREMENTS = {
    "band_power": (["low", "high"], ["level"], "the mean power in the band"),
    "occupied_bandwidth": (["low", "high"], ["bandwidth"], "the width that holds 99%% of it"),
    "adjacent_channel_power": (["center", "width", "spacing"], ["lower", "upper"], "a channel's neighbours, in dBc"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=sources.FILE_HELP)
    parser.add_argument("--json", action="store_true", help="print a JSON object")
    add = parser.add_argument_group("bands, in absolute Hz; each flag may be repeated").add_argument
    for name, (arguments, _, text) in _BAND_MEASUREMENTS.items():
        flag, metavar = "--" + name.replace("_", "-"), tuple(map(str.upper, arguments))
        add(flag, type=flags.hertz, nargs=len(arguments), metavar=metavar, action="append", default=[], help=text)
    sources.add_arguments(parser)
    flags.add_settings(parser, flags.ANALYSIS)


def run(options: argparse.Namespace) -> None:
    excerpt = sources.Excerpt(options.file, options)
    settings = excerpt.settings(**flags.given(options), **sources.NO_WATERFALL)
    session = Session(settings).open()
    session.feed(SampleBlock(np.zeros(settings.fft_size, np.complex64)))
    _bands(frame_of(session.update()), options)  # refuses a bad band before the long work

    if len(centers := excerpt.centers) > 1:
        excerpt.recording.notes.append(
            f"it is tuned to {len(centers)} frequencies in turn, which are all measured as if at "
            f"{hertz_text(centers[0])}; --capture N measures one"
        )
    excerpt.describe()
    with excerpt.ending_on_signal():
        update = excerpt.analyse("Measuring", session)
    excerpt.check_length(samples := update.contiguous_samples, settings)
    excerpt.check_valid(frame := frame_of(update))

    report = {name: getattr(settings, name) for name in ("sample_rate", "center_frequency")} | {"samples": samples}
    report |= {name: getattr(frame, name) for name in ("spectra", "invalid_spectra", "noise_bandwidth")}
    report["level_unit"] = level_unit(settings.level_offset)
    for key, trace in (("peaks", "average"), ("max_hold_peaks", "max_hold")):
        report[key] = [peak._asdict() for peak in measure.peaks(frame, trace=trace)]
    report |= _bands(frame, options)
    print(json.dumps(report, indent=2) if options.json else _as_text(report))


def _bands(frame: Frame, options: argparse.Namespace) -> dict[str, list[dict[str, float]]]:
    bands: dict[str, list[dict[str, float]]] = {}
    for name, (arguments, results, _) in _BAND_MEASUREMENTS.items():
        for values in getattr(options, name):
            measured = np.atleast_1d(getattr(measure, name)(frame, *values)).tolist()
            bands.setdefault(name, []).append(dict(zip(arguments + results, values + measured, strict=True)))
    return bands


def _as_text(report: dict[str, Any]) -> str:
    rate, unit = report["sample_rate"], report["level_unit"]
    size, prefix = (1e6, "M") if abs(report["center_frequency"]) + rate / 2 >= 1e6 else (1e3, "k")
    digits = max(0, int(np.ceil(np.log10(30 * size / report["noise_bandwidth"]))))

    def rounded(width: float) -> str:
        return hertz_text(float(f"{width:.4g}"))

    def between(band: dict[str, float]) -> str:
        return f"{hertz_text(band['low'])} to {hertz_text(band['high'])}"

    lines = [
        f"{report['samples']:,} samples, {report['samples'] / rate:.6g} s at {hertz_text(rate, 'S/s')}, "
        f"centre {hertz_text(report['center_frequency'])}",
        f"{report['spectra']:,} spectra, resolution bandwidth {rounded(report['noise_bandwidth'])}",
    ]
    for title, key in (("Peaks of the average", "peaks"), ("Peaks of max hold", "max_hold_peaks")):
        peaks = ((round(peak["frequency"] / size, digits) + 0.0, peak["level"]) for peak in report[key])  # never -0.00
        rows = [f"{place:16.{digits}f} {prefix}Hz {level:9.2f} {unit}" for place, level in peaks]
        lines += ["", title, *(rows or ["  none"])]
    bands = [f"Power from {between(band)}: {band['level']:.2f} {unit}" for band in report.get("band_power", [])]
    for band in report.get("occupied_bandwidth", []):
        bands.append(f"99% of the power from {between(band)} lies in {rounded(band['bandwidth'])}")
    for band in report.get("adjacent_channel_power", []):
        channel = f"{hertz_text(band['width'])} at {hertz_text(band['center'])} +/- {hertz_text(band['spacing'])}"
        bands.append(f"Adjacent channels of {channel}: lower {band['lower']:.2f} dBc, upper {band['upper']:.2f} dBc")
    return "\n".join(lines + [""] * bool(bands) + bands)
