"""Analyses kept samples afresh, on the caller's thread and with a pipeline of its own."""

import itertools
import math
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import NamedTuple

from .. import opencl
from ..core.allocator import return_free_memory
from ..core.commands import Request
from ..core.sample_ring import Extent, KeptSamples, SampleRing, unbroken
from ..core.samples import SampleBlock
from ..core.settings import Settings, band_problem, conversion_of, nominal_hop, plain, span_for_rows
from ..core.update import Parts, Update
from ..history.rows import Block
from ..history.stage import HistoryStage
from .engine import Engine


class Reanalysis(NamedTuple):
    blocks: list[Block]
    update: Update | None  # with the traces and the density of all of it, if it lies in one tuning


def tuned(settings: Settings, extent: Extent) -> Settings:
    tuning = extent.grid.settings
    return plain(settings, sample_rate=tuning.sample_rate, center_frequency=tuning.center_frequency)


def extents_for(kept: KeptSamples, start: float, stop: float, settings: Settings) -> list[Extent]:
    """The samples of the spectra that touch that time. Each spectrum lasts from its first sample to the next one's."""
    found = []
    for run in () if settings.sweep else unbroken(kept.extents):
        if run.times[0] < stop and run.times[1] > start and not band_problem(wanted := tuned(settings, run)):
            hop, conversion = nominal_hop(wanted), conversion_of(wanted)
            origin, needed = (
                run.grid.sample - conversion_of(run.grid.settings).delay,
                conversion.inputs_for(wanted.fft_size),
            )
            earliest, latest = (run.position_at(time) - conversion.delay for time in (start, stop))
            first = max(-((origin - run.start) // hop), (earliest - origin) // hop) * hop + origin
            end = min(run.end, latest + needed - 1)
            found += [run._replace(start=first, end=end)] * (end - first >= needed)
    return found


def reanalyse(
    kept: KeptSamples,
    extents: list[Extent],
    settings: Settings,
    row_seconds: float,
    is_cancelled: Callable[[], bool] = lambda: False,
) -> Reanalysis:
    """With nothing fading, in rows of at most `row_seconds` or of one spectrum. Raises CancelledError, SamplesGone."""
    blocks = []
    return_free_memory()
    settings = plain(settings, persistence=math.inf, average_time=math.inf)
    for rate, group in itertools.groupby(extents, lambda extent: extent.grid.settings.sample_rate):
        runs, stage = list(group), HistoryStage(SampleRing(), recent_rows=math.inf)
        settings = replace(settings, waterfall_span=span_for_rows(tuned(settings, runs[0]), row_seconds))
        request, position = Request(tuned(settings, runs[0])), runs[0].start
        engine = Engine(request, opencl.open_pipeline(*request.target), {"history_file": stage})
        engine.process(SampleBlock(position=position))
        for run in runs:
            engine.process(SampleBlock(gap=run.start - position, discontinuous=True))
            engine.apply(Request(tuned(settings, run)))
            for piece in kept.read(run.start, position := run.end):
                if is_cancelled():
                    raise CancelledError
                engine.process(SampleBlock(piece))
        update, shift = engine.update(Parts.ALL), runs[0].times[0] - runs[0].start / rate
        found = stage.history.blocks(-math.inf, math.inf)
        blocks += [block._replace(starts=block.starts + shift, stops=block.stops + shift) for block in found]
    return Reanalysis(blocks, update if len({tuned(settings, extent) for extent in extents}) == 1 else None)
