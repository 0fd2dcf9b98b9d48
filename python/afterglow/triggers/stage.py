"""Follows one stream for its trigger: finds the events, and holds each until its samples are there."""

import logging
import time
from collections import Counter, deque
from typing import NamedTuple

from .. import opencl
from ..core.batcher import Grid
from ..core.limits import INVALID, LimitResults
from ..core.quantities import MIN_DATE, hertz_text
from ..core.samples import SampleBlock
from ..core.settings import Settings, bin_width, level_unit
from ..formats.capture import Capture, CaptureDirectory
from .capture_buffer import CaptureBuffer
from .event import Event, TriggerReport
from .event_writer import EventWriter
from .settings import MaskTrigger, trigger_of
from .violations import ViolationFinder

_RECENT_EVENTS = 1000  # for the display
_UNTESTED_SAMPLES = 2**18  # more than a batcher holds back, plus a hop
_LONG_VIOLATION = 10.0  # seconds
_OUT_OF_BAND = "the trigger cannot fire in the band around {}: it covers no bin there. Its frequencies are absolute"
_STILL_VIOLATED = "the trigger's limit has been exceeded for {:g} s on end, and nothing else can fire meanwhile"

_log = logging.getLogger(__name__)


class _CaptureSpec(NamedTuple):
    """While it stays the same, captures go on through any change."""

    pre: int = 0  # samples
    post: int = 0
    sample_rate: float = 0.0
    folder: CaptureDirectory | None = None


class TriggerStage:
    """The methods are described at `runtime.stages.Stage`."""

    _grid: Grid

    def __init__(self, collected: bool) -> None:
        self.output = EventWriter(collected)
        self._finder: ViolationFinder | None = None
        self._pending: deque[tuple[Event, Settings]] = deque()  # waiting for the end of their captures
        self._counts: Counter[str] = Counter()  # of spectra, by their field of the report
        self.reset()

    def reset(self) -> None:
        self.finish()
        self._finder, self._spec = None, _CaptureSpec()
        self._buffer: CaptureBuffer | None = None
        self._recent: deque[Event] = deque(maxlen=_RECENT_EVENTS)
        self._seen = self._tested = 0  # samples: so far, and before the next spectrum to be tested
        self._clock_origin: float | None = None  # Unix time at signal time 0, by this computer's clock
        self._settled_at = 0.0  # seconds
        self._warned: set[str] = set()  # about this trigger

    def configure(self, grid: Grid, next_spectrum: int, pipeline: "opencl.Pipeline", restarted: bool) -> None:
        settings, trigger, old = grid.settings, trigger_of(grid.settings), self._finder
        is_same = old is not None and trigger == trigger_of(self._grid.settings)
        goes_on = is_same and not restarted  # so a violation that has fired does not fire again
        if goes_on and settings.level_offset == self._grid.settings.level_offset:
            self._grid = grid
            return
        if old:
            self._add(old.close())
        self._prepare_captures(settings)
        self._grid, self._tested = grid, grid.sample_of(next_spectrum)
        self._warned = self._warned if is_same else set()
        if old and goes_on:
            old.set_grid(grid)
        else:
            ready_at = old.ready_at if old else max(grid.time, self._settled_at)
            self._finder = ViolationFinder(grid, ready_at) if trigger else None
        if self._finder and not self._finder.in_band:
            self._warn_once("band", self._out_of_band)
        pipeline.limit_test.arm(self._finder.limits if self._finder else None, self._on_results)

    def before_block(self, block: SampleBlock) -> None:
        samples, first, utc = block.samples, block.position or 0, block.utc
        self._seen, self._finished = first + len(samples), False
        if self._clock_origin is None:
            self._clock_origin = time.time() - self._grid.time_of(first)
        if self._buffer:
            utc = self._clock_origin + self._grid.time_of(first) if utc is None or utc < MIN_DATE else utc
            self._buffer.append(samples, first, self._grid.settings.center_frequency, utc)

    def after_block(self) -> None:
        if self._buffer and self._finder:
            self._release()
            oldest = self._pending[0][0].sample if self._pending else self._finder.open_sample
            self._buffer.retain((self._tested if oldest is None else oldest) - self._spec.pre)

    def skip_to(self, position: int) -> None:
        """What violates the limits after a gap may be another signal, so it fires again. Not so at a mere restart."""
        if position == self._seen:  # nobody knows how many are missing, so only the clock can tell the time
            self._clock_origin = None
        if self._buffer:
            self._buffer.after_gap = True
        self._seen = self._tested = position
        if self._finder and not self._finished:
            self._add(self._finder.end_violation())

    def settle_until(self, time: float) -> None:
        """As a holdoff does, also for a trigger that is yet to be set."""
        self._settled_at = time
        if self._finder:
            self._finder.hold_until(time)

    def finish(self) -> None:
        """Every event goes out, with as much of its capture as there is."""
        self._finished = True
        if self._finder:
            self._add(self._finder.close())
        self._release(everything=True)

    def report(self) -> TriggerReport:
        report = self.output.report(self._recent)._replace(**self._counts)  # type: ignore[arg-type]
        if finder := self._finder:
            problem = report.problem if finder.in_band else self._out_of_band
            return report._replace(violated=finder.fired, problem=problem)
        return report

    def _on_results(self, results: LimitResults) -> None:
        assert self._finder
        self._tested = self._grid.sample_of(results.first + results.spectra)
        invalid = 0 if results.words is None else int((results.words == INVALID).sum())
        self._counts["tested_spectra" if self._finder.in_band else "out_of_band_spectra"] += results.spectra - invalid
        self._counts["invalid_spectra"] += invalid
        self._add(self._finder.process(results))
        if self._finder.fired and self._grid.time_of(self._tested) - self._finder.fired_at > _LONG_VIOLATION:
            self._warn_once("violated", _STILL_VIOLATED.format(_LONG_VIOLATION))

    @property
    def _out_of_band(self) -> str:
        return _OUT_OF_BAND.format(hertz_text(self._grid.settings.center_frequency))

    def _warn_once(self, topic: str, warning: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            _log.warning("%s", warning)

    def _prepare_captures(self, settings: Settings) -> None:
        trigger, rate, spec = trigger_of(settings), settings.sample_rate, _CaptureSpec()
        if trigger and trigger.directory:
            folder = self.output.folder(trigger.directory, trigger.max_captures, trigger.max_bytes)
            spec = _CaptureSpec(round(trigger.pre * rate), round(trigger.post * rate), rate, folder)
        if spec != self._spec:
            self._release(everything=True)
            self._spec = spec
            self._buffer = CaptureBuffer(spec.pre + spec.post + _UNTESTED_SAMPLES, rate) if spec.folder else None

    def _add(self, events: list[Event]) -> None:
        self._recent.extend(events)
        self.output.found += len(events)
        self._pending.extend((event, self._grid.settings) for event in events)
        self._release()

    def _release(self, everything: bool = False) -> None:
        while self._pending and (everything or self._pending[0][0].sample + self._spec.post <= self._seen):
            self._send(*self._pending.popleft())

    def _send(self, event: Event, settings: Settings) -> None:
        (pre, post, rate, folder), buffer = self._spec, self._buffer
        ends, wait = (event.sample - pre, event.sample + post), settings.on_overload == "wait"
        capture = None
        if buffer and folder and (count := buffer.count(*ends)) and self.output.has_room(folder, 8 * count, wait):
            kind = "mask" if isinstance(trigger_of(settings), MaskTrigger) else "density"
            comment = f"{event.level:.2f} {level_unit(settings.level_offset)} at {event.frequency:.12g} Hz"
            band = event.frequency - bin_width(settings) / 2, event.frequency + bin_width(settings) / 2
            marked = event.sample, event.sample + settings.fft_size
            capture = Capture(folder, buffer.cut(*ends), rate, marked, band, f"{kind} trigger", comment)
        self.output.put(event, capture, wait)
