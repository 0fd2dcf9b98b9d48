"""Check that this machine's driver gives right results, then time each stage and find the rates that it sustains."""

import argparse
import collections
import json
import statistics
import time
import timeit
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import opencl
from ..core.samples import SampleBlock
from ..core.settings import nominal_hop
from ..core.update import Update
from ..core.windows import window_taps
from ..frame import frame_of
from ..runtime.session import Session
from ..runtime.stages import SessionSettings
from ..ui.config import DisplayConfig
from ..ui.link import DisplayLink
from . import flags

EXAMPLE = "afterglow bench --fft-size 1024"

_SAMPLE_RATE = 200e6  # declared; it sets how many spectra make a row
_MAX_SAMPLES = 2**24
_TOLERANCE = 0.01  # dB
_WINDOW = 1280, 800


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print a JSON object")
    flags.add_settings(parser, ["fft_size", "device"])


def run(options: argparse.Namespace) -> None:
    settings = SessionSettings(sample_rate=_SAMPLE_RATE, overlap=0, **flags.given(options))
    pipeline = opencl.open_pipeline(settings.device, settings.fft_size)
    samples = np.random.default_rng(0).standard_normal(2 * _MAX_SAMPLES, np.float32).view(np.complex64)
    samples *= 0.01
    error = _largest_error(pipeline, settings, samples)
    if not error <= _TOLERANCE:
        raise opencl.DeviceError(f"{pipeline.device.name} gives wrong results, by {error:.3g} dB; try another --device")

    overlaps = (0, 0.5, 0.75, 0.9375, 1 - 1 / settings.fft_size)
    report = {
        "device": pipeline.device.name,
        "fft_size": settings.fft_size,
        "build_seconds": pipeline.build_seconds,
        "largest_error_db": error,
        "stage_samples": len(samples),
        "stage_seconds": _stages(pipeline, settings, samples),
        "sustained": [_sustained(pipeline, replace(settings, overlap=overlap), samples) for overlap in overlaps],
    }
    print(json.dumps(report, indent=2) if options.json else _as_text(report))


def _analysed(session: Session, samples: np.ndarray) -> Update:
    session.feed(SampleBlock(samples))
    return session.update()


def _median_seconds(work: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=6)[1:])  # the first run warms up


def _largest_error(pipeline: "opencl.Pipeline", settings: SessionSettings, noise: np.ndarray) -> float:
    """In dB against numpy's float64, on noise and a tone between bins."""
    size = settings.fft_size
    samples = noise[: 40 * size] + (0.01 * np.exp(0.7j * np.arange(40 * size))).astype(np.complex64)
    frame = frame_of(_analysed(Session(replace(settings, persistence=np.inf, db_per_div=20)).open(pipeline), samples))
    spectra = np.fft.fft(samples.reshape(-1, size).astype(complex) * window_taps(settings.window, size))
    power = np.abs(np.fft.fftshift(spectra, axes=1)) ** 2
    by_column = 10 * np.log10(power.reshape(len(power), frame.density.shape[1], -1).max(axis=2))
    row_height = frame.levels[1] - frame.levels[0]
    errors = (
        frame.average - 10 * np.log10(power.mean(axis=0)),
        frame.max_hold - 10 * np.log10(power.max(axis=0)),
        frame.waterfall.max(axis=0) - by_column.max(axis=0),
        np.maximum(0, np.abs(frame.levels @ frame.density - by_column.mean(axis=0)) - row_height / 2),
    )
    return float(np.abs(np.concatenate(errors)).max())


def _stages(pipeline: "opencl.Pipeline", settings: SessionSettings, samples: np.ndarray) -> dict[str, float]:
    """Seconds for the samples and one frame of them. Stages on the device are timed by its own clock."""
    profiled = type(pipeline)(pipeline.device, settings.fft_size, profiling=True)
    session, events = Session(settings).open(profiled), profiled.program.events
    assert events is not None
    rounds = []
    for _ in range(5):
        events.clear()
        _analysed(session, samples)
        seconds: dict[str, float] = collections.defaultdict(float)
        for stage, event in events:
            seconds[stage] += 1e-9 * (event.profile.end - event.profile.start)
        rounds.append(seconds)
    stages = {stage: statistics.median(seconds[stage] for seconds in rounds) for stage in rounds[-1]}

    if "upload" in stages:
        from ..core.parallel_copy import ParallelCopy

        target = np.empty_like(samples)
        stages = {"copy": _median_seconds(lambda: ParallelCopy(target, samples).wait())} | stages
    else:
        stages = {"copy": 0.0, "upload": 0.0} | stages  # a CPU reads the samples where they are
    return stages | {"painting": _painting(Session(replace(settings, sample_rate=2e6)).open(pipeline), samples)}


def _painting(session: Session, samples: np.ndarray) -> float:
    """Seconds per frame, at 60 frames per second of signal."""
    from ..ui.application import offscreen_application
    from ..ui.widget import AnalyzerWidget

    application = offscreen_application()
    widget = AnalyzerWidget(link := DisplayLink(session, DisplayConfig()))
    widget.resize(*_WINDOW)
    widget.show()
    seconds = []
    for piece in samples[: 2**22].reshape(-1, 2**15):
        link.frames.put(_analysed(session, piece))
        started = time.perf_counter()
        widget.refresh()
        application.processEvents()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)


def _sustained(pipeline: "opencl.Pipeline", settings: SessionSettings, samples: np.ndarray) -> dict[str, Any]:
    """From an ordinary array in the host's memory, with a frame read after each pass."""
    hop = nominal_hop(settings)
    part = samples[: max(2 * settings.fft_size, int(0.1 * pipeline.spectra_per_second(hop) * hop))]
    session = Session(settings).open(pipeline)
    rate = len(part) / _median_seconds(lambda: _analysed(session, part))
    return {"overlap": settings.overlap, "hop": hop, "sample_rate": rate, "spectra_per_second": rate / hop}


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
