"""A sweep log, as ready-made spectra for a session."""

import itertools
import math
import statistics
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.samples import SampleBlock
from ..formats.file import File
from ..formats.pipe import Pipe
from ..formats.sweep_log import LogPass, SweepLog, last_time
from .options import SourceOptions

_READ_BYTES = 2**18
_TAIL_BYTES = 2**23  # at a file's end, which hold a whole row of even a wide sweep
_BLOCK_BINS = 2**19  # 2 MiB of levels to a block
_PASSES_AHEAD = 9  # of a file, whose median distance is its period
_MAX_BINS_AHEAD = 2**23  # so that reading ahead takes little memory
_MIN_PERIOD = 1e-6  # seconds; no log's times are finer
_MIN_GAP_SECONDS = 1.0  # since times may be rounded to whole seconds
_MIN_GAP_PERIODS = 1.5  # since a pass may take a little longer than the others


class LogSpectra:
    """Each pass is a spectrum. They come at the period of the first few, with a gap wherever their times say so."""

    def __init__(self, stream: File | Pipe, options: SourceOptions) -> None:
        """Takes the passes of the options' `duration`, from `start` seconds after the first."""
        start = options.start or 0.0
        duration = options.duration or math.inf
        self._frequency_offset = options.frequency_offset or 0.0
        self._is_live = isinstance(stream, Pipe)
        self._start = start
        self._stop = start + duration
        self.log = SweepLog(stream.pieces() if isinstance(stream, Pipe) else _pieces(stream))
        self.whole_passes = 0  # so far
        self._passes = self.log.passes()
        ahead = 1 if self._is_live else max(2, min(_PASSES_AHEAD, _MAX_BINS_AHEAD // self.log.count))
        self.first_passes = list(itertools.islice(self._passes, ahead))
        self._began = self.first_passes[0].time
        self.period = self._find_period()  # seconds
        self.seconds: float | None = None  # that are taken; None for a pipe
        if isinstance(stream, File):
            end = last_time(stream.read(max(0, stream.size - _TAIL_BYTES), _TAIL_BYTES))
            if end:
                self.seconds = max(self.period, min(duration, end - self._began + self.period - start))

    def _find_period(self) -> float:
        periods = [later.time - earlier.time for earlier, later in itertools.pairwise(self.first_passes)]
        periods = periods or [self.log.first_period]
        # Times in whole seconds repeat if passes are shorter, and their median distance is then 0.
        for period in (statistics.median(periods), statistics.mean(periods)):
            if period > _MIN_PERIOD:
                return period
        return 1.0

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
        min_gap = max(_MIN_GAP_SECONDS, _MIN_GAP_PERIODS * self.period)
        for each in itertools.chain(self.first_passes, self._passes):
            time = each.time - self._began
            if time >= self._stop:
                break
            if time < self._start and position is None:
                continue
            due = round(time / self.period)
            if position is None or (due - position) * self.period > min_gap:
                yield from _take_block(held)
                yield SampleBlock(position=due) if position is None else SampleBlock(gap=due - position)
                position = due
            held.append(each)
            position += 1
            if each.is_whole:
                self.whole_passes += 1
            if self._is_live or len(held) * self.log.count >= _BLOCK_BINS:
                yield from _take_block(held)
        yield from _take_block(held)


def _pieces(file: File) -> Iterator[bytes]:
    with file.open() as opened:
        yield from iter(lambda: opened.read(_READ_BYTES), b"")


def _take_block(held: list[LogPass]) -> Iterator[SampleBlock]:
    """Empties the list into one block, if it holds any passes."""
    if held:
        yield SampleBlock(np.stack([each.levels for each in held]), utc=held[0].time, has_holes=True)
        held.clear()
