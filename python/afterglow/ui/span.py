"""Which frequencies are in view, and how finely they are analysed: the commands that zoom with real resolution."""

from dataclasses import replace

from ..core.conversion import decimation_for
from ..core.quantities import hertz_text
from ..core.settings import FFT_SIZES, band_of, bin_width, bins_of, decimation
from . import markers
from .config import Zoom
from .state import DisplayState

_FEW_BINS = 64  # in view; with fewer, a band is offered, or taken for a span that is typed


def stream_edges(state: DisplayState) -> tuple[float, float]:
    settings = state.settings
    center, rate = (settings.center_frequency, settings.sample_rate) if band_of(settings) else bins_of(settings)
    center -= bin_width(settings) / 2 * bool(settings.spectrum_rate)
    return center - rate / 2, center + rate / 2


def edges(state: DisplayState) -> tuple[float, float]:
    """Hz, of the main pane. The bins end half a bin short of the stream, which a view that reaches there makes up."""
    viewport, zoom = state.viewport(), state.config.zoom
    is_at_end = zoom.start + zoom.width > 1 - 1e-12 and not (band_of(state.settings) or state.settings.spectrum_rate)
    shift = bin_width(state.shown_settings) * decimation(state.shown_settings) / 2 * is_at_end
    return viewport.low + shift, viewport.high + shift


def is_coarse(state: DisplayState) -> bool:
    """Whether the pane that the keys act on shows so few bins that a band would tell more."""
    config = state.config
    if not state.frame or _why_no_band(state) or (config.pane_shown and (config.pane_resolved or state.is_remote)):
        return False
    span = state.viewport(config.pane_zoom if config.pane_shown else None).span
    return span < min(_FEW_BINS * 2, state.frame.settings.fft_size / 4) * bin_width(state.frame.settings)


def resolve(state: DisplayState) -> None:
    """Analyses what is in view with all the bins."""
    if reason := _why_no_band(state):
        raise ValueError(reason)
    low, high = _within_stream(state, *edges(state))
    if state.config.pane_shown and state.is_remote:
        raise ValueError("a sensor's zoom pane only magnifies; close it, zoom in and press Return")
    if state.config.pane_shown:
        state.set_config(pane_resolved=True)
    elif decimation_for(high - low, state.settings.sample_rate) > decimation(state.settings):
        _analyse(state, low, high, is_step=True)
    else:
        raise ValueError("zoom in further first; Return then analyses what is in view with all the bins")
    if state.frozen:  # the kept samples of that time can be analysed again
        start, stop = state.lookback.times
        state.lookback.show(max(start, state.update.waterfall.start), stop)


def go_back(state: DisplayState) -> None:
    if state.config.pane_shown and state.config.pane_resolved:
        state.set_config(pane_resolved=False)
    elif state.steps or band_of(state.settings):
        _return_to(state, *(state.steps.pop() if state.steps else (None, state.settings.fft_size, Zoom())))


def full_span(state: DisplayState) -> None:
    """That before the display chose any band."""
    if state.steps:
        band, size, _ = state.steps[0]
        state.steps.clear()
        _return_to(state, band, size, Zoom())
    state.set_config(zoom=Zoom())


def show(state: DisplayState, low: float, high: float) -> None:
    """By the zoom where the bins allow it, and otherwise by a band."""
    if not low < high:
        raise ValueError("the start must be under the stop, and the span above 0 Hz")
    low, high = _within_stream(state, low, high)
    band, is_narrow = band_of(state.settings), high - low < _FEW_BINS * bin_width(state.settings)
    gains = decimation_for(high - low, state.settings.sample_rate) > decimation(state.settings)
    if not _why_no_band(state) and ((is_narrow and gains) or (band and not band[0] <= low < high <= band[1])):
        _analyse(state, low, high)
    else:
        _zoom_to(state, low, high)


def center_on(state: DisplayState, frequency: float) -> None:
    """The span narrows if it must."""
    (first, last), (low, high) = stream_edges(state), edges(state)
    if not first < frequency < last:
        raise _outside(state)
    reach = min((high - low) / 2, frequency - first, last - frequency)
    show(state, frequency - reach, frequency + reach)


def set_span(state: DisplayState, span: float) -> None:
    """The centre moves if it must."""
    first, last = stream_edges(state)
    low = max(first, min(sum(edges(state)) / 2 - span / 2, last - span))
    show(state, low, low + span)


def set_resolution(state: DisplayState, bandwidth: float) -> None:
    """By the size where one will do. Otherwise what is in view becomes the band, or as much of it as can."""
    if not state.has_samples or state.settings.spectrum_rate:
        raise ValueError(_why_no_band(state))
    settings, view = state.settings, _within_stream(state, *edges(state))
    band = band_of(settings)
    wanted = replace(settings, band=band, resolution_bandwidth=bandwidth)
    if band_of(wanted) != band:
        wanted = replace(wanted, band=view)
    elif band and wanted.fft_size == FFT_SIZES[0]:  # so coarse that it may need a wider band
        wanted = replace(wanted, band=None) if replace(wanted, band=None).fft_size <= settings.fft_size else wanted
    if (found := band_of(wanted)) != band and not state.steps:
        state.steps.append((band, settings.fft_size, state.config.zoom))
    state.configure(band=found, fft_size=wanted.fft_size)
    if found != band:
        _zoom_to(state, *view)


def marker_to_center(state: DisplayState) -> None:
    center_on(state, markers.marker_or_peak(state).frequency)


def _why_no_band(state: DisplayState) -> str:
    if not state.has_samples or state.settings.spectrum_rate:
        return "there are no samples to analyse again"
    if state.is_read_only():
        return "this sensor's viewers may only look, so they cannot change its resolution"
    return "a sweep has no band; raise the FFT size for more resolution" if state.settings.sweep else ""


def _analyse(state: DisplayState, low: float, high: float, is_step: bool = False) -> None:
    before = band_of(state.settings), state.settings.fft_size, state.config.zoom
    is_wide = decimation_for(high - low, state.settings.sample_rate) == 1
    state.configure(band=None if is_wide else (low, high), fft_size=state.settings.fft_size)
    state.steps += [before] * (is_step or not state.steps)
    _zoom_to(state, low, high)


def _return_to(state: DisplayState, band: tuple[float, float] | None, size: int, zoom: Zoom) -> None:
    first, last = stream_edges(state)
    state.configure(band=band if band and first <= band[0] and band[1] <= last else None, fft_size=size)
    state.set_config(zoom=zoom)


def _zoom_to(state: DisplayState, low: float, high: float) -> None:
    whole = state.viewport(Zoom())
    state.set_config(zoom=Zoom.between(whole.across(low), whole.across(high)))


def _within_stream(state: DisplayState, low: float, high: float) -> tuple[float, float]:
    first, last = stream_edges(state)
    if high <= first or low >= last:
        raise _outside(state)
    return max(low, first), min(high, last)


def _outside(state: DisplayState) -> ValueError:
    held = " to ".join(map(hertz_text, stream_edges(state)))
    return ValueError(f"that lies outside the stream, which holds {held}")
