"""The state behind the display. Most commands that change it have modules of their own."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..core.checks import sentence
from ..core.commands import Clear, Configure, ZoomBand
from ..core.geometry import DIVISIONS, bin_width
from ..core.settings import Settings, band_of
from ..core.update import Density, Update
from ..frame import Frame, is_mirrored
from .config import AnalysisStep, DisplayConfig, Marker, Zoom, scale_of
from .emission_state import EmissionState
from .link import DisplayLink
from .listening import Listening
from .lookback import LookBack
from .qt import QObject, Signal
from .record_state import RecordState
from .results import Results
from .theme import DARK
from .ticks import Tick, age_ticks, time_ticks, utc_ticks
from .trigger_state import TriggerState
from .viewport import Viewport

_UPPER_HALF = Zoom(0.5, 0.5)
_MIDDLE_OF_UPPER_HALF = Zoom(0.7, 0.1)


class Click(NamedTuple):
    """Where the last right click on a plot was, for the actions of its menu."""

    frequency: float  # Hz
    is_on_box: bool = False  # whether it hit the waterfall's box, or a signal, which then became that box


class Levels(NamedTuple):
    """How levels are drawn."""

    scale: dict[str, float] | None  # by keyword
    contrast: tuple[float, float]


@dataclass
class Fitted:
    """What `fitting.py` has last done. A scale or a contrast that differs from its `levels` is the user's."""

    levels: Levels
    has_begun: bool = False  # whether it has seen a frame
    band: tuple[float, float] | None = None  # of the last frame that it has seen
    without_band: Levels | None = None  # to go back to


class DisplayState(QObject):
    """What a widget shows and how: the results, the view's configuration, and the state of its tools."""

    changed = Signal()  # by the user
    notified = Signal(str)  # a passing message

    def __init__(self, link: DisplayLink) -> None:
        super().__init__()
        self._control = link.control
        self.config = link.config
        self.title = link.title
        self.inputs = link.inputs
        self.theme = DARK
        self._live = [Results(Update(self.settings)) for _ in link.inputs]
        self._past = Results(Update(self.settings))
        self._zoomed = Results(Update(self.settings))
        self._zoom_band = ZoomBand(None)
        self.has_samples = link.traits.has_samples
        self.can_sum_bins = link.traits.can_sum_bins
        self.is_remote = link.traits.is_remote
        self.is_read_only = link.traits.is_read_only
        self.steps: list[AnalysisStep] = []  # to go back to
        self.fitted = Fitted(Levels(scale_of(self.settings) if link.fits_scale else None, DisplayConfig.contrast))
        self.frozen = False
        self.counts_from_start = link.traits.counts_from_start
        self.marking_band = False  # whether the next drag does
        self.pointer: float | None = None  # Hz under the mouse
        self.click = Click(0.0)
        self.selected = 0
        self.tab = ""  # the name of the panel's tab that is on show; empty while the panel is closed
        self.tuner = link.tuner
        self.opener = link.opener
        self.labeller = link.labeller
        self.triggering = TriggerState(link.control, link.single_shot)
        self.triggering.changed.connect(self.changed)
        self.triggering.notified.connect(self.notified)
        self.lookback = LookBack(link.control, link.inputs[self.input].past, link.traits)
        self.lookback.changed.connect(self._on_lookback)
        self.lookback.notified.connect(self.notified)
        self.emissions = EmissionState(link.control, self.lookback)
        self.emissions.changed.connect(self.changed)
        self.listening = Listening(link.control, self.lookback, link.player)
        self.listening.changed.connect(self.changed)
        self.listening.notified.connect(self.notified)
        self.recording = RecordState(link.control, link.record_report)
        self.recording.changed.connect(self.changed)
        self.recording.notified.connect(self.notified)

    @property
    def settings(self) -> Settings:
        """The latest settings. Those of `update` may be older."""
        return self._control.settings

    @property
    def shown_settings(self) -> Settings:
        return self.update.settings if self.frame else self.settings

    @property
    def input(self) -> int:
        """The input whose density and waterfall show."""
        return self.config.input if self.config.input < len(self.inputs) else 0

    @property
    def can_rewind(self) -> bool:
        """Whether the keyword `rewind` says which samples there are. A file has them all, or none."""
        return self.lookback.has_now and self.has_samples and not self.settings.spectrum_rate

    def results(self, zoom_field: str = "zoom") -> Results:
        """What that pane shows."""
        is_zoom_pane = zoom_field != "zoom"
        if is_zoom_pane and self._zoomed.frame and band_of(self._zoomed.update.settings) == self._zoom_band.band:
            return self._zoomed
        return self._past if self.lookback.stretch else self._live[self.input]

    @property
    def update(self) -> Update:
        return self.results().update

    @property
    def frame(self) -> Frame | None:
        return self.results().frame

    @property
    def density(self) -> Density | None:
        return self.results().density

    def other_inputs(self) -> dict[int, Frame]:
        """The frames of the inputs that are drawn beside the chosen one, which is not while looking back."""
        frames = {n: each.frame for n, each in enumerate(self._live) if n != self.input and not self.lookback.stretch}
        return {n: self.as_measured(frame) for n, frame in frames.items() if frame and frame.spectra}

    def set_update(self, update: Update, input: int = 0) -> None:
        """Takes the stream's newest update. It shows unless the display is looking back."""
        has_new_frame = self._live[input].show(update)
        if input != self.input:
            return
        self.lookback.live = update
        if has_new_frame:
            self._show_zoomed()
            if self._open_on_upper_half():
                self.changed.emit()

    def _open_on_upper_half(self) -> bool:
        """Zooms once to the half that real samples mirror, unless a view or a band was chosen. Returns whether."""
        config = self.config
        if config.is_zoom_chosen or config.zoom != Zoom() or self.settings.band:
            return False
        if not (self.frame and is_mirrored(self.frame)):
            return False
        pane_zoom = _MIDDLE_OF_UPPER_HALF if config.pane_zoom == DisplayConfig.pane_zoom else config.pane_zoom
        self.config = replace(config, zoom=_UPPER_HALF, pane_zoom=pane_zoom, is_zoom_chosen=True)
        return True

    def choose_input(self, number: int) -> None:
        self.config = replace(self.config, input=number % len(self.inputs))
        self.lookback.change_past(self.inputs[self.input].past, self._live[self.input].update)

    @property
    def zoom_band(self) -> tuple[float, float] | None:
        """The zoom pane's band, if it has its own resolution."""
        return self._zoom_band.band

    def follow_zoom_pane(self) -> None:
        """Asks for an analysis of the zoom pane's band, if the pane has its own resolution."""
        band = None
        if self.config.pane_shown and self.config.pane_resolved:
            pane = self.viewport(self.config.pane_zoom)
            center = self.shown_settings.center_frequency
            reach = self.shown_settings.sample_rate / 2
            band = max(pane.low, center - reach), min(pane.high, center + reach)
        command = ZoomBand(band, self.input)
        if command != self._zoom_band:
            self._zoom_band = command
            with suppress(ValueError):  # too narrow, so the pane magnifies
                self._control.apply(command)
                self.lookback.set_zoom_band(band)

    def _show_zoomed(self) -> None:
        lookback = self.lookback
        past = lookback.zoom_stretch.update if lookback.zoom_stretch else None
        update = (past if lookback.stretch else lookback.live.reports.get("zoom")) or Update(self.settings)
        if update is not self._zoomed.update:
            self._zoomed.show(update)

    def _on_lookback(self) -> None:
        lookback = self.lookback
        if lookback.stretch and lookback.stretch.update is not self._past.update:
            self._past.show(lookback.stretch.update)
        elif self._past.frame and not lookback.stretch:
            self._past = Results(Update(self.settings))
        self._show_zoomed()
        self._open_on_upper_half()
        if not (lookback.view or self.frozen):
            lookback.hold_samples(None)
        self.changed.emit()

    def complain(self, error: Exception) -> None:
        self.notified.emit(sentence(error))

    def time_ticks(self, span: float, count: int, zoom_field: str = "zoom") -> list[Tick]:
        """At most `count` ticks for a time axis. Their values are ages."""
        end = self.results(zoom_field).update.waterfall.end
        origin = self.utc_origin if self.lookback.shows_clock else None
        if origin is not None:
            return utc_ticks(origin, end, span, count)
        return time_ticks(end, span, count) if self.shows_times else age_ticks(span, count)

    @property
    def shows_times(self) -> bool:
        """Whether time axes move with the picture, or else show ages."""
        return bool(self.counts_from_start or self.lookback.stretch or self.lookback.shows_clock)

    @property
    def utc_origin(self) -> float | None:
        """The Unix time at signal time 0: by the source's clock, or else by this computer's."""
        past = self.lookback.past
        origin = self.update.utc_origin
        return past.utc_origin(self.update.waterfall.end) if past and origin is None else origin

    @property
    def traces(self) -> tuple[str, ...]:
        """The traces to draw. Nothing fades in a stretch of the past, and its rows give no min hold."""
        if self.shows_difference:
            return (self.config.measured,)
        stretch = self.lookback.stretch
        if not stretch:
            return self.config.traces
        names = map(self.trace_shown_for, self.config.traces)
        return tuple(name for name in names if stretch.is_exact or name != "min_hold")

    def trace_shown_for(self, name: str) -> str:
        """The trace that stands for the named one. In the past, those that fade are the average and the max hold."""
        return {"live": "average", "peak": "max_hold"}.get(name, name) if self.lookback.stretch else name

    def viewport(self, zoom: Zoom | None = None) -> Viewport:
        return Viewport.of(self.shown_settings, self.settings, self.config, zoom or self.config.zoom, self.theme)

    def spectrum_viewport(self, zoom: Zoom | None = None) -> Viewport:
        if not self.shows_difference:
            return self.viewport(zoom)
        top, step = self.config.difference_scale
        return replace(self.viewport(zoom), top=top, bottom=top - DIVISIONS * step, is_difference=True)

    def set_config(self, **changes: Any) -> None:
        if "zoom" in changes:
            changes["is_zoom_chosen"] = True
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
        """Follows the stream again. In a file, goes to its end."""
        if self.lookback.has_now:
            self.frozen = False
            self.lookback.follow()
        elif self.lookback.past:
            start, stop = self.lookback.times
            _, end = self.lookback.past.extent()
            self.lookback.show(end - (stop - start), end)

    def toggle_clock(self) -> None:
        if self.utc_origin is None and not self.lookback.shows_clock:
            self.notified.emit("The time of day is not known")
        else:
            self.lookback.set(shows_clock=not self.lookback.shows_clock)

    def show_tab(self, name: str) -> None:
        """Shows a tab of the panel. An empty name closes the panel."""
        self.tab = name
        self.changed.emit()

    def toggle_tab(self, name: str) -> None:
        self.show_tab("" if self.tab == name else name)

    def toggle_panel(self) -> None:
        """Closes the panel, or opens it on its first tab."""
        self.show_tab("" if self.tab else "markers")

    def toggle_trace(self, name: str) -> None:
        self.set_config(traces=tuple(sorted(set(self.config.traces) ^ {name})))

    # The reference.

    @property
    def shows_difference(self) -> bool:
        return bool(self.config.reference) and self.config.reference_mode == "difference"

    def as_measured(self, frame: Frame) -> Frame:
        """The frame to read levels from. While the difference shows, that takes the measured trace's place."""
        reference = self.config.reference
        if not (self.shows_difference and reference):
            return frame
        levels = getattr(frame, self.config.measured) - reference.at(frame.frequencies)
        return replace(frame, **{self.config.measured: levels})

    # The scale.

    @property
    def scale(self) -> dict[str, float]:
        """The spectrum's scale, by keyword. A difference has one of its own."""
        scale = scale_of(self.settings)
        return dict(zip(scale, self.config.difference_scale, strict=True)) if self.shows_difference else scale

    def set_scale(self, **changes: float) -> None:
        if self.shows_difference:
            self.set_config(difference_scale=tuple((self.scale | changes).values()))
        else:
            self.configure(**changes)

    # Zoom. `field` is that of the config; None stands for the zoom pane's if it shows.

    def _zoom_field(self, field: str | None) -> str:
        return field or ("pane_zoom" if self.config.pane_shown else "zoom")

    def scale_zoom(self, factor: float, anchor: float = 0.5, field: str | None = None) -> None:
        field = self._zoom_field(field)
        is_resolved = field == "pane_zoom" and self.config.pane_resolved
        bins = math.inf if is_resolved else self.viewport(Zoom()).span / bin_width(self.settings)
        self.set_config(**{field: getattr(self.config, field).scaled(factor, anchor, round(bins, 3))})

    def pan(self, pictures: float, field: str | None = None) -> None:
        field = self._zoom_field(field)
        self.set_config(**{field: getattr(self.config, field).panned(pictures)})

    def move_split(self, share: float) -> None:
        self.set_config(split=min(max(0.1, self.config.split + share), 0.9))

    # Markers and the band.

    @property
    def active(self) -> int:
        """The marker that commands apply to, or -1."""
        return min(self.selected, len(self.config.markers) - 1)

    @property
    def marker(self) -> Marker | None:
        return self.config.markers[self.active] if self.config.markers else None

    def frame_at(self, frequency: float) -> Frame | None:
        """The frame that a marker there reads: the zoom pane's, if that has its own."""
        band = self._zoom_band.band
        finer = self.results("pane_zoom").frame
        frame = finer if band and band[0] <= frequency <= band[1] and finer and finer.spectra else self.frame
        return self.as_measured(frame) if frame else None

    def select(self, index: int) -> None:
        self.selected = index % max(1, len(self.config.markers))
        self.changed.emit()
