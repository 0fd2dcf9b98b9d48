"""Looking back: which stretch of the past is in view, the box on the waterfall, and what a user can do to them."""

import json
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..analysis import choice
from ..core.commands import Control
from ..core.geometry import nominal_hop, stream_rate, window_samples
from ..core.settings import Settings, plain
from ..core.traits import Labeller, Traits
from ..core.update import Annotation, Update
from ..past.interface import Past, Saver
from ..past.spectrogram import Spectrogram
from ..past.stretch import Stretch
from ..stages.history.settings import rewind_in_force
from .background import Background, Job
from .box import Box
from .precision import rounded
from .qt import QObject, Signal
from .signal_box import tightened

NO_BOX = "right-click a signal on the waterfall first, right-drag a box around it, or press F7 for the strongest"

_MIN_SPECTRA = 8  # in view
_COARSE_SHARE = 0.05  # of a picture; a shorter signal has too few of its rows to be timed well
_OVERVIEW_SLICES = 600
_REFRESH_SECONDS = 1.0  # of pictures whose rows are still coming


class LookBack(QObject):
    """Asks the past in the background for what is in view, and keeps the answers that are on show."""

    changed = Signal()
    notified = Signal(str)

    def __init__(self, control: Control, past: Past | None, traits: Traits) -> None:
        super().__init__()
        self._control = control
        self.past = past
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
        self._tightenings: Background[Box] = Background()
        self._overviews: Background[Spectrogram] = Background()
        self._holds: Background[tuple[float, float]] = Background()
        self._saves: Background[str] = Background(runs_all=True)
        self._labels: Background[str] = Background(runs_all=True)
        self._asked: Settings | None = None  # those of the last question
        self._asked_at = 0.0  # the time up to which there were rows then
        self._overview_to = -math.inf  # the time up to which there were rows for the last overview
        self._refreshed_at = -math.inf  # by the monotonic clock
        self._held_at: float | None = None  # the time up to which samples are held
        self._held_times: tuple[float, float] | None = None  # the seconds that they cover, once the past has told

    def open_file(self, past: Past) -> None:
        self.past = past
        self.has_now = False

    def change_past(self, past: Past | None, live: Update) -> None:
        """Changes to another input's past, at the same time."""
        if self.past and self.past is not past:
            self._holds.submit(_holding(self.past, wanted=False))
        self.past = past
        self.live = live
        self._held_at = None
        self._overview_to = -math.inf
        if self.view:
            self._ask()
        self.mark_box(None)

    def set_zoom_band(self, band: tuple[float, float] | None) -> None:
        self._zoom_band = band
        self._ask_for_zoom()

    @property
    def is_busy(self) -> bool:
        jobs = self._stretches, self._zooms, self._boxes, self._overviews, self._holds, self._saves, self._labels
        return any(each.is_busy for each in (*jobs, self._tightenings))

    @property
    def times(self) -> tuple[float, float]:
        """The seconds at the waterfall's two ends."""
        return self.view or (self.live.waterfall.end - self.live.settings.waterfall_span, self.live.waterfall.end)

    @property
    def kept_times(self) -> tuple[float, float] | None:
        """The seconds of a stream whose samples can be had: those that are held, or else those within `rewind`."""
        rewind = rewind_in_force(self._control.settings)
        if not (rewind and self.has_now and self.live.waterfall.groups):
            return None
        if self._held_at is None:
            return self.live.waterfall.end - rewind, self.live.waterfall.end
        return self._held_times or (max(0.0, self._held_at - rewind), self._held_at)

    def set(self, **changes: Any) -> None:
        vars(self).update(changes)
        self.changed.emit()

    # The view.

    def show(self, start: float, stop: float) -> None:
        """Shows that time, or the nearest that lies within the run."""
        if not self.past:
            return
        first, last = self.past.extent()
        if first == last:
            return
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
        """Moves the view forwards. Past the newest row, at the live span, the display follows the stream again."""
        start, stop = self.times
        is_live_span = math.isclose(stop - start, self.live.settings.waterfall_span, rel_tol=1e-3)
        shift = pictures * (stop - start)
        if self.past and self.has_now and is_live_span and shift > 0 and stop + shift >= self.past.extent()[1]:
            self.follow()
        else:
            self.show(start + shift, stop + shift)

    def zoom(self, factor: float, moment: float | None = None, place: float = 0.5) -> None:
        """Makes the view `factor` times as long, with `moment`, or else the box's middle, at its share `place`."""
        start, stop = self.times
        if moment is None:
            box = self.box
            is_in_view = box and start < box.stop and box.start < stop
            moment = (box.start + box.stop) / 2 if box and is_in_view else (start + stop) / 2
        span = self._allowed((stop - start) * factor, math.inf)
        start = moment - span * place
        self.show(start, start + span)

    def go_to(self, moment: float) -> None:
        start, stop = self.times
        reach = min(stop - start, self._control.settings.waterfall_span) / 2
        self.show(moment - reach, moment + reach)

    def follow(self) -> None:
        """Goes back to the stream."""
        self._stretches.cancel()
        self._zooms.cancel()
        self._overviews.cancel()
        self.overview = None
        self._overview_to = -math.inf
        self.view = None
        self.stretch = None
        self.zoom_stretch = None
        self._asked = None
        self._refreshed_at = -math.inf
        self.mark_box(None)

    def hold_samples(self, start: float | None) -> None:
        """Holds the samples from `start` on, which the stream would overwrite before anybody saves. None lets go."""
        if not self.past:
            return
        if start is None:
            if self._held_at is not None:
                self._held_at = None
                self._holds.submit(_holding(self.past, wanted=False))
        elif self._held_at is None or start > self._held_at:
            _, self._held_at = self.past.extent()
            self._held_times = None
            self._holds.submit(_holding(self.past, wanted=True))

    def _allowed(self, span: float, whole: float) -> float:
        settings = self._control.settings
        longest = max(whole, settings.waterfall_span) if self.has_now else whole
        return min(max(span, _MIN_SPECTRA * nominal_hop(settings) / stream_rate(settings)), longest)

    # The box.

    def toggle_marking(self) -> None:
        self.marking_box = not self.marking_box
        self.notified.emit("Drag a box on the waterfall" if self.marking_box else "")

    def mark_box(self, box: Box | None) -> None:
        self._boxes.cancel()
        self._tightenings.cancel()
        self.set(box=box, box_stretch=None)

    def measure_box(self) -> None:
        box = self.box
        if box and self.past:
            self.hold_samples(box.start)
            self._boxes.submit(self._question(box.start, box.stop))

    def tighten_box(self) -> None:
        """Shortens a box that was found in coarse rows to its signal's own time, where finer ones can be had."""
        box = self.box
        past = self.past
        settings = plain(self._control.settings)
        if box and past:
            self._tightenings.submit(lambda is_cancelled: [_tight_box(past, box, settings, is_cancelled)])

    def box_saver(self, whole_band: bool = False, part: Box | None = None) -> Saver:
        """What saves the box's samples to the end of its last spectrum, or exactly a `part`. Raises ValueError."""
        box = self.box
        if not (box and self.past):
            raise ValueError(NO_BOX)
        if part:
            return self.past.saver(part.start, part.stop, (part.low, part.high))
        stop = self._end_of_last_spectrum(box)
        band = None if whole_band else (box.low, box.high)
        try:
            return self.past.saver(box.start, stop, band)
        except ValueError:  # the last spectrum may be the last before a gap
            return self.past.saver(box.start, box.stop, band)

    def save_box(self, path: Path, whole_band: bool = False, part: Box | None = None) -> None:
        save = self.box_saver(whole_band, part)
        self._saves.submit(lambda _: [_saved_text(save(path))])

    def label_box(self, labeller: Labeller, box: Box, text: str) -> None:
        """Saves a label in the background, since that may copy a recording's samples."""
        annotation = Annotation(box.start, self._end_of_last_spectrum(box), box.low, box.high, text)
        self._labels.submit(lambda _: [f"Saved the label in {labeller.label(annotation).name}"])

    def _end_of_last_spectrum(self, box: Box) -> float:
        """A row is timed by the start of its spectra, so the samples that a box shows reach further than it does."""
        settings = (self.box_stretch.update if self.box_stretch else self.live).settings
        return box.stop + window_samples(settings) / stream_rate(settings)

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
        """Asks for rows that have come since. Each picture takes from the analysis, so most wait until one is due."""
        stretch = self.stretch
        is_due = time.monotonic() - self._refreshed_at > _REFRESH_SECONDS
        if stretch and not (stretch.is_complete or self._stretches.is_busy):
            done = past.analysed_to()
            is_first_or_last = not stretch.covered or done >= stop
            if done != self._asked_at and (is_due or is_first_or_last):
                is_due = True
                self._ask()
        if is_due:
            self._refreshed_at = time.monotonic()
            self._refresh_overview(past)

    def _refresh_overview(self, past: Past) -> None:
        first, last = past.extent()
        done = past.analysed_to()
        settings = self._shown_settings
        if done != self._overview_to and not self._overviews.is_busy and first < last:
            self._overview_to = done
            self._overviews.submit(lambda _: [past.overview(settings, first, last, _OVERVIEW_SLICES)])

    @property
    def _shown_settings(self) -> Settings:
        return self.stretch.update.settings if self.stretch else self._control.settings

    @property
    def _question_settings(self) -> Settings:
        """The settings that make a difference to the past, which a sweep's steps do not."""
        settings = self._control.settings
        return plain(settings, center_frequency=0) if choice.is_swept(settings) else plain(settings)

    def _ask(self) -> None:
        assert self.past and self.view
        self._asked = self._question_settings
        self._asked_at = self.past.analysed_to()
        self._stretches.submit(self._question(*self.view))
        self._ask_for_zoom()

    def _ask_for_zoom(self) -> None:
        if self.view and self._zoom_band:
            try:
                self._zooms.submit(self._question(*self.view, band=self._zoom_band, resolution_bandwidth=None))
            except ValueError:  # the settings now allow no such band, as in a sweep, so the pane magnifies
                self._zooms.cancel()
                self.zoom_stretch = None

    def _question(self, start: float, stop: float, **changes: Any) -> Job[Stretch]:
        past = self.past
        settings = plain(self._control.settings, **changes)
        assert past
        return lambda is_cancelled: past.stretches(start, stop, settings, is_cancelled)

    def _collect(self) -> None:
        by_attribute: dict[str, Background[Any]] = {
            "stretch": self._stretches,
            "box_stretch": self._boxes,
            "overview": self._overviews,
            "zoom_stretch": self._zooms,
        }
        try:
            for name, background in by_attribute.items():
                answer = background.collect()
                if answer is not None:
                    self.set(**{name: answer})
            tight = self._tightenings.collect()
            if tight and tight != self.box:
                self.mark_box(tight)
                self.measure_box()
            message = self._saves.collect()
            if message:
                self.notified.emit(message)
            labelled = self._labels.collect()
            if labelled:
                self.notified.emit(labelled)
                self.changed.emit()
            held_times = self._holds.collect()
            if held_times:
                self._held_times = held_times
                self.changed.emit()
        except (OSError, ValueError, RuntimeError, MemoryError) as error:  # a file or the device has failed
            self.notified.emit(str(error) or "There is not enough memory")


def _saved_text(metadata: Path) -> str:
    """The confirmation of a SigMF pair that has just been written."""
    sample_rate = json.loads(metadata.read_bytes())["global"]["core:sample_rate"]
    return f"Saved {metadata.name} at {rounded(sample_rate, 'S/s', 6)}"


def _tight_box(past: Past, box: Box, settings: Settings, is_cancelled: Callable[[], bool]) -> Box:
    """Looks at the box's time alone, and again for as long as that shortens it by much."""
    while True:
        stretches = list(past.stretches(box.start, box.stop, settings, is_cancelled))
        tight = tightened(stretches[-1].update.waterfall, box) if stretches else box
        if tight.stop - tight.start > _COARSE_SHARE * (box.stop - box.start):
            return tight
        box = tight


def _holding(past: Past, wanted: bool) -> Job[tuple[float, float]]:
    """The job that holds a past's samples, or lets go of them."""

    def hold(is_cancelled: object) -> list[tuple[float, float]]:
        times = past.hold_samples(wanted)
        return [times] if times else []

    return hold
