"""The block that feeds a stream to a session, and the sinks with no display."""

import functools
import logging
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import DTypeLike

from ..analysis import choice
from ..core.checks import is_number, require
from ..core.commands import Configure
from ..core.geometry import bins_of
from ..core.settings import FFT_SIZES, Settings
from ..core.update import TRACES, Parts, Update
from ..runtime.adapter import Adapter
from ..runtime.inputs import Inputs
from ..runtime.rate_check import RateCheck
from ..runtime.session import Session
from ..runtime.settings import SessionSettings
from ..stages.detector.settings import EmissionDetector, detector_of
from . import lifetime
from .burst_port import BURST, BurstPort, InputBursts
from .pacing import Pacer, half_buffer
from .ports import OutputPorts
from .tags import TagReader, number

FREQ = pmt.intern("freq")
_SPECTRUM = pmt.intern("spectrum")

_log = logging.getLogger(__name__)


def vector_keywords(spectrum_rate: float, settings: dict[str, Any]) -> dict[str, Any]:
    """Returns the keywords of a sink for ready-made spectra. Their window is not known, unless it is given."""
    size = settings.get("fft_size", 1024)
    require(spectrum_rate is not None, "spectrum_rate", "the vectors per second", spectrum_rate)
    require(is_number(size, FFT_SIZES[0], FFT_SIZES[-1]), "fft_size", f"from {FFT_SIZES[0]} to {FFT_SIZES[-1]}", size)
    return {"window": "rectangular", "spectrum_rate": spectrum_rate} | settings


def item_type(settings: Settings, dtype: DTypeLike | None) -> DTypeLike:
    """Returns the type of a stream's items. A `dtype` of None stands for a vector of `fft_size` floats."""
    if (dtype is None) == choice.takes_samples(settings):
        raise ValueError("spectrum_rate is for sink_vf and qt_sink_vf; this block takes samples")
    return (np.float32, settings.fft_size) if dtype is None else dtype


def new_session(sample_rate: float, **settings: Any) -> Session:
    checked = SessionSettings(sample_rate=sample_rate, **settings)
    return Inputs(checked) if checked.inputs > 1 else Session(checked, real_time=True)


class Sink(gr.sync_block, Adapter):
    """A block that analyses its stream. The methods here are for the scheduler.

    Message ports: `freq` in; `spectrum` and `burst` out, and one for each stage's records, such as `emission`.
    """

    def __init__(
        self, reader: TagReader, dtype: DTypeLike | None = np.complex64, ports: OutputPorts | None = None
    ) -> None:
        """A subclass with more output ports gives its own `ports`, and registers them there."""
        dtype = item_type(reader.session.settings, dtype)
        gr.sync_block.__init__(self, f"afterglow_{type(self).__name__}", [dtype] * len(reader.session.inputs), None)
        Adapter.__init__(self, reader.session)
        self._session = reader.session
        self._reader = reader
        self.message_port_register_in(FREQ)
        self.set_msg_handler(FREQ, self._on_freq)
        self._ports = ports or OutputPorts(self)
        self._record_ports = {keyword: pmt.intern(log.kind.port) for keyword, log in self._session.logs.items()}
        self._ports.register(_SPECTRUM, BURST, *self._record_ports.values())
        count = len(self._session.inputs)
        self._labels = [{"input": number} for number in range(count)] if count > 1 else [{}]  # of each input's messages
        self._spectrum_senders = [functools.partial(self._send_spectrum, label) for label in self._labels]
        self._last_spectra: dict[int, tuple[float, Settings]] = {}  # the time and settings of each input's last message
        self._ask_for_buffer()

    def to_basic_block(self) -> Any:
        lifetime.keep_with_flowgraph(self)
        self._ports.note_receiver(lifetime.message_receiver())
        return self.gateway.to_basic_block()

    def start(self) -> bool:
        lifetime.running.add(self)
        self.set_output_multiple(1)  # the buffer exists by now, and the stream's last samples must get through
        self._pacer = Pacer()
        self._rate_check = RateCheck(self._session)
        self._idle_since: float | None = time.monotonic()  # None while samples are left over
        self._last_spectra.clear()
        self._reader.restart()
        self._ports.open()
        # The stream waits for its messages, since a receiver with a stream of its own may end with this one.
        parts = Parts.TRACES if self._ports.is_connected(_SPECTRUM) else Parts.NONE
        for session, label, send in zip(self._session.inputs, self._labels, self._spectrum_senders, strict=True):
            session.subscribe(send, parts, blocking=True)
            for keyword, port in self._record_ports.items():
                listener = functools.partial(self._send_record, port, label)
                session.listen(keyword, listener if self._ports.is_connected(port) else None)
        self._connect_bursts()
        self._session.start()
        return True

    def stop(self) -> bool:
        has_stream_ended = self.detail().done() if self in lifetime.running else False
        if has_stream_ended and self._ports.is_connected(_SPECTRUM):
            self._session.finish()  # the last spectrum is of the whole stream, however long the backlog
        self._session.stop()
        self._ports.close(has_stream_ended)
        self._ask_for_buffer()
        lifetime.running.discard(self)
        return True

    def work(self, input_items: list[np.ndarray], output_items: list[np.ndarray]) -> int:
        samples, *others = input_items
        settings = self.settings
        available = len(samples)
        waited = time.monotonic() - self._idle_since if self._idle_since else 0
        if settings.on_overload == "wait":
            samples = samples[: self._half_buffer]  # the source fills the other half meanwhile
        # Asking by key keeps a stream's other tags, which may be many, out of Python.
        tags = [tag for key in self._reader.keys for tag in self.get_tags_in_window(0, 0, len(samples), key)]
        taken = self._reader.read(samples, tags, self.nitems_read(0) if tags else 0, *others)
        self._rate_check.count(taken, waited)
        self._idle_since = time.monotonic() if taken == available else None
        if taken == available:
            self._pacer.pause_after(taken, settings)
        return taken

    def _connect_bursts(self) -> None:
        """Has the emissions cut out if `burst` is connected, and for that switches the detector on."""
        port = BurstPort(self._ports) if self._ports.is_connected(BURST) else None
        for session, label in zip(self._session.inputs, self._labels, strict=True):
            session.listen_to_bursts(InputBursts(port, label) if port else None)
        if port and not detector_of(self.settings):
            try:
                self._session.apply(Configure({"detector": EmissionDetector()}))
            except ValueError as error:  # which would hang the flowgraph's start
                _log.error("the port burst sends nothing: %s", error)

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

    def _send_record(self, port: Any, label: dict[str, int], record: Any) -> None:
        """Sends a record as a dict. A sample's number is unsigned, as in tags, and a missing path is left out."""
        message = pmt.to_pmt(label)
        for name, value in record._asdict().items():
            if isinstance(value, Path):
                message = pmt.dict_add(message, pmt.intern(name), pmt.intern(os.fsencode(value)))
            elif isinstance(value, int):
                message = pmt.dict_add(message, pmt.intern(name), pmt.from_uint64(value))
            elif value is not None:
                message = pmt.dict_add(message, pmt.intern(name), pmt.from_double(value))
        self._ports.send(port, message)

    def _send_spectrum(self, label: dict[str, int], update: Update) -> None:
        if not (update.traces and update.traces.spectra):
            return
        input_number = label.get("input", 0)
        if self._last_spectra.get(input_number) == (update.time, update.settings):
            return  # the end of a stream brings an update even if nothing is new
        self._last_spectra[input_number] = update.time, update.settings
        center, span = bins_of(update.settings)
        about = {"center_frequency": center, "sample_rate": span} | label | {"time": update.time}
        live = update.traces.levels[TRACES.index("live")]
        self._ports.send(_SPECTRUM, pmt.cons(pmt.to_pmt(about), pmt.init_f32vector(len(live), live.tolist())))


class sink_c(Sink):
    """Analyses every sample of a complex stream."""

    _DTYPE: DTypeLike | None = np.complex64

    def __init__(self, sample_rate: float, **settings: Any) -> None:
        session = new_session(sample_rate, **settings)
        super().__init__(TagReader(session), self._DTYPE)
        session.open()  # last, so that a block that is refused holds no file and no address


class sink_f(sink_c):
    """`sink_c` for a real stream, which is taken as complex with Q = 0."""

    _DTYPE = np.float32


class sink_sc16(sink_c):
    """`sink_c` for I and Q as 16-bit integers."""

    _DTYPE = np.int16, 2


class sink_sc8(sink_c):
    """`sink_c` for I and Q as 8-bit integers."""

    _DTYPE = np.int8, 2


class sink_vf(sink_c):
    """`sink_c` for ready-made spectra: vectors of `fft_size` floats in ascending frequency, over `sample_rate` Hz."""

    _DTYPE = None

    def __init__(self, sample_rate: float, *, spectrum_rate: float, **settings: Any) -> None:
        super().__init__(sample_rate, **vector_keywords(spectrum_rate, settings))
