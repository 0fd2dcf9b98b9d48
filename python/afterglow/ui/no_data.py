"""Why a place on the waterfall is grey."""

from ..core.geometry import spectrum_samples, stream_rate
from ..core.settings import Settings, band_of
from ..core.waterfall import Waterfall
from .state import DisplayState


def why_no_data(state: DisplayState, waterfall: Waterfall, time: float, frequency: float) -> str:
    """Why a point of the waterfall has no data, for the cursor. `time` is in seconds, and `frequency` in Hz."""
    past = state.lookback.past
    first, last = past.extent() if past else (0.0, 0.0)
    is_in_the_past = state.lookback.stretch is not None
    if not (waterfall.groups or is_in_the_past):
        return "no spectrum has come yet"
    if time < first:
        return "before the start"
    if past and is_in_the_past and time > past.analysed_to():
        return "after the end" if past.analysed_to() >= last else "not analysed yet"
    headers = [group.header for group in waterfall.groups if group.start <= time <= group.stop]
    if headers and all(abs(frequency - header.center) > header.span / 2 for header in headers):
        return "outside what was analysed then"
    is_before_rows = not waterfall.groups or time < waterfall.groups[0].start
    if is_before_rows and state.lookback.has_now and band_of(state.settings):
        return "no samples were kept to analyse this band from"
    if is_before_rows and not is_in_the_past:
        return "not in this picture; Page Up looks back"
    is_after_rows = waterfall.groups and time > waterfall.groups[-1].stop
    if is_after_rows and last - time <= _spectrum_seconds(state.shown_settings):
        return "too few samples are left for a spectrum"
    if headers and state.settings.sweep:
        return "the sweep did not come here"
    return "a gap: samples were lost, left out or invalid"


def _spectrum_seconds(settings: Settings) -> float:
    return spectrum_samples(settings) / stream_rate(settings)
