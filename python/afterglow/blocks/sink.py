"""The sinks with no display."""

import logging
import numbers
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import pmt
from gnuradio import gr

from ..frame import Frame
from ..opencl import candidates
from ..settings import Settings
from ..triggers.event import Event
from . import lifetime
from .pacing import Pacer, half_buffer
from .tags import TagFollower, number
from .worker import Worker

# The values of GNU Radio's window.WIN_*.
_GR_WINDOWS = {
    0: "hamming",
    1: "hann",
    2: "blackman",
    3: "rectangular",
    4: "kaiser",
    5: "blackman-harris",
    7: "flat-top",
}

FREQ = pmt.intern("freq")
_SPECTRUM = pmt.intern("spectrum")
_TRIGGER = pmt.intern("trigger")

_log = logging.getLogger(__name__)


def _window_name(window: Any) -> Any:
    if (isinstance(window, numbers.Integral) and not isinstance(window, bool)) or type(window).__name__ == "win_type":
        return _GR_WINDOWS.get(int(window), window)
    return window


def _setter(keyword: str) -> Callable[["sink_c", Any], None]:
    def setter(self: "sink_c", value: Any) -> None:
        self._worker.change(**{keyword: value})

    setter.__name__ = setter.__qualname__ = f"set_{keyword}"
    setter.__doc__ = f"Changes `{keyword}`, from any thread."
    return setter


class sink_c(gr.sync_block):
    """Analyses every sample of a complex stream. The keywords are in docs/api.md.

    Message ports: `freq` in, `spectrum` and `trigger` out.
    """

    _NAME = "afterglow_sink_c"
    _SAMPLE: type = np.complex64

    def __init__(self, sample_rate: float, **settings: Any) -> None:
        gr.sync_block.__init__(self, self._NAME, [self._SAMPLE], None)
        if "window" in settings:
            settings["window"] = _window_name(settings["window"])
        self._worker = Worker(Settings(sample_rate=sample_rate, **settings), self._publish, self._announce)
        self._tags = TagFollower(self._worker)
        self._wants_spectra = self._wants_events = False  # whether their ports have subscribers
        self._open()

        self.message_port_register_in(FREQ)
        self.set_msg_handler(FREQ, self._on_freq)
        self.message_port_register_out(_SPECTRUM)
        self.message_port_register_out(_TRIGGER)
        self._ask_for_buffer()

    @property
    def settings(self) -> Settings:
        return self._worker.settings

    def frame(self) -> Frame:
        """The results for every sample so far. From any thread, also after the run."""
        return self._worker.frame()

    def events(self) -> list[Event]:
        """The trigger's events since the last call, oldest first. From any thread, also after the run."""
        return self._worker.events()

    def reset(self) -> None:
        """Forgets all samples and results: the next sample is the first, at time 0."""
        self._worker.reset()

    set_sample_rate = _setter("sample_rate")
    set_center_frequency = _setter("center_frequency")
    set_fft_size = _setter("fft_size")
    set_overlap = _setter("overlap")
    set_reference_level = _setter("reference_level")
    set_db_per_div = _setter("db_per_div")
    set_level_offset = _setter("level_offset")
    set_persistence = _setter("persistence")
    set_average_time = _setter("average_time")
    set_waterfall_span = _setter("waterfall_span")
    set_waterfall_detector = _setter("waterfall_detector")
    set_frame_rate = _setter("frame_rate")
    set_on_overload = _setter("on_overload")
    set_follow_tags = _setter("follow_tags")
    set_trigger = _setter("trigger")

    def set_window(self, value: Any) -> None:
        """Changes `window` to a name or one of GNU Radio's `window.WIN_*`, from any thread."""
        self._worker.change(window=_window_name(value))

    def set_device(self, value: str | None) -> None:
        """Changes `device`, from any thread."""
        device = Settings(sample_rate=1, device=value).device
        if device != self.settings.device:
            candidates(device)  # refuses a device that is not there
            self._worker.change(device=device)

    # The rest is for GNU Radio's scheduler.

    def to_basic_block(self) -> Any:
        lifetime.keep_with_flowgraph(self)
        return self.gateway.to_basic_block()

    def start(self) -> bool:
        lifetime.running.add(self)
        self.set_output_multiple(1)  # the buffer exists by now, and the stream's last samples must get through
        self._pacer = Pacer()
        self._wants_spectra = not pmt.is_null(self.message_subscribers(_SPECTRUM))
        self._wants_events = not pmt.is_null(self.message_subscribers(_TRIGGER))
        self._worker.start()
        return True

    def stop(self) -> bool:
        self._worker.stop()
        self._ask_for_buffer()
        lifetime.running.discard(self)
        return True

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        samples, settings = input_items[0], self.settings
        available = len(samples)
        if settings.on_overload == "wait":
            samples = samples[: self._half_buffer]  # the source fills the other half meanwhile
        taken = self._consume(samples)
        if taken == available:
            self._pacer.pause_after(taken, settings)
        return taken

    def _consume(self, samples: np.ndarray) -> int:
        """Takes some of the input, and returns how much."""
        if self.settings.follow_tags:
            tags = self.get_tags_in_window(0, 0, len(samples))
            samples = samples[: self._tags.obey(tags, self.nitems_read(0), len(samples))]
        taken = self._take(samples)
        self._tags.advance(taken)
        return taken

    def _take(self, samples: np.ndarray) -> int:
        # A subscriber ends with the stream, so it gets its messages before the stream goes on.
        return self._worker.take(samples, self._wants_spectra, self._wants_events)

    def _open(self) -> None:
        self._worker.supervisor.open()

    def _ask_for_buffer(self) -> None:
        self._half_buffer = half_buffer(self.settings)
        self.set_output_multiple(self._half_buffer)

    def _on_freq(self, message: Any) -> None:
        try:
            if pmt.is_pair(message) and pmt.eq(pmt.car(message), FREQ):
                value = pmt.cdr(message)
            elif pmt.is_dict(message) and pmt.dict_has_key(message, FREQ):
                value = pmt.dict_ref(message, FREQ, pmt.PMT_NIL)
            else:
                raise ValueError("the pair (freq . Hz) or a dict with freq is needed")
            self.set_center_frequency(number(value))
        except Exception as error:  # any would end the block's thread, and pmt raises several kinds
            _log.warning("ignored a message to the freq port: %s", error)

    def _announce(self, event: Event) -> None:
        if self._wants_events:
            message = pmt.to_pmt({"time": event.time, "frequency": event.frequency, "level": event.level})
            message = pmt.dict_add(message, pmt.intern("sample"), pmt.from_uint64(event.sample))
            if event.path:
                message = pmt.dict_add(message, pmt.intern("path"), pmt.intern(os.fsencode(event.path)))
            self.message_port_pub(_TRIGGER, message)

    def _publish(self) -> None:
        engine = self._worker.supervisor.engine
        if self._wants_spectra and engine and (live := engine.live_trace()) is not None:
            settings = engine.settings
            about = {"center_frequency": settings.center_frequency, "sample_rate": settings.sample_rate}
            trace = pmt.init_f32vector(len(live), live.tolist())
            self.message_port_pub(_SPECTRUM, pmt.cons(pmt.to_pmt(about | {"time": engine.time}), trace))


class sink_f(sink_c):
    """`sink_c` for a real stream, which is taken as complex with Q = 0."""

    _NAME = "afterglow_sink_f"
    _SAMPLE = np.float32
