"""The sinks with a display."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pmt
from numpy.typing import DTypeLike

from ..core.settings import Settings
from ..core.update import Update
from ..opencl import DeviceError
from ..ui.config import DisplayConfig, scale_of
from ..ui.frame_queue import FrameQueue
from ..ui.link import DisplayLink, Input
from ..ui.view_file import load_view, view_settings
from .ports import OutputPorts
from .settings import QtSinkSettings
from .sink import FREQ, Sink, new_session, vector_keywords
from .tags import TagReader

if TYPE_CHECKING:
    from ..ui.qt import QWidget

_CMD = pmt.intern("cmd")

_log = logging.getLogger(__name__)


class QtSink(Sink):
    """A sink with a display. It opens its session itself, and its ports `freq` and `cmd` tell of a double click."""

    def __init__(self, reader: TagReader, dtype: DTypeLike | None, link: DisplayLink, parent: "QWidget | None") -> None:
        self._ports = OutputPorts(self)
        super().__init__(reader, dtype, self._ports)
        self._ports.register(FREQ, _CMD)
        self._link = link
        self._parent = parent
        self._widget: QWidget | None = None
        session = reader.session
        try:
            # The session opens last, so that a block that is refused holds no file and no address.
            for each, shown in zip(session.open().inputs, link.inputs, strict=True):
                shown.frames.put(each.update())
        except DeviceError as error:  # a display is no reason for a whole flowgraph to fail
            _log.error("%s", error)
            for shown in link.inputs:
                shown.frames.put(Update(session.settings, problem=str(error)))

    def widget(self) -> "QWidget":
        """The display. It is made by the first call, which belongs on the GUI thread."""
        if self._widget is None:
            from ..ui.widget import AnalyzerWidget

            widget = AnalyzerWidget(self._link, self._parent)
            widget.frequency_picked.connect(self._send_frequency)
            self._widget = widget
        return self._widget

    def _send_frequency(self, frequency: float) -> None:
        """Sends a frequency twice: GNU Radio's Qt sinks take only the pair, and its Soapy source only the dict."""
        hertz = pmt.from_double(frequency)
        self._ports.send(FREQ, pmt.cons(FREQ, hertz))
        self._ports.send(_CMD, pmt.dict_add(pmt.make_dict(), FREQ, hertz))


class qt_sink_c(QtSink):
    """`sink_c` with a display. `traces` are those that show at first, unless `view` names a saved view."""

    _DTYPE: DTypeLike | None = np.complex64

    def __init__(
        self,
        sample_rate: float,
        *,
        title: str = QtSinkSettings.title,
        traces: Iterable[str] = QtSinkSettings.traces,
        view: str | Path | None = QtSinkSettings.view,
        single_shot: bool = QtSinkSettings.single_shot,
        labels: Iterable[str] = QtSinkSettings.labels,
        bare: bool = QtSinkSettings.bare,
        parent: "QWidget | None" = None,
        **settings: Any,
    ) -> None:
        own = QtSinkSettings(
            title=title, traces=traces, view=view, single_shot=bool(single_shot), labels=labels, bare=bool(bare)
        )
        config = DisplayConfig(traces=tuple(own.traces))
        if own.view:
            config, saved = load_view(own.view)
            settings = settings | view_settings(saved, settings)
        config = replace(config, bare=own.bare or config.bare)
        session = new_session(sample_rate, **settings)
        inputs = [Input(own.label(number), each, each.past, FrameQueue()) for number, each in enumerate(session.inputs)]
        link = DisplayLink(
            session, config, own.title, own.single_shot, session.past, inputs, record_report=session.record_report
        )
        link.fits_scale = not own.view and scale_of(session.settings) == scale_of(Settings(sample_rate=sample_rate))
        super().__init__(TagReader(session), self._DTYPE, link, parent)


class qt_sink_f(qt_sink_c):
    """`qt_sink_c` for a real stream, which is taken as complex with Q = 0."""

    _DTYPE = np.float32


class qt_sink_sc16(qt_sink_c):
    """`qt_sink_c` for I and Q as 16-bit integers."""

    _DTYPE = np.int16, 2


class qt_sink_sc8(qt_sink_c):
    """`qt_sink_c` for I and Q as 8-bit integers."""

    _DTYPE = np.int8, 2


class qt_sink_vf(qt_sink_c):
    """`qt_sink_c` for ready-made spectra: vectors of `fft_size` floats, which span `sample_rate` Hz."""

    _DTYPE = None

    def __init__(self, sample_rate: float, *, spectrum_rate: float, **settings: Any) -> None:
        super().__init__(sample_rate, **vector_keywords(spectrum_rate, settings))
