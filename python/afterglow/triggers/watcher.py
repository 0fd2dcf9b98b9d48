"""Follows one stream for its trigger: finds the events, and holds each until its samples are there."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ..clock import LEAST_DATE
from ..quantities import hertz_text
from ..recordings.capture import Capture, Folder
from ..settings import Settings, bin_width, level_unit
from .breaks import BreakFinder, Grid
from .event import Event, Triggered
from .kinds import MaskTrigger
from .outlet import Outlet
from .tape import Tape
from .verdicts import Limits, Verdicts

_RECENT_EVENTS = 1000  # for the display
_UNJUDGED_SAMPLES = 2**18  # more than a batcher holds back, plus a hop
_LONG_BREAK = 10.0  # seconds

_OUT_OF_BAND = "the trigger cannot fire in the band around {}: it covers no bin there. Its frequencies are absolute"
_STANDING = f"the trigger's limit has been broken for {_LONG_BREAK:g} s on end, and nothing else can fire meanwhile"

_log = logging.getLogger(__name__)


class _Keeping(NamedTuple):
    """What captures are like. While it stays the same, they go on through any change."""

    pre: int  # samples
    post: int
    sample_rate: float
    folder: Folder | None


class Watcher:
    _grid: Grid

    def __init__(self, outlet: Outlet) -> None:
        self._recent: deque[Event] = deque(maxlen=_RECENT_EVENTS)
        self._outlet = outlet
        self._finder: BreakFinder | None = None
        self._keeping = _Keeping(0, 0, 0, None)
        self._tape: Tape | None = None
        self._waiting: deque[tuple[Event, Settings]] = deque()  # for the end of their captures
        self._seen = self._judged = 0  # samples: so far, and before the next spectrum to be judged
        self._clock_origin: float | None = None  # Unix time at signal time 0, by this computer's clock
        self._held_until = 0.0  # seconds
        self._warned: set[str] = set()  # of this trigger

    def report(self) -> Triggered:
        triggered = self._outlet.report(self._recent)
        if finder := self._finder:
            return triggered._replace(
                standing=finder.fired, problem=triggered.problem if finder.in_band else self._out_of_band
            )
        return triggered

    def follow(self, grid: Grid, next_spectrum: int, anew: bool) -> Limits | None:
        """Takes up new settings, and returns the limits for the device. With `anew`, no break stands any longer."""
        settings, trigger, old = grid.settings, grid.settings.trigger, self._finder
        if old:
            self._hand_on(old.close())
        if not old or trigger != self._grid.settings.trigger:
            self._warned = set()
        self._keep_as(settings)
        self._grid, self._judged = grid, grid.sample_of(next_spectrum)
        if old and not anew:
            old.set_grid(grid)
        else:
            self._finder = (
                BreakFinder(grid, old.ready_at if old else max(grid.time, self._held_until)) if trigger else None
            )
        if self._finder and not self._finder.in_band:
            self._warn_once("band", self._out_of_band)
        return self._finder.limits if self._finder else None

    def hold_until(self, time: float) -> None:
        """As a holdoff does, also for a trigger that is yet to be set."""
        self._held_until = time
        if self._finder:
            self._finder.hold_until(time)

    @contextmanager
    def passing(self, samples: np.ndarray, first: int, utc_origin: float | None) -> Iterator[None]:
        """Around the analysis of these samples, which are lent for that long."""
        grid, tape, self._seen = self._grid, self._tape, first + len(samples)
        if self._clock_origin is None:
            self._clock_origin = time.time() - grid.time_of(first)
        if not tape:
            yield
            return
        origin = self._clock_origin if utc_origin is None or utc_origin < LEAST_DATE else utc_origin
        tape.lend(samples, first, grid.settings.center_frequency, origin + grid.time_of(first))
        try:
            yield
            self._release()
        finally:
            assert self._finder
            oldest = self._waiting[0][0].sample if self._waiting else self._finder.open_sample
            tape.keep((self._judged if oldest is None else oldest) - self._keeping.pre)

    def take(self, verdicts: Verdicts) -> None:
        assert self._finder
        self._judged = self._grid.sample_of(verdicts.first + verdicts.spectra)
        self._hand_on(self._finder.take(verdicts))
        if self._finder.fired and self._grid.time_of(self._judged) - self._finder.fired_at > _LONG_BREAK:
            self._warn_once("standing", _STANDING)

    def skip_to(self, sample: int) -> None:
        """What breaks the limits after a gap may be another signal, so it fires again."""
        if sample == self._seen:  # nobody knows how many are missing, so only the clock can tell the time
            self._clock_origin = None
        if self._tape:
            self._tape.is_spliced = True
        self._seen = self._judged = sample
        if self._finder:
            self._hand_on(self._finder.end_break())

    def finish(self) -> None:
        """Hands out every event, with as much of its capture as there is."""
        if self._finder:
            self._hand_on(self._finder.close())
        self._release(everything=True)

    @property
    def _out_of_band(self) -> str:
        return _OUT_OF_BAND.format(hertz_text(self._grid.settings.center_frequency))

    def _warn_once(self, topic: str, warning: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            _log.warning("%s", warning)

    def _keep_as(self, settings: Settings) -> None:
        trigger, rate = settings.trigger, settings.sample_rate
        keeping = _Keeping(0, 0, rate, None)
        if trigger and trigger.directory:
            folder = self._outlet.folder(trigger.directory, trigger.max_captures, trigger.max_bytes)
            keeping = _Keeping(round(trigger.pre * rate), round(trigger.post * rate), rate, folder)
        if keeping != self._keeping:
            self._release(everything=True)
            self._keeping = keeping
            self._tape = Tape(keeping.pre + keeping.post + _UNJUDGED_SAMPLES, rate) if keeping.folder else None

    def _hand_on(self, events: list[Event]) -> None:
        self._recent.extend(events)
        self._outlet.found += len(events)
        self._waiting.extend((event, self._grid.settings) for event in events)
        self._release()

    def _release(self, everything: bool = False) -> None:
        while self._waiting and (everything or self._waiting[0][0].sample + self._keeping.post <= self._seen):
            self._send(*self._waiting.popleft())

    def _send(self, event: Event, settings: Settings) -> None:
        (pre, post, rate, folder), tape = self._keeping, self._tape
        stretch, wait = (event.sample - pre, event.sample + post), settings.on_overload == "wait"
        capture = None
        if tape and folder and (count := tape.count(*stretch)) and self._outlet.has_room(folder, 8 * count, wait):
            kind = "mask" if isinstance(settings.trigger, MaskTrigger) else "density"
            comment = f"{event.level:.2f} {level_unit(settings.level_offset)} at {event.frequency:.12g} Hz"
            band = event.frequency - bin_width(settings) / 2, event.frequency + bin_width(settings) / 2
            marked = event.sample, event.sample + settings.fft_size
            capture = Capture(folder, tape.cut(*stretch), rate, marked, band, f"{kind} trigger", comment)
        self._outlet.put(event, capture, wait)
