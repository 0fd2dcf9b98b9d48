"""Makes the calls of `work` long, because each costs as much as analysing tens of thousands of samples."""

import math
import time

from gnuradio import gr

from ..analysis.choice import takes_samples
from ..core.geometry import stream_rate
from ..core.settings import Settings

# Every other block on the same buffer may lag by its length, so it holds a fraction of a second at most.
_HALF_BUFFER_SECONDS = 0.125
_MIN_HALF_BUFFER = 2**12  # samples, or the levels of ready-made spectra
_MAX_HALF_BUFFER = 2**21
_MAX_SOURCE_CALL = 2**13  # samples; as long as GNU Radio's default buffer

_LONG_CALL = 2**18  # samples, beside which the call itself costs little
_MAX_RADIO_SPEED = 4  # times the sample rate; a source that is faster is no radio, and every pause would only slow it
_MAX_PAUSE_SECONDS = 0.02
_FIRST_PAUSE_SECONDS = 4 * _MAX_PAUSE_SECONDS
# Shares of the longest call so far, which stands in for the buffer's size.
_SHORT_CALL_SHARE = 0.5  # after a longer call, the source may be about to run out of room
_MAX_PAUSE_SHARE = 0.25  # that may arrive during a pause


def half_buffer(settings: Settings) -> int:
    """The output multiple to set while stopped, in items: GNU Radio makes the input buffer twice as long."""
    values_per_item = 1 if takes_samples(settings) else settings.fft_size
    if settings.follow_tags is True:  # the declared rate may be any number, until the first tag
        values: float = _MAX_HALF_BUFFER
    else:
        values = stream_rate(settings) * _HALF_BUFFER_SECONDS * values_per_item
        values = min(max(values, _MIN_HALF_BUFFER), _MAX_HALF_BUFFER)
    return max(2, 2 ** round(math.log2(values / values_per_item)))


def shorten_source_calls(source: gr.block) -> None:
    """Limits the calls of the block before a sink, if that is a source and has no sizes of its own.

    Many sources return only once they have all that was asked for. From a slow pipe, half of our buffer takes minutes.
    """
    has_own_sizes = (
        source.is_set_max_noutput_items()
        or source.min_output_buffer(0) > 0
        or source.output_multiple() > _MAX_SOURCE_CALL
        or source.min_noutput_items() > _MAX_SOURCE_CALL
    )
    has_inputs = source.input_signature().max_streams() != 0
    if not (has_own_sizes or has_inputs):
        source.set_max_noutput_items(_MAX_SOURCE_CALL)


class Pacer:
    """Sleeps after a short call, so that the buffer fills until the next frame, but never so that the source must wait.

    The buffer's size cannot be asked for, and is small if the block was connected to a running source.
    So the longest call stands in for it, and one longer pause at the start draws that call out.
    """

    def __init__(self) -> None:
        self._longest_call = 0  # samples
        self._last_call = -math.inf  # by the monotonic clock
        self._wake_at = -math.inf

    def pause_after(self, samples: int, settings: Settings) -> None:
        """Sleeps as long as suits a call that has taken so many samples."""
        now = time.monotonic()
        rate = stream_rate(settings)
        outruns_a_radio = samples > _MAX_RADIO_SPEED * (now - self._last_call) * rate
        is_first = not self._longest_call
        self._last_call = now
        self._longest_call = max(self._longest_call, samples)
        if samples >= _LONG_CALL or outruns_a_radio:
            return
        if is_first:
            time.sleep(min(_FIRST_PAUSE_SECONDS, half_buffer(settings) / rate))
        elif samples < _SHORT_CALL_SHARE * self._longest_call:
            period = min(_MAX_PAUSE_SECONDS, 1 / settings.frame_rate, _MAX_PAUSE_SHARE * self._longest_call / rate)
            self._wake_at = max(now, self._wake_at + period)
            time.sleep(self._wake_at - now)
