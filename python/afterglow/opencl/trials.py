"""Short runs of a new pipeline: whether its results are right, and how fast it is. They overwrite its state."""

import threading
import time
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ..core.batcher import Run
from ..core.settings import Settings
from ..core.update import TRACES
from .devices import Device, DeviceError


class Speeds(dict[int, float]):
    """Spectra per second, by hop. Like pipelines share them, so that the inputs of a sink choose the same overlap."""

    lock = threading.Lock()


shared_speeds: WeakValueDictionary[tuple[Device, int], Speeds] = WeakValueDictionary()


def self_test(pipeline: Any) -> None:
    """A driver that builds the kernels may still miscompile them. A known tone goes through every one."""
    size = pipeline.layout.bins
    tone_bin = size // 2 + 11
    _trial(pipeline, (0.1 * np.exp(2j * np.pi * 11 * np.arange(size) / size)).astype(np.complex64), size)
    cells, *_ = pipeline.density.start_read()
    power = pipeline.read_traces()[0][TRACES.index("average")]
    pipeline.program.wait()
    counted = cells[:-1, tone_bin // pipeline.layout.planes].max()
    if not (abs(power[tone_bin] / 0.01 - 1) < 0.01 and power.sum() < 0.03 and abs(counted - 1) < 0.01):
        raise DeviceError("the kernels were built, but gave a wrong result for a test tone")


def measured_speed(pipeline: Any, hop: int) -> float:
    """Spectra per second, from host memory."""
    size = pipeline.layout.bins
    spectra, best = 2**20 // size, 0.0  # with fewer, a busy moment would pass for a slow device
    while True:
        samples = np.ones((spectra - 1) * hop + size, np.complex64)
        seconds = min(_trial(pipeline, samples, hop) for _ in range(2))
        best = max(best, spectra / seconds)
        if seconds > 0.002 or len(samples) > 2**21:
            return best
        spectra *= 4


def _trial(pipeline: Any, samples: np.ndarray, hop: int) -> float:
    """Analyses `samples` from a clean start, and returns the seconds that it took."""
    size = pipeline.layout.bins
    pipeline.configure(Settings(sample_rate=1e9, fft_size=size), hop)
    pipeline.limit_test.arm(None)
    pipeline.keep_spectra(0, 0, None)
    pipeline.start_rows(0)
    pipeline.clear()
    pipeline.program.queue.finish()
    started = time.perf_counter()
    pipeline.analyse(Run(0, (len(samples) - size) // hop + 1, samples[:0], 0, samples))
    pipeline.program.queue.finish()
    return time.perf_counter() - started
