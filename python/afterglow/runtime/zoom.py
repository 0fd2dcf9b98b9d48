"""The stage that analyses the zoom pane's band at its own resolution, beside the stream's own analysis."""

from dataclasses import replace
from typing import Any

from .. import opencl
from ..core.batcher import Grid
from ..core.commands import Request
from ..core.sample_ring import KeptSamples
from ..core.samples import SampleBlock
from ..core.settings import plain
from ..core.stage import Stage
from ..core.update import Parts, Update
from .engine import Engine


class _SamplesOf(Stage):
    """Lends another stage's kept samples to a second engine."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def kept(self) -> KeptSamples | None:
        return self._stage.kept()


class ZoomStage(Stage):
    """It has an engine of its own while a band is asked for. Its report is that engine's update."""

    _grid: Grid
    _engine: Engine | None

    def __init__(self, history: Stage) -> None:
        self._stages: dict[str, Stage] = {"kept": _SamplesOf(history)}
        self._band: tuple[float, float] | None = None
        self._clears = 0
        self._is_real = False
        self._asked: object = None  # what the engine has been given
        self._beside: object = None  # the stream's pipeline
        self._pipeline: opencl.Pipeline | None = None
        self.reset()

    def apply(self, request: Request) -> None:
        self._band, self._clears = request.zoom_band, request.clears
        if not self._band:
            self._engine = self._pipeline = None

    def configure(self, grid: Grid, next_spectrum: int, pipeline: Any, restarted: bool) -> None:
        self._grid = grid
        if pipeline is not self._beside:
            self._beside, self._engine, self._pipeline = pipeline, None, None

    def before_block(self, block: SampleBlock) -> None:
        self._position = block.position or 0
        self._is_real = block.is_real
        if engine := self._current_engine():
            engine.process(SampleBlock(block.samples))
        self._position += len(block.samples)

    def skip_to(self, position: int) -> None:
        if engine := self._current_engine():
            engine.process(SampleBlock(gap=position - self._position, discontinuous=True))
        self._position = position

    def reset(self) -> None:
        self._engine, self._position = None, 0

    def report(self) -> Update | None:
        engine = self._current_engine()
        return replace(engine.update(Parts.ALL), is_real=self._is_real) if engine else None

    def _current_engine(self) -> Engine | None:
        if not self._band or self._grid.settings.sweep or self._grid.settings.spectrum_rate:
            self._engine = None
            return None
        if not self._engine or self._asked != (self._grid.settings, self._band, self._clears):
            self._asked = self._grid.settings, self._band, self._clears
            try:
                settings = plain(self._grid.settings, resolution_bandwidth=None, band=self._band)
            except ValueError:  # too narrow for a new sample rate
                self._engine = None
                return None
            request = Request(settings, clears=self._clears)
            if self._engine:
                self._engine.apply(request)
            else:
                self._pipeline = self._pipeline or opencl.open_pipeline(*request.target)
                self._engine = Engine(request, self._pipeline, self._stages, real_time=True)
                self._engine.join(self._grid.time_of(self._position), self._position)
        return self._engine
