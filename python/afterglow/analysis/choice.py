"""Which analysis a stream's settings ask for, and the rules in which the three differ."""

import math
from typing import NamedTuple

from .. import opencl
from ..core.batcher import Grid
from ..core.commands import Target
from ..core.geometry import band_problem, nominal_hop, window_samples
from ..core.settings import Settings, band_of, decimation, restarts
from ..core.waterfall import Waterfall
from .band import BandAnalysis, Refill
from .interface import Analysis, Consumers
from .ready_made import ReadyMadeAnalysis
from .sweep import SweepAnalysis

# The share of a device that automatic overlap may use. The source and the display need the rest.
_AUTO_LOAD = 0.5
_HOST_BINS_PER_SECOND = 1e8  # about what a panorama takes


class Pace(NamedTuple):
    """How a real-time stream is analysed on a device."""

    hop: int  # samples
    samples_per_second: float  # that the device then takes


def open_pipeline(target: Target) -> "opencl.Pipeline | None":
    """Builds the pipeline for a target. Ready-made spectra have none, and need no device."""
    return opencl.open_pipeline(*target) if target else None


def open_analysis(
    pipeline: "opencl.Pipeline | None",
    grid: Grid,
    origin: int,
    waterfall: Waterfall,
    consumers: Consumers,
    refill: Refill | None = None,
) -> Analysis:
    """The analysis for the grid's settings. `origin` is the position of the first sample that it will be fed."""
    if grid.settings.spectrum_rate:
        return ReadyMadeAnalysis(grid, origin, waterfall, consumers)
    assert pipeline
    if grid.settings.sweep:
        return SweepAnalysis(pipeline, grid, origin, waterfall, consumers)
    return BandAnalysis(pipeline, grid, origin, waterfall, consumers, refill)


def takes_samples(settings: Settings) -> bool:
    """Whether the stream holds samples, and not ready-made spectra."""
    return not settings.spectrum_rate


def has_one_band(settings: Settings) -> bool:
    """Whether one band is analysed from its samples, so that those can be analysed in another way too."""
    return takes_samples(settings) and not settings.sweep


def is_swept(settings: Settings) -> bool:
    """Whether the bins are filled a step at a time, so that the centre frequency says nothing about them."""
    return bool(settings.sweep)


def leaves_out_settling(settings: Settings) -> bool:
    """Whether samples are left out at the start and while a radio settles. In a sweep they would spoil a whole step."""
    return bool(settings.sweep)


def is_step(old: Settings, new: Settings) -> bool:
    """Whether a change is a sweep's step, which ends no row and may come a thousand times a second."""
    return bool(new.sweep) and new.center_frequency != old.center_frequency and not restarts(old, new)


def is_refilled(old: Settings, new: Settings) -> bool:
    """Whether a restart begins with kept samples. A band's spectra are long, and nobody should wait for them."""
    return bool(band_of(old) or band_of(new)) and has_one_band(new) and not band_problem(new)


def sustainable_pace(pipeline: "opencl.Pipeline | None", settings: Settings) -> Pace:
    """Measures the device, and widens an automatic hop until it keeps up."""
    hop = nominal_hop(settings)
    host_spectra_per_second = _HOST_BINS_PER_SECOND / settings.fft_size
    if not pipeline:
        return Pace(hop, host_spectra_per_second)
    factor = decimation(settings)
    window = window_samples(settings)
    # Converting costs less than the whole band does without overlap.
    ceiling = pipeline.spectra_per_second(settings.fft_size) * settings.fft_size if factor > 1 else math.inf
    while True:
        speed = pipeline.spectra_per_second(hop // factor) * hop
        if settings.sweep:
            speed = min(speed, host_spectra_per_second * hop)
        keeps_up = settings.inputs * settings.sample_rate <= _AUTO_LOAD * speed
        if keeps_up or settings.overlap != "auto" or hop == window:
            return Pace(hop, min(speed, ceiling))
        hop = min(2 * hop, window)
