"""The analysis of one stream: its clock, its changes of settings, and the pipeline that does the sums."""

from typing import TYPE_CHECKING

import numpy as np

from .batcher import Batcher
from .frame import TRACES, Frame, to_dbfs
from .history import History, Lineage, Rows
from .settings import Settings, nominal_hop, restarts, spectra_per_row
from .triggers.breaks import Grid
from .triggers.outlet import Outlet
from .triggers.watcher import Watcher
from .windows import noise_bins

if TYPE_CHECKING:
    from .opencl.pipeline import Pipeline

# The share of a device that automatic overlap may use. The source and the display need the rest.
_AUTO_LOAD = 0.5
_CONVERTED_SAMPLES = 2**20


class Engine:
    """Samples in; frames out, and events to `outlet`. For one thread at a time.

    With `real_time`, the device is measured, and automatic overlap gives way where it could not keep up.
    """

    def __init__(
        self, settings: Settings, pipeline: "Pipeline", real_time: bool = False, outlet: Outlet | None = None
    ) -> None:
        self.settings = settings
        self.pipeline = pipeline
        self.history = History()
        self.outlet = outlet or Outlet()
        self.utc_origin: float | None = None  # Unix time at signal time 0, if the source told it
        self.first_sample = 0  # since the last reset
        self._real_time = real_time
        self._watcher = Watcher(self.outlet)
        self._restart(0.0, 0)

    @property
    def time(self) -> float:
        """Seconds of signal since the start or the last reset."""
        return self._origin + self._batcher.samples / self.settings.sample_rate

    @property
    def sample(self) -> int:
        """The next sample's number, counted likewise."""
        return self._origin_sample + self._batcher.samples

    def feed(self, samples: np.ndarray) -> None:
        """Takes a one-dimensional array of numbers, and is done with it on return."""
        if samples.dtype == np.complex64 and samples.flags.c_contiguous and samples.flags.aligned:
            self._feed(samples)
            return
        # Values beyond float32 become infinite, and so count as invalid.
        with np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, len(samples), _CONVERTED_SAMPLES):
                self._feed(samples[start : start + _CONVERTED_SAMPLES].astype(np.complex64))

    def _feed(self, samples: np.ndarray) -> None:
        if len(samples):
            with self._watcher.passing(samples, self.sample, self.utc_origin):
                self._batcher.feed(samples)

    def skip(self, count: int) -> None:
        self._collect_rows()
        self._batcher.skip(count)
        self._watcher.skip_to(self.sample)
        self._skipped += count

    def hold_trigger(self, seconds: float) -> None:
        """Nothing fires in so much of the signal that follows."""
        self._batcher.flush()
        self._watcher.hold_until(self.time + seconds)

    def flush(self) -> None:
        """Analyses every spectrum that is complete, so that its events need not wait for more samples."""
        self._batcher.flush()

    def end_stream(self) -> None:
        """Hands out the events that were waiting for more. The stream may still go on afterwards."""
        self._batcher.flush()
        self.finish_events()

    def finish_events(self) -> None:
        """The same without the device, which may have failed."""
        self._watcher.finish()

    def configure(self, settings: Settings, restart: bool = False, pipeline: "Pipeline | None" = None) -> None:
        """Analyses what has been fed with the old settings, and what follows with the new.

        Another size or device needs another pipeline.
        """
        self._collect_rows()
        old, time = self.settings, self.time
        self.pipeline = pipeline or self.pipeline
        self.settings = settings
        self.history = self.history.trimmed(settings.waterfall_span)
        if restart or restarts(old, settings):
            self._restart(time, self.sample)
            return
        self.pipeline.configure(settings, self.hop)
        if (settings.trigger, settings.level_offset, settings.on_overload) != (
            old.trigger,
            old.level_offset,
            old.on_overload,
        ):
            self._arm(anew=settings.trigger != old.trigger)
        if (settings.waterfall_span, settings.waterfall_detector) != (old.waterfall_span, old.waterfall_detector):
            self.pipeline.start_rows(self._batcher.next_spectrum)

    def reset(self, sample: int = 0) -> None:
        """Forgets everything, and counts the next sample as this one of the stream."""
        self.end_stream()
        if self.utc_origin is not None:
            self.utc_origin += self.time - sample / self.settings.sample_rate
        time = sample / self.settings.sample_rate
        self.history, self._watcher, self.first_sample = History(lineage=Lineage(time)), Watcher(self.outlet), sample
        self._restart(time, sample)

    def clear(self) -> None:
        """Forgets traces, density and counts. The waterfall and the spectrum under way go on."""
        self._batcher.flush()
        self.pipeline.clear()
        self._skipped = 0
        self._epoch = object()

    def recover(self, pipeline: "Pipeline") -> None:
        """Goes on with a new pipeline after a failure, keeping the time and the rows that were read."""
        self.pipeline = pipeline
        self._restart(self.time, self.sample)

    def live_trace(self) -> np.ndarray | None:
        """The `live` of a frame, without the cost of the rest. None before the first valid spectrum."""
        self._batcher.flush()
        traces = self.pipeline.read_traces()
        return self._levels(traces.power[TRACES.index("live")]) if traces.valid else None

    def frame(self) -> Frame:
        self._collect_rows()
        traces = self.pipeline.read_traces()
        return Frame(
            settings=self.settings,
            hop=self.hop,
            spectra=traces.valid,
            invalid_spectra=traces.invalid,
            skipped_samples=self._skipped,
            _cells=self.pipeline.read_density(),
            _history=self.history,
            _epoch=self._epoch,
            _triggered=self._watcher.report(),
            **dict(zip(TRACES, self._levels(traces.power), strict=True)),
        )

    def _levels(self, power: np.ndarray) -> np.ndarray:
        return to_dbfs(power) + np.float32(self.settings.level_offset)

    def _restart(self, time: float, sample: int) -> None:
        self.hop = nominal_hop(self.settings)
        if self._real_time:
            self._fit_device()
        self._origin, self._origin_sample = time, sample  # of the batcher's first sample
        self._batcher = Batcher(self.settings.fft_size, self.hop, self.pipeline.analyse)
        self.pipeline.configure(self.settings, self.hop)
        self.pipeline.start_rows(0)
        self._arm(anew=True)
        self.clear()

    def _arm(self, anew: bool) -> None:
        grid = Grid(self._origin_sample, self._origin, self.hop, self.settings)
        limits = self._watcher.follow(grid, self._batcher.next_spectrum, anew)
        self.pipeline.arm(limits, self._watcher.take)

    def _fit_device(self) -> None:
        """Sets `samples_per_second`, the device's speed, after widening an automatic hop as far as needed."""
        settings = self.settings
        while True:
            self.samples_per_second = self.pipeline.spectra_per_second(self.hop) * self.hop
            keeps_up = settings.sample_rate <= _AUTO_LOAD * self.samples_per_second
            if keeps_up or settings.overlap != "auto" or self.hop == settings.fft_size:
                return
            self.hop = min(2 * self.hop, settings.fft_size)

    def _collect_rows(self) -> None:
        self._batcher.flush()
        if new := self.pipeline.read_rows():
            settings, spectra = self.settings, float(spectra_per_row(self.settings, self.hop))
            starts = new.first_spectrum + spectra * np.arange(len(new.power), dtype=float)
            rows = Rows(
                levels=to_dbfs(new.power),
                times=self._origin + starts * self.hop / settings.sample_rate,
                duration=spectra * self.hop / settings.sample_rate,
                end=self._origin + self._batcher.next_spectrum * self.hop / settings.sample_rate,
                center=settings.center_frequency,
                span=settings.sample_rate,
                fft_size=settings.fft_size,
                noise_bins=noise_bins(settings.window, settings.fft_size),
            )
            self.history = self.history.extended(rows, settings.waterfall_span)
