"""Check that this machine's driver gives right results, then time each stage and find the rates that it sustains."""

import argparse
import json
import statistics
import time
from typing import Any

from ..opencl import DeviceError
from ..runtime.benchmark import Benchmark, analysed
from ..ui.config import DisplayConfig
from ..ui.link import DisplayLink
from . import flags

EXAMPLE = "afterglow bench --fft-size 1024"

_TOLERANCE = 0.01  # dB, which is the last digit of a readout
_WINDOW = 1280, 800
_PAINTED_RATE = 2e6  # samples a second
_PAINTED_FRAMES = 128
_FRAME_SAMPLES = 2**15  # which at that rate make about 60 frames a second


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON object")
    flags.add_settings(parser, ["fft_size", "device"])


def run(options: argparse.Namespace) -> None:
    benchmark = Benchmark(**flags.given(options))
    device = benchmark.pipeline.device.name
    size = benchmark.settings.fft_size
    error = benchmark.largest_error()
    if not error <= _TOLERANCE:
        raise DeviceError(f"{device} gives wrong results, by {error:.3g} dB; try another --device")
    report = {
        "device": device,
        "fft_size": size,
        "build_seconds": benchmark.pipeline.build_seconds,
        "largest_error_db": error,
        "stage_samples": len(benchmark.samples),
        "stage_seconds": benchmark.stage_seconds() | {"painting": _painting_seconds(benchmark)},
        "sustained": [benchmark.sustained(overlap) for overlap in (0, 0.5, 0.75, 0.9375, 1 - 1 / size)],
    }
    print(json.dumps(report, indent=2) if options.json else _as_text(report))


def _painting_seconds(benchmark: Benchmark) -> float:
    """Seconds that the display takes for a frame."""
    from ..ui.application import offscreen_application
    from ..ui.widget import AnalyzerWidget

    application = offscreen_application()
    session = benchmark.session(sample_rate=_PAINTED_RATE)
    link = DisplayLink(session, DisplayConfig())
    widget = AnalyzerWidget(link)
    widget.resize(*_WINDOW)
    widget.show()
    seconds = []
    for piece in benchmark.samples.reshape(-1, _FRAME_SAMPLES)[:_PAINTED_FRAMES]:
        link.frames.put(analysed(session, piece))
        started = time.perf_counter()
        widget.refresh()
        application.processEvents()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def _as_text(report: dict[str, Any]) -> str:
    lines = [
        f"{report['device']}, {report['fft_size']} points, ready in {report['build_seconds']:.2f} s",
        f"Results are right: within {report['largest_error_db']:.4f} dB of float64.",
        "",
        f"Milliseconds for {report['stage_samples']:,} samples with no overlap, and one frame at 1280 x 800:",
        *(f"  {stage:<14}{1e3 * seconds:9.3f}" for stage, seconds in report["stage_seconds"].items()),
        "",
        "Sustained, with no source or display beside it:",
        "  overlap    hop       MS/s   spectra/s",
    ]
    for row in report["sustained"]:
        rates = f"{row['sample_rate'] / 1e6:11.3f}{row['spectra_per_second']:12,.0f}"
        lines.append(f"  {100 * row['overlap']:6.5g}%{row['hop']:7}{rates}")
    return "\n".join(lines)
