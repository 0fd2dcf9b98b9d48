"""Looking back: which stretch of the past is in view, the box on the waterfall, and what a user can do to them."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..core.commands import Control
from ..core.settings import Settings, nominal_hop, plain, stream_rate, window_samples
from ..core.traits import Traits
from ..core.update import Update
from ..past.spectrogram import Spectrogram
from ..past.stretch import Stretch
from .background import Background
from .link import Past
from .qt import QObject, Signal

_MIN_SPECTRA = 8  # in view
_OVERVIEW_SLICES = 600
_REFRESH_SECONDS = 1.0  # of pictures whose rows are still coming


class Box(NamedTuple):
    start: float  # seconds
    stop: float
    low: float  # Hz
    high: float


class LookBack(QObject):
    changed = Signal()
    notified = Signal(str)

    def __init__(self, control: Control, past: Past | None, traits: Traits) -> None:
        super().__init__()
        self._control, self.past = control, past
        self.has_now = traits.has_now
        self.live = Update(control.settings)  # the newest update that the display has taken
        self.view: tuple[float, float] | None = None  # seconds; None while the display follows the stream
        self.stretch: Stretch | None = None  # the one on show, which may be of an earlier view
        self.overview: Spectrogram | None = None  # of the whole run
        self.box: Box | None = None
        self.box_stretch: Stretch | None = None
        self.zoom_stretch: Stretch | None = None  # the same time at the zoom pane's own resolution
        self._zoom_band: tuple[float, float] | None = None
        self.marking_box = False
        self.shows_clock = traits.shows_clock
        self._zooms: Background[Stretch] = Background()
        self._stretches: Background[Stretch] = Background()
        self._boxes: Background[Stretch] = Background()
        self._overviews: Background[Spectrogram] = Background()
        self._holds: Background[None] = Background()
        self._saves: Background[str] = Background()
        self._asked: Settings | None = None  # those of the last question
        self._asked_at = 0.0  # the time up to which there were rows then
        self._overview_to = self._refreshed_at = -math.inf
        self._held_at: float | None = None  # the time up to which samples are held

    def open_file(self, past: Past) -> None:
        self.past, self.has_now = past, False

    def change_past(self, past: Past | None, live: Update) -> None:
        """To another input's, at the same time."""
        if (before := self.past) and before is not past:
            self._holds.submit(lambda _: map(before.hold_samples, [False]))
        self.past, self.live, self._held_at, self._overview_to = past, live, None, -math.inf
        if self.view:
            self._ask()
        self.mark_box(None)

    def set_zoom_band(self, band: tuple[float, float] | None) -> None:
        self._zoom_band = band
        self._ask_for_zoom()

    @property
    def is_busy(self) -> bool:
        jobs = self._stretches, self._zooms, self._boxes, self._overviews, self._holds, self._saves
        return any(each.is_busy for each in jobs)

    @property
    def times(self) -> tuple[float, float]:
        """Seconds, at the waterfall's two ends."""
        return self.view or (self.live.waterfall.end - self.live.settings.waterfall_span, self.live.waterfall.end)

    def set(self, **changes: Any) -> None:
        vars(self).update(changes)
        self.changed.emit()

    # The view.

    def show(self, start: float, stop: float) -> None:
        """As near to that as lies within the run."""
        if not self.past or (extent := self.past.extent())[0] == extent[1]:
            return
        first, last = extent
        span = self._allowed(stop - start, last - first)
        stop = min(max((start + stop + span) / 2, first + span), last)
        view = (first, last) if span == last - first else (stop - span, stop)
        if view != self.view:
            self.view = view
            self.hold_samples(view[0])
            self._ask()
            self.changed.emit()

    def show_all(self) -> None:
        if self.past:
            self.show(*self.past.extent())

    def scroll(self, pictures: float) -> None:
        """Forwards in time. Past the newest row, at the live span, the display follows the stream again."""
        start, stop = self.times
        is_live_span = math.isclose(stop - start, self.live.settings.waterfall_span, rel_tol=1e-3)
        shift = pictures * (stop - start)
        if self.past and self.has_now and is_live_span and shift > 0 and stop + shift >= self.past.extent()[1]:
            self.follow()
        else:
            self.show(start + shift, stop + shift)

    def zoom(self, factor: float, moment: float | None = None, place: float = 0.5) -> None:
        """`factor` times as long, with `moment` at the share `place` of the view. By default it is the box's middle."""
        start, stop = self.times
        first, last = self.box[:2] if self.box and start < self.box.stop and self.box.start < stop else (start, stop)
        span = self._allowed((stop - start) * factor, math.inf)
        start = ((first + last) / 2 if moment is None else moment) - span * place
        self.show(start, start + span)

    def go_to(self, moment: float) -> None:
        start, stop = self.times
        reach = min(stop - start, self._control.settings.waterfall_span) / 2
        self.show(moment - reach, moment + reach)

    def follow(self) -> None:
        """Back to the stream."""
        self._stretches.cancel()
        self._zooms.cancel()
        self.view = self.stretch = self.zoom_stretch = self._asked = None
        self._refreshed_at = -math.inf
        self.mark_box(None)

    def hold_samples(self, start: float | None) -> None:
        """The stream would overwrite them before anybody could zoom in or save. They are wanted from `start` on."""
        past, held_at = self.past, self._held_at
        if past and (held_at is not None if start is None else held_at is None or start > held_at):
            self._held_at = None if start is None else past.extent()[1]
            self._holds.submit(lambda _: map(past.hold_samples, [start is not None]))

    def _allowed(self, span: float, whole: float) -> float:
        settings = self._control.settings
        longest = max(whole, settings.waterfall_span) if self.has_now else whole
        return min(max(span, _MIN_SPECTRA * nominal_hop(settings) / stream_rate(settings)), longest)

    # The box.

    def toggle_marking(self) -> None:
        self.marking_box = not self.marking_box
        self.notified.emit("Drag a box on the waterfall" * self.marking_box)

    def mark_box(self, box: Box | None) -> None:
        self._boxes.cancel()
        self.set(box=box, box_stretch=None)

    def measure_box(self) -> None:
        if (box := self.box) and self.past:
            self.hold_samples(box.start)
            self._boxes.submit(self._question(box.start, box.stop))

    def box_saver(self, whole_band: bool = False) -> Callable[[Path], Path]:
        """The box's samples reach to the end of its last spectrum. Raises ValueError, with advice."""
        if not ((box := self.box) and self.past):
            raise ValueError("Drag a box on the waterfall first, with the right mouse button")
        settings = (self.box_stretch.update if self.box_stretch else self.live).settings
        stop, band = box.stop + window_samples(settings) / stream_rate(settings), None if whole_band else box[2:]
        try:
            return self.past.saver(box.start, stop, band)
        except ValueError:  # the last spectrum may be the last before a gap
            return self.past.saver(box.start, box.stop, band)

    def save_box(self, path: Path, whole_band: bool = False) -> None:
        save = self.box_saver(whole_band)
        self._saves.submit(lambda _: [f"Saved {save(path).name}"])

    # Answers.

    def refresh(self) -> None:
        """Takes up answers, and asks again where settings or rows have changed."""
        if self.view and self._asked and self._question_settings != self._asked:
            self._ask()
            self.measure_box()
        if self.past and self.view:
            self._refresh_rows(self.past, self.view[1])
        self._collect()

    def _refresh_rows(self, past: Past, stop: float) -> None:
        """Each picture takes from the analysis, so only the first and the last of a filling view are made at once."""
        stretch, is_due = self.stretch, time.monotonic() - self._refreshed_at > _REFRESH_SECONDS
        if stretch and not (stretch.is_complete or self._stretches.is_busy):
            done = past.analysed_to()
            if done != self._asked_at and (is_due := is_due or done >= stop or not stretch.covered):
                self._ask()
        if not is_due:
            return
        self._refreshed_at, extent, settings = time.monotonic(), past.extent(), self._shown_settings
        if (done := past.analysed_to()) != self._overview_to and not self._overviews.is_busy and extent[0] < extent[1]:
            self._overview_to = done
            self._overviews.submit(lambda _: [past.spectrogram(settings, *extent, _OVERVIEW_SLICES, afresh=False)])

    @property
    def _shown_settings(self) -> Settings:
        return self.stretch.update.settings if self.stretch else self._control.settings

    @property
    def _question_settings(self) -> Settings:
        """A sweep's steps make no difference to the past."""
        settings = self._control.settings
        return plain(settings, center_frequency=0) if settings.sweep else plain(settings)

    def _ask(self) -> None:
        assert self.past and self.view
        self._asked, self._asked_at = self._question_settings, self.past.analysed_to()
        self._stretches.submit(self._question(*self.view))
        self._ask_for_zoom()

    def _ask_for_zoom(self) -> None:
        if self.view and self._zoom_band:
            try:
                self._zooms.submit(self._question(*self.view, band=self._zoom_band, resolution_bandwidth=None))
            except ValueError:  # the settings now allow no such band, as in a sweep, so the pane magnifies
                self._zooms.cancel()
                self.zoom_stretch = None

    def _question(self, start: float, stop: float, **changes: Any) -> Callable[[Callable[[], bool]], Any]:
        past, settings = self.past, plain(self._control.settings, **changes)
        assert past
        return lambda is_cancelled: past.stretches(start, stop, settings, is_cancelled)

    def _collect(self) -> None:
        answers = {"stretch": self._stretches, "box_stretch": self._boxes, "overview": self._overviews}
        answers["zoom_stretch"] = self._zooms
        try:
            for name, background in answers.items():
                if (answer := background.collect()) is not None:  # type: ignore[attr-defined]
                    self.set(**{name: answer})
            if message := self._saves.collect():
                self.notified.emit(message)
            self._holds.collect()
        except (
            OSError,
            ValueError,
            RuntimeError,
            MemoryError,
        ) as error:  # a file or the device has failed
            self.notified.emit(str(error) or "There is not enough memory")
