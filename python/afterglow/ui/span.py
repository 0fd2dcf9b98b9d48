"""The commands that choose the frequencies in view, and how finely they are analysed.

A zoom only magnifies the bins that there are. Where those are too few, these commands set the analysis's `band`,
and keep in `state.steps` what there was before. All frequencies are in Hz.
"""

import itertools
from dataclasses import replace

from ..analysis.choice import has_one_band, takes_samples
from ..core.conversion import decimation_for
from ..core.geometry import bin_width, bins_of
from ..core.quantities import hertz_text
from ..core.settings import FFT_SIZES, Settings, band_of, decimation
from . import markers
from .config import AnalysisStep, Zoom
from .state import DisplayState
from .ticks import round_steps

_TOO_FEW_BINS = 64  # in a span that is typed, which then becomes a band
_COARSE_BINS = 128  # in view; with fewer, a band is offered
_COARSE_SHARE = 0.25  # of a small FFT's bins, which stands in for that, so that the full span is never coarse
_CENTER_STEP = 0.07  # of the span, at least; the next round step is about a tenth
_ROUND_SLACK = 1.01  # a span within this factor of a round one counts as that one
_NO_SAMPLES = "there are no samples to analyse again"


def stream_edges(state: DisplayState) -> tuple[float, float]:
    """The lowest and the highest frequency that can be shown."""
    settings = state.settings
    if band_of(settings):
        center = settings.center_frequency
        span = settings.sample_rate
    else:
        center, span = bins_of(settings)
    if not takes_samples(settings):
        center -= bin_width(settings) / 2  # such a stream ends where its outermost bins do
    return center - span / 2, center + span / 2


def edges(state: DisplayState) -> tuple[float, float]:
    """The lowest and the highest frequency of the main pane, as a user would name them.

    An FFT's bins lie half a bin under the stream. A view that reaches their upper end is named by the stream's edges.
    """
    viewport = state.viewport()
    zoom = state.config.zoom
    is_at_end = zoom.start + zoom.width > 1 - 1e-12
    if is_at_end and takes_samples(state.settings) and not band_of(state.settings):
        half_bin = bin_width(state.shown_settings) * decimation(state.shown_settings) / 2
        return viewport.low + half_bin, viewport.high + half_bin
    return viewport.low, viewport.high


def is_coarse(state: DisplayState) -> bool:
    """Whether the pane that the keys act on shows so few bins that a band would tell more."""
    config = state.config
    if not state.frame or _why_no_band(state):
        return False
    if config.pane_shown and (config.pane_resolved or state.is_remote):
        return False
    settings = state.frame.settings
    span = state.viewport(config.pane_zoom if config.pane_shown else None).span
    return span < min(_COARSE_BINS, _COARSE_SHARE * settings.fft_size) * bin_width(settings)


def resolve(state: DisplayState) -> None:
    """Analyses what is in view with all the bins: in the zoom pane if that shows, and else in the main one."""
    reason = _why_no_band(state)
    if reason:
        raise ValueError(reason)
    low, high = _within_stream(state, *edges(state))
    if state.config.pane_shown:
        if state.is_remote:
            raise ValueError("a sensor's zoom pane only magnifies; close it, zoom in and press Return")
        state.set_config(pane_resolved=True)
    elif _gains_resolution(state.settings, high - low):
        _analyse(state, low, high, is_own_step=True)
    else:
        raise ValueError("zoom in further first; Return then analyses what is in view with all the bins")
    if state.frozen:  # the kept samples of that time can be analysed again
        start, stop = state.lookback.times
        state.lookback.show(max(start, state.update.waterfall.start), stop)


def go_back(state: DisplayState) -> None:
    """Undoes the last `resolve`. With none to undo, it gives up a band that was set in another way."""
    if state.config.pane_shown and state.config.pane_resolved:
        state.set_config(pane_resolved=False)
    elif state.steps:
        band, fft_size, zoom = state.steps.pop()
        _return_to(state, band, fft_size, zoom)
    elif band_of(state.settings):
        _return_to(state, None, state.settings.fft_size, Zoom())


def full_span(state: DisplayState) -> None:
    """Shows the whole span that there was before the display chose any band."""
    if state.steps:
        band, fft_size, _ = state.steps[0]
        state.steps.clear()
        _return_to(state, band, fft_size, Zoom())
    state.set_config(zoom=Zoom())


def show(state: DisplayState, low: float, high: float) -> None:
    """Shows those frequencies: by the zoom where the bins allow it, and otherwise by a band."""
    if not low < high:
        raise ValueError("the start must be under the stop, and the span above 0 Hz")
    low, high = _within_stream(state, low, high)
    settings = state.settings
    band = band_of(settings)
    has_few_bins = high - low < _TOO_FEW_BINS * bin_width(settings)
    needs_finer_bins = has_few_bins and _gains_resolution(settings, high - low)
    leaves_band = band and not band[0] <= low < high <= band[1]
    if (needs_finer_bins or leaves_band) and not _why_no_band(state):
        _analyse(state, low, high, is_own_step=False)
    else:
        zoom_to(state, low, high)


def center_on(state: DisplayState, frequency: float) -> None:
    """Moves the centre of the view. The span narrows if it must."""
    lowest, highest = stream_edges(state)
    if not lowest < frequency < highest:
        raise _outside(state)
    low, high = edges(state)
    reach = min((high - low) / 2, frequency - lowest, highest - frequency)
    show(state, frequency - reach, frequency + reach)


def set_center(state: DisplayState, frequency: float) -> None:
    """Moves the centre of the view. Where the view could not keep its span, a radio is tuned instead."""
    lowest, highest = stream_edges(state)
    low, high = edges(state)
    reach = (high - low) / 2
    radio = state.tuner
    fits = lowest <= frequency - reach and frequency + reach <= highest
    if fits or not radio or state.is_read_only() or radio.report().is_sweeping:
        center_on(state, frequency)
        return
    radio.tune("center_frequency", frequency)
    if band_of(state.settings):  # which has stayed behind
        full_span(state)
        go_back(state)
    elif state.config.zoom != Zoom():
        width = state.config.zoom.width
        state.set_config(zoom=Zoom((1 - width) / 2, width))


def step_center(state: DisplayState, direction: int) -> None:
    """Moves the centre up by a round step of about a tenth of the span if `direction` is 1, and down if it is -1."""
    low, high = edges(state)
    shift = direction * next(round_steps(_CENTER_STEP * (high - low)))
    if state.tuner or band_of(state.settings):
        set_center(state, (low + high) / 2 + shift)
    elif state.config.zoom == Zoom():
        raise ValueError("the whole span is in view; zoom in first")
    else:
        state.pan(shift / (high - low), "zoom")


def step_span(state: DisplayState, direction: int) -> None:
    """Goes to the next wider round span if `direction` is 1, and to the next narrower if it is -1."""
    low, high = edges(state)
    span = high - low
    if direction > 0:
        wanted = next(round_steps(span * _ROUND_SLACK))
    else:
        *_, wanted = itertools.takewhile(lambda step: step < span / _ROUND_SLACK, round_steps(span / 10))
    set_span(state, wanted)


def step_resolution(state: DisplayState, direction: int) -> None:
    """Doubles the resolution bandwidth if `direction` is 1, and halves it if it is -1."""
    if not _has_samples(state):
        raise ValueError(_NO_SAMPLES)
    settings = state.settings
    size = settings.fft_size // 2 if direction > 0 else settings.fft_size * 2
    if size > FFT_SIZES[-1]:
        raise ValueError("that is the largest FFT; zoom in and press Return for more resolution")
    state.configure(band=band_of(settings), fft_size=max(size, FFT_SIZES[0]))


def set_span(state: DisplayState, span: float) -> None:
    """Sets the span of the view. The centre moves if it must."""
    lowest, highest = stream_edges(state)
    center = sum(edges(state)) / 2
    low = max(lowest, min(center - span / 2, highest - span))
    show(state, low, low + span)


def set_resolution(state: DisplayState, bandwidth: float) -> None:
    """Sets the resolution bandwidth: by the FFT size where one will do, and else by a band in what is in view."""
    if not _has_samples(state):
        raise ValueError(_NO_SAMPLES)
    settings = state.settings
    low, high = _within_stream(state, *edges(state))
    wanted = _settings_for_resolution(settings, bandwidth, view=(low, high))
    is_new_band = band_of(wanted) != band_of(settings)
    if is_new_band and not state.steps:
        state.steps.append(_present_step(state))
    state.configure(band=band_of(wanted), fft_size=wanted.fft_size)
    if is_new_band:
        zoom_to(state, low, high)


def marker_to_center(state: DisplayState) -> None:
    """Moves the centre of the view to the selected marker."""
    center_on(state, markers.marker_or_peak(state).frequency)


def _settings_for_resolution(settings: Settings, bandwidth: float, view: tuple[float, float]) -> Settings:
    """Settings whose band and FFT size give that resolution bandwidth, with the same band if possible."""
    band = band_of(settings)
    wanted = replace(settings, band=band, resolution_bandwidth=bandwidth)
    if band_of(wanted) != band:  # too fine for the largest FFT
        return replace(wanted, band=view)
    if band and wanted.fft_size == FFT_SIZES[0]:  # perhaps too coarse for the smallest
        whole_stream = replace(wanted, band=None)
        if whole_stream.fft_size <= settings.fft_size:
            return whole_stream
    return wanted


def _has_samples(state: DisplayState) -> bool:
    return state.has_samples and takes_samples(state.settings)


def _why_no_band(state: DisplayState) -> str:
    """Why the display cannot choose a band. Empty if it can."""
    if not _has_samples(state):
        return _NO_SAMPLES
    if state.is_read_only():
        return "this sensor's viewers may only look, so they cannot change its resolution"
    if not has_one_band(state.settings):
        return "a sweep has no band; raise the FFT size for more resolution"
    return ""


def _gains_resolution(settings: Settings, span: float) -> bool:
    """Whether a band of that span would have finer bins than there are now."""
    return decimation_for(span, settings.sample_rate) > decimation(settings)


def _present_step(state: DisplayState) -> AnalysisStep:
    return AnalysisStep(band_of(state.settings), state.settings.fft_size, state.config.zoom)


def _analyse(state: DisplayState, low: float, high: float, is_own_step: bool) -> None:
    """Makes those frequencies the band. Of changes that are not their own step, only the first can be gone back to."""
    before = _present_step(state)
    is_too_wide = decimation_for(high - low, state.settings.sample_rate) == 1
    state.configure(band=None if is_too_wide else (low, high), fft_size=before.fft_size)
    if is_own_step or not state.steps:
        state.steps.append(before)
    zoom_to(state, low, high)


def _return_to(state: DisplayState, band: tuple[float, float] | None, fft_size: int, zoom: Zoom) -> None:
    lowest, highest = stream_edges(state)
    if band and (band[0] < lowest or band[1] > highest):  # the stream has been retuned since
        band = None
    state.configure(band=band, fft_size=fft_size)
    state.set_config(zoom=zoom)


def zoom_to(state: DisplayState, low: float, high: float) -> None:
    """Magnifies those frequencies, and leaves the analysis as it is."""
    whole = state.viewport(Zoom())
    state.set_config(zoom=Zoom.between(whole.across(low), whole.across(high)))


def _within_stream(state: DisplayState, low: float, high: float) -> tuple[float, float]:
    """Cuts a range of frequencies to the stream's, and refuses one that lies wholly outside."""
    lowest, highest = stream_edges(state)
    if high <= lowest or low >= highest:
        raise _outside(state)
    return max(low, lowest), min(high, highest)


def _outside(state: DisplayState) -> ValueError:
    lowest, highest = stream_edges(state)
    return ValueError(f"that lies outside the stream, which holds {hertz_text(lowest)} to {hertz_text(highest)}")
