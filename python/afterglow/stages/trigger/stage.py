"""The trigger stage: finds a stream's events, logs them, and asks for their captures."""

import functools
import logging
from collections import deque
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.batcher import Grid
from ...core.event import Event
from ...core.geometry import bin_width, level_unit, spectrum_samples, window_samples
from ...core.limits import INVALID, LimitResults, LimitTest, MaxHold, Review
from ...core.quantities import hertz_text
from ...core.samples import SampleBlock
from ...core.settings import Settings
from ...core.stage import FindingStage, Setup, StageContext
from ...formats.capture import CaptureDirectory, Mark
from ..capture_scheduler import CaptureRequest, CaptureScheduler
from .report import NO_OFFSETS, RECENT_EVENTS, TriggerReport
from .settings import MaskTrigger, Trigger, capture_samples, trigger_of
from .violations import ViolationFinder

_OUT_OF_BAND = "the trigger cannot fire in the band around {}: it covers no bin there. Its frequencies are absolute"

_log = logging.getLogger(__name__)


class _CaptureTerms(NamedTuple):
    """How events are captured. While this stays the same, captures go on through any change."""

    pre: int  # samples
    post: int
    sample_rate: float
    folder: CaptureDirectory


class TriggerStage(FindingStage):
    """Tests every spectrum against the trigger's limits. An event with a capture is held until that is on disk."""

    report_type = TriggerReport
    _grid: Grid

    def __init__(self, context: StageContext) -> None:
        super().__init__(context)
        self._ring = context.ring
        self._captures = CaptureScheduler()
        self._folder: CaptureDirectory | None = None  # the last one
        self._finder: ViolationFinder | None = None
        self._is_visit = False  # whether spectra are of one step of a sweep
        self._tested_spectra = 0
        self._out_of_band_spectra = 0
        self._invalid_spectra = 0
        self.reset()

    def expect(self, settings: Settings) -> None:
        trigger = trigger_of(settings)
        if trigger and trigger.directory:
            self._captures.writer.open()

    def drain(self) -> None:
        self._captures.writer.drain()

    def free(self) -> None:
        self._captures.writer.close()

    def reset(self) -> None:
        self.finish()
        self.log.begin_run()
        self._ring.reserve(capture=0)
        self._finder = None
        self._terms: _CaptureTerms | None = None
        self._recent: deque[Event] = deque(maxlen=RECENT_EVENTS)
        self._event_offsets = NO_OFFSETS
        self._seen = 0  # the position after the last block
        self._tested = 0  # the position of the next spectrum to be tested
        self._settled_at = 0.0  # seconds
        self._marked_at = 0  # the position that no capture reaches back beyond
        self._has_warned = False  # that this trigger is out of band

    def configure(self, setup: Setup) -> None:
        grid = setup.grid
        if self._finder and grid.sample != self._grid.sample:
            self._add(self._finder.close())
            self._tested = grid.sample
        self._is_visit = setup.is_visit
        self._follow_settings(setup)
        test = setup.spectra.limit_test
        if self._finder and not self._finder.is_on(grid, setup.bins):
            self._finder.move_to(grid, setup.bins, test.take_max_hold())
            self._arm(test)  # the new grid numbers its spectra from 0

    def before_block(self, block: SampleBlock) -> None:
        position = block.position or 0
        if block.marked:
            self.finish()
            self._marked_at = position
        self._seen = position + len(block.samples)
        self._is_finished = False

    def after_block(self) -> None:
        if not (self._terms and self._finder):
            return
        self._captures.release(self._ring, self._seen)
        needed_from = self._captures.needed_from
        if needed_from is None:
            open_sample = self._finder.open_sample
            next_event = self._tested if open_sample is None else open_sample
            needed_from = next_event - self._terms.pre
        self._ring.needed_from = needed_from

    def skip_to(self, position: int) -> None:
        """Ends a violation, since what follows a gap may be another signal. A mere restart does not end it."""
        self._seen = position
        self._tested = position
        if self._finder and not (self._is_finished or self._is_visit):
            self._add(self._finder.end_violation())

    def settle_until(self, time: float) -> None:
        """Acts as a holdoff does, also for a trigger that is yet to be set."""
        self._settled_at = time
        if self._finder:
            self._finder.hold_until(time)

    def finish(self) -> None:
        """Sends off every event, with as much of its capture as there is."""
        self._is_finished = True
        if self._finder:
            self._add(self._finder.close())
        self._captures.release(self._ring)

    def report(self) -> TriggerReport:
        writer = self._captures.writer
        finder = self._finder
        records = self.log.records
        return TriggerReport(
            recent=tuple(self._recent),
            events=records.count,
            captures=writer.written,
            lost_captures=writer.lost,
            lost_events=self.lost,
            capped_captures=writer.capped,
            tested_spectra=self._tested_spectra,
            out_of_band_spectra=self._out_of_band_spectra,
            invalid_spectra=self._invalid_spectra,
            violated=bool(finder and finder.is_violated),
            event_offsets=self._event_offsets,
            problem=self._out_of_band if finder and not finder.in_band else writer.problem,
            log=records,
        )

    @property
    def _out_of_band(self) -> str:
        return _OUT_OF_BAND.format(hertz_text(self._grid.settings.center_frequency))

    def _follow_settings(self, setup: Setup) -> None:
        """Makes a new finder, unless the trigger and its spectra are as they were."""
        grid = setup.grid
        trigger = trigger_of(grid.settings)
        old = self._finder
        is_same = old is not None and trigger == trigger_of(self._grid.settings)
        goes_on = is_same and not setup.restarted  # so a violation that has fired does not fire again
        if goes_on and grid.settings.level_offset == self._grid.settings.level_offset:
            self._grid = grid
            return
        if old:
            self._add(old.close())
        self._prepare_captures(grid)
        self._grid = grid
        self._tested = grid.sample_of(setup.next_spectrum)
        self._has_warned = self._has_warned and is_same
        if old and goes_on:
            old.set_settings(grid.settings)
        elif trigger:
            ready_at = old.ready_at if old else self._settled_at
            self._finder = ViolationFinder(grid, ready_at, setup.is_visit)
        else:
            self._finder = None
        if self._finder and not (self._finder.in_band or self._has_warned):
            self._has_warned = True
            _log.warning("%s", self._out_of_band)
        self._arm(setup.spectra.limit_test)

    def _arm(self, test: LimitTest) -> None:
        if self._finder:
            test.arm(self._finder.limits, self._on_results, self._review if self._finder.standing else None)
        else:
            test.arm(None)

    def _on_results(self, results: LimitResults) -> None:
        assert self._finder
        self._tested = self._grid.sample_of(results.first + results.spectra)
        invalid = 0 if results.words is None else int((results.words == INVALID).sum())
        self._invalid_spectra += invalid
        if self._finder.in_band:
            self._tested_spectra += results.spectra - invalid
        else:
            self._out_of_band_spectra += results.spectra - invalid
        self._add(self._finder.process(results))

    def _review(self, spectrum: int, max_hold: MaxHold | None) -> Review:
        assert self._finder
        review, events = self._finder.review(spectrum, max_hold)
        self._add(events)
        return review

    def _prepare_captures(self, grid: Grid) -> None:
        """Works out the terms of captures, and has the ring keep enough samples for them."""
        settings = grid.settings
        trigger = trigger_of(settings)
        terms = None
        needed = 0
        if trigger and trigger.directory:
            pre, post = capture_samples(trigger, settings, grid.hop)
            terms = _CaptureTerms(pre, post, settings.sample_rate, self._folder_of(trigger))
            held_back = spectrum_samples(settings) - settings.fft_size  # by a band's filters
            needed = pre + post + held_back
        if terms != self._terms:
            self._captures.release(self._ring)
            self._terms = terms
        self._ring.reserve(capture=needed)

    def _folder_of(self, trigger: Trigger) -> CaptureDirectory:
        """Returns the same folder for as long as its place and caps are, so that they count on through changes."""
        assert trigger.directory
        new = CaptureDirectory(Path(trigger.directory), trigger.max_captures, trigger.max_bytes)
        if self._folder and self._folder.path == new.path and self._folder.caps == new.caps:
            return self._folder
        self._folder = new
        self._captures.writer.forget_problems()
        return new

    def _add(self, events: list[Event]) -> None:
        if events:
            self._recent.extend(events)
            self._note_level_offset()
            rows = [(event.sample, event.time, event.frequency, event.level) for event in events]
            numbers = self.log.add(rows, is_held=self._terms is not None)
            if self._terms:
                for number, event in zip(numbers, events, strict=True):
                    self._captures.add(self._request_for(event, number, self._terms))
        self._captures.release(self._ring, self._seen)

    def _note_level_offset(self) -> None:
        """Notes the offset of the events that come next, unless the last one had the same."""
        offset = self._grid.settings.level_offset
        known = self._event_offsets
        if not len(known) or known[-1, 1] != offset:
            self._event_offsets = np.vstack([known, (self.log.records.count, offset)])[-RECENT_EVENTS:]

    def _request_for(self, event: Event, number: int, terms: _CaptureTerms) -> CaptureRequest:
        settings = self._grid.settings
        kind = "mask" if isinstance(trigger_of(settings), MaskTrigger) else "density"
        mark = Mark(
            start=event.sample,
            end=event.sample + window_samples(settings),
            low=event.frequency - bin_width(settings) / 2,
            high=event.frequency + bin_width(settings) / 2,
            label=f"{kind} trigger",
            comment=f"{event.level:.2f} {level_unit(settings)} at {event.frequency:.12g} Hz",
        )
        return CaptureRequest(
            terms.folder,
            start=max(event.sample - terms.pre, self._marked_at),
            end=event.sample + terms.post,
            sample_rate=terms.sample_rate,
            mark=mark,
            may_wait=settings.on_overload == "wait",
            on_done=functools.partial(self.log.release, number),
        )
