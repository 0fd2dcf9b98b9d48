"""Samples that are cut out of the past."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..core.sample_ring import Extent, KeptSamples, unbroken
from ..core.samples import widened
from ..formats.capture import Segment, refuse_replacing, save_segments
from ..signals.description import Description
from .spectrogram import check_times

_NAMED_STRETCHES = 4  # that a refusal offers instead


@dataclass(frozen=True, eq=False)
class Cut:
    """Samples with no gap or retune among them."""

    samples: np.ndarray = field(repr=False)  # complex64
    sample_rate: float  # Hz
    center_frequency: float  # Hz
    time: float  # seconds, of the first sample
    _position: int = field(default=0, repr=False)
    _utc: float | None = field(default=None, repr=False)
    _recording_files: tuple[Path, ...] = field(default=(), repr=False)  # that it was cut from

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes or replaces a SigMF pair, and returns the path of its metadata. It never replaces its own source."""
        target = Path(path).expanduser()
        refuse_replacing(target, self._recording_files)
        segment = Segment(self.samples, self._position, self.center_frequency, self._utc)
        return save_segments(target, [segment], self.sample_rate)

    def audio(self, mode: str) -> np.ndarray:
        """The sound of the signal at the centre, as float32 at 48 kS/s. `mode` is am, fm, wfm, usb, lsb or cw."""
        from ..signals.audio import audio_of

        return audio_of(self.samples, self.sample_rate, mode)

    def describe(self) -> Description:
        """The modulation, symbol rate, deviation and frequency of its strongest signal. What cannot be told is None."""
        from ..signals.examination import examine  # which takes a while to load scipy

        return examine(self.samples, self.sample_rate, self.center_frequency, self.time).description

    def plot(self, ax: Any = None) -> Any:
        """Draws amplitude, frequency and phase in the room of `ax`, or of a new figure. Returns the first's axes."""
        from ..plot.samples import plot_traces
        from ..signals.examination import examine
        from ..signals.traces import traces_of

        facts = self.samples, self.sample_rate, self.center_frequency, self.time
        return plot_traces(traces_of(*facts, examine(*facts)), ax)


def find_cut(kept: KeptSamples, start: float, stop: float) -> Extent:
    """The samples from `start` up to `stop` seconds. The ValueError says what can be had instead."""
    check_times(start, stop)
    choices = unbroken(kept.extents)
    for choice in choices:
        first = choice.position_at(start)
        end = choice.position_at(stop)
        if choice.start <= first <= end <= choice.end:
            clock = next(each for each in reversed(kept.extents) if each.start <= first)
            return choice._replace(start=first, end=end, utc_origin=clock.utc_origin)
    decimals = _decimals_for(stop - start)
    asked = _times_text(start, stop, decimals, is_offer=False)
    raise ValueError(f"cannot cut {asked}: {_why_not(choices, start, stop)}")


def _decimals_for(seconds: float) -> int:
    """The decimals that give a length to a hundredth, from milliseconds to nanoseconds."""
    return round(np.clip(2 - np.floor(np.log10(max(seconds, 1e-9))), 3, 9))


def _times_text(start: float, stop: float, decimals: int, is_offer: bool) -> str:
    """Two times in words. An offer is rounded inwards, so that it holds as it is written, and a request outwards."""
    scale = 10.0**decimals
    roundings = (np.ceil, np.floor) if is_offer else (np.floor, np.ceil)
    times = (rounding(round(time * scale, 3)) / scale for rounding, time in zip(roundings, (start, stop), strict=True))
    first, last = (np.format_float_positional(time + 0.0, decimals, trim="-") for time in times)
    return f"from {first} to {last} s"


def _why_not(choices: list[Extent], start: float, stop: float) -> str:
    if not choices:
        return "no samples are kept; rewind sets how many seconds of them are"
    by_distance = sorted(choices, key=lambda each: max(each.times[0] - stop, start - each.times[1]))
    nearest = sorted(by_distance[:_NAMED_STRETCHES], key=lambda each: each.start)
    decimals = _decimals_for(min(stop - start, *(each.times[1] - each.times[0] for each in nearest)))
    offered = ", ".join(_times_text(*each.times, decimals, is_offer=True) for each in nearest)
    oldest = choices[0]
    newest = choices[-1]
    is_inside = oldest.position_at(start) >= oldest.start and newest.position_at(stop) <= newest.end
    cause = "a gap or a retune lies there" if is_inside else "that reaches outside what is kept"
    return f"{cause}; samples can be had {offered}"


def segments_of(kept: KeptSamples, extent: Extent) -> Iterator[Segment]:
    """An extent's samples piece by piece, each valid until the next is asked for."""
    position = extent.start
    for piece in kept.read(extent.start, extent.end):
        yield Segment(widened(piece), position, extent.grid.settings.center_frequency, extent.utc_at(position))
        position += len(piece)


def gathered(segments: Iterable[Segment], max_length: int) -> np.ndarray:
    """The samples of segments that follow each other, in one array."""
    samples = np.empty(max_length, np.complex64)
    filled = 0
    for segment in segments:
        samples[filled : filled + len(segment.samples)] = segment.samples
        filled += len(segment.samples)
    return samples[:filled]


def cut_of(kept: KeptSamples, extent: Extent, recording_files: tuple[Path, ...] = ()) -> Cut:
    """All of an extent's samples, at their own rate."""
    samples = gathered(segments_of(kept, extent), extent.end - extent.start)
    settings = extent.grid.settings
    time, _ = extent.times
    utc = extent.utc_at(extent.start)
    return Cut(samples, settings.sample_rate, settings.center_frequency, time, extent.start, utc, recording_files)
