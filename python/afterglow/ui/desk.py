"""The state behind the display, and everything that a user can do to it."""

import math
from dataclasses import replace
from typing import Any

from PyQt5.QtCore import QObject, pyqtSignal

from .. import measure
from ..frame import Frame
from ..frame_queue import Update
from ..look import MOST_MARKERS, Look, Marker, Zoom
from ..settings import LIMITS, Settings, bin_width
from .arming import Arming
from .controls import Controls
from .ticks import Tick, age_ticks, time_ticks
from .view import DIVISION_STEPS, View, automatic_scale

_PEAK_EXCURSION = 6.0  # dB; less is a ripple on another peak
_LEAST_CONTRAST = 0.1  # of the scale


class Desk(QObject):
    changed = pyqtSignal()  # by the user
    said = pyqtSignal(str)  # a passing message

    def __init__(self, controls: Controls, look: Look, title: str, single_shot: bool = False) -> None:
        super().__init__()
        self.controls, self.look, self.title = controls, look, title
        self.update = Update()
        self.density_frame: Frame | None = None  # the one whose density is on show
        self.frozen = False
        self.counts_from_start = False  # whether time axes show a recording's own time, and not age
        self.marking_band = False  # whether the next drag does
        self.pointer: float | None = None  # Hz under the mouse
        self._active = 0
        self.arming = Arming(controls, single_shot)
        self.arming.changed.connect(self.changed)
        self.arming.said.connect(self.said)

    @property
    def frame(self) -> Frame | None:
        return self.update.frame

    @property
    def _shown_settings(self) -> Settings:
        return self.frame.settings if self.frame else self.controls.settings

    def take(self, update: Update) -> None:
        """A change of scale restarts the density. The old one stays until there are new spectra, which may be never."""
        old, new, self.update = self.density_frame, update.frame, update
        if not (old and new and _same_spectra(old, new)):
            self.density_frame = new
        if update.caught:
            self.toggle_freeze()

    @property
    def now(self) -> float:
        """Seconds at the waterfall's newest edge."""
        return runs[-1].end if self.frame and (runs := self.frame._history.runs) else 0.0

    def time_ticks(self, span: float, most: int) -> list[Tick]:
        """Their values are ages."""
        return time_ticks(self.now, span, most) if self.counts_from_start else age_ticks(span, most)

    def view(self, zoom: Zoom | None = None) -> View:
        return View.of(self._shown_settings, self.controls.settings, self.look, zoom or self.look.zoom)

    def arrange(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        self.changed.emit()

    def change(self, **settings: Any) -> None:
        self.controls.change(**settings)
        self.changed.emit()

    def toggle_freeze(self) -> None:
        self.frozen = not self.frozen
        self.changed.emit()

    def toggle_trace(self, name: str) -> None:
        self.arrange(traces=tuple(sorted(set(self.look.traces) ^ {name})))

    # The scale and the colours.

    def _set_scale(self, reference_level: float, db_per_div: float) -> None:
        least, most, _ = LIMITS["reference_level"]
        self.change(reference_level=min(max(least, reference_level), most), db_per_div=db_per_div)

    def step_reference(self, divisions: int) -> None:
        settings = self.controls.settings
        self._set_scale(settings.reference_level + divisions * settings.db_per_div, settings.db_per_div)

    def step_division(self, direction: int) -> None:
        step = self.controls.settings.db_per_div
        further = [other for other in DIVISION_STEPS[::direction] if (other - step) * direction > 0]
        self.change(db_per_div=further[0] if further else step)

    def fit_scale(self) -> None:
        if self.frame and self.frame.spectra:
            self._set_scale(*automatic_scale(self.frame))

    def step_contrast(self, darkest: float, brightest: float) -> None:
        """Moves the two ends of the waterfall's colours by these shares of the scale."""
        low, high = self.look.contrast
        low, high = round(max(0.0, low + darkest), 3), round(min(1.0, high + brightest), 3)
        if high - low >= _LEAST_CONTRAST - 1e-9:
            self.arrange(contrast=(low, high))

    # Zoom. `field` is that of the look; None stands for the zoom pane's if it shows.

    def _zoom_field(self, field: str | None) -> str:
        return field or ("pane_zoom" if self.look.pane_shown else "zoom")

    def scale_zoom(self, factor: float, anchor: float = 0.5, field: str | None = None) -> None:
        field = self._zoom_field(field)
        self.arrange(**{field: getattr(self.look, field).scaled(factor, anchor, self.controls.settings.fft_size)})

    def pan(self, pictures: float, field: str | None = None) -> None:
        field = self._zoom_field(field)
        self.arrange(**{field: getattr(self.look, field).panned(pictures)})

    def move_split(self, share: float) -> None:
        self.arrange(split=min(max(0.1, self.look.split + share), 0.9))

    # Markers and the band.

    @property
    def active(self) -> int:
        """The marker that commands apply to, or -1."""
        return min(self._active, len(self.look.markers) - 1)

    @property
    def marker(self) -> Marker | None:
        return self.look.markers[self.active] if self.look.markers else None

    def select(self, index: int) -> None:
        self._active = index % max(1, len(self.look.markers))
        self.changed.emit()

    def add_marker(self, frequency: float | None = None) -> None:
        """At `frequency`, or else on the strongest peak that has none yet."""
        if len(self.look.markers) == MOST_MARKERS:
            self.said.emit(f"There are {MOST_MARKERS} markers already")
            return
        if frequency is None:
            view, near = self.view(), self._bin_width
            peaks = (peak.frequency for peak in self._peaks(MOST_MARKERS, _PEAK_EXCURSION))
            free = (f for f in peaks if all(abs(f - marker.frequency) > near for marker in self.look.markers))
            frequency = next(free, view.low + view.span / 2)
        self._active = len(self.look.markers)
        self.arrange(markers=(*self.look.markers, Marker(frequency)))

    def edit_marker(self, **changes: Any) -> None:
        if not self.look.markers:
            self.add_marker()
        markers = list(self.look.markers)
        markers[self.active] = replace(markers[self.active], **changes)
        self.arrange(markers=tuple(markers))

    def toggle_marker(self, name: str) -> None:
        while name == "delta" and len(self.look.markers) < 2:
            self.add_marker()
        if name == "delta" and self.active == 0:  # the first is the reference
            self._active = 1
        self.edit_marker(**{name: not (self.marker and getattr(self.marker, name))})

    def remove_marker(self) -> None:
        self.arrange(markers=tuple(marker for n, marker in enumerate(self.look.markers) if n != self.active))

    def search_peak(self) -> None:
        self._go_to(self._peaks(1), "There is no peak in view")

    def next_peak(self) -> None:
        """The strongest that is weaker than the marker's."""
        if not (self.marker and self.frame and self.frame.spectra):
            self.search_peak()
            return
        peaks, here = self._peaks(self.frame.settings.fft_size, _PEAK_EXCURSION), self.marker.frequency
        if under := [index for index, peak in enumerate(peaks) if abs(peak.frequency - here) <= self._bin_width]:
            weaker = peaks[under[0] + 1 :]
        else:
            level = reading(self.frame, self.look.measured, here)
            weaker = [peak for peak in peaks if level is None or peak.level < level]
        self._go_to(weaker, "There is no weaker peak in view")

    def follow_peaks(self) -> None:
        """Moves the markers that follow. It is no change by the user, so nobody is told."""
        if any(marker.follows for marker in self.look.markers) and (peaks := self._peaks(1)):
            moved = (replace(m, frequency=peaks[0].frequency) if m.follows else m for m in self.look.markers)
            self.look = replace(self.look, markers=tuple(moved))

    def toggle_marking(self) -> None:
        self.marking_band = not self.marking_band
        self.said.emit("Drag across the plot to mark a band" * self.marking_band)

    def mark_band(self, one: float, other: float) -> None:
        """Cut to the span. With no width, there is no band."""
        whole = self.view(Zoom())
        low, high = max(min(one, other), whole.low), min(max(one, other), whole.low + whole.span)
        self.arrange(band=(low, high) if low < high else None)

    @property
    def _bin_width(self) -> float:
        return bin_width(self._shown_settings)

    def _peaks(self, count: int, excursion: float = 0) -> list[measure.Peak]:
        if not (self.frame and self.frame.spectra):
            return []
        view = self.view()
        band = {"low": view.low, "high": view.low + view.span}
        return measure.peaks(self.frame, count, trace=self.look.measured, excursion=excursion, **band)

    def _go_to(self, peaks: list[measure.Peak], otherwise: str) -> None:
        if peaks:
            self.edit_marker(frequency=peaks[0].frequency, follows=False)
        else:
            self.said.emit(otherwise)


def _same_spectra(old: Frame, new: Frame) -> bool:
    same_levels = old.settings.level_offset == new.settings.level_offset
    return old._epoch is new._epoch and old.spectra == new.spectra and same_levels


def nearest_bin(frame: Frame, frequency: float) -> int | None:
    settings = frame.settings
    place = (frequency - settings.center_frequency) / settings.sample_rate * settings.fft_size
    index = math.floor(place + 0.5) + settings.fft_size // 2
    return index if 0 <= index < settings.fft_size else None


def reading(frame: Frame, trace: str, frequency: float) -> float | None:
    """A marker's dB: the true level of a peak that it sits on, or else its bin's. None outside the span."""
    if (index := nearest_bin(frame, frequency)) is None:
        return None
    reach = bin_width(frame.settings) / 2
    on_peak = measure.peaks(frame, 1, trace=trace, low=frequency - reach, high=frequency + reach)
    return on_peak[0].level if on_peak else float(getattr(frame, trace)[index])
