"""Samples that are cut out of the past."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..core.sample_ring import Extent, KeptSamples, unbroken
from ..core.samples import widened
from ..formats.capture import Segment, save_segments
from .spectrogram import check_times

_NAMED_STRETCHES = 4


@dataclass(frozen=True, eq=False)
class Cut:
    """Samples with no gap or retune among them."""

    samples: np.ndarray = field(repr=False)  # complex64
    sample_rate: float  # Hz
    center_frequency: float  # Hz
    time: float  # seconds, of the first sample
    _position: int = field(default=0, repr=False)
    _utc: float | None = field(default=None, repr=False)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes a SigMF pair, and returns the path of its metadata."""
        segment = Segment(self.samples, self._position, self.center_frequency, self._utc)
        return save_segments(Path(path).expanduser(), [segment], self.sample_rate)

    def plot(self, ax: Any = None) -> Any:
        """Draws amplitude against time, on `ax` or a new figure. Returns Matplotlib's axes."""
        from ..plot.samples import plot_amplitude

        return plot_amplitude(self.samples, sample_rate=self.sample_rate, time=self.time, ax=ax)


def find_cut(kept: KeptSamples, start: float, stop: float) -> Extent:
    """The samples from `start` up to `stop` seconds. The ValueError says what can be had instead."""
    check_times(start, stop)
    runs = unbroken(kept.extents)
    for run in runs:
        first, end = run.position_at(start), run.position_at(stop)
        if run.start <= first <= end <= run.end:
            clock = next(each for each in reversed(kept.extents) if each.start <= first)
            return run._replace(start=first, end=end, utc_origin=clock.utc_origin)
    wanted = f"cannot cut from {start:.9g} to {stop:.9g} s"
    if not runs:
        raise ValueError(f"{wanted}: no samples are kept; rewind sets how many seconds of them are")
    nearest = sorted(runs, key=lambda run: max(run.times[0] - stop, start - run.times[1]))[:_NAMED_STRETCHES]
    offered = ", ".join("from {:.9g} to {:.9g} s".format(*run.times) for run in sorted(nearest, key=lambda r: r.start))
    is_inside = runs[0].position_at(start) >= runs[0].start and runs[-1].position_at(stop) <= runs[-1].end
    cause = "a gap or a retune lies there" if is_inside else "that reaches outside what is kept"
    raise ValueError(f"{wanted}: {cause}; samples can be had {offered}")


def segments_of(kept: KeptSamples, extent: Extent) -> Iterator[Segment]:
    """Piece by piece, each valid until the next is asked for."""
    position, center = extent.start, extent.grid.settings.center_frequency
    for piece in kept.read(extent.start, extent.end):
        yield Segment(widened(piece), position, center, extent.utc_at(position))
        position += len(piece)


def cut_of(kept: KeptSamples, extent: Extent) -> Cut:
    samples, settings = np.empty(extent.end - extent.start, np.complex64), extent.grid.settings
    for segment in segments_of(kept, extent):
        samples[segment.first - extent.start :][: len(segment.samples)] = segment.samples
    tuning = settings.sample_rate, settings.center_frequency
    return Cut(samples, *tuning, extent.times[0], extent.start, extent.utc_at(extent.start))
