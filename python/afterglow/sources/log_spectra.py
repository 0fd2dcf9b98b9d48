"""A sweep log, as ready-made spectra for a session."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..core.samples import SampleBlock
from ..formats.file import File
from ..formats.pipe import Pipe
from ..formats.sweep_log import LogPass, SweepLog
from .options import SourceOptions

_READ_BYTES = 2**18
_BLOCK_BINS = 2**19  # 2 MiB of levels to a block
_PASSES_AHEAD = 9  # of a file, which give its first scale
_LIVE_SECONDS_AHEAD = 4.0  # of a pipe, which give its period although its times are whole seconds
_MAX_BINS_AHEAD = 2**23  # so that reading ahead takes little memory
_MIN_PERIOD = 1e-6  # seconds; no log's times are finer
_ROUNDING_SECONDS = 1.0  # since times may be whole seconds
_MIN_GAP_PERIODS = 1.5  # since a pass may take a little longer than the others
_MAX_LAG = 0.05  # of the time so far, by which evenly spaced passes may fall behind their own times


class LogSpectra:
    """A sweep log's passes as spectra. They come at their mean period, with a gap wherever their times say so."""

    def __init__(self, stream: File | Pipe, options: SourceOptions) -> None:
        """Takes the passes of the options' `duration`, from `start` seconds after the first."""
        start = options.start or 0.0
        duration = options.duration or math.inf
        self._frequency_offset = options.frequency_offset or 0.0
        self._is_live = isinstance(stream, Pipe)
        self._start = start
        self._stop = start + duration
        units = options.unit, options.frequency_unit
        self.log = SweepLog(stream.pieces() if isinstance(stream, Pipe) else _pieces(stream), *units)
        self.whole_passes = 0  # so far
        self._passes = self.log.passes()
        self.first_passes = self._read_ahead()
        self._began = self.first_passes[0].time
        self.seconds: float | None = None  # that are taken; None for a pipe
        if isinstance(stream, File):
            self.period, length = _pace(SweepLog(_pieces(stream), *units).times())  # seconds
            self.seconds = max(self.period, min(duration, length + self.period - start))
        elif len(self.first_passes) > 1:
            self.period, _ = _pace(each.time for each in self.first_passes)
        else:
            self.period = self.log.first_period if self.log.first_period > _MIN_PERIOD else 1.0

    def _read_ahead(self) -> list[LogPass]:
        most = max(2, _MAX_BINS_AHEAD // self.log.count)
        if not self._is_live:
            return list(itertools.islice(self._passes, min(_PASSES_AHEAD, most)))
        passes = [next(self._passes)]
        if self.log.first_period < _LIVE_SECONDS_AHEAD:
            for log_pass in itertools.islice(self._passes, most):
                passes.append(log_pass)
                if abs(log_pass.time - passes[0].time) >= _LIVE_SECONDS_AHEAD:
                    break
        return passes

    @property
    def keywords(self) -> dict[str, Any]:
        """The analyser's keywords that describe these spectra."""
        log = self.log
        return {
            "sample_rate": log.count * log.step,
            "center_frequency": log.first + log.count // 2 * log.step + self._frequency_offset,
            "fft_size": log.count,
            "spectrum_rate": 1 / self.period,
            "window": "rectangular",
        }

    def blocks(self) -> Iterator[SampleBlock]:
        """The spectra, which can be read once."""
        held: list[LogPass] = []
        position = None  # after the passes that are held
        min_gap = _ROUNDING_SECONDS + _MIN_GAP_PERIODS * self.period
        previous = 0.0  # the time of the pass before
        for log_pass in itertools.chain(self.first_passes, self._passes):
            time = log_pass.time - self._began
            if time >= self._stop:
                break
            if time < self._start and position is None:
                continue
            due = round(time / self.period)
            max_lag = 0.0 if time - previous > min_gap else max(min_gap, _MAX_LAG * time)
            previous = time
            if position is None or (due - position) * self.period > max_lag:
                yield from _take_block(held, self.log.is_dated)
                yield SampleBlock(position=due) if position is None else SampleBlock(gap=due - position)
                position = due
            held.append(log_pass)
            position += 1
            if log_pass.is_whole:
                self.whole_passes += 1
            if self._is_live or len(held) * self.log.count >= _BLOCK_BINS:
                yield from _take_block(held, self.log.is_dated)
        yield from _take_block(held, self.log.is_dated)


def _pace(times: Iterable[float]) -> tuple[float, float]:
    """Seconds: the mean period of passes at these times, gaps left out, and the time from the first to the last."""
    counts: Counter[float] = Counter()  # of the distances, by their first two digits, so that memory stays flat
    sums: dict[float, float] = {}
    length = 0.0
    for earlier, later in itertools.pairwise(times):
        distance = later - earlier
        length += distance
        if distance >= 0:  # a clock may be set back
            size = float(f"{distance:.2g}")
            counts[size] += 1
            sums[size] = sums.get(size, 0.0) + distance
    sizes = sorted(counts)
    if not sizes:
        return 1.0, length
    median = sizes[np.searchsorted(np.cumsum([counts[size] for size in sizes]), counts.total() / 2)]
    usual = [size for size in sizes if size <= _ROUNDING_SECONDS + _MIN_GAP_PERIODS * median]
    period = sum(sums[size] for size in usual) / sum(counts[size] for size in usual)
    return period if period > _MIN_PERIOD else 1.0, length


def _pieces(file: File) -> Iterator[bytes]:
    with file.open() as opened:
        yield from iter(lambda: opened.read(_READ_BYTES), b"")


def _take_block(held: list[LogPass], is_dated: bool) -> Iterator[SampleBlock]:
    """Empties the list into one block, if it holds any passes."""
    if held:
        yield SampleBlock(
            np.stack([each.levels for each in held]), utc=held[0].time if is_dated else None, has_holes=True
        )
        held.clear()
