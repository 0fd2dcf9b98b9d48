"""Short runs of a new pipeline: whether its results are right, and how fast it is. They overwrite its state."""

import threading
import time
from typing import Protocol
from weakref import WeakValueDictionary

import numpy as np

from ..core.batcher import Run
from ..core.settings import Settings
from ..core.update import TRACES
from .density import Density
from .devices import Device, DeviceError
from .layout import Layout
from .limit_test import DeviceLimitTest
from .program import Program

_TONE_BIN = 11  # above the centre; a prime, so that the twiddles matter
_TONE_AMPLITUDE = 0.1
_TOLERANCE = 0.01  # of the tone's power and of its weight in the density; a miscompiled kernel is far off
_MAX_TOTAL_POWER = 3  # times the tone's; the default window spreads it so that the bins add up to twice as much

_FIRST_TRIAL_BINS = 2**20  # with fewer, a busy moment would pass for a slow device
_TRIAL_GROWTH = 4
_ENOUGH_SECONDS = 0.002  # for a trial, so that the launches are a small part of it
_ENOUGH_SAMPLES = 2**21  # however quick the device is


class PipelineOnTrial(Protocol):
    """What a trial uses of `pipeline.Pipeline`, which imports this module."""

    program: Program
    layout: Layout
    density: Density
    limit_test: DeviceLimitTest

    def configure(self, settings: Settings, hop: int) -> None: ...
    def keep_spectra(self, length: int, stride: int, listener: None) -> object: ...
    def start_rows(self, first: int) -> None: ...
    def clear(self) -> None: ...
    def analyse(self, run: Run) -> None: ...
    def read_traces(self) -> tuple[np.ndarray, int, int]: ...


class Speeds(dict[int, float]):
    """Measured spectra per second, by hop."""

    lock = threading.Lock()  # one for all, since two measurements at once would slow each other


# By device and FFT size. Pipelines share them, so that the inputs of a sink choose the same overlap.
shared_speeds: WeakValueDictionary[tuple[Device, int], Speeds] = WeakValueDictionary()


def self_test(pipeline: PipelineOnTrial) -> None:
    """Analyses a known tone, since a driver that builds the kernels may still miscompile them."""
    size = pipeline.layout.bins
    tone = _TONE_AMPLITUDE * np.exp(2j * np.pi * _TONE_BIN * np.arange(size) / size)
    _timed_analysis(pipeline, tone.astype(np.complex64), hop=size)
    density = pipeline.density.start_read()
    traces, _, _ = pipeline.read_traces()
    pipeline.program.wait()

    place = size // 2 + _TONE_BIN
    power = traces[TRACES.index("average")] / _TONE_AMPLITUDE**2  # relative to the tone's
    weight = density.cells[:-1, place // pipeline.layout.planes].max()  # at the levels that are on the scale
    is_right = abs(power[place] - 1) < _TOLERANCE and abs(weight - 1) < _TOLERANCE and power.sum() < _MAX_TOTAL_POWER
    if not is_right:
        raise DeviceError("the kernels were built, but gave a wrong result for a test tone")


def measured_speed(pipeline: PipelineOnTrial, hop: int) -> float:
    """Measures the spectra per second from host memory: the best of ever longer trials, each run twice."""
    size = pipeline.layout.bins
    spectra = _FIRST_TRIAL_BINS // size
    best = 0.0
    while True:
        samples = np.ones((spectra - 1) * hop + size, np.complex64)
        seconds = min(_timed_analysis(pipeline, samples, hop) for _ in range(2))
        best = max(best, spectra / seconds)
        if seconds > _ENOUGH_SECONDS or len(samples) > _ENOUGH_SAMPLES:
            return best
        spectra *= _TRIAL_GROWTH


def _timed_analysis(pipeline: PipelineOnTrial, samples: np.ndarray, hop: int) -> float:
    """Analyses `samples` from a clean start, and returns the seconds that it took."""
    size = pipeline.layout.bins
    pipeline.configure(Settings(sample_rate=1e9, fft_size=size), hop)
    pipeline.limit_test.arm(None)
    pipeline.keep_spectra(0, 0, None)
    pipeline.start_rows(0)
    pipeline.clear()
    run = Run(first=0, spectra=(len(samples) - size) // hop + 1, head=samples[:0], head_length=0, body=samples)
    pipeline.program.queue.finish()
    started = time.perf_counter()
    pipeline.analyse(run)
    pipeline.program.queue.finish()
    return time.perf_counter() - started
