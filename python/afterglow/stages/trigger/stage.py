"""Follows one stream for its trigger: finds the events, and holds each until its samples are there."""

import logging
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from ...core.batcher import Grid
from ...core.limits import INVALID, LimitResults, LimitTest, MaxHold, Review
from ...core.quantities import hertz_text
from ...core.records import RecordLog
from ...core.sample_ring import Extent, SampleRing, on_one_clock
from ...core.samples import SampleBlock
from ...core.settings import Settings, bin_width, level_unit, spectrum_samples, window_samples
from ...core.stage import Setup, Stage
from ...formats.capture import Capture, CaptureDirectory, Segment
from .event import RECENT_EVENTS, Event, TriggerReport
from .event_writer import EventWriter
from .settings import MaskTrigger, capture_samples, trigger_of
from .violations import ViolationFinder

_OUT_OF_BAND = "the trigger cannot fire in the band around {}: it covers no bin there. Its frequencies are absolute"

_log = logging.getLogger(__name__)


class _CaptureSpec(NamedTuple):
    """While it stays the same, captures go on through any change."""

    pre: int = 0  # samples
    post: int = 0
    sample_rate: float = 0.0
    folder: CaptureDirectory | None = None


class TriggerStage(Stage):
    output: EventWriter
    _grid: Grid

    def __init__(self, collected: bool, ring: SampleRing, on_events: Callable[[list[Event]], None]) -> None:
        """A later stage fills `ring`. `on_events` gets them as they are found, without their captures."""
        self.output, self._ring, self._on_events = EventWriter(collected), ring, on_events
        self._finder: ViolationFinder | None = None
        self._is_visit = False  # whether spectra are of one step of a sweep
        self._pending: deque[tuple[Event, Settings]] = deque()  # waiting for the end of their captures
        self._counts: Counter[str] = Counter()  # of spectra, by their field of the report
        self._records = RecordLog(len(Event._fields) - 1)
        self.reset()

    def reset(self) -> None:
        self.finish()
        self._finder, self._spec = None, _CaptureSpec()
        self._ring.reserve(capture=0)
        self._recent: deque[Event] = deque(maxlen=RECENT_EVENTS)
        self._records.begin_run()
        self._seen = self._tested = 0  # samples: so far, and before the next spectrum to be tested
        self._settled_at = 0.0  # seconds
        self._marked_at = 0  # the sample that no capture reaches back beyond
        self._has_warned = False  # that this trigger is out of band

    def configure(self, setup: Setup) -> None:
        grid = setup.grid
        if self._finder and grid.sample != self._grid.sample:
            self._add(self._finder.close())
            self._tested = grid.sample
        self._is_visit = setup.is_visit
        self._configure(setup)
        test = setup.spectra.limit_test
        if self._finder and not self._finder.is_on(grid, setup.bins):
            self._finder.move_to(grid, setup.bins, test.take_max_hold())
            self._arm(test)  # the new grid numbers its spectra from 0

    def _configure(self, setup: Setup) -> None:
        grid = setup.grid
        settings, trigger, old = grid.settings, trigger_of(grid.settings), self._finder
        is_same = old is not None and trigger == trigger_of(self._grid.settings)
        goes_on = is_same and not setup.restarted  # so a violation that has fired does not fire again
        if goes_on and settings.level_offset == self._grid.settings.level_offset:
            self._grid = grid
            return
        if old:
            self._add(old.close())
        self._prepare_captures(grid)
        self._grid, self._tested = grid, grid.sample_of(setup.next_spectrum)
        self._has_warned = self._has_warned and is_same
        if old and goes_on:
            old.set_grid(grid)
        else:
            ready_at = old.ready_at if old else max(grid.time, self._settled_at)
            self._finder = ViolationFinder(grid, ready_at, setup.is_visit) if trigger else None
        if self._finder and not (self._finder.in_band or self._has_warned):
            self._has_warned = True
            _log.warning("%s", self._out_of_band)
        self._arm(setup.spectra.limit_test)

    def _arm(self, test: LimitTest) -> None:
        if self._finder:
            test.arm(self._finder.limits, self._on_results, self._review if self._finder.standing else None)
        else:
            test.arm(None)

    def before_block(self, block: SampleBlock) -> None:
        position = block.position or 0
        if block.marked:
            self.finish()
            self._marked_at = position
        self._seen = position + len(block.samples)
        self._finished = False

    def after_block(self) -> None:
        if self._spec.folder and self._finder:
            self._release()
            oldest = self._pending[0][0].sample if self._pending else self._finder.open_sample
            self._ring.needed_from = (self._tested if oldest is None else oldest) - self._spec.pre

    def skip_to(self, position: int) -> None:
        """What violates the limits after a gap may be another signal, so it fires again. Not so at a mere restart."""
        self._seen = self._tested = position
        if self._finder and not (self._finished or self._is_visit):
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
        report = self.output.report(self._recent)._replace(**self._counts, log=self._records.records)  # type: ignore[arg-type]
        if finder := self._finder:
            problem = report.problem if finder.in_band else self._out_of_band
            return report._replace(violated=finder.is_violated, problem=problem)
        return report

    def _on_results(self, results: LimitResults) -> None:
        assert self._finder
        self._tested = self._grid.sample_of(results.first + results.spectra)
        invalid = 0 if results.words is None else int((results.words == INVALID).sum())
        self._counts["tested_spectra" if self._finder.in_band else "out_of_band_spectra"] += results.spectra - invalid
        self._counts["invalid_spectra"] += invalid
        self._add(self._finder.process(results))

    def _review(self, spectrum: int, max_hold: MaxHold | None) -> Review:
        assert self._finder
        review, events = self._finder.review(spectrum, max_hold)
        self._add(events)
        return review

    @property
    def _out_of_band(self) -> str:
        return _OUT_OF_BAND.format(hertz_text(self._grid.settings.center_frequency))

    def _prepare_captures(self, grid: Grid) -> None:
        settings = grid.settings
        trigger, rate, spec = trigger_of(settings), settings.sample_rate, _CaptureSpec()
        if trigger and trigger.directory:
            folder = self.output.folder(trigger.directory, trigger.max_captures, trigger.max_bytes)
            spec = _CaptureSpec(*capture_samples(trigger, settings, grid.hop), rate, folder)
        if spec != self._spec:
            self._release(everything=True)
            self._spec = spec
        lag = spectrum_samples(settings) - settings.fft_size  # what a band holds back
        self._ring.reserve(capture=spec.pre + spec.post + lag if spec.folder else 0)

    def _add(self, events: list[Event]) -> None:
        if events:
            self._on_events(events)
            self._records.add([event[:-1] for event in events])
        self._recent.extend(events)
        self.output.found += len(events)
        self._pending.extend((event, self._grid.settings) for event in events)
        self._release()

    def _release(self, everything: bool = False) -> None:
        while self._pending and (everything or self._pending[0][0].sample + self._spec.post <= self._seen):
            self._send(*self._pending.popleft())

    def _send(self, event: Event, settings: Settings) -> None:
        (pre, post, rate, folder), wait = self._spec, settings.on_overload == "wait"
        first = max(event.sample - pre, self._marked_at)
        around = on_one_clock(self._ring.extents(first, event.sample + post)) if folder else []
        extents, capture = [each for each in around if each.grid.settings.sample_rate == rate], None
        size = 8 * sum(extent.end - extent.start for extent in extents)
        if folder and size and self.output.has_room(folder, size, wait):
            segments = list(map(self._segment, extents))
            kind = "mask" if isinstance(trigger_of(settings), MaskTrigger) else "density"
            comment = f"{event.level:.2f} {level_unit(settings.level_offset)} at {event.frequency:.12g} Hz"
            band = event.frequency - bin_width(settings) / 2, event.frequency + bin_width(settings) / 2
            marked = event.sample, event.sample + window_samples(settings)
            capture = Capture(folder, segments, rate, marked, band, f"{kind} trigger", comment)
        self.output.put(event, capture, wait)

    def _segment(self, extent: Extent) -> Segment:
        start, center = extent.start, extent.grid.settings.center_frequency
        return Segment(self._ring.samples(start, extent.end), start, center, extent.utc_at(start))
