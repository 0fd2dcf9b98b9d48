"""The stage that analyses the zoom pane's band at its own resolution, beside the stream's own analysis."""

from collections.abc import Callable
from dataclasses import replace

from .. import opencl
from ..analysis import choice
from ..analysis.interface import Consumers
from ..core.batcher import Grid
from ..core.commands import Request
from ..core.sample_ring import KeptSamples
from ..core.samples import SampleBlock
from ..core.settings import plain
from ..core.stage import Setup, SpectrumAccess, Stage
from ..core.update import Parts, Update
from .engine import Engine


class ZoomStage(Stage):
    """Runs an engine of its own while a band is asked for. Its report is that engine's update."""

    _grid: Grid

    def __init__(self, kept_samples: Callable[[], KeptSamples | None]) -> None:
        self._consumers = Consumers(kept_samples=kept_samples)
        self._band: tuple[float, float] | None = None
        self._clears = 0
        self._is_real = False
        self._position = 0  # of the next sample
        self._asked: object = None  # what the engine has been given
        self._beside: SpectrumAccess | None = None  # the stream's spectra; when they change, so may the device
        self._pipeline: opencl.Pipeline | None = None
        self._engine: Engine | None = None

    def follow(self, request: Request) -> None:
        """Takes the band that is asked for, and clears along with the stream."""
        self._band = request.zoom_band
        self._clears = request.clears
        if not self._band:
            self._let_go()

    def configure(self, setup: Setup) -> None:
        self._grid = setup.grid
        if setup.spectra is not self._beside:
            self._beside = setup.spectra
            self._let_go()

    def before_block(self, block: SampleBlock) -> None:
        self._position = block.position or 0
        self._is_real = block.is_real
        engine = self._current_engine()
        if engine:
            engine.process(SampleBlock(block.samples, compensation=block.compensation))
        self._position += len(block.samples)

    def skip_to(self, position: int) -> None:
        engine = self._current_engine()
        if engine:
            engine.process(SampleBlock(gap=position - self._position, discontinuous=True))
        self._position = position

    def reset(self) -> None:
        self._engine = None
        self._position = 0

    def report(self) -> Update | None:
        engine = self._current_engine()
        return replace(engine.update(Parts.ALL), is_real=self._is_real) if engine else None

    def free(self) -> None:
        self._beside = None
        self._let_go()

    def _let_go(self) -> None:
        self._engine = None
        self._pipeline = None

    def _current_engine(self) -> Engine | None:
        """The engine, brought up to date with the stream's settings and the band. None if there is no such band."""
        if not (self._band and choice.has_one_band(self._grid.settings)):
            self._engine = None
            return None
        asked = self._grid.settings, self._band, self._clears
        if self._engine and self._asked == asked:
            return self._engine
        self._asked = asked
        try:
            settings = plain(self._grid.settings, resolution_bandwidth=None, band=self._band)
        except ValueError:  # too narrow for a new sample rate
            self._engine = None
            return None
        request = Request(settings, clears=self._clears)
        if self._engine:
            self._engine.apply(request)
        else:
            self._pipeline = self._pipeline or choice.open_pipeline(request.target)
            self._engine = Engine(request, self._pipeline, self._consumers, real_time=True)
            self._engine.join(self._grid.time_of(self._position), self._position)
        return self._engine
