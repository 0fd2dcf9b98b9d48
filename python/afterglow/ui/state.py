"""The state behind the display, and everything that a user can do to it."""

import math
from dataclasses import replace
from typing import Any

from .. import measure
from ..core.commands import Clear, Configure
from ..core.settings import LIMITS, Settings, bin_width
from ..core.update import Density, Update
from ..frame import Frame, frame_of
from .bursts import band_series
from .config import MAX_MARKERS, Marker, Zoom, scale_of
from .emission_state import EmissionState
from .link import DisplayLink
from .lookback import LookBack
from .qt import QObject, Signal
from .ticks import Tick, age_ticks, time_ticks, utc_ticks
from .trigger_state import TriggerState
from .viewport import Viewport, automatic_contrast, automatic_scale

_PEAK_EXCURSION = 6.0  # dB; less is a ripple on another peak
_MIN_CONTRAST = 0.1  # of the scale
_DIVISION_STEPS = (1.0, 2.0, 5.0, 10.0, 20.0)  # dB, as in gr-fosphor


class DisplayState(QObject):
    changed = Signal()  # by the user
    notified = Signal(str)  # a passing message

    def __init__(self, link: DisplayLink) -> None:
        super().__init__()
        self._control, self.config, self.title = link.control, link.config, link.title
        self.update = Update(self.settings)
        self.frame: Frame | None = None  # of that update
        self.density: Density | None = None  # the one on show
        self.frozen = False
        self.counts_from_start = False  # whether time axes show a recording's own time, and not age
        self.marking_band = False  # whether the next drag does
        self.pointer: float | None = None  # Hz under the mouse
        self._active = 0
        self.triggering = TriggerState(link.control, link.single_shot)
        self.triggering.changed.connect(self.changed)
        self.triggering.notified.connect(self.notified)
        self.lookback = LookBack(link.control, link.past)
        self.lookback.changed.connect(self._on_lookback)
        self.lookback.notified.connect(self.notified)
        self.emissions = EmissionState(link.control, self.lookback)
        self.emissions.changed.connect(self.changed)
        self._fitted: object = None  # the scale and the view, while the scale follows a file that is being analysed

    @property
    def settings(self) -> Settings:
        """The latest. Those of `update` may be older."""
        return self._control.settings

    @property
    def _shown_settings(self) -> Settings:
        return self.update.settings if self.frame else self.settings

    def set_update(self, update: Update) -> None:
        """The stream's newest. It shows unless the display is looking back."""
        self.lookback.live = update
        if not self.lookback.stretch:
            self._show(update)

    def _on_lookback(self) -> None:
        lookback = self.lookback
        if (update := lookback.stretch.update if lookback.stretch else lookback.live) is not self.update:
            self._show(update)
            self._keep_fitted()
        if not (lookback.view or self.frozen):
            lookback.hold_samples(None)
        self.changed.emit()

    def _show(self, update: Update) -> None:
        """A change of scale restarts the density. The old one stays until there are new spectra, which may be never."""
        if not _same_spectra(self.update, update):
            self.density = update.density
        self.update, self.frame = update, frame_of(update) if update.traces else None

    def time_ticks(self, span: float, count: int) -> list[Tick]:
        """At most `count`. Their values are ages."""
        end = self.update.waterfall.end
        if self.lookback.shows_clock and (origin := self.utc_origin) is not None:
            return utc_ticks(origin, end, span, count)
        return time_ticks(end, span, count) if self.shows_times else age_ticks(span, count)

    @property
    def shows_times(self) -> bool:
        """Whether time axes move with the picture, or else show ages."""
        return bool(self.counts_from_start or self.lookback.stretch or self.lookback.shows_clock)

    @property
    def utc_origin(self) -> float | None:
        """The Unix time at signal time 0: by the source's clock, or else by this computer's."""
        past, origin = self.lookback.past, self.update.utc_origin
        return past.utc_origin(self.update.waterfall.end) if past and origin is None else origin

    @property
    def traces(self) -> tuple[str, ...]:
        """Those to draw. Nothing fades in a stretch of the past, and its rows give no min hold."""
        if not (stretch := self.lookback.stretch):
            return self.config.traces
        names = ({"live": "average", "peak": "max_hold"}.get(name, name) for name in self.config.traces)
        return tuple(name for name in names if stretch.is_exact or name != "min_hold")

    def viewport(self, zoom: Zoom | None = None) -> Viewport:
        return Viewport.of(self._shown_settings, self.settings, self.config, zoom or self.config.zoom)

    def set_config(self, **changes: Any) -> None:
        self.config = replace(self.config, **changes)
        self.changed.emit()

    def configure(self, **settings: Any) -> None:
        self._control.apply(Configure(settings))
        self.changed.emit()

    def clear(self) -> None:
        self._control.apply(Clear())

    def toggle_freeze(self) -> None:
        self.frozen = not self.frozen
        if self.frozen:
            self.lookback.hold_samples(self.lookback.times[0])
        elif not self.lookback.view:
            self.lookback.follow()
        self.changed.emit()

    def go_to_now(self) -> None:
        """In a file, to its end."""
        if self.lookback.has_now:
            self.frozen = False
            self.lookback.follow()
        elif past := self.lookback.past:
            (start, stop), end = self.lookback.times, past.extent()[1]
            self.lookback.show(end - (stop - start), end)

    def toggle_clock(self) -> None:
        if self.utc_origin is None and not self.lookback.shows_clock:
            self.notified.emit("The time of day is not known")
        else:
            self.lookback.set(shows_clock=not self.lookback.shows_clock)

    def remove_marks(self) -> None:
        self.lookback.mark_box(None)
        self.set_config(markers=(), band=None)

    def toggle_trace(self, name: str) -> None:
        self.set_config(traces=tuple(sorted(set(self.config.traces) ^ {name})))

    # The scale and the colours.

    def _set_scale(self, reference_level: float, db_per_div: float) -> None:
        minimum, maximum, _ = LIMITS["reference_level"]
        self.configure(reference_level=min(max(minimum, reference_level), maximum), db_per_div=db_per_div)

    def step_reference(self, divisions: int) -> None:
        settings = self.settings
        self._set_scale(settings.reference_level + divisions * settings.db_per_div, settings.db_per_div)

    def step_division(self, direction: int) -> None:
        step = self.settings.db_per_div
        further = [other for other in _DIVISION_STEPS[::direction] if (other - step) * direction > 0]
        self.configure(db_per_div=further[0] if further else step)

    def fit_scale(self) -> None:
        if self.frame and self.frame.spectra:
            band = self.config.band if self.config.zero_span else None  # whose power is more than any one bin's
            rows = [band_series(group, *band)[2] for group in self.update.waterfall.groups] if band else []
            highest = max((each.max() for each in rows if len(each)), default=-math.inf)
            self._set_scale(*automatic_scale(self.frame, highest + self.frame.settings.level_offset))

    def keep_fitted(self) -> None:
        """Fits scale and colours to a file's overview as it fills, until the user changes the scale or the view."""
        self._fitted = scale_of(self.settings), self.lookback.view

    def _keep_fitted(self) -> None:
        stretch, scale = self.lookback.stretch, scale_of(self.settings)
        if not (stretch and self._fitted == (scale, self.lookback.view)):
            self._fitted = None
        elif self.frame and self.frame.spectra:
            self.fit_scale()
            fitted = replace(self.frame, settings=replace(self.frame.settings, **scale_of(self.settings)))
            self.config = replace(self.config, contrast=automatic_contrast(fitted))
            self._fitted = None if stretch.is_complete else (scale_of(self.settings), self.lookback.view)

    def step_contrast(self, darkest: float, brightest: float) -> None:
        """Moves the two ends of the waterfall's colours by these shares of the scale."""
        low, high = self.config.contrast
        low, high = round(max(0.0, low + darkest), 3), round(min(1.0, high + brightest), 3)
        if high - low >= _MIN_CONTRAST - 1e-9:
            self.set_config(contrast=(low, high))

    # Zoom. `field` is that of the config; None stands for the zoom pane's if it shows.

    def _zoom_field(self, field: str | None) -> str:
        return field or ("pane_zoom" if self.config.pane_shown else "zoom")

    def scale_zoom(self, factor: float, anchor: float = 0.5, field: str | None = None) -> None:
        field = self._zoom_field(field)
        self.set_config(**{field: getattr(self.config, field).scaled(factor, anchor, self.settings.fft_size)})

    def pan(self, pictures: float, field: str | None = None) -> None:
        field = self._zoom_field(field)
        self.set_config(**{field: getattr(self.config, field).panned(pictures)})

    def move_split(self, share: float) -> None:
        self.set_config(split=min(max(0.1, self.config.split + share), 0.9))

    # Markers and the band.

    @property
    def active(self) -> int:
        """The marker that commands apply to, or -1."""
        return min(self._active, len(self.config.markers) - 1)

    @property
    def marker(self) -> Marker | None:
        return self.config.markers[self.active] if self.config.markers else None

    def select(self, index: int) -> None:
        self._active = index % max(1, len(self.config.markers))
        self.changed.emit()

    def add_marker(self, frequency: float | None = None) -> None:
        """At `frequency`, or else on the strongest peak that has none yet."""
        if len(self.config.markers) == MAX_MARKERS:
            self.notified.emit(f"There are {MAX_MARKERS} markers already")
            return
        if frequency is None:
            viewport, near = self.viewport(), bin_width(self._shown_settings)
            peaks = (peak.frequency for peak in self._peaks(MAX_MARKERS, _PEAK_EXCURSION))
            free = (f for f in peaks if all(abs(f - marker.frequency) > near for marker in self.config.markers))
            frequency = next(free, viewport.low + viewport.span / 2)
        self._active = len(self.config.markers)
        self.set_config(markers=(*self.config.markers, Marker(frequency)))

    def edit_marker(self, **changes: Any) -> None:
        if not self.config.markers:
            self.add_marker()
        markers = list(self.config.markers)
        markers[self.active] = replace(markers[self.active], **changes)
        self.set_config(markers=tuple(markers))

    def toggle_marker(self, name: str) -> None:
        while name == "delta" and len(self.config.markers) < 2:
            self.add_marker()
        if name == "delta" and self.active == 0:  # the first is the reference
            self._active = 1
        self.edit_marker(**{name: not (self.marker and getattr(self.marker, name))})

    def remove_marker(self) -> None:
        self.set_config(markers=tuple(marker for n, marker in enumerate(self.config.markers) if n != self.active))

    def search_peak(self) -> None:
        self._go_to(self._peaks(1), "There is no peak in view")

    def next_peak(self) -> None:
        """The strongest that is weaker than the marker's."""
        if not (self.marker and self.frame and self.frame.spectra):
            self.search_peak()
            return
        peaks, here = self._peaks(self.frame.settings.fft_size, _PEAK_EXCURSION), self.marker.frequency
        near = bin_width(self.frame.settings)
        if under := [index for index, peak in enumerate(peaks) if abs(peak.frequency - here) <= near]:
            weaker = peaks[under[0] + 1 :]
        else:
            level = reading(self.frame, self.config.measured, here)
            weaker = [peak for peak in peaks if level is None or peak.level < level]
        self._go_to(weaker, "There is no weaker peak in view")

    def follow_peaks(self) -> None:
        """Moves the markers that follow. It is no change by the user, so nobody is told."""
        if any(marker.follows for marker in self.config.markers) and (peaks := self._peaks(1)):
            moved = (replace(m, frequency=peaks[0].frequency) if m.follows else m for m in self.config.markers)
            self.config = replace(self.config, markers=tuple(moved))

    def toggle_marking(self) -> None:
        self.marking_band = not self.marking_band
        self.notified.emit("Drag across the plot to mark a band" * self.marking_band)

    def mark_band(self, one: float, other: float) -> None:
        """Cut to the span. With no width, there is no band."""
        whole = self.viewport(Zoom())
        low, high = max(min(one, other), whole.low), min(max(one, other), whole.high)
        self.set_config(band=(low, high) if low < high else None)

    def _peaks(self, count: int, excursion: float = 0) -> list[measure.Peak]:
        if not (self.frame and self.frame.spectra):
            return []
        viewport = self.viewport()
        band = {"low": viewport.low, "high": viewport.high}
        return measure.peaks(self.frame, count, trace=self.config.measured, excursion=excursion, **band)

    def _go_to(self, peaks: list[measure.Peak], otherwise: str) -> None:
        if peaks:
            self.edit_marker(frequency=peaks[0].frequency, follows=False)
        else:
            self.notified.emit(otherwise)


def _same_spectra(old: Update, new: Update) -> bool:
    if not (old.traces and new.traces and old.settings.level_offset == new.settings.level_offset):
        return False
    return (old.traces.epoch, old.traces.spectra) == (new.traces.epoch, new.traces.spectra)


def nearest_bin(settings: Settings, frequency: float) -> int | None:
    place = (frequency - settings.center_frequency) / settings.sample_rate * settings.fft_size
    index = math.floor(place + 0.5) + settings.fft_size // 2
    return index if 0 <= index < settings.fft_size else None


def reading(frame: Frame, trace: str, frequency: float) -> float | None:
    """A marker's dB: the true level of a peak that it sits on, or else its bin's. None outside the span."""
    if (index := nearest_bin(frame.settings, frequency)) is None:
        return None
    reach = bin_width(frame.settings) / 2
    on_peak = measure.peaks(frame, 1, trace=trace, low=frequency - reach, high=frequency + reach)
    level = on_peak[0].level if on_peak else float(getattr(frame, trace)[index])
    return None if math.isnan(level) else level
