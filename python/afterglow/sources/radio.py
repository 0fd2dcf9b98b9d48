"""A SoapySDR radio, through GNU Radio's Soapy source, feeding a session."""

import time
from importlib import import_module
from typing import Any

from gnuradio import gr

from ..blocks.sink import Sink
from ..blocks.tags import TagReader
from ..core.quantities import hertz_text
from ..core.samples import SampleBlock
from ..runtime.session import Session

_DRIVER_ADVICE = (
    "Plug it in and install its driver. Debian: soapysdr-module-rtlsdr, -hackrf, -airspy, -uhd and so on, "
    "or soapysdr-module-all; conda: soapysdr-module-rtlsdr and so on"
)
_DEFAULT_RATE, _DEFAULT_CENTER = 2.048e6, 100e6  # Hz; or the nearest that the radio can
_MAX_READ = 2**14  # samples; some drivers return only when they have all that was asked for, which could take seconds
_SILENT_SECONDS = 5.0


def only_radio() -> str:
    """Its arguments."""
    try:
        import SoapySDR
    except ImportError as error:
        raise ValueError(
            "looking for radios needs python3-soapysdr (conda: soapysdr); install it, or name one as in driver=rtlsdr. "
            + _DRIVER_ADVICE
        ) from error
    # A sound card is no radio, unless it is asked for.
    found = [dict(each) for each in SoapySDR.Device.enumerate() if each["driver"] not in ("audio", "null")]
    keys = ("driver", "serial", "remote")
    arguments = [",".join(f"{key}={each[key]}" for key in keys if each.get(key)) for each in found]
    if len(found) == 1:
        return arguments[0]
    if not found:
        raise ValueError(f"no radio was found. {_DRIVER_ADVICE}")
    listed = (f"{text} ({each.get('label', 'no label')})" for text, each in zip(arguments, found, strict=True))
    raise ValueError(f"there are {len(found)} radios; name one of {'; '.join(listed)}")


def _nearest(value: float, ranges: list[Any]) -> float:
    within = (min(max(each.minimum(), value), each.maximum()) for each in ranges)
    return float(min(within, key=lambda other: abs(other - value), default=value))


def _check(name: str, value: float, ranges: list[Any], unit: str) -> None:
    """The source would take some values that are out of range without a word."""
    if _nearest(value, ranges) != value:
        ends = (dict.fromkeys((each.minimum(), each.maximum())) for each in ranges)
        allowed = ", ".join(" to ".join(hertz_text(end, unit) for end in pair) for pair in ends)
        raise ValueError(f"this radio's {name} must be {allowed}, not {hertz_text(value, unit)}")


class Radio:
    """The first channel. Setters raise ValueError; the session learns of a change from the stream's tags."""

    settling_seconds = 0.3  # after a retune, in which a driver may still deliver the old band

    def __init__(self, arguments: str, sample_rate: float | None, center: float | None) -> None:
        self.name, self.overflows = arguments, 0
        try:
            self._source = source = import_module("gnuradio.soapy").source(arguments, "fc32", 1, "", "", [""], [""])
        except ImportError as error:
            raise ValueError(f"radios need GNU Radio's Soapy blocks ({error}); conda: install gnuradio-soapy") from None
        except RuntimeError as error:
            raise ValueError(f"cannot open the radio {arguments!r}: {error}. {_DRIVER_ADVICE}") from error
        source.set_max_noutput_items(_MAX_READ)
        self.antennas: list[str] = source.list_antennas(0)
        self.has_automatic_gain: bool = source.has_gain_mode(0)
        self._expected_repeats = 0
        default_rate = _nearest(_DEFAULT_RATE, source.get_sample_rate_range(0))
        self.set_sample_rate(default_rate if sample_rate is None else sample_rate)
        self.set_center(_nearest(_DEFAULT_CENTER, source.get_frequency_range(0)) if center is None else center)

    def connect(self, session: Session) -> None:
        """The session must follow tags."""
        self._reader = TagReader(session, self._on_tuning)
        self._expected_repeats = 1  # the stream's first tags
        self._last_progress = 0, time.monotonic()
        self._flowgraph = gr.top_block()
        self._flowgraph.connect(self._source, Sink(self._reader))

    def start(self) -> None:
        self._flowgraph.start()

    def stop(self) -> None:
        self._flowgraph.stop()
        self._flowgraph.wait()

    @property
    def is_silent(self) -> bool:
        """Whether no sample has come for seconds, as when it is unplugged. Ask regularly."""
        if (samples := self._reader.samples) != self._last_progress[0]:
            self._last_progress = samples, time.monotonic()
        return time.monotonic() - self._last_progress[1] > _SILENT_SECONDS

    @property
    def center(self) -> float:
        return float(self._source.get_frequency(0))

    @property
    def sample_rate(self) -> float:
        return float(self._source.get_sample_rate(0))

    @property
    def gain(self) -> float | None:
        """dB, or None while it is automatic."""
        return None if self.has_automatic_gain and self._source.get_gain_mode(0) else float(self._source.get_gain(0))

    @property
    def antenna(self) -> str:
        return str(self._source.get_antenna(0))

    def set_center(self, center: float) -> None:
        _check("frequency", center, self._source.get_frequency_range(0), "Hz")
        self._set("frequency", center)
        # Only tuning a named part tags the stream. An unknown part set to 0 Hz is otherwise ignored.
        self._source.set_frequency(0, "", 0.0)

    def set_sample_rate(self, rate: float) -> None:
        _check("sample rate", rate, self._source.get_sample_rate_range(0), "S/s")
        self._set("sample_rate", rate)

    def set_gain(self, gain: float | None) -> None:
        if gain is not None:
            _check("gain", gain, [self._source.get_gain_range(0)], "dB")
        elif not self.has_automatic_gain:
            raise ValueError("this radio has no automatic gain; give it in dB")
        if self.has_automatic_gain:
            self._set("gain_mode", gain is None)
        if gain is not None:
            self._set("gain", gain)

    def set_antenna(self, name: str) -> None:
        if name not in self.antennas:
            raise ValueError(f"this radio's antenna must be one of {', '.join(self.antennas)}, not {name!r}")
        self._set("antenna", name)

    def _set(self, name: str, value: Any) -> None:
        before = self.center, self.sample_rate
        try:
            getattr(self._source, f"set_{name}")(0, value)
        except RuntimeError as error:
            raise ValueError(f"the radio refused that {name.replace('_', ' ')}: {error}") from error
        self._expected_repeats += name in ("frequency", "sample_rate") and before == (self.center, self.sample_rate)

    def _on_tuning(self, changed: bool) -> None:
        """The source tags the stream anew after every tuning and every overflow, and tells of neither otherwise."""
        if changed:
            self._reader.session.feed(SampleBlock(settling=self.settling_seconds))
        elif self._expected_repeats:
            self._expected_repeats = 0
        else:
            self.overflows += 1
            self._reader.session.feed(SampleBlock(discontinuous=True))
