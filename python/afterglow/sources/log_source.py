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

_READ_BYTES, _TAIL_BYTES = 2**18, 2**23
_BLOCK_BINS = 2**19
_PASSES_AHEAD = 9  # of a file, which tell its period


def _pieces(file: File) -> Iterator[bytes]:
    with file.open() as opened:
        while data := opened.read(_READ_BYTES):
            yield data


class LogSource:
    """A pass is a spectrum. They come at the period of the first few, with a gap wherever their times say so."""

    def __init__(self, source: File | Pipe, start: float = 0, duration: float = math.inf) -> None:
        self._is_live, self._bounds = isinstance(source, Pipe), (start, start + duration)
        self.log = log = SweepLog(source.pieces() if isinstance(source, Pipe) else _pieces(source))
        self.whole_passes, self._passes = 0, log.passes()
        count = 1 if self._is_live else max(2, min(_PASSES_AHEAD, 16 * _BLOCK_BINS // log.count))
        self.first_passes = list(itertools.islice(self._passes, count))
        self._began = self.first_passes[0].time
        periods = [later.time - earlier.time for earlier, later in itertools.pairwise(self.first_passes)]
        periods = periods or [log.first_period]
        # Times in whole seconds repeat if passes are shorter.
        self.period = next(
            (each for each in (statistics.median(periods), statistics.mean(periods)) if each > 1e-6), 1.0
        )
        end = (
            None if isinstance(source, Pipe) else last_time(source.read(max(0, source.size - _TAIL_BYTES), _TAIL_BYTES))
        )
        self.seconds = end and max(self.period, min(duration, end - self._began + self.period - start))

    @property
    def keywords(self) -> dict[str, Any]:
        log = self.log
        found = dict(sample_rate=log.count * log.step, center_frequency=log.first + log.count // 2 * log.step)
        return found | dict(fft_size=log.count, spectrum_rate=1 / self.period, window="rectangular")

    def blocks(self) -> Iterator[SampleBlock]:
        """Once."""
        held: list[LogPass] = []
        position = None  # after those that are held
        for each in itertools.chain(self.first_passes, self._passes):
            if (time := each.time - self._began) >= self._bounds[1]:
                break
            if time < self._bounds[0] and position is None:
                continue
            due = round(time / self.period)
            if position is None or (due - position) * self.period > max(1.0, 1.5 * self.period):
                yield from _block_of(held)
                yield SampleBlock(position=due) if position is None else SampleBlock(gap=due - position)
                position = due
            held.append(each)
            position, self.whole_passes = position + 1, self.whole_passes + each.is_whole
            if self._is_live or len(held) * self.log.count >= _BLOCK_BINS:
                yield from _block_of(held)
        yield from _block_of(held)


def _block_of(held: list[LogPass]) -> Iterator[SampleBlock]:
    if held:
        yield SampleBlock(np.stack([each.levels for each in held]), utc=held[0].time, has_holes=True)
        held.clear()
