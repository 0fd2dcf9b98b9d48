"""The analysis on one device at one FFT size: the same interface over both kernel shapes."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.batcher import BandBatcher, Batcher, Run
from ..core.compensation import NO_COMPENSATION, Compensation
from ..core.conversion import Conversion
from ..core.drawing import DrawnPlot, PlotLayout
from ..core.geometry import bin_corrections, bins_of, conversion_of, density_levels, spectra_per_row
from ..core.interval import Interval
from ..core.settings import Settings, decimation
from ..core.windows import window_taps
from .clipping import ClipCounter
from .converter import DownConverter, Windows
from .cpu import CpuShape
from .density import Density
from .devices import MIN_GROUP, Device, DeviceError, power_of_two_within
from .draw import Plotter
from .gpu import GpuShape
from .intervals import Intervals
from .layout import FLOATS, Batch, Loaded, Outputs, fade, sample_type_of
from .limit_test import DeviceLimitTest
from .loader import Loader
from .program import Program, named_errors
from .ring import Ring
from .spectra import KeptSpectra
from .totals import Totals
from .trials import Speeds, measured_speed, self_test, shared_speeds

_DB_PER_OCTAVE = 10 * math.log10(2)
_FASTEST_FADE = 200.0  # halvings per spectrum; beyond float32's range already
_MAX_KEPT_CHUNK = 32  # spectra that are only kept come in short batches, which several cores should still share


class _LevelScale(NamedTuple):
    """How a power finds its row of the density: at `scale * log2(power) + bias`."""

    scale: float
    bias: float


def _level_scale_of(settings: Settings) -> _LevelScale:
    levels = density_levels(settings) - settings.level_offset  # dBFS
    step = (levels[-1] - levels[0]) / (len(levels) - 1)
    return _LevelScale(scale=_DB_PER_OCTAVE / step, bias=-levels[0] / step)


def _built(device: Device, fft_size: int, profiling: bool) -> tuple[CpuShape | GpuShape, Program]:
    """Builds the device's shape, and does so again with smaller work-groups if a kernel needs that.

    A kernel that needs many registers may allow smaller work-groups than its device does. Only a build tells.
    """
    shape = CpuShape(device, fft_size) if device.shape == "cpu" else GpuShape(device, fft_size)
    program = Program(device, shape.constants, profiling)
    limits = {name: program.max_group(name) for name in shape.groups}
    exceeded = [limit for name, limit in limits.items() if limit < shape.groups[name]]
    if not exceeded:
        return shape, program
    lowest = min(exceeded)
    if lowest < MIN_GROUP:
        raise DeviceError(f"a kernel's work-groups hold {lowest} items, and {MIN_GROUP} are needed")
    return _built(replace(device, max_group=power_of_two_within(lowest)), fft_size, profiling)


class Pipeline:
    """Cuts runs into batches, and takes each through the kernels. It owns their queues and buffers.

    It is for one thread at a time. Call `configure` and `start_rows` before `analyse`.
    """

    @named_errors()
    def __init__(self, device: Device, fft_size: int, profiling: bool = False) -> None:
        started = time.perf_counter()
        shape, program = _built(device, fft_size, profiling)
        layout = shape.layout
        self.device = device
        self.shape = shape
        self.program = program
        self.layout = layout

        self.density = Density(program, layout)
        self.ring = Ring(program, layout)
        self.clipping = ClipCounter(program)
        self._totals = Totals(program, layout, self.ring.buffer)
        self.limit_test = DeviceLimitTest(program, layout, self._totals.partials)
        self._gains = program.empty(layout.bins)
        outputs = Outputs(
            partials=self._totals.partials,
            segments=self._totals.segments,
            counts=self.density.counts,
            clipped=self.clipping.buffer,
            limits=self.limit_test.codes,
            results=self.limit_test.results,
            gains=self._gains,
        )
        shape.allocate(program, outputs)
        self._loader = Loader(program, shape, after_run=self.limit_test.deliver)

        self._intervals: Intervals | None = None
        self._plotter: Plotter | None = None
        self._window = ""  # the name of the one that the shape has
        self._gains_made_for: object = None  # a correction and its bins
        self._level_scale: _LevelScale | None = None
        self._speeds = shared_speeds.setdefault((device, fft_size), Speeds())
        self_test(self)
        # Some drivers compile at the first launch, so the test is part of the build.
        self.build_seconds = time.perf_counter() - started

    @named_errors()
    def configure(self, settings: Settings, hop: int) -> None:
        """Takes on the settings, with spectra that start `hop` of the stream's samples apart."""
        self._settings = settings
        self._hop = hop
        self._decimated_hop = hop // decimation(settings)  # in the samples that reach the FFT
        self._write_gains(settings)
        self._write_window(settings.window)

        halvings = hop / settings.sample_rate / math.log(2)  # per spectrum, with a time constant of 1 s
        self._live_rate = min(_FASTEST_FADE, halvings / settings.average_time)
        self._fade_rate = min(_FASTEST_FADE, halvings / settings.persistence)
        self.density.set_rate(self._fade_rate)

        level_scale = _level_scale_of(settings)
        if level_scale != self._level_scale:
            self._level_scale = level_scale
            self.density.clear()

    def _write_gains(self, settings: Settings) -> None:
        """Gives the device the correction's factor for each bin, unless it has those already."""
        if not settings.net_correction:
            return
        wanted = settings.net_correction, bins_of(settings)
        if wanted == self._gains_made_for:
            return
        self._gains_made_for = wanted
        corrections = bin_corrections(settings)
        assert corrections is not None
        gains = 10 ** (corrections.astype(np.float32) / 10)
        self.program.write(self._gains, self.layout.in_line_order(gains))

    def _write_window(self, name: str) -> None:
        if name == self._window:
            return
        self._window = name
        taps = window_taps(name, self.layout.bins).astype(np.float32)
        taps[1::2] *= -1  # shifts by half the band, so that bins come out in ascending frequency
        self.shape.set_window(taps)

    def start_rows(self, first: int, on_full: Callable[[], None] | None = None) -> None:
        """Cuts time into waterfall rows anew, from spectrum `first` on. Unread rows are lost.

        `on_full` is to read the history's rows before a batch could overwrite them.
        """
        self.ring.start(first, spectra_per_row(self._settings, self._hop), on_full)

    def keep_spectra(self, length: int, stride: int, listener: Callable[[Interval], None] | None) -> Intervals | None:
        """Hands `listener` every `stride`th spectrum, in intervals of that length. With no listener, none are kept."""
        old = self._intervals
        self._intervals = None
        if listener and old and (old.length, old.stride, old.listener) == (length, stride, listener):
            self._intervals = old
        elif listener:
            self._intervals = Intervals(self.program, self.layout, length, stride, listener)
        return self._intervals

    def flush(self) -> None:
        """Hands over an interval that is full."""
        if self._intervals:
            self._intervals.deliver()

    @named_errors()
    def clear(self) -> None:
        """Forgets traces, density and counts."""
        self._totals.clear()
        self.density.clear()
        self.clipping.clear()
        if self._plotter:
            self._plotter.forget_last()

    def batcher(self, settings: Settings, hop: int, position: int) -> Batcher | BandBatcher:
        """Makes the batcher that feeds this pipeline a stream, from that position on."""
        conversion = conversion_of(settings)
        if conversion.decimation == 1:
            return Batcher(settings.fft_size, hop, self.analyse)

        def analyse(windows: Windows) -> None:
            loaded = Loaded(windows.buffer, windows.buffer)
            self.analyse_loaded(loaded, windows.first, windows.length, start=windows.start)

        return self._band_batcher(conversion, position, settings.fft_size, hop // conversion.decimation, analyse)

    def reader(self, conversion: Conversion, position: int, listener: Callable[[np.ndarray], None]) -> BandBatcher:
        """Makes a batcher that only down-converts a stream from that position on. `listener` gets the samples."""

        def read(windows: Windows) -> None:
            samples = np.empty(windows.length, np.complex64)  # each window is one sample
            self.program.start_read(windows.buffer, samples, windows.start_byte)
            self.program.wait()
            listener(samples)

        return self._band_batcher(conversion, position, window=1, hop=1, consume=read)

    def _band_batcher(
        self, conversion: Conversion, position: int, window: int, hop: int, consume: Callable[[Windows], None]
    ) -> BandBatcher:
        converter = DownConverter(
            self.program,
            self.layout,
            self.clipping,
            self._loader,
            conversion=conversion,
            position=position,
            window=window,
            hop=hop,
            consume=consume,
        )
        return BandBatcher(converter)

    def analyse(self, run: Run) -> None:
        """Queues the run's spectra. Its arrays are free again on return."""

        def launch(loaded: Loaded, subrun: Run) -> None:
            self.analyse_loaded(
                loaded, subrun.first, subrun.spectra, sample_type_of(run), compensation=run.compensation
            )

        self._loader.load(run, self.layout.bins, self._decimated_hop, launch)

    def analyse_loaded(
        self,
        loaded: Loaded,
        first: int,
        spectra: int,
        sample_type: int = FLOATS,
        start: int = 0,
        compensation: Compensation = NO_COMPENSATION,
    ) -> None:
        """Queues spectra whose samples are on the device already. Number `first` begins at sample `start` of those."""
        max_batch = min(self.layout.max_spectra, self.ring.max_spectra)
        intervals = self._intervals
        done = 0
        while done < spectra:
            count = min(max_batch, spectra - done, self.limit_test.room(first + done))
            if intervals:
                count = min(count, intervals.room)
            batch = self._place_batch(
                first + done, count, sample_type, start + done * self._decimated_hop, compensation
            )
            tables = self.shape.launch(loaded, batch, intervals.buffer if intervals else None)
            self.density.note_tables(tables)
            self._totals.merge(batch)
            self.limit_test.hold(batch)
            if intervals:
                intervals.advance()
            done += count

    def _place_batch(self, first: int, spectra: int, sample_type: int, start: int, compensation: Compensation) -> Batch:
        """Makes room for the next spectra in everything that takes them, and describes them for the kernels."""
        assert self._level_scale
        elapsed = self._totals.place(first, spectra)
        rows = self.ring.place(first, spectra)
        first_result, ceiling = self.limit_test.place(first, spectra)
        first_kept, kept_stride = self._intervals.place(first, spectra) if self._intervals else (0, 0)
        density_lead = self.density.lead_for(first + spectra - 1, spectra)
        if sample_type != FLOATS:
            self.clipping.make_room(spectra * self._decimated_hop)
        return Batch(
            spectra=spectra,
            sample_type=sample_type,
            start=start,
            hop=self._decimated_hop,
            is_corrected=bool(self._settings.net_correction),
            chunk=self.shape.chunk_for(spectra),
            row_spectra=rows.row_spectra,
            row_phase=rows.row_phase,
            row_continues=rows.row_continues,
            row_slot=rows.row_slot,
            first_result=first_result,
            ceiling=ceiling,
            first_kept=first_kept,
            kept_stride=kept_stride,
            live_rate=self._live_rate,
            fade_rate=self._fade_rate,
            density_lead=density_lead,
            level_scale=self._level_scale.scale,
            level_bias=self._level_scale.bias,
            live_fade=fade(elapsed * self._live_rate),
            peak_fade=fade(elapsed * self._fade_rate),
            compensation=compensation,
        )

    @named_errors()
    def kept_spectra(self, listener: Callable[[int, int], None]) -> KeptSpectra:
        """Makes a keeper for `transform`, which holds one batch at a time."""
        return KeptSpectra(self.program, self.layout, listener)

    def transform(self, run: Run, keeper: KeptSpectra | Intervals) -> None:
        """Gives the run's spectra to `keeper`, and does nothing else with them."""

        def launch(loaded: Loaded, subrun: Run) -> None:
            done = 0
            while done < subrun.spectra:
                count = min(self.layout.max_spectra, subrun.spectra - done, keeper.room)
                first_kept, kept_stride = keeper.place(subrun.first + done, count)
                batch = Batch(
                    spectra=count,
                    sample_type=sample_type_of(run),
                    start=done * self._decimated_hop,
                    hop=self._decimated_hop,
                    is_corrected=False,
                    chunk=min(_MAX_KEPT_CHUNK, self.shape.chunk_for(count)),
                    first_kept=first_kept,
                    kept_stride=kept_stride,
                    compensation=run.compensation,
                )
                self.shape.launch(loaded, batch, keeper.buffer)
                keeper.advance()
                done += count

        self._loader.load(run, self.layout.bins, self._decimated_hop, launch)

    @named_errors()
    def read_traces(self) -> tuple[np.ndarray, int, int]:
        """Linear power of shape (traces, bins) in the order of TRACES, and the counts of valid and invalid spectra."""
        return self._totals.read()

    @named_errors()
    def start_plot(self, plot: PlotLayout, is_last_unseen: bool) -> DrawnPlot | None:
        """Queues a plot of the density and the traces, as `Plotter.start` does."""
        if not (self._plotter and self._plotter.plot is plot):
            self._plotter = Plotter(self.program, self.layout, self.density, self._totals, plot)
        return self._plotter.start(is_last_unseen)

    @named_errors()
    def spectra_per_second(self, hop: int) -> float:
        """Measures the speed from host memory, for some milliseconds. That may overwrite configuration and results."""
        hop = 1 << (hop - 1).bit_length()  # the next power of two: near enough, and few enough to remember
        with self._speeds.lock:
            if hop not in self._speeds:
                self._speeds[hop] = measured_speed(self, hop)
        return self._speeds[hop]
