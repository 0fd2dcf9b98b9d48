"""A SoapySDR radio, through GNU Radio's Soapy source."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from ..core.quantities import hertz_text
from .radio_settings import apply_settings
from .radio_stream import RadioStream

_DRIVER_ADVICE = (
    "Plug it in and install its driver. Debian: soapysdr-module-rtlsdr, -hackrf, -airspy, -uhd and so on, "
    "or soapysdr-module-all; conda: soapysdr-module-rtlsdr and so on"
)
# Hz, or the nearest that the radio can. Nearly every radio has this rate, and nearly every place has FM broadcasts.
_DEFAULT_RATE = 2.048e6
_DEFAULT_CENTER = 100e6
_DIRECT_SAMPLING_RANGE = 0.0, 28.8e6  # Hz; an RTL-SDR's driver still gives the range of the tuner that it bypasses
_RTL_SDR_AMPLIFIER = "TUNER"
_MAX_CORRECTION = 999.0  # ppm

Ranges = list[tuple[float, float]]


def only_radio() -> str:
    """The arguments of the only radio there is. Raises ValueError if there are none or several."""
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


def _ends(ranges: list[Any]) -> Ranges:
    return [(each.minimum(), each.maximum()) for each in ranges]


def _nearest(value: float, ranges: Ranges) -> float:
    within = (min(max(low, value), high) for low, high in ranges)
    return min(within, key=lambda other: abs(other - value), default=value)


def _check(name: str, value: float, ranges: Ranges, unit: str) -> None:
    """Refuses a value that is out of range, which the driver might take without a word."""
    if _nearest(value, ranges) != value:
        allowed = ", ".join(" to ".join(hertz_text(end, unit) for end in dict.fromkeys(pair)) for pair in ranges)
        raise ValueError(f"this radio's {name} must be {allowed}, not {hertz_text(value, unit)}")


class Radio:
    """A radio's first channel. Setters raise ValueError, and tell the session what the radio has made of a value."""

    def __init__(
        self,
        arguments: str,
        sample_rate: float | None,
        center: float | None,
        correction: float | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        """`correction` is the ppm by which its oscillator is fast. `settings` are the driver's own."""
        self.name = arguments
        try:
            source = import_module("gnuradio.soapy").source(arguments, "fc32", 1, "", "", [""], [""])
        except ImportError as error:
            raise ValueError(f"radios need GNU Radio's Soapy blocks ({error}); conda: install gnuradio-soapy") from None
        except RuntimeError as error:
            raise ValueError(f"cannot open the radio {arguments!r}: {error}. {_DRIVER_ADVICE}") from error
        self._source = source
        self.stream = RadioStream(source, arguments)
        self.settings = apply_settings(source, arguments, settings or {})
        self.antennas: list[str] = source.list_antennas(0)
        self.has_automatic_gain: bool = source.has_gain_mode(0)
        # Kept here, since UHD's driver cannot tell.
        self._is_automatic: bool = self.has_automatic_gain and source.get_gain_mode(0)
        # An RTL-SDR's correction is a part of its frequency: tuning the whole would zero it, and ppm would read as Hz.
        parts = source.list_frequencies(0)
        self._tuned_part: list[str] = parts[:1] if parts[1:] == ["CORR"] else []
        self._wanted_bandwidth: float | None = None
        self._scale = 1.0  # true Hz to one of the driver's
        self.correction = 0.0 if correction is None else self._correct(correction)
        self.set_sample_rate(_nearest(_DEFAULT_RATE, self._rates) if sample_rate is None else sample_rate)
        self.set_center(_nearest(_DEFAULT_CENTER, self._centers) if center is None else center)

    @property
    def center(self) -> float:
        center = float(self._source.get_frequency(0, *self._tuned_part))
        return center if self._scale == 1 else round(center * self._scale, 0)

    @property
    def sample_rate(self) -> float:
        return float(self._source.get_sample_rate(0)) * self._scale

    @property
    def band(self) -> tuple[float, float]:
        return self.center, self.sample_rate

    @property
    def bandwidth(self) -> float:
        """Hz that the analogue filter passes, or 0 if the driver does not say."""
        return float(self._source.get_bandwidth(0))

    @property
    def gain(self) -> float | None:
        """dB, or None while it is automatic."""
        return None if self._is_automatic else float(self._source.get_gain(0))

    @property
    def stage_gains(self) -> dict[str, float]:
        """dB, for each amplifier that the gain is shared among."""
        return {name: self._source.get_gain(0, name) for name in self._source.list_gains(0)}

    @property
    def antenna(self) -> str:
        return str(self._source.get_antenna(0))

    def nearest_center(self, center: float) -> float:
        return _nearest(center, self._centers)

    def check_center(self, center: float) -> None:
        _check("frequency", center, self._centers, "Hz")

    def set_center(self, center: float, stale_seconds: Callable[[], float] | None = None) -> None:
        """`stale_seconds` says for how long the driver may still deliver the old band, if that is known better."""
        self.check_center(center)
        with self.stream.retuning(lambda: self.band, stale_seconds):
            self._set("frequency", *self._tuned_part, center if self._scale == 1 else round(center / self._scale, 0))

    def check_sample_rate(self, rate: float) -> None:
        _check("sample rate", rate, self._rates, "S/s")

    def set_sample_rate(self, rate: float) -> None:
        self.check_sample_rate(rate)
        with self.stream.retuning(lambda: self.band):
            self._set("sample_rate", rate)
            if self._wanted_bandwidth is not None:  # a HackRF fits its filter to every new rate
                self._set("bandwidth", self._wanted_bandwidth)

    def set_bandwidth(self, bandwidth: float) -> None:
        ranges = _ends(self._source.get_bandwidth_range(0))
        if not ranges:
            raise ValueError("this radio's bandwidth cannot be set")
        _check("bandwidth", bandwidth, ranges, "Hz")
        self._set("bandwidth", bandwidth)
        self._wanted_bandwidth = bandwidth

    def set_gain(self, gain: float | None) -> None:
        if gain is not None:
            _check("gain", gain, _ends([self._source.get_gain_range(0)]), "dB")
        elif not self.has_automatic_gain:
            raise ValueError("this radio has no automatic gain; give it in dB")
        if self.has_automatic_gain:
            self._set("gain_mode", gain is None)
            self._is_automatic = gain is None
        if gain is not None:
            self._set("gain", gain)

    def set_default_gain(self) -> None:
        """Keeps the driver's. Only an RTL-SDR starts on automatic while its driver gives any number, and says not."""
        if self.has_automatic_gain and _RTL_SDR_AMPLIFIER in self.stage_gains:
            self.set_gain(None)

    def set_antenna(self, name: str) -> None:
        if not self.antennas:
            raise ValueError("this radio has no choice of antenna")
        if name not in self.antennas:
            raise ValueError(f"this radio's antenna must be one of {', '.join(self.antennas)}, not {name!r}")
        self._set("antenna", name)

    @property
    def _rates(self) -> Ranges:
        return _ends(self._source.get_sample_rate_range(0))

    @property
    def _centers(self) -> Ranges:
        if self.settings.get("direct_samp", "0") != "0":
            return [_DIRECT_SAMPLING_RANGE]
        return _ends(self._source.get_frequency_range(0, *self._tuned_part))

    def _correct(self, correction: float) -> float:
        """Returns the ppm in force. Where the driver cannot correct, its tuning and the axis are scaled instead."""
        _check("frequency correction", correction, [(-_MAX_CORRECTION, _MAX_CORRECTION)], "ppm")
        if self._source.has_frequency_correction(0):
            self._set("frequency_correction", correction)
            return float(self._source.get_frequency_correction(0))
        self._scale = 1 + correction / 1e6
        return correction

    def _set(self, name: str, *values: Any) -> None:
        try:
            getattr(self._source, f"set_{name}")(0, *values)
        except RuntimeError as error:
            raise ValueError(f"the radio refused that {name.replace('_', ' ')}: {error}") from error
