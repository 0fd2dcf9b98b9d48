"""Makes the calls of `work` long, because each costs as much as analysing tens of thousands of samples."""

import math
import time
from typing import Any

from ..core.settings import Settings, stream_rate

# Every other block on the same buffer may lag by its length, so it holds a fraction of a second at most.
_HALF_BUFFER_SECONDS = 0.125
_MIN_HALF_BUFFER, _MAX_HALF_BUFFER = 2**12, 2**21  # samples
_LONG_CALL = 2**18  # samples
_MAX_SOURCE_CALL = 2**13  # samples; as long as GNU Radio's default buffer
_MAX_PAUSE_SECONDS = 0.02
_FIRST_PAUSE_SECONDS = 4 * _MAX_PAUSE_SECONDS


def half_buffer(settings: Settings) -> int:
    """The output multiple to set while stopped: GNU Radio makes the input buffer twice as long."""
    # With follow_tags=True the declared rate may be any number, until the first tag.
    wanted = math.inf if settings.follow_tags is True else stream_rate(settings) * _HALF_BUFFER_SECONDS
    size = settings.fft_size if settings.spectrum_rate else 1  # values per item
    return max(2, 2 ** round(math.log2(min(max(wanted * size, _MIN_HALF_BUFFER), _MAX_HALF_BUFFER) / size)))


def shorten_source_calls(source: Any) -> None:
    """For the block before a sink, if it is a source and has no sizes of its own.

    Many return only once they have all that was asked for. From a slow pipe, half of our buffer would take minutes.
    """
    has_sizes = source.is_set_max_noutput_items() or source.min_output_buffer(0) > 0
    has_sizes |= max(source.output_multiple(), source.min_noutput_items()) > _MAX_SOURCE_CALL
    if not (has_sizes or source.input_signature().max_streams()):
        source.set_max_noutput_items(_MAX_SOURCE_CALL)


class Pacer:
    """After a short call, lets the buffer fill until the next frame, but never so long that the source has to wait.

    The buffer's size cannot be asked for, and is small if the block was connected to a running source.
    So the longest call stands in for it, and one longer pause at the start draws that call out.
    """

    def __init__(self) -> None:
        self._longest = 0
        self._last_call = self._due = -math.inf

    def pause_after(self, samples: int, settings: Settings) -> None:
        now = time.monotonic()
        ahead, self._last_call = samples > 4 * (now - self._last_call) * stream_rate(settings), now
        first, self._longest = not self._longest, max(self._longest, samples)
        # A source that outruns its sample rate is no radio, and every pause would only slow it.
        if samples >= _LONG_CALL or ahead:
            return
        if first:
            time.sleep(min(_FIRST_PAUSE_SECONDS, half_buffer(settings) / stream_rate(settings)))
        elif samples < self._longest / 2:
            period = min(_MAX_PAUSE_SECONDS, 1 / settings.frame_rate, self._longest / 4 / stream_rate(settings))
            self._due = max(now, self._due + period)
            time.sleep(self._due - now)
