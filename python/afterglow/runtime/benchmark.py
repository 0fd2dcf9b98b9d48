"""Checks a device's results against numpy's, and times the analysis on it."""

import collections
import statistics
import timeit
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import opencl
from ..core.geometry import nominal_hop
from ..core.parallel_copy import ParallelCopy
from ..core.samples import SampleBlock
from ..core.update import Update
from ..core.windows import window_taps
from ..frame import frame_of
from .session import Session
from .settings import SessionSettings

_SAMPLE_RATE = 200e6  # declared; it sets how many spectra make a row
_SAMPLES = 2**24  # far more than a cache holds
_CHECKED_SPECTRA = 40
_ROUNDS = 5  # whose median is taken
_ROUND_SECONDS = 0.1  # of a sustained rate, about


class Benchmark:
    """One pipeline, and noise to run through it."""

    def __init__(self, **keywords: Any) -> None:
        """The keywords are the analyser's, such as `fft_size` and `device`."""
        self.settings = SessionSettings(sample_rate=_SAMPLE_RATE, overlap=0, **keywords)
        self.pipeline = opencl.open_pipeline(self.settings.device, self.settings.fft_size)
        self.samples = np.random.default_rng(0).standard_normal(2 * _SAMPLES, np.float32).view(np.complex64)
        self.samples *= 0.01

    def session(self, **changes: Any) -> Session:
        """A new session on the pipeline, with those settings changed."""
        return Session(replace(self.settings, **changes)).open(self.pipeline)

    def largest_error(self) -> float:
        """The largest error in dB against numpy's float64, on noise and a tone between bins."""
        size = self.settings.fft_size
        count = _CHECKED_SPECTRA * size
        samples = self.samples[:count] + (0.01 * np.exp(0.7j * np.arange(count))).astype(np.complex64)
        frame = frame_of(analysed(self.session(persistence=np.inf, db_per_div=20), samples))
        spectra = np.fft.fft(samples.reshape(-1, size).astype(complex) * window_taps(self.settings.window, size))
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

    def stage_seconds(self) -> dict[str, float]:
        """Seconds for the samples and one frame of them. Stages on the device are timed by its own clock."""
        profiled = type(self.pipeline)(self.pipeline.device, self.settings.fft_size, profiling=True)
        session = Session(self.settings).open(profiled)
        events = profiled.program.events
        assert events is not None
        rounds = []
        for _ in range(_ROUNDS):
            events.clear()
            analysed(session, self.samples)
            seconds: dict[str, float] = collections.defaultdict(float)
            for stage, event in events:
                seconds[stage] += 1e-9 * (event.profile.end - event.profile.start)
            rounds.append(seconds)
        stages = {stage: statistics.median(seconds[stage] for seconds in rounds) for stage in rounds[-1]}
        if "upload" not in stages:  # a CPU reads the samples where they are
            return {"copy": 0.0, "upload": 0.0} | stages
        target = np.empty_like(self.samples)
        return {"copy": _median_seconds(lambda: ParallelCopy(target, self.samples).wait())} | stages

    def sustained(self, overlap: float) -> dict[str, Any]:
        """The rates at that overlap, from an array in the host's memory, with a frame read after each round."""
        settings = replace(self.settings, overlap=overlap)
        hop = nominal_hop(settings)
        count = max(2 * settings.fft_size, int(_ROUND_SECONDS * self.pipeline.spectra_per_second(hop) * hop))
        part = self.samples[:count]
        session = self.session(overlap=overlap)
        rate = len(part) / _median_seconds(lambda: analysed(session, part))
        return {"overlap": settings.overlap, "hop": hop, "sample_rate": rate, "spectra_per_second": rate / hop}


def analysed(session: Session, samples: np.ndarray) -> Update:
    session.feed(SampleBlock(samples))
    return session.update()


def _median_seconds(work: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=_ROUNDS + 1)[1:])  # the first run warms up
