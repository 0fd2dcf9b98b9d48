"""The analysis on one device at one FFT size: the same interface over both kernel shapes."""

import math
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..core.batcher import BandBatcher, Batcher, Run
from ..core.conversion import Conversion
from ..core.geometry import bin_corrections, bins_of, conversion_of, density_levels, spectra_per_row
from ..core.interval import Interval
from ..core.samples import SAMPLE_TYPES
from ..core.settings import Settings, decimation
from ..core.update import TRACES
from ..core.windows import window_taps
from .clipping import ClipCounter
from .converter import Consumer, DownConverter
from .cpu import CpuShape
from .density import Density
from .devices import MIN_GROUP, Device, DeviceError, power_of_two_within
from .gpu import GpuShape
from .intervals import Intervals
from .layout import Batch, Loaded, Outputs, fade
from .limit_test import DeviceLimitTest
from .program import Program, named_errors
from .ring import Ring
from .spectra import KeptSpectra
from .trials import Speeds, measured_speed, self_test, shared_speeds

_DB_PER_OCTAVE = 10 * math.log10(2)
_FASTEST_FADE = 200.0  # halvings per spectrum; beyond float32's range already


def _built(device: Device, fft_size: int, profiling: bool) -> tuple[CpuShape | GpuShape, Program]:
    """A kernel that needs many registers may allow smaller work-groups than its device does. Only a build tells."""
    shape = CpuShape(device, fft_size) if device.shape == "cpu" else GpuShape(device, fft_size)
    program = Program(device, shape.constants, profiling)
    if not (limits := [limit for name, items in shape.groups.items() if (limit := program.max_group(name)) < items]):
        return shape, program
    if min(limits) < MIN_GROUP:
        raise DeviceError(f"a kernel's work-groups hold {min(limits)} items, and {MIN_GROUP} are needed")
    return _built(replace(device, max_group=power_of_two_within(min(limits))), fft_size, profiling)


class Pipeline:
    """Owns the queues and buffers. For one thread at a time. Call `configure` and `start_rows` before `analyse`."""

    @named_errors()
    def __init__(self, device: Device, fft_size: int, profiling: bool = False) -> None:
        started = time.perf_counter()
        self.device = device
        self.shape, self.program = _built(device, fft_size, profiling)
        layout, program = self.shape.layout, self.program
        self.layout = layout

        self.density = Density(program, layout)
        self.ring = Ring(program, layout)
        self._totals = program.empty(2 * len(TRACES) * layout.line)
        self._open_rows = [program.empty(2 * layout.line), program.empty(2 * layout.line)]
        partials = program.empty(layout.max_chunks * len(TRACES) * layout.line)
        segments = program.empty((layout.max_chunks + layout.max_rows) * 2 * layout.line)
        self.limit_test = test = DeviceLimitTest(program, layout, partials)
        self.clipping = ClipCounter(program)
        self._gains = program.empty(layout.bins)
        outputs = partials, segments, self.density.counts, self.clipping.buffer
        self.shape.allocate(program, Outputs(*outputs, test.codes, test.results, self._gains))
        self._merge = program.kernel("merge", partials, segments, self._totals, self.ring.buffer)

        self._intervals: Intervals | None = None
        self._window = ""
        self._corrected: object = None  # the correction and the bins that `_gains` are for
        self._scale: tuple[float, float] | None = None
        self._speeds = shared_speeds.setdefault((device, fft_size), Speeds())
        self._spectra = self._last = 0
        self_test(self)
        # Some drivers compile at the first launch, so the test is part of the build.
        self.build_seconds = time.perf_counter() - started

    @named_errors()
    def configure(self, settings: Settings, hop: int) -> None:
        self._settings, self._hop, self._stride = settings, hop, hop // decimation(settings)
        if settings.correction and (corrected := (settings.correction, bins_of(settings))) != self._corrected:
            self._corrected, levels = corrected, bin_corrections(settings)
            assert levels is not None
            self.program.write(self._gains, 10 ** (levels.astype(np.float32) / 10).reshape(-1, self.layout.planes).T)
        if settings.window != self._window:
            self._window = settings.window
            taps = window_taps(settings.window, self.layout.bins).astype(np.float32)
            taps[1::2] *= -1  # shifts by half the band, so that bins come out in ascending frequency
            self.shape.set_window(taps)

        halvings = hop / settings.sample_rate / math.log(2)  # per spectrum, with a time constant of 1 s
        self._live_rate = min(_FASTEST_FADE, halvings / settings.average_time)
        self._fade_rate = min(_FASTEST_FADE, halvings / settings.persistence)
        self.density.set_rate(self._fade_rate)

        levels = density_levels(settings) - settings.level_offset
        step = (levels[-1] - levels[0]) / (len(levels) - 1)
        if (scale := (_DB_PER_OCTAVE / step, -levels[0] / step)) != self._scale:
            self._scale = scale
            self.density.clear()

    def start_rows(self, first: int, on_full: Callable[[], None] | None = None) -> None:
        """Cuts time into waterfall rows anew, from spectrum `first` on. Unread rows are lost.

        `on_full` is to read the history's rows before a batch could overwrite them.
        """
        self.ring.start(first, spectra_per_row(self._settings, self._hop), on_full)

    def keep_spectra(self, length: int, stride: int, listener: Callable[[Interval], None] | None) -> Intervals | None:
        """From now on they are kept in intervals of that length, or not at all if there is no listener."""
        old, self._intervals = self._intervals, None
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
        self._spectra = 0
        self.density.clear()
        self.clipping.clear()

    def batcher(self, settings: Settings, hop: int, position: int) -> Batcher | BandBatcher:
        """What feeds it a stream from that position on."""
        if (conversion := conversion_of(settings)).decimation == 1:
            return Batcher(settings.fft_size, hop, self.analyse)

        def analyse(loaded: Loaded, start: int, first: int, spectra: int) -> None:
            self.analyse_loaded(loaded, first, spectra, start=start)

        return self._band_batcher(conversion, position, settings.fft_size, hop // conversion.decimation, analyse)

    def reader(self, conversion: Conversion, position: int, listener: Callable[[np.ndarray], None]) -> BandBatcher:
        """What converts a stream from that position on, and hands the samples to `listener` instead."""

        def read(loaded: Loaded, start: int, first: int, count: int) -> None:
            samples = self.program.start_read(loaded.body, np.empty(count, np.complex64), 8 * start)
            self.program.wait()
            listener(samples)

        return self._band_batcher(conversion, position, 1, 1, read)

    def _band_batcher(self, conversion: Conversion, position: int, size: int, hop: int, use: Consumer) -> BandBatcher:
        device = self.program, self.layout, self.clipping, self._load
        return BandBatcher(DownConverter(*device, conversion, position, size, hop, use))

    def analyse(self, run: Run) -> None:
        """Queues the run's spectra. Its arrays are free again on return."""

        def analyse(loaded: Loaded, part: Run) -> None:
            self.analyse_loaded(loaded, part.first, part.spectra, SAMPLE_TYPES.index(run.body.dtype))

        self._load(run, self.layout.bins, self._stride, analyse)

    @named_errors()
    def kept_spectra(self, listener: Callable[[int, int], None]) -> KeptSpectra:
        return KeptSpectra(self.program, self.layout, listener)

    def transform(self, run: Run, keeper: KeptSpectra | Intervals) -> None:
        """Gives the run's spectra to `keeper`, and does nothing else with them."""

        def launch(loaded: Loaded, part: Run) -> None:
            done, sample_type = 0, SAMPLE_TYPES.index(run.body.dtype)
            while count := min(self.layout.max_spectra, part.spectra - done, keeper.room):
                inputs = (
                    count,
                    sample_type,
                    done * self._stride,
                    self._stride,
                    False,
                    min(32, self.shape.chunk_for(count)),
                )
                kept = keeper.place(part.first + done, count)
                batch = Batch(*inputs, 0, 0, False, 0, False, 0, 0, *kept, 0, 0, 0, 0, 0, fade(0), fade(0))
                self.shape.launch(loaded, batch, keeper.buffer)
                keeper.advance()
                done += count

        self._load(run, self.layout.bins, self._stride, launch)

    @named_errors()
    def _load(self, run: Run, size: int, hop: int, use: Callable[[Loaded, Run], None], most: int = 2**31) -> None:
        """Brings a run of windows of that size to the device, in parts of at most so many samples."""
        per_load = (min(most, self.shape.load_bytes // run.body.itemsize // run.body.ndim) - size) // hop + 1
        starts = range(0, run.spectra, per_load)
        parts = [run.part(done, min(per_load, run.spectra - done), hop, size) for done in starts]
        try:
            for loaded, part in zip(self.shape.load_each(parts), parts, strict=True):
                use(loaded, part)
        except BaseException:
            self.program.abandon()  # a kernel may still be reading the caller's array
            raise
        self.limit_test.deliver()

    def analyse_loaded(self, loaded: Loaded, first: int, spectra: int, sample_type: int = 0, start: int = 0) -> None:
        """Queues the kernels for samples that are on the device already."""
        if not self._spectra:
            totals = np.zeros((2, len(TRACES), self.layout.line), np.float32)
            totals[0, TRACES.index("min_hold")] = np.inf
            self.program.write(self._totals, totals)
            self._last = first
        per_batch = min(self.layout.max_spectra, self.ring.max_spectra)
        vectors = self.layout.columns // self.layout.lanes
        done, intervals = 0, self._intervals
        while done < spectra:
            count = min(per_batch, spectra - done, self.limit_test.room(first + done))
            if intervals:
                count = min(count, intervals.room)
            batch = self._next_batch(first + done, count, sample_type, start + done * self._stride)
            self.density.note_tables(self.shape.launch(loaded, batch, intervals and intervals.buffer))
            jobs = len(TRACES) * self.layout.planes + 1 + 2 * batch.rows
            self._merge.launch((vectors, jobs), self.layout.column_group, batch.packed(), *self._open_rows)
            self._open_rows.reverse()
            self.limit_test.hold(batch)
            done += count
            if intervals:
                intervals.advance()

    def _next_batch(self, first: int, spectra: int, sample_type: int, start: int) -> Batch:
        assert self._scale
        last = first + spectra - 1
        elapsed, self._last = last - self._last, last
        self._spectra += spectra
        rows = *self.ring.place(first, spectra), False
        limits = self.limit_test.place(first, spectra)
        kept = self._intervals.place(first, spectra) if self._intervals else (0, 0)
        weights = self._live_rate, self._fade_rate, self.density.lead_for(last, spectra), *self._scale
        fades = fade(elapsed * self._live_rate), fade(elapsed * self._fade_rate)
        if sample_type:
            self.clipping.make_room(spectra * self._stride)
        chunk = self.shape.chunk_for(spectra)
        inputs = spectra, sample_type, start, self._stride, bool(self._settings.correction)
        return Batch(*inputs, chunk, *rows, *limits, *kept, *weights, *fades)

    @named_errors()
    def read_traces(self) -> tuple[np.ndarray, int, int]:
        """Linear power of shape (traces, bins) in the order of TRACES, and the counts of valid and invalid spectra."""
        if not self._spectra:
            return np.zeros((len(TRACES), self.layout.bins), np.float32), 0, 0
        totals = self.program.read(self._totals, np.empty((2, len(TRACES), self.layout.line), np.float32))
        average, live = TRACES.index("average"), TRACES.index("live")
        count_bin = totals[:, :, self.layout.bins].sum(axis=0, dtype=float).tolist()
        invalid = round(count_bin[average])
        valid = self._spectra - invalid
        power = self.layout.in_bin_order(np.add(totals[0], totals[1], out=totals[0]))
        if valid:
            power[average] /= valid
            power[live] /= count_bin[live] or 1
        else:
            power[:] = 0
        return power, valid, invalid

    @named_errors()
    def spectra_per_second(self, hop: int) -> float:
        """A measurement of some milliseconds, from host memory. It may overwrite configuration and results."""
        hop = 1 << (hop - 1).bit_length()  # near enough, and few enough to remember
        with self._speeds.lock:
            if hop not in self._speeds:
                self._speeds[hop] = measured_speed(self, hop)
        return self._speeds[hop]
