"""Analyses kept samples afresh, or cuts a band out of them, on the caller's thread."""

import math
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace

from ..analysis.interface import Consumers
from ..core.batcher import Grid
from ..core.commands import Request
from ..core.geometry import span_for_rows, window_samples
from ..core.rows import Rows
from ..core.sample_ring import Extent, KeptSamples, compensated_blocks, unbroken
from ..core.samples import SampleBlock
from ..core.settings import band_of, plain
from ..core.update import Parts, Update
from ..past.cut import segments_of
from ..past.replay import Replay
from ..past.stores import NarrowedSamples
from .band_cut import BandCut
from .engine import Engine
from .spare_pipeline import SparePipeline


class Reanalyser:
    """The `Reanalysis` of every past. It has a pipeline of its own, so the stream's is never disturbed."""

    def __init__(self) -> None:
        self.spare = SparePipeline()

    def run(
        self,
        kept: KeptSamples,
        replay: Replay,
        on_rows: Callable[[Rows], None],
        device: str | None,
        row_seconds: float,
        is_cancelled: Callable[[], bool] = lambda: False,
    ) -> Update:
        request = _request_for(replay.grid, device, row_seconds)
        rate = request.settings.sample_rate
        rows = _FinishedRows(on_rows, shift=replay.grid.time_of(replay.first) - replay.first / rate)
        with self.spare.borrowed(device, request.settings.fft_size) as pipeline:
            engine = Engine(request, pipeline, Consumers(on_rows=rows.add))
            engine.process(SampleBlock(position=replay.first))
            position = replay.first
            for extent in replay.extents:
                start = max(extent.start, replay.first)
                if not extent.follows:
                    engine.process(SampleBlock(gap=start - position, discontinuous=True))
                engine.apply(_request_for(extent.grid, device, row_seconds))
                position = min(extent.end, replay.end)
                for block in compensated_blocks(kept, extent.grid.settings, start, position):
                    if is_cancelled():
                        raise CancelledError
                    engine.process(block)
            update = engine.update(Parts.ALL)
        rows.finish()
        return update

    def narrowed(self, kept: KeptSamples, extent: Extent, low: float, high: float) -> NarrowedSamples:
        settings = extent.grid.settings
        band = BandCut((low, high), settings, self.spare)
        problem = band.problem(settings.center_frequency)
        if problem:
            raise ValueError(f"cannot cut: {problem}; low and high are absolute")
        # The filters take in what is kept around the extent.
        around = next(each for each in unbroken(kept.extents) if each.start <= extent.start and extent.end <= each.end)
        start = max(around.start, extent.start - band.margin)
        end = min(around.end, extent.end + band.margin)
        segments = band.segments(segments_of(kept, extent._replace(start=start, end=end)), extent.start, extent.end)
        return NarrowedSamples(segments, band.outputs_for(extent.end - extent.start), band.sample_rate, band.center)


def _request_for(grid: Grid, device: str | None, row_seconds: float) -> Request:
    """The request for the very spectra of that grid, whatever made the stream choose its size and its hop."""
    settings = plain(
        grid.settings,
        band=band_of(grid.settings),
        resolution_bandwidth=None,
        overlap=1 - grid.hop / window_samples(grid.settings),
        device=device,
        persistence=math.inf,
        average_time=math.inf,
    )
    return Request(replace(settings, waterfall_span=span_for_rows(settings, row_seconds)))


class _FinishedRows:
    """Passes each row on once it is finished, with its time moved by `shift` seconds."""

    def __init__(self, on_rows: Callable[[Rows], None], shift: float) -> None:
        self._on_rows = on_rows
        self._shift = shift
        self._last: Rows | None = None  # whose last row may come again

    def add(self, rows: Rows) -> None:
        if self._last and self._last.starts[-1] == rows.start:
            self._last = self._last.part(slice(-1))
        self.finish()
        self._last = rows

    def finish(self) -> None:
        rows = self._last
        self._last = None
        if rows:
            self._on_rows(rows.shifted(self._shift))
